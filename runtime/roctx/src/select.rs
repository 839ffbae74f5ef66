//! Collects chosen launches only, by giving each a window of its own.
//!
//! Under `--selected-regions` rocprofv3 traces whatever runs on the GPU between a resume and a pause.
//! So a window waits for earlier work before it opens, waits for its kernel before it closes, and keeps
//! other threads from launching meanwhile.

use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::config::CONFIG;
use crate::gate::{self, Control};
use crate::hip::queries;
use crate::process::{self, SELECTING_STARTED};
use crate::roctx::switch_profiler;

static FIRST_LOCK: RwLock<()> = RwLock::new(());
/// Held alone by a window, and shared by every other launch.
static LOCK: AtomicPtr<RwLock<()>> = AtomicPtr::new((&raw const FIRST_LOCK).cast_mut());
static WINDOWS: AtomicU32 = AtomicU32::new(0);
/// Whether anything was launched since the last wait at one of the program's own windows.
static HAS_LAUNCHED: AtomicBool = AtomicBool::new(false);

fn lock() -> &'static RwLock<()> {
    // SAFETY: it points to a static or to a leaked box.
    unsafe { &*LOCK.load(Ordering::Acquire) }
}

/// A thread that does not exist in the child may hold the parent's lock.
pub(crate) fn reset_after_fork() {
    LOCK.store(Box::leak(Box::default()), Ordering::Release);
    HAS_LAUNCHED.store(false, Ordering::Relaxed);
}

pub(crate) fn exclude_others() -> RwLockWriteGuard<'static, ()> {
    lock().write().unwrap_or_else(PoisonError::into_inner)
}

/// Waits until no window is open, and keeps it so.
pub(crate) fn exclude_windows() -> Option<RwLockReadGuard<'static, ()>> {
    (CONFIG.selecting || CONFIG.program_has_windows).then(|| lock().read().unwrap_or_else(PoisonError::into_inner))
}

pub(crate) fn admits_kernel(symbol: &str) -> bool {
    let matches = |pattern: &regex::bytes::Regex| pattern.is_match(sqtt_format::demangle(symbol).as_bytes());
    CONFIG.selecting && CONFIG.kernel.as_ref().is_none_or(matches)
}

pub(crate) fn admits_ranges(in_pushed_range: bool) -> bool {
    CONFIG.range.is_none() || in_pushed_range || SELECTING_STARTED.load(Ordering::SeqCst) > 0
}

/// Counts a launch that passes every other test, and says whether its number is asked for.
pub(crate) fn admits_next_launch(symbol: &Arc<str>) -> bool {
    CONFIG.dispatches.as_ref().is_none_or(|dispatches| {
        let mut process = process::lock();
        let count = process.launch_counts.entry(symbol.clone()).or_default();
        *count = count.saturating_add(1);
        dispatches.contains(*count)
    })
}

/// Runs `launch` with collection on, giving it the window's number. It must wait for its kernel.
pub(crate) fn in_window<T>(_alone: &RwLockWriteGuard<'_, ()>, launch: impl FnOnce(u32) -> T) -> T {
    queries::wait_for_device();
    switch_profiler(Control::Resume, 0);
    let result = launch(WINDOWS.fetch_add(1, Ordering::Relaxed) + 1);
    switch_profiler(Control::Pause, 0);
    result
}

pub(crate) fn note_launch() {
    if CONFIG.program_has_windows {
        HAS_LAUNCHED.store(true, Ordering::Relaxed);
    }
}

/// Waits for the device before the program opens or closes a window, which would otherwise cut through its kernels.
pub(crate) fn wait_before(control: Control, _alone: &RwLockWriteGuard<'_, ()>) {
    let may_switch = gate::State::now().window().is_some() == (control == Control::Pause);
    if may_switch && !queries::is_any_stream_capturing() && HAS_LAUNCHED.swap(false, Ordering::Relaxed) {
        queries::wait_for_device();
    }
}
