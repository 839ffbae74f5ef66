//! What this library asks of HIP on its own account. A function that HIP lacks is passed over.

use std::ffi::{c_char, c_int};
use std::sync::atomic::Ordering;

use super::tracking::CAPTURES;
use super::{Opaque, SUCCESS, Status};
use crate::loader::{c_text, next};

pub(crate) fn is_any_stream_capturing() -> bool {
    CAPTURES.load(Ordering::SeqCst) > 0
}

/// Whether a launch on this stream only adds to a graph. The null stream never captures.
pub(crate) fn is_capturing(stream: usize) -> bool {
    if stream == 0 || !is_any_stream_capturing() {
        return false;
    }
    let mut state = 0;
    let ask = next!(Hip, hipStreamIsCapturing(Opaque, *mut c_int) -> Status).get();
    // SAFETY: the program is about to give HIP the same stream, and `state` is valid to write.
    ask.is_some_and(|ask| unsafe { ask(stream as Opaque, &raw mut state) } == SUCCESS) && state != 0
}

/// The symbol of a function that did not come from `hipModuleGetFunction`.
pub(crate) fn function_name(function: usize) -> Option<String> {
    let ask = next!(Hip, hipKernelNameRef(Opaque) -> *const c_char).get().filter(|_| function != 0)?;
    // SAFETY: the program is about to launch the same handle. HIP returns null or a C string that it keeps.
    let name = unsafe { c_text(ask(function as Opaque)) };
    (!name.is_empty()).then(|| String::from_utf8_lossy(name).into_owned())
}

pub(crate) fn wait_for_device() {
    if let Some(wait) = next!(Hip, hipDeviceSynchronize() -> Status).get() {
        // SAFETY: no precondition.
        unsafe { wait() };
    }
}

pub(crate) fn wait_for_stream(stream: usize) {
    match next!(Hip, hipStreamSynchronize(Opaque) -> Status).get() {
        // SAFETY: HIP has just accepted a launch on this stream.
        Some(wait) => drop(unsafe { wait(stream as Opaque) }),
        None => wait_for_device(),
    }
}
