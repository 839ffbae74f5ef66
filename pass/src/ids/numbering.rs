//! Hands out unused IDs.

use std::collections::HashSet;

use sqtt_format::options::IdScheme;
use sqtt_format::{ClockLayout, IdTable, MAX_ID};

use crate::error::{Error, Result};
use crate::table::stable_hash;

pub(crate) struct Numbering {
    scheme: IdScheme,
    clock: Option<ClockLayout>,
    taken: HashSet<u32>,
    lowest_free: u32,
}

impl Numbering {
    /// Goes on from the IDs that `table` already has.
    pub(crate) fn new(scheme: IdScheme, table: &IdTable) -> Self {
        Self {
            scheme,
            clock: table.clock,
            taken: table.markers.iter().filter_map(|marker| marker.id).collect(),
            lowest_free: 1,
        }
    }

    pub(crate) fn max_id(&self) -> u32 {
        self.clock.map_or(MAX_ID, ClockLayout::max_id)
    }

    pub(crate) fn reserve(&mut self, id: u32) -> u32 {
        self.taken.insert(id);
        id
    }

    /// The first of `count` consecutive IDs for what `identity` stands for.
    pub(crate) fn give(&mut self, identity: &str, count: u32) -> Result<u32> {
        let room = self.max_id().saturating_sub(count - 1);
        let is_free = |first: &u32| (*first..first + count).all(|id| !self.taken.contains(&id));
        let first = match self.scheme {
            IdScheme::Short => (self.lowest_free..=room).find(is_free),
            IdScheme::Hash => {
                stable_hash(identity.as_bytes()).checked_rem(room.into()).map(|rest| rest as u32 + 1).filter(is_free)
            }
        };
        let first = first.ok_or_else(|| self.exhausted(identity))?;
        self.taken.extend(first..first + count);
        while self.taken.contains(&self.lowest_free) {
            self.lowest_free += 1;
        }
        Ok(first)
    }

    fn exhausted(&self, identity: &str) -> Error {
        let fewer_bits = if self.clock.is_some() { "lower SQTT_SHADER_CLOCK_BITS" } else { "rename it" };
        Error::new(match self.scheme {
            IdScheme::Short => {
                format!("there are more markers than the {} IDs that fit beside the clock: {fewer_bits}", self.max_id())
            }
            IdScheme::Hash => format!("the ID of the marker {identity:?} is also that of another: {fewer_bits}"),
        })
    }
}
