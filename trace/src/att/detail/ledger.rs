//! Gives every cycle of a wave to exactly one part of [`Cycles`].

use crate::att::{Category, Cycles, Instruction};

#[derive(Default)]
pub(super) struct Ledger {
    pub cycles: Cycles,
    /// Every cycle before this has been given out.
    settled: u64,
    /// The latest end of a record so far: records overlap, as execution goes on after the issue.
    covered: u64,
    after_arrival: bool,
}

impl Ledger {
    pub fn new(start: u64) -> Self {
        Self { settled: start, ..Self::default() }
    }

    /// Gives out the cycles before `limit`. Returns the records that may have later cycles to give.
    pub fn settle<'a>(&mut self, records: &'a [Instruction], limit: u64) -> &'a [Instruction] {
        let rest = self.settle_records(records, limit);
        self.settle_gap(limit);
        rest
    }

    /// The same, but stops at the last record's stall, as more records may follow.
    pub fn settle_records<'a>(&mut self, records: &'a [Instruction], limit: u64) -> &'a [Instruction] {
        for (index, record) in records.iter().enumerate() {
            self.settle_gap(record.time.min(limit));
            let is_whole = matches!(record.category, Category::Barrier | Category::End) && !record.arrival;
            let held_until = if is_whole { record.end() } else { record.time + u64::from(record.stall) };
            let held = self.take(held_until.min(limit));
            *match record.category {
                Category::Wait if self.after_arrival => &mut self.cycles.barrier,
                Category::Wait => &mut self.cycles.wait,
                Category::Barrier if is_whole => &mut self.cycles.barrier,
                Category::End => &mut self.cycles.end,
                unit => &mut self.cycles.stall[unit as usize],
            } += held;
            if held_until > limit {
                return &records[index..];
            }
            self.covered = self.covered.max(record.end());
            self.after_arrival = record.arrival;
        }
        &[]
    }

    #[inline]
    fn settle_gap(&mut self, until: u64) {
        self.cycles.busy += self.take(until.min(self.covered));
        let uncovered = self.take(until);
        *if self.after_arrival { &mut self.cycles.barrier } else { &mut self.cycles.idle } += uncovered;
    }

    #[inline]
    fn take(&mut self, until: u64) -> u64 {
        let before = self.settled;
        self.settled = before.max(until);
        self.settled - before
    }
}
