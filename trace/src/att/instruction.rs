//! Instruction records, and the parts into which they divide a wave's time.

use std::ops::{AddAssign, Sub};

/// What kind of instruction a record stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Category {
    /// Scalar memory.
    Smem,
    /// Scalar ALU, with calls and returns.
    Salu,
    /// Vector memory. `global_*` is here on gfx10 and later.
    Vmem,
    /// Flat addressing. `global_*` is here on gfx9.
    Flat,
    /// The local data share.
    Lds,
    /// Vector ALU.
    Valu,
    /// MFMA and WMMA, where the hardware tells them from [`Category::Valu`].
    Matrix,
    /// A branch that was taken.
    Jump,
    /// A branch that was not taken.
    Next,
    /// `s_waitcnt`, `s_nop`, `s_sleep` and the like.
    Wait,
    /// `s_barrier` and `s_barrier_signal`.
    Barrier,
    /// Time in the trap handler, or switched out.
    Trap,
    /// `s_sendmsg` and the marker instructions: its stall is the cost of marking.
    Message,
    /// `s_endpgm`, with the time that the wave takes to finish.
    End,
    /// Ray tracing.
    Bvh,
}

impl Category {
    /// Every category; `category as usize` is its place here.
    pub const ALL: [Self; 15] = {
        use Category::*;
        [Smem, Salu, Vmem, Flat, Lds, Valu, Matrix, Jump, Next, Wait, Barrier, Trap, Message, End, Bvh]
    };

    /// The name in reports.
    pub const fn name(self) -> &'static str {
        const NAMES: [&str; Category::ALL.len()] = [
            "smem", "salu", "vmem", "flat", "lds", "valu", "matrix", "jump", "next", "wait", "barrier", "trap",
            "message", "end", "bvh",
        ];
        NAMES[self as usize]
    }
}

/// One executed instruction of a wave that was traced in detail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// When the wave first tried it, or began to wait.
    pub time: u64,
    /// When the hardware accepted it.
    pub issue: u64,
    /// Cycles from `time` in which it could not go ahead.
    pub stall: u32,
    /// `stall` plus the time to issue (gfx9) or execute. Memory latency shows in a later wait.
    pub duration: u32,
    /// What it is.
    pub category: Category,
    /// Whether it is a barrier that only signals the wave's arrival (gfx12). The waiting comes after it.
    pub arrival: bool,
}

impl Instruction {
    /// `time + duration`.
    #[inline]
    pub const fn end(&self) -> u64 {
        self.time + self.duration as u64
    }
}

/// Where the cycles of a stretch of one wave went. The parts do not overlap and leave nothing out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cycles {
    /// Issuing or executing.
    pub busy: u64,
    /// Waiting for memory results, or sleeping.
    pub wait: u64,
    /// Waiting for other waves.
    pub barrier: u64,
    /// Finishing, as a rule after stores.
    pub end: u64,
    /// Covered by no record: instruction fetch, a register dependency, a taken branch.
    pub idle: u64,
    /// Held up by a busy unit, indexed by `Category as usize`.
    pub stall: [u64; Category::ALL.len()],
}

impl Cycles {
    /// The stalls of all units.
    #[inline]
    pub fn stalled(&self) -> u64 {
        self.stall.iter().sum()
    }

    /// The length of the stretch.
    #[inline]
    pub fn total(&self) -> u64 {
        self.busy + self.wait + self.barrier + self.end + self.idle + self.stalled()
    }

    #[inline]
    fn combine(&self, other: &Self, operation: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            busy: operation(self.busy, other.busy),
            wait: operation(self.wait, other.wait),
            barrier: operation(self.barrier, other.barrier),
            end: operation(self.end, other.end),
            idle: operation(self.idle, other.idle),
            stall: std::array::from_fn(|unit| operation(self.stall[unit], other.stall[unit])),
        }
    }
}

/// A later running total less an earlier one gives the stretch between them.
impl Sub for &Cycles {
    type Output = Cycles;

    #[inline]
    fn sub(self, earlier: Self) -> Cycles {
        self.combine(earlier, u64::saturating_sub)
    }
}

impl AddAssign<&Cycles> for Cycles {
    #[inline]
    fn add_assign(&mut self, other: &Cycles) {
        *self = self.combine(other, u64::saturating_add);
    }
}
