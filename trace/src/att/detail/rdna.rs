//! gfx10 and later: each token is one whole record.

use std::hint::select_unpredictable;

use super::timeline::NEVER;
use super::{Details, Timeline, ops, span};
use crate::att::{Category, Family, TokenKind, fields};

impl Details {
    #[inline(always)]
    pub(super) fn apply_rdna(&mut self, family: Family, kind: TokenKind, bits: u64, time: u64) {
        if kind == TokenKind::NewPc {
            self.timelines[fields::NEW_PC_SLOT.of(bits) as usize].leave_barrier(time);
        } else if let TokenKind::ImmediateMask | TokenKind::WaveReady = kind {
            let mut slots = fields::SLOT_MASK.of(bits);
            while slots != 0 {
                let timeline = &mut self.timelines[slots.trailing_zeros() as usize];
                if kind == TokenKind::WaveReady {
                    timeline.ready(time)
                } else {
                    timeline.append(Category::Wait, 1, true, time)
                }
                slots &= slots - 1;
            }
        } else {
            // These three kinds alternate at random, so they share one path.
            let (layout, is_inst) = (family.fields(), kind == TokenKind::Inst);
            let implied_op = select_unpredictable(kind == TokenKind::ValuInst, ops::PLAIN_VALU, ops::IMMEDIATE);
            let op = select_unpredictable(is_inst, layout.inst_op.of(bits), implied_op);
            let slot = select_unpredictable(is_inst, layout.inst_slot.of(bits), fields::ONE_SLOT.of(bits));
            self.timelines[slot as usize].op(family, op, self.ops.get(op), time);
        }
    }
}

impl Timeline {
    #[inline(always)]
    fn leave_barrier(&mut self, now: u64) {
        if self.at_barrier {
            self.at_barrier = false;
            self.lengthen_last(now);
        }
    }

    #[inline(always)]
    fn ready(&mut self, now: u64) {
        if self.listening {
            self.leave_barrier(now.saturating_sub(1));
            self.mark = now + u64::from(self.last_immediate == now);
        }
    }

    #[inline(always)]
    fn op(&mut self, family: Family, op: u64, meaning: Option<(Category, u32)>, now: u64) {
        match meaning {
            Some((category @ (Category::Barrier | Category::Trap), cycles)) if self.listening => {
                self.append(category, cycles, op == ops::BARRIER_WAIT, now);
                self.records.last_mut().expect("just appended").arrival = op == ops::BARRIER_ARRIVAL;
                // Before gfx12 the token marks the arrival, and the wave's next token the release.
                self.at_barrier = op == ops::BARRIER_WAIT && family < Family::Gfx12;
                self.listening = op != ops::TRAP;
            }
            Some((category, cycles)) => self.append(category, cycles, op == ops::IMMEDIATE, now),
            None if op == ops::TRAP_RETURN => self.leave_trap(now + 1),
            None => {}
        }
    }

    /// An immediate has waited since the previous record, any other instruction since it was ready.
    #[inline(always)]
    fn append(&mut self, category: Category, cycles: u32, is_immediate: bool, now: u64) {
        if self.listening {
            self.leave_barrier(now);
            let previous_end = self.records.last().map_or(NEVER, |previous| previous.end());
            let time = select_unpredictable(is_immediate, previous_end, self.mark).min(now);
            let stall = span(time, now);
            self.push(time, now, stall, stall.saturating_add(cycles), category);
            self.last_immediate = select_unpredictable(is_immediate, now, self.last_immediate);
            self.mark = NEVER;
        }
    }

    /// `s_endpgm` has no token, so its record is the time from the last one to the wave's end.
    pub(super) fn append_end(&mut self, end: u64) {
        if let Some(time) = self.records.last().map(|last| last.end()).filter(|&time| time < end) {
            self.push(time, time, 0, span(time, end), Category::End);
        }
    }
}
