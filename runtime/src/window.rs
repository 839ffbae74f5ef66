//! The spans in which the profiler collects.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::roctx::{ROCTX, Roctx};

/// How many windows are open; `None` until the first pause or window.
static OPEN: Mutex<Option<usize>> = Mutex::new(None);

fn open_windows() -> MutexGuard<'static, Option<usize>> {
    OPEN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn tell_profiler(control: fn(&Roctx) -> Option<extern "C" fn(u64) -> std::ffi::c_int>) {
    const WHOLE_PROCESS: u64 = 0;
    if let Some(function) = ROCTX.as_ref().and_then(control) {
        function(WHOLE_PROCESS);
    }
}

/// Keeps collection on, for the whole process, until it is dropped.
///
/// Windows nest and overlap, on any threads. Only the first to open resumes the profiler and only the last
/// to close pauses it, so a program behaves the same with and without `--selected-regions-ref-count`.
#[derive(Debug)]
#[must_use = "collection pauses when this is dropped"]
pub struct CaptureWindow(());

impl CaptureWindow {
    /// Opens a window. A thread trace ends with it, so wait for its kernels first, unless `record` runs the program.
    pub fn open() -> Self {
        let mut open = open_windows();
        let open = open.get_or_insert(0);
        if *open == 0 {
            tell_profiler(|roctx| roctx.resume);
        }
        *open += 1;
        Self(())
    }
}

impl Drop for CaptureWindow {
    fn drop(&mut self) {
        let mut open = open_windows();
        *open = open.map(|count| count - 1);
        if *open == Some(0) {
            tell_profiler(|roctx| roctx.pause);
        }
    }
}

/// Switches collection off until the first window, as `--selected-regions` would. Later calls do nothing.
pub fn pause_until_window() {
    open_windows().get_or_insert_with(|| {
        tell_profiler(|roctx| roctx.pause);
        0
    });
}
