//! Whether collection is on, by the rules of rocprofv3.

use std::sync::atomic::{AtomicU64, Ordering};

use sqtt_launch_log::Regions;

use crate::config::CONFIG;

/// How often collection has been switched on or off. Launches read it without a lock.
static SWITCHES: AtomicU64 = AtomicU64::new(0);
/// Odd while a pause or resume is on its way to the profiler.
static CALLS: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Control {
    Pause,
    Resume,
}

/// The program's pauses and resumes so far.
pub(crate) struct Gate {
    called: bool,
    /// rocprofv3's count, which a surplus pause makes negative.
    count: i64,
    /// Resumes that no pause has matched.
    unmatched: u64,
}

impl Gate {
    pub(crate) const NEW: Self = Self { called: false, count: 0, unmatched: 0 };

    /// Applies a call, and returns false if it is a surplus pause.
    pub(crate) fn apply(&mut self, control: Control) -> bool {
        let Regions { ref_count, .. } = CONFIG.regions;
        let first = !std::mem::replace(&mut self.called, true);
        let mut matched = true;
        let takes_effect = match control {
            Control::Pause if first => true,
            Control::Pause => {
                matched = self.unmatched > 0;
                self.unmatched -= u64::from(matched);
                self.count -= 1;
                self.count == 0
            }
            Control::Resume => {
                self.unmatched += 1;
                self.count += 1;
                self.count == 1
            }
        };
        if (takes_effect || !ref_count) && State::now().window().is_some() == (control == Control::Pause) {
            SWITCHES.fetch_add(1, Ordering::SeqCst);
        }
        matched
    }
}

/// Runs a control call. Launches on other threads meanwhile cannot know what the profiler did with them.
pub(crate) fn while_switching<T>(call: impl FnOnce() -> T) -> T {
    CALLS.fetch_add(1, Ordering::SeqCst);
    let result = call();
    CALLS.fetch_add(1, Ordering::SeqCst);
    result
}

/// The thread that was switching does not exist in a child of `fork`.
pub(crate) fn reset_after_fork() {
    CALLS.store(0, Ordering::SeqCst);
}

/// The gate at one moment.
#[derive(Clone, Copy)]
pub(crate) struct State {
    calls: u64,
    switches: u64,
}

impl State {
    pub(crate) fn now() -> Self {
        Self { calls: CALLS.load(Ordering::SeqCst), switches: SWITCHES.load(Ordering::SeqCst) }
    }

    /// If collection is on, the number of the resume that switched it on: 0 if it began that way.
    pub(crate) fn window(self) -> Option<u32> {
        let since_off = self.switches + u64::from(!CONFIG.regions.selected);
        (since_off % 2 == 1).then_some(self.switches.div_ceil(2) as u32)
    }

    /// Whether a control call has been under way at any time since this moment.
    pub(crate) fn has_raced(self) -> bool {
        self.calls % 2 == 1 || CALLS.load(Ordering::SeqCst) != self.calls
    }
}
