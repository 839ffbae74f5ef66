//! The shader clock in a marker word tells how late the word reached the trace.

use std::collections::HashMap;

use sqtt_format::ClockLayout;

use crate::att::Location;

/// The words of one SIMD. Its counter and the trace's time differ by a constant that is not known.
struct Simd {
    first_time: u64,
    first_sample: u32,
    least_lag: i64,
    /// AMD's `att_tool.py` corrects the times itself, and leaves zeros where the clock was.
    has_clock: bool,
}

/// Takes the least delayed word of each SIMD as on time. That is known only after a first pass over the file.
#[derive(Default)]
pub(super) struct Delays {
    simds: HashMap<(u8, u8, u32, u32), Simd, foldhash::fast::RandomState>,
    is_second_pass: bool,
}

impl Delays {
    /// The cycles by which a word was late, beyond what the clock's resolution explains. 0 in the first pass.
    pub fn delay(&mut self, location: Location, layout: ClockLayout, time: u64, sample: u32) -> u64 {
        let first = Simd { first_time: time, first_sample: sample, least_lag: 0, has_clock: false };
        let simd = self.simds.entry((location.cu, location.simd, layout.bits, layout.shift)).or_insert(first);
        let sampled = (i64::from(sample) - i64::from(simd.first_sample)) << layout.shift;
        let lag = (time.wrapping_sub(simd.first_time) as i64).wrapping_sub(sampled);
        // The counter wraps, so a lag is known only as the nearest one to the first word's.
        let unknown_bits = 64 - layout.bits - layout.shift;
        let lag = lag << unknown_bits >> unknown_bits;
        simd.least_lag = simd.least_lag.min(lag);
        simd.has_clock |= sample != 0;
        let excess = lag - simd.least_lag - ((1 << layout.shift) - 1);
        if self.is_second_pass && simd.has_clock { excess.max(0) as u64 } else { 0 }
    }

    /// What a second pass starts with, if this was the first and met a clock.
    pub fn for_second_pass(self) -> Option<Self> {
        let is_needed = !self.is_second_pass && self.simds.values().any(|simd| simd.has_clock);
        is_needed.then_some(Self { is_second_pass: true, ..self })
    }
}
