//! The calls that name kernels, and those that begin and end stream capture.

use std::ffi::{c_char, c_int, c_uint};
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Opaque, SUCCESS, Status, interpose, missing};
use crate::config::CONFIG;
use crate::loader::{c_text, next};
use crate::{process, select};

/// How many captures are under way. While there is none, a launch need not ask HIP about its stream.
pub(super) static CAPTURES: AtomicUsize = AtomicUsize::new(0);

unsafe fn name_kernel(handle: Opaque, symbol: *const c_char) {
    if CONFIG.logs() {
        // SAFETY: the module's contract.
        let symbol = String::from_utf8_lossy(unsafe { c_text(symbol) }).into();
        process::lock().name_kernel(handle as usize, symbol);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __hipRegisterFunction(
    modules: Opaque,
    handle: Opaque,
    function: Opaque,
    symbol: *const c_char,
    thread_limit: c_uint,
    thread: Opaque,
    block: Opaque,
    block_size: Opaque,
    grid_size: Opaque,
    wave_size: Opaque,
) {
    let next = next!(
        Hip,
        __hipRegisterFunction(Opaque, Opaque, Opaque, *const c_char, c_uint, Opaque, Opaque, Opaque, Opaque, Opaque)
    );
    let Some(register) = next.get_or_seek() else {
        missing(next.name());
        return;
    };
    // SAFETY: the module's contract; the arguments are the program's, for this same function.
    unsafe {
        name_kernel(handle, symbol);
        register(modules, handle, function, symbol, thread_limit, thread, block, block_size, grid_size, wave_size);
    }
}

fn begin_capture(call: impl FnOnce() -> Status) -> Status {
    // A window waits for the whole device, which is an error while any stream captures.
    let _no_window = select::exclude_windows();
    let status = call();
    CAPTURES.fetch_add((status == SUCCESS).into(), Ordering::SeqCst);
    status
}

fn end_capture(call: impl FnOnce() -> Status) -> Status {
    /// `hipErrorStreamCaptureInvalidated` and `hipErrorStreamCaptureUnjoined`: the capture failed, and is over.
    const ENDED_BADLY: [Status; 2] = [901, 904];
    let status = call();
    if status == SUCCESS || ENDED_BADLY.contains(&status) {
        let _ = CAPTURES.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |count| count.checked_sub(1));
    }
    status
}

interpose! {
    fn hipModuleGetFunction(function: *mut Opaque, module: Opaque, symbol: *const c_char) |call| {
        let status = call();
        if status == SUCCESS {
            // SAFETY: the module's contract; HIP has just written the handle.
            unsafe { name_kernel(*function, symbol) };
        }
        status
    };
    fn hipStreamBeginCapture(stream: Opaque, mode: c_int) |call| begin_capture(call);
    fn hipStreamBeginCapture_spt(stream: Opaque, mode: c_int) |call| begin_capture(call);
    fn hipStreamBeginCaptureToGraph(stream: Opaque, graph: Opaque, nodes: Opaque, edges: Opaque, count: usize, mode: c_int)
        |call| begin_capture(call);
    fn hipStreamEndCapture(stream: Opaque, graph: Opaque) |call| end_capture(call);
    fn hipStreamEndCapture_spt(stream: Opaque, graph: Opaque) |call| end_capture(call);
}
