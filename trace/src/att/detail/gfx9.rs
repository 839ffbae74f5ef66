//! gfx9: an ISSUE token opens a record, and a later INST token says what it was.
//!
//! An open record has duration 0. Until it is closed, its `stall` is 0 for no stall mark, and
//! otherwise one more than the cycles from the mark to the issue.

use std::hint::select_unpredictable;

use super::timeline::NEVER;
use super::{Details, Timeline, ops, span};
use crate::att::fields::{GFX9, gfx9};
use crate::att::{Category, Instruction, TokenKind};

/// A SIMD issues once in this many cycles.
const TURN: u32 = 4;
/// An INST token is a few records late at most. An older open record has lost its token.
const MAX_OPEN: usize = 64;

impl Details {
    #[inline(always)]
    pub(super) fn apply_gfx9(&mut self, kind: TokenKind, bits: u64, time: u64) {
        if kind == TokenKind::Issue {
            let first = gfx9::ISSUE_SIMD.of(bits) as usize * 16;
            let states = gfx9::ISSUE_STATES.of(bits) as u32;
            // The low and the high bit of each slot's state.
            let (low, high) = (states & 0x5_5555, states >> 1 & 0x5_5555);
            let timelines = &mut self.timelines[first..first + 16];
            for_each_slot(high & !low, |slot| timelines[slot].issued(time));
            for_each_slot(low, |slot| timelines[slot].stalled_or_waited(high >> (2 * slot) & 1 == 1, time));
        } else {
            let (simd, op) = (gfx9::INST_SIMD.of(bits), GFX9.inst_op.of(bits));
            let timeline = &mut self.timelines[(simd * 16 + GFX9.inst_slot.of(bits)) as usize];
            timeline.close(op, self.ops.get(op), time, simd, &mut self.turn);
        }
    }
}

#[inline(always)]
fn for_each_slot(mut states: u32, mut visit: impl FnMut(usize)) {
    while states != 0 {
        visit(states.trailing_zeros() as usize / 2);
        states &= states - 1;
    }
}

/// Ends a record at `time` if it runs past it, but leaves it one turn.
#[inline]
fn trim(record: &mut Instruction, time: u64) {
    if record.end() > time && record.duration != 0 {
        record.duration = span(record.time, time).max(TURN);
        record.stall = record.stall.min(record.duration);
    }
}

impl Timeline {
    #[inline(always)]
    fn issued(&mut self, now: u64) {
        if self.listening {
            let stall = span(std::mem::replace(&mut self.mark, NEVER), now + 1);
            self.push(now, now, stall, 0, Category::Salu);
        }
    }

    #[inline(always)]
    fn stalled_or_waited(&mut self, waited: bool, now: u64) {
        if self.listening && waited {
            let previous = self.records.last_mut().filter(|previous| previous.duration != 0);
            let start = previous.map_or(now, |previous| {
                trim(previous, now);
                previous.end().min(now)
            });
            let duration = span(start, now + u64::from(TURN));
            self.push(start, now, duration, duration, Category::Wait);
        } else if self.listening {
            self.mark = now;
        }
    }

    #[inline(always)]
    fn close(&mut self, op: u64, meaning: Option<(Category, u32)>, now: u64, simd: u64, turn: &mut u64) {
        if !self.listening {
            if op == ops::GFX9_TRAP_RETURN {
                self.leave_trap(now + u64::from(TURN));
            }
            return;
        }
        let (count, records) = (self.records.len(), &mut self.records[..]);
        let mut index = self.oldest_open.max(count.saturating_sub(MAX_OPEN));
        while index < count && records[index].duration != 0 {
            index += 1;
        }
        self.oldest_open = index;
        let Some(&Instruction { issue, stall: mark, .. }) = records.get(index) else { return };

        *turn += u64::from(count >= 2 && records[count - 2].end() > issue);
        let previous_end = index.checked_sub(1).map_or(0, |previous| {
            trim(&mut records[previous], issue);
            records[previous].end()
        });
        let Some((category, lag)) = meaning else { return self.drop_open(op as usize, now) };

        let expected_delay = ((*turn + simd) % 4 + u64::from(lag)) & !3;
        let end = issue.max(now.saturating_sub(expected_delay)) + u64::from(TURN);
        let time = select_unpredictable(mark == 0, issue, (issue + 1 - u64::from(mark)).max(previous_end));
        let (stall, duration) = (span(time, issue), span(time, end).max(TURN));
        records[index] = Instruction { time, issue, stall, duration, category, arrival: false };
        self.oldest_open = index + 1;
        self.latest_of_op[op as usize % 32] = index as u32 + 1;
        self.listening = op != ops::GFX9_TRAP;
    }

    /// An op without a record of its own. A replay lengthens the record that it repeats.
    #[cold]
    fn drop_open(&mut self, op: usize, now: u64) {
        self.records.remove(self.oldest_open);
        if let Some(&replayed) = ops::GFX9_REPLAYED.get(op.wrapping_sub(ops::GFX9_FIRST_REPLAY))
            && let Some(index) = std::mem::take(&mut self.latest_of_op[replayed]).checked_sub(1)
        {
            let record = &mut self.records[index as usize];
            let gain = span(record.time, now + u64::from(TURN)).saturating_sub(record.duration);
            record.duration += gain;
            record.stall = record.stall.saturating_add(gain);
        }
    }
}

/// Gives barriers and the end their own category, and drops records that were never closed.
/// `markers` lists, in order, the messages that sent a word. Returns how many records are left.
pub(super) fn reshape(records: &mut [Instruction], markers: impl Iterator<Item = usize>, finished: bool) -> usize {
    let mut markers = markers.peekable();
    let mut kept = 0;
    let mut after_plain_message = false;
    for index in 0..records.len() {
        let record = records[index];
        let is_plain_message = record.category == Category::Message && markers.next_if_eq(&index).is_none();
        if record.duration == 0 {
            continue;
        }
        if after_plain_message && record.category == Category::Wait {
            let message = &mut records[kept - 1];
            let duration = span(message.issue, record.end());
            *message =
                Instruction { time: message.issue, stall: duration, duration, category: Category::Barrier, ..*message };
        } else {
            if kept != index {
                records[kept] = record;
            }
            kept += 1;
        }
        after_plain_message = is_plain_message;
    }
    if finished && after_plain_message {
        let previous_end = kept.checked_sub(2).map(|previous| records[previous].end());
        let last = &mut records[kept - 1];
        last.time = previous_end.filter(|_| last.stall == 0).unwrap_or(last.time);
        last.duration = span(last.time, last.issue + u64::from(TURN));
        last.category = Category::End;
    }
    kept
}
