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
    #[inline]
    pub fn settle<'a>(&mut self, records: &'a [Instruction], limit: u64) -> &'a [Instruction] {
        let rest = self.settle_records(records, limit);
        self.settle_gap(limit);
        rest
    }

    /// The same, but stops at the last record's stall, as more records may follow.
    pub fn settle_records<'a>(&mut self, records: &'a [Instruction], limit: u64) -> &'a [Instruction] {
        let mut rest = records;
        while let [record, later @ ..] = rest {
            self.settle_gap(record.time.min(limit));
            let is_barrier = record.category == Category::Barrier && !record.arrival;
            let is_whole = is_barrier || record.category == Category::End;
            let held_until = record.time + u64::from(if is_whole { record.duration } else { record.stall });
            let held = self.take(held_until.min(limit));
            if is_barrier || self.after_arrival && record.category == Category::Wait {
                self.cycles.barrier += held;
            } else {
                self.cycles.stall[record.category as usize] += held;
            }
            if held_until > limit {
                break;
            }
            self.covered = self.covered.max(record.end());
            self.after_arrival = record.arrival;
            rest = later;
        }
        // These two were summed as stalls, to spare the loop a branch that cannot be predicted.
        self.cycles.wait += std::mem::take(&mut self.cycles.stall[Category::Wait as usize]);
        self.cycles.end += std::mem::take(&mut self.cycles.stall[Category::End as usize]);
        rest
    }

    #[inline]
    fn settle_gap(&mut self, until: u64) {
        self.cycles.busy += self.take(until.min(self.covered));
        let uncovered = self.take(until);
        self.cycles.barrier += uncovered * u64::from(self.after_arrival);
        self.cycles.idle += uncovered * u64::from(!self.after_arrival);
    }

    #[inline]
    fn take(&mut self, until: u64) -> u64 {
        let before = self.settled;
        self.settled = before.max(until);
        self.settled - before
    }
}
