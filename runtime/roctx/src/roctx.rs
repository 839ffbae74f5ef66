//! The twelve functions of ROCTx. `runtime/include` documents them.
//!
//! Every pointer argument is null or what AMD's header asks for; that is each function's safety contract.

use std::ffi::{c_char, c_int, c_void};
use std::sync::atomic::Ordering;

use sqtt_launch_log::Misuse;
use sqtt_launch_log::journal::Record;

use crate::config::CONFIG;
use crate::gate::{self, Control};
use crate::loader::{c_text, next};
use crate::process::{self, SELECTING_STARTED, Started};
use crate::{select, thread};

/// Calls AMD's function of this name, if its library is loaded.
macro_rules! forward {
    ($name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?) => {
        // SAFETY: the arguments are the program's, for this same function.
        next!(Roctx, $name($($type),*) $(-> $result)?).get().map(|function| unsafe { function($($argument),*) })
    };
}

/// Logs a record about the program's text, which is only read when logging.
unsafe fn record_text(text: *const c_char, write: impl FnOnce(&mut crate::recorder::Recorder, &[u8])) {
    // SAFETY: the module's contract.
    thread::with(|thread| thread.record(|recorder| write(recorder, unsafe { c_text(text) })));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn roctxMarkA(message: *const c_char) {
    // SAFETY: the module's contract.
    unsafe {
        record_text(message, |recorder, name| {
            let slot = recorder.slot(name);
            recorder.write(&Record::Mark(slot));
        });
    }
    forward!(roctxMarkA(message: *const c_char));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn roctxRangePushA(message: *const c_char) -> c_int {
    forward!(roctxRangePushA(message: *const c_char) -> c_int);
    // SAFETY: the module's contract.
    thread::with(|thread| thread.push(|| unsafe { c_text(message) })) as c_int
}

#[unsafe(no_mangle)]
extern "C" fn roctxRangePop() -> c_int {
    let level = thread::with(thread::Thread::pop);
    forward!(roctxRangePop() -> c_int);
    level.map_or(-1, |level| level as c_int)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn roctxRangeStartA(message: *const c_char) -> u64 {
    let forwarded_id = forward!(roctxRangeStartA(message: *const c_char) -> u64);
    // SAFETY: the module's contract.
    let name = if CONFIG.logs() { unsafe { c_text(message) } } else { &[] };
    let selects = CONFIG.selects_range(name);
    let mut process = process::lock();
    process.last_started_id += 1;
    let id = process.last_started_id;
    process.started.insert(id, Started { forwarded_id, name: name.to_vec(), selects, inherited: false });
    drop(process);
    thread::with(|thread| {
        thread.record(|recorder| {
            let slot = recorder.slot(name);
            recorder.write(&Record::Start(id, slot));
        })
    });
    if selects {
        SELECTING_STARTED.fetch_add(1, Ordering::SeqCst);
    }
    id
}

#[unsafe(no_mangle)]
extern "C" fn roctxRangeStop(id: u64) {
    let mut process = process::lock();
    let (range, was_started) = (process.started.remove(&id), (1..=process.last_started_id).contains(&id));
    drop(process);
    let Some(range) = range else {
        let misuse = if was_started { Misuse::DoubleStop } else { Misuse::UnknownStop };
        return thread::with(|thread| thread.misuse(misuse, 1));
    };
    if range.selects {
        SELECTING_STARTED.fetch_sub(1, Ordering::SeqCst);
    }
    thread::with(|thread| thread.record(|recorder| recorder.write(&Record::Stop(id))));
    if let Some(id) = range.forwarded_id {
        forward!(roctxRangeStop(id: u64));
    }
}

/// Pauses or resumes the profiler. Returns `None` if AMD's library is not loaded.
pub(crate) fn switch_profiler(control: Control, thread: u64) -> Option<c_int> {
    match control {
        Control::Pause => forward!(roctxProfilerPause(thread: u64) -> c_int),
        Control::Resume => forward!(roctxProfilerResume(thread: u64) -> c_int),
    }
}

fn control(control: Control, named_thread: u64) -> c_int {
    let apply = || process::lock().gate.apply(control);
    let (matched, result) = if CONFIG.selecting {
        // The profiler then hears only of the windows round selected launches.
        (apply(), None)
    } else {
        // The profiler must get the calls of several threads in the order in which they count here.
        let alone = select::exclude_others();
        select::wait_before(control, &alone);
        gate::while_switching(|| (apply(), switch_profiler(control, named_thread)))
    };
    let names_other_thread = named_thread != 0 && named_thread != u64::from(std::process::id());
    thread::with(|thread| {
        thread.misuse(Misuse::SurplusPause, (!matched).into());
        thread.misuse(Misuse::ThreadControl, names_other_thread.into());
    });
    result.unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn roctxProfilerPause(thread: u64) -> c_int {
    control(Control::Pause, thread)
}

#[unsafe(no_mangle)]
extern "C" fn roctxProfilerResume(thread: u64) -> c_int {
    control(Control::Resume, thread)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn roctxGetThreadId(id: *mut u64) -> c_int {
    // SAFETY: the module's contract.
    let Some(place) = (unsafe { id.as_mut() }) else { return -1 };
    *place = thread::os_id().into();
    forward!(roctxGetThreadId(id: *mut u64) -> c_int).unwrap_or(0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn roctxNameOsThread(name: *const c_char) -> c_int {
    // SAFETY: the module's contract.
    unsafe { record_text(name, |recorder, name| recorder.write(&Record::ThreadName(String::from_utf8_lossy(name)))) };
    forward!(roctxNameOsThread(name: *const c_char) -> c_int).unwrap_or(0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn roctxNameHsaAgent(name: *const c_char, agent: *const c_void) -> c_int {
    forward!(roctxNameHsaAgent(name: *const c_char, agent: *const c_void) -> c_int).unwrap_or(0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn roctxNameHipDevice(name: *const c_char, device: c_int) -> c_int {
    forward!(roctxNameHipDevice(name: *const c_char, device: c_int) -> c_int).unwrap_or(0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn roctxNameHipStream(name: *const c_char, stream: *const c_void) -> c_int {
    // SAFETY: the module's contract.
    unsafe {
        record_text(name, |recorder, name| {
            recorder.write(&Record::StreamName(stream as u64, String::from_utf8_lossy(name)));
        });
    }
    forward!(roctxNameHipStream(name: *const c_char, stream: *const c_void) -> c_int).unwrap_or(0)
}
