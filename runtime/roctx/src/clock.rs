//! `CLOCK_BOOTTIME`, the clock of rocprofv3.
//!
//! Two reads of it would be most of the cost of a push and pop. So shortly after a read, [`Clock::quick_ns`]
//! adds the CPU's time stamp counter to that read instead.

use std::sync::LazyLock;

/// How long after a read the counter stands in. Its rate is known well enough to be off by a few nanoseconds by then.
const REACH_NS: f64 = 50_000.0;
/// The rate is measured over at least the first, and over less than the second, which a suspend would exceed.
const RATE_SPAN_NS: std::ops::Range<u64> = 1_000_000..100_000_000;
/// A read that took more ticks than this was interrupted, and says little about the counter.
const MAX_READ_TICKS: u64 = 500;

/// The kernel chooses the counter only if it runs evenly, and in step on all CPUs.
pub(crate) static COUNTER_IS_STEADY: LazyLock<bool> = LazyLock::new(|| {
    let source = std::fs::read("/sys/devices/system/clocksource/clocksource0/current_clocksource");
    cfg!(target_arch = "x86_64") && source.is_ok_and(|source| source == b"tsc\n")
});

#[inline]
fn ticks() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has the instruction.
    return unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(not(target_arch = "x86_64"))]
    0
}

#[inline]
pub(crate) fn now_ns() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid to write.
    unsafe { libc::clock_gettime(libc::CLOCK_BOOTTIME, &raw mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

#[derive(Clone, Copy, Default)]
struct Reading {
    ticks: u64,
    ns: u64,
}

/// One thread's readings.
#[derive(Default)]
pub(crate) struct Clock {
    last: Reading,
    /// Where the present measurement of the rate began.
    base: Reading,
    ns_per_tick: f64,
    /// [`REACH_NS`] in ticks; 0 until the rate is known.
    reach_ticks: u64,
}

impl Clock {
    /// The time to within some tens of nanoseconds: not exact enough to order the events of two threads.
    #[inline]
    pub(crate) fn quick_ns(&mut self) -> u64 {
        let before = ticks();
        match before.wrapping_sub(self.last.ticks) {
            since if since < self.reach_ticks => self.last.ns + (f64::from(since as u32) * self.ns_per_tick) as u64,
            _ => self.read(before),
        }
    }

    #[cold]
    fn read(&mut self, before: u64) -> u64 {
        let ns = now_ns();
        let took = ticks().wrapping_sub(before);
        if took <= MAX_READ_TICKS && *COUNTER_IS_STEADY {
            self.last = Reading { ticks: before.wrapping_add(took / 2), ns };
            let span_ns = ns - self.base.ns;
            if RATE_SPAN_NS.contains(&span_ns) && self.last.ticks > self.base.ticks {
                self.ns_per_tick = span_ns as f64 / (self.last.ticks - self.base.ticks) as f64;
                self.reach_ticks = (REACH_NS / self.ns_per_tick) as u64;
            }
            if span_ns >= RATE_SPAN_NS.start {
                self.base = self.last;
            }
        }
        ns
    }
}
