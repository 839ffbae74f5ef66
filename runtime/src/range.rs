//! Named spans and instants of host time.

use std::marker::PhantomData;

use crate::roctx::ROCTX;

/// A range on this thread's stack, open until it is dropped. Drop nested ranges innermost first, as scopes do.
///
/// It cannot move to another thread, whose stack it would pop:
///
/// ```compile_fail,E0277
/// let range = sqtt_runtime::Range::push("step");
/// std::thread::spawn(move || drop(range));
/// ```
#[derive(Debug)]
#[must_use = "the range closes when this is dropped"]
pub struct Range(PhantomData<*const ()>);

impl Range {
    /// Opens a range inside those that this thread has open.
    #[inline]
    pub fn push(name: &str) -> Self {
        if let Some(roctx) = &*ROCTX {
            roctx.push.call(name);
        }
        Self(PhantomData)
    }
}

impl Drop for Range {
    #[inline]
    fn drop(&mut self) {
        if let Some(roctx) = &*ROCTX {
            (roctx.pop)();
        }
    }
}

/// A range of the whole process, open until it is dropped. It may overlap others, and end on any thread:
///
/// ```
/// let request = sqtt_runtime::StartedRange::start("request");
/// std::thread::spawn(move || drop(request)).join().unwrap();
/// ```
#[derive(Debug)]
#[must_use = "the range closes when this is dropped"]
pub struct StartedRange(u64);

impl StartedRange {
    /// Opens a range.
    pub fn start(name: &str) -> Self {
        Self(ROCTX.as_ref().map_or(0, |roctx| roctx.start.call(name)))
    }
}

impl Drop for StartedRange {
    fn drop(&mut self) {
        if let Some(roctx) = &*ROCTX {
            (roctx.stop)(self.0);
        }
    }
}

/// Notes an instant.
pub fn mark(name: &str) {
    if let Some(roctx) = &*ROCTX {
        roctx.mark.call(name);
    }
}

/// Gives this thread a label in reports. Its name in the operating system stays.
pub fn name_thread(name: &str) {
    if let Some(function) = ROCTX.as_ref().and_then(|roctx| roctx.name_thread.as_ref()) {
        function.call(name);
    }
}
