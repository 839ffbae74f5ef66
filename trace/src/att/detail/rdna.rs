//! gfx10 and later: each token is one whole record.

use super::{Details, Timeline, ops, span};
use crate::att::{Category, Family, Token, TokenKind, fields};

impl Details {
    #[inline(always)]
    pub(super) fn apply_rdna(&mut self, Token { kind, time, bits, .. }: Token) {
        let one_slot = fields::ONE_SLOT.of(bits) as usize;
        match kind {
            TokenKind::ValuInst => self.timelines[one_slot].execute(Category::Valu, 1, time),
            TokenKind::Inst => self.inst(bits, time),
            TokenKind::ImmediateOne => self.timelines[one_slot].immediate(Category::Wait, time),
            TokenKind::NewPc => self.timelines[fields::NEW_PC_SLOT.of(bits) as usize].leave_barrier(time),
            _ => {
                let mut slots = fields::SLOT_MASK.of(bits);
                while slots != 0 {
                    let timeline = &mut self.timelines[slots.trailing_zeros() as usize];
                    if kind == TokenKind::WaveReady {
                        timeline.ready(time)
                    } else {
                        timeline.immediate(Category::Wait, time)
                    }
                    slots &= slots - 1;
                }
            }
        }
    }

    #[inline(always)]
    fn inst(&mut self, bits: u64, time: u64) {
        let layout = self.family.fields();
        let (op, timeline) = (layout.inst_op.of(bits), &mut self.timelines[layout.inst_slot.of(bits) as usize]);
        match self.ops.get(op) {
            None if op == ops::TRAP_RETURN => timeline.leave_trap(time + 1),
            Some((category, cycles)) if timeline.listening => {
                if op == ops::BARRIER_WAIT {
                    timeline.immediate(category, time);
                    // Before gfx12 the token marks the arrival, and the wave's next token the release.
                    timeline.at_barrier = self.family < Family::Gfx12;
                } else {
                    timeline.execute(category, cycles, time);
                    timeline.listening = op != ops::TRAP;
                }
            }
            _ => {}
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
            self.mark = Some(now + u64::from(self.last_immediate == Some(now)));
        }
    }

    #[inline(always)]
    fn execute(&mut self, category: Category, cycles: u32, now: u64) {
        if self.listening {
            self.leave_barrier(now);
            let time = self.mark.take().map_or(now, |mark| mark.min(now));
            let stall = span(time, now);
            self.push(time, now, stall, stall.saturating_add(cycles), category);
            if category == Category::Barrier {
                self.records.last_mut().expect("just pushed").arrival = true;
            }
        }
    }

    #[inline]
    fn immediate(&mut self, category: Category, now: u64) {
        if self.listening {
            self.leave_barrier(now);
            let time = self.records.last().map_or(now, |previous| previous.end().min(now));
            let stall = span(time, now);
            self.push(time, now, stall, stall.saturating_add(1), category);
            (self.mark, self.last_immediate) = (None, Some(now));
        }
    }

    /// `s_endpgm` has no token, so its record is the time from the last one to the wave's end.
    pub(super) fn append_end(&mut self, end: u64) {
        if let Some(time) = self.records.last().map(|last| last.end()).filter(|&time| time < end) {
            self.push(time, time, 0, span(time, end), Category::End);
        }
    }
}
