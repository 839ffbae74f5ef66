//! The running figures of one scope, point or dispatch. Merging them in any grouping gives the same result.

use crate::att::{Category, Cycles};
use crate::profile::{Distribution, Why};

/// One dispatch of a whole capture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct DispatchKey {
    /// An index into [`super::inputs::Inputs::batches`].
    pub batch: u32,
    /// As [`crate::att::WaveStart::dispatch`].
    pub number: u32,
}

/// One scope in one dispatch.
#[derive(Clone, Copy, Debug)]
pub(super) struct Part {
    pub dispatch: DispatchKey,
    pub count: u64,
    pub total: u64,
}

/// One scope or point.
#[derive(Clone, Debug, Default)]
pub(super) struct Tally {
    /// A scope's visits. A dispatch can have several parts.
    pub parts: Vec<Part>,
    pub unfinished: u64,
    /// A point's events.
    pub events: u64,
    /// A scope's durations, a point's payloads, or an address trace's costs.
    pub values: Distribution,
    /// An address trace's active lanes.
    pub lanes: Option<Box<Distribution>>,
    pub cycles: Option<Box<Cycles>>,
}

impl Tally {
    /// Queues that run side by side interleave their dispatches.
    const RECENT_PARTS: usize = 8;

    #[inline]
    fn add_part(&mut self, new: Part) {
        match self.parts.iter_mut().rev().take(Self::RECENT_PARTS).find(|part| part.dispatch == new.dispatch) {
            Some(part) => (part.count, part.total) = (part.count + new.count, part.total.saturating_add(new.total)),
            None => self.parts.push(new),
        }
    }

    /// Adds one visit to a scope.
    #[inline(always)]
    pub fn visit(&mut self, dispatch: DispatchKey, duration: u64, is_finished: bool) {
        self.add_part(Part { dispatch, count: 1, total: duration });
        if is_finished { self.values.add(duration) } else { self.unfinished += 1 }
    }

    pub fn explain(&mut self, cycles: &Cycles) {
        **self.cycles.get_or_insert_default() += cycles;
    }

    pub fn merge(&mut self, other: Self) {
        other.parts.into_iter().for_each(|part| self.add_part(part));
        self.unfinished += other.unfinished;
        self.events += other.events;
        self.values.merge(&other.values);
        if let Some(lanes) = other.lanes {
            self.lanes.get_or_insert_default().merge(&lanes);
        }
        if let Some(cycles) = other.cycles {
            self.explain(&cycles);
        }
    }

    pub fn why(&self) -> Option<Why> {
        let Cycles { busy, wait, barrier, end, idle, stall } = **self.cycles.as_ref()?;
        let stalls = Category::ALL.into_iter().zip(stall).filter(|(_, cycles)| *cycles > 0);
        let stall = stalls.map(|(unit, cycles)| (unit.name().to_owned(), cycles)).collect();
        Some(Why { busy, stall, wait, barrier, idle, end })
    }
}

/// The waves of one kernel in one dispatch.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Waves {
    pub all: u64,
    /// Those that sent a marker, and how many of them were traced in detail.
    pub marked: u64,
    pub marked_detailed: u64,
    /// Those that ran to their end without one, and how many of them were traced in detail.
    pub silent: u64,
    pub silent_detailed: u64,
    /// Those in a place where the build's scope masks let them send markers.
    pub admitted: u64,
    /// The lives of those that ran to their end.
    pub cycles: u64,
    /// From the first start to the last end on one shader engine.
    pub span: u64,
    pub nanoseconds: Option<u64>,
}

impl Waves {
    pub fn merge(&mut self, other: &Self) {
        *self = Self {
            all: self.all + other.all,
            marked: self.marked + other.marked,
            marked_detailed: self.marked_detailed + other.marked_detailed,
            silent: self.silent + other.silent,
            silent_detailed: self.silent_detailed + other.silent_detailed,
            admitted: self.admitted + other.admitted,
            cycles: self.cycles.saturating_add(other.cycles),
            span: self.span.max(other.span),
            nanoseconds: self.nanoseconds.max(other.nanoseconds),
        };
    }
}
