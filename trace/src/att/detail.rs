//! The waves that are traced in detail: from instruction tokens to records and cycles.

mod gfx9;
mod ledger;
pub(super) mod ops;
mod pairing;
mod rdna;
mod timeline;

use ops::OpTable;
pub(super) use timeline::Timeline;

use super::family::Header;
use super::{Family, Location, Token};

/// Four SIMDs of 16 slots on gfx9, one of 32 slots later.
const TIMELINES: usize = 64;

/// The timeline of every wave slot that instruction tokens can name.
pub(super) struct Details {
    family: Family,
    ops: OpTable,
    timelines: Vec<Timeline>,
    /// gfx9: a running guess at the order in which the four SIMDs take turns.
    turn: u64,
}

impl Details {
    pub fn new(header: Header, wanted: bool) -> Self {
        let timelines = (0..if wanted { TIMELINES } else { 0 }).map(|_| Timeline::new(header.family)).collect();
        let ops = if wanted { OpTable::new(header) } else { OpTable::default() };
        Self { family: header.family, ops, timelines, turn: 3 }
    }

    #[inline]
    pub fn timeline(&mut self, location: Location) -> &mut Timeline {
        let simd = if self.family == Family::Gfx9 { location.simd } else { 0 };
        &mut self.timelines[usize::from(simd * 16 + location.slot)]
    }

    pub fn begin(&mut self, location: Location, time: u64) {
        self.timeline(location).begin(location, time);
    }

    pub fn take(&mut self, location: Location) -> Timeline {
        let vacant = Timeline::new(self.family);
        std::mem::replace(self.timeline(location), vacant)
    }

    pub fn put_back(&mut self, timeline: Timeline) {
        let location = timeline.location;
        *self.timeline(location) = timeline;
    }

    pub fn full_timelines(&mut self) -> impl Iterator<Item = &mut Timeline> {
        self.timelines.iter_mut().filter(|timeline| timeline.is_full())
    }

    #[inline]
    pub fn apply(&mut self, token: Token) {
        if self.family == Family::Gfx9 { self.apply_gfx9(token) } else { self.apply_rdna(token) }
    }
}

/// The cycles from `start` to `end`, or 0 if that is backwards.
#[inline]
fn span(start: u64, end: u64) -> u32 {
    end.saturating_sub(start).min(u32::MAX.into()) as u32
}
