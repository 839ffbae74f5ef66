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
use super::{Cycles, Family, Instruction, Location, ShaderData, TokenKind};

/// Four SIMDs of 16 slots on gfx9, one of 32 slots later.
const TIMELINES: usize = 64;

/// The timeline of every wave slot that instruction tokens can name.
pub(super) struct Details {
    family: Family,
    ops: OpTable,
    timelines: [Timeline; TIMELINES],
    /// gfx9: a running guess at the order in which the four SIMDs take turns.
    turn: u64,
}

impl Details {
    pub fn new(header: Header) -> Box<Self> {
        let timelines = std::array::from_fn(|_| Timeline::new(header.family));
        Box::new(Self { family: header.family, ops: OpTable::new(header), timelines, turn: 3 })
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

    /// `family` is the trace's, from a caller that knows it at compile time.
    #[inline(always)]
    pub fn apply(&mut self, family: Family, kind: TokenKind, bits: u64, time: u64) {
        if family == Family::Gfx9 {
            self.apply_gfx9(kind, bits, time)
        } else {
            self.apply_rdna(family, kind, bits, time)
        }
    }
}

/// Accounts for a wave that was decoded elsewhere and lived from `start` to `end`.
///
/// Returns the running [`Record::cycles`](super::Record::cycles) at each of its words, and those of its whole life.
pub fn explain(start: u64, end: u64, instructions: &[Instruction], word_times: &[u64]) -> (Vec<Cycles>, Cycles) {
    let word = |&time| ShaderData { time, location: Location::default(), value: 0, short: false };
    let words: Vec<_> = word_times.iter().map(word).collect();
    let mut senders = Vec::new();
    pairing::pair(instructions, &words, pairing::Surplus::AnywhereOrLast, &mut senders);
    let (mut ledger, mut rest) = (ledger::Ledger::new(start), instructions);
    let at_words = pairing::edges(instructions, &words, &senders).map(|edge| {
        rest = ledger.settle(rest, edge.min(end));
        ledger.cycles
    });
    let at_words = at_words.collect();
    ledger.settle(rest, end);
    (at_words, ledger.cycles)
}

/// The cycles from `start` to `end`, or 0 if that is backwards.
#[inline]
fn span(start: u64, end: u64) -> u32 {
    end.saturating_sub(start).min(u32::MAX.into()) as u32
}
