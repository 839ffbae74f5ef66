//! The records and words of one wave, held until they can be paired.

use super::ledger::Ledger;
use super::pairing::{self, Surplus};
use super::{gfx9, span};
use crate::att::{Category, Cycles, Ending, Family, Instruction, Location, Record, ShaderData, WaveSink};

/// With this many records or words the older ones are handed over, so a long wave takes no more memory.
const FULL: usize = 1 << 13;
/// The records that stay behind then: they may still change, or their words may still arrive.
const HELD_BACK: usize = FULL / 4;

/// Stands for no time. Unlike `None`, it needs no branch.
pub(super) const NEVER: u64 = u64::MAX;

pub(in crate::att) struct Timeline {
    pub location: Location,
    family: Family,
    /// False without a wave, and while the wave is in the trap handler.
    pub(super) listening: bool,
    has_wave: bool,
    pub(super) records: Vec<Instruction>,
    /// Since when the wave has had an instruction that cannot issue, or [`NEVER`].
    pub(super) mark: u64,
    /// gfx9: no record before this index is open; for each op, one more than its latest record's index.
    pub(super) oldest_open: usize,
    pub(super) latest_of_op: [u32; 32],
    /// Later families: when an immediate last finished; whether the last record ends at the next token.
    pub(super) last_immediate: u64,
    pub(super) at_barrier: bool,
    words: Vec<ShaderData>,
    senders: Vec<Option<usize>>,
    ledger: Ledger,
    has_records: bool,
}

impl Timeline {
    pub(super) fn new(family: Family) -> Self {
        Self {
            location: Location::default(),
            family,
            listening: false,
            has_wave: false,
            records: Vec::new(),
            mark: NEVER,
            oldest_open: 0,
            latest_of_op: [0; _],
            last_immediate: NEVER,
            at_barrier: false,
            words: Vec::new(),
            senders: Vec::new(),
            ledger: Ledger::default(),
            has_records: false,
        }
    }

    /// Starts a wave in the buffers that the last one left empty.
    pub(super) fn begin(&mut self, location: Location, time: u64) {
        let Self { records, words, senders, .. } = std::mem::replace(self, Self::new(self.family));
        (self.records, self.words, self.senders) = (records, words, senders);
        (self.location, self.ledger, self.listening, self.has_wave) = (location, Ledger::new(time), true, true);
    }

    #[inline(always)]
    pub(super) fn push(&mut self, time: u64, issue: u64, stall: u32, duration: u32, category: Category) {
        self.records.push(Instruction { time, issue, stall, duration, category, arrival: false });
    }

    #[inline]
    pub fn push_word(&mut self, word: ShaderData) {
        self.words.push(word);
    }

    #[inline]
    pub(super) fn lengthen_last(&mut self, end: u64) {
        if let Some(last) = self.records.last_mut() {
            last.duration = last.duration.max(span(last.time, end));
        }
    }

    /// A context save is a trap, for a wave whose instructions are traced.
    pub fn switch_out(&mut self, time: u64) {
        if self.listening && !self.records.is_empty() {
            self.push(time, time, 0, 1, Category::Trap);
            (self.listening, self.at_barrier) = (false, false);
        }
    }

    pub(super) fn leave_trap(&mut self, end: u64) {
        if self.has_wave && !self.listening {
            self.listening = true;
            if self.records.last().is_some_and(|last| last.category == Category::Trap) {
                self.lengthen_last(end);
            }
        }
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.records.len() >= FULL || self.words.len() >= FULL
    }

    /// Hands over the older records and their words.
    pub fn flush<S: WaveSink>(&mut self, sink: &mut S, wave: &mut S::Wave) {
        let surplus = if self.family == Family::Gfx9 { Surplus::Anywhere } else { Surplus::Trailing };
        pairing::pair(&self.records, &self.words, surplus, &mut self.senders);
        let mut records = self.records.len().saturating_sub(HELD_BACK);
        // A message and the wait after it may be one barrier.
        records -= usize::from(self.records[..records].last().is_some_and(|last| last.category == Category::Message));
        let horizon = self.records.get(records).map_or(u64::MAX, |first_held| first_held.time);
        let is_due = |(word, sender): &(&ShaderData, &Option<usize>)| {
            sender.map_or(word.time < horizon, |sender| sender < records)
        };
        let due = self.words.iter().zip(&self.senders).take_while(is_due).count();
        let words = due.max(self.words.len().saturating_sub(FULL / 2));
        self.hand_over(sink, wave, records, words, None);
        self.oldest_open = self.oldest_open.saturating_sub(records);
        self.latest_of_op = self.latest_of_op.map(|latest| latest.saturating_sub(records as u32));
    }

    /// Hands over all that is left, and returns the cycles of the whole wave if it had any record.
    pub fn finish<S: WaveSink>(
        &mut self,
        sink: &mut S,
        wave: &mut S::Wave,
        end: u64,
        ending: Ending,
    ) -> Option<&Cycles> {
        let finished = ending == Ending::Finished;
        if finished && self.family != Family::Gfx9 {
            self.append_end(end);
        }
        let surplus = if finished { Surplus::AnywhereOrLast } else { Surplus::Anywhere };
        pairing::pair(&self.records, &self.words, surplus, &mut self.senders);
        self.hand_over(sink, wave, self.records.len(), self.words.len(), Some((end, finished)));
        (self.listening, self.has_wave, self.at_barrier) = (false, false, false);
        self.has_records.then_some(&self.ledger.cycles)
    }

    /// Passes on and removes so many records and words. `end` is given if no more will come.
    fn hand_over<S: WaveSink>(
        &mut self,
        sink: &mut S,
        wave: &mut S::Wave,
        records: usize,
        words: usize,
        end: Option<(u64, bool)>,
    ) {
        let limit = end.map_or(u64::MAX, |(time, _)| time);
        let edges: Vec<u64> = pairing::edges(&self.records, &self.words[..words], &self.senders).collect();
        let ready = match self.family {
            Family::Gfx9 => {
                let finished = end.is_some_and(|(_, finished)| finished);
                gfx9::reshape(&mut self.records[..records], self.senders.iter().flatten().copied(), finished)
            }
            _ => records,
        };
        self.has_records |= ready > 0 || self.records.len() > records;
        let mut rest = &self.records[..ready];
        if !rest.is_empty() {
            sink.instructions(wave, rest);
        }
        for (ShaderData { time, value, short, .. }, edge) in self.words.drain(..words).zip(edges) {
            if self.has_records {
                rest = self.ledger.settle(rest, edge.min(limit));
            }
            sink.record(wave, Record { time, value, short, cycles: self.has_records.then_some(&self.ledger.cycles) });
        }
        match end {
            Some(_) => self.ledger.settle(rest, limit),
            None => self.ledger.settle_records(rest, limit),
        };
        self.records.drain(..records);
    }
}
