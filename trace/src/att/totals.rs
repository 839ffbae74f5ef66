//! Sums over the instruction records of a trace.

use super::{Category, Cycles, Instruction, WaveEnd, WaveSink, WaveStart};

/// A [`WaveSink`] that adds up the waves which were traced in detail.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InstructionTotals {
    /// Waves with at least one record.
    pub waves: u64,
    /// Records, indexed by `Category as usize`.
    pub counts: [u64; Category::ALL.len()],
    /// Where the cycles of those waves went.
    pub cycles: Cycles,
}

impl WaveSink for InstructionTotals {
    type Wave = ();
    const DETAIL: bool = true;

    fn begin(&mut self, _: WaveStart) {}

    #[inline]
    fn instructions(&mut self, (): &mut (), instructions: &[Instruction]) {
        for instruction in instructions {
            self.counts[instruction.category as usize] += 1;
        }
    }

    fn finish(&mut self, (): (), end: WaveEnd<'_>) {
        if let Some(cycles) = end.cycles {
            self.waves += 1;
            self.cycles += cycles;
        }
    }
}
