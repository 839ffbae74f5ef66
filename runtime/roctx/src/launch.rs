//! What every launch entry point does: log the launch, and collect it if it is selected.

use std::sync::Arc;

use sqtt_launch_log::journal::{LaunchRecord, Record};
use sqtt_launch_log::{Geometry, LaunchKind, Skip};

use crate::config::CONFIG;
use crate::hip::{SUCCESS, Status, queries};
use crate::recorder::Kernel;
use crate::thread::{self, Thread};
use crate::{gate, loader, process, select};

/// What is launched.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Target {
    /// The host handle of a kernel in the program.
    Host(usize),
    /// A `hipFunction_t`.
    Module(usize),
    Graph,
}

/// How it is launched.
#[derive(Clone, Copy, Default)]
pub(crate) struct Shape {
    pub(crate) geometry: Geometry,
    pub(crate) shared_bytes: u64,
    pub(crate) stream: usize,
}

pub(crate) type Request = (Target, Shape);

/// A request with what the log and the selection need to know.
struct Part {
    record: LaunchRecord,
    selected_symbol: Option<Arc<str>>,
}

/// Makes a launch call. `requests` has one entry, or one for each device of a multi-device launch.
#[inline]
pub(crate) fn intercept<Requests: AsRef<[Request]>>(
    requests: impl FnOnce() -> Requests,
    call: impl FnOnce() -> Status,
) -> Status {
    if !CONFIG.logs() {
        return call();
    }
    thread::with(|thread| {
        if thread.in_launch.replace(true) {
            return call();
        }
        let status = match *requests().as_ref() {
            [request] => run(thread, describe(thread, request).as_mut_slice(), call),
            ref many => run(thread, &mut many.iter().flat_map(|&one| describe(thread, one)).collect::<Vec<_>>(), call),
        };
        thread.in_launch.set(false);
        status
    })
}

fn describe(thread: &Thread, (target, shape): Request) -> Option<Part> {
    let Kernel { number, selected_symbol } = kernel(thread, target)?;
    let kind = match target {
        _ if queries::is_capturing(shape.stream) => LaunchKind::Captured,
        Target::Graph => LaunchKind::Graph,
        Target::Host(_) | Target::Module(_) => LaunchKind::Kernel,
    };
    let Shape { geometry, shared_bytes, stream } = shape;
    let stream = stream as u64;
    let record = LaunchRecord { kernel: number, kind, geometry, shared_bytes, stream, window: None, skipped: None };
    Some(Part { record, selected_symbol })
}

fn kernel(thread: &Thread, target: Target) -> Option<Kernel> {
    let handle = match target {
        Target::Host(handle) | Target::Module(handle) => handle,
        Target::Graph => usize::MAX,
    };
    thread.record(|recorder| recorder.known_kernel(handle))?.or_else(|| {
        let registered = process::lock().kernel_symbol(handle);
        let symbol = registered.unwrap_or_else(|| {
            let found = match target {
                Target::Host(handle) => loader::symbol_at(handle as _),
                Target::Module(handle) => queries::function_name(handle),
                Target::Graph => Some("(graph)".to_owned()),
            };
            let symbol: Arc<str> = found.unwrap_or_else(|| format!("(kernel at {handle:#x})")).into();
            process::lock().name_kernel(handle, symbol.clone());
            symbol
        });
        thread.record(|recorder| recorder.add_kernel(handle, symbol))
    })
}

fn run(thread: &Thread, parts: &mut [Part], call: impl FnOnce() -> Status) -> Status {
    if CONFIG.selecting {
        return run_selecting(thread, parts, call);
    }
    select::note_launch();
    let gate = gate::State::now();
    log(thread, parts, gate.window(), || (call(), gate.has_raced()))
}

fn run_selecting(thread: &Thread, parts: &mut [Part], call: impl FnOnce() -> Status) -> Status {
    let in_range = select::admits_ranges(thread.record(|recorder| recorder.is_in_selected_range()) == Some(true));
    let paused = gate::State::now().window().is_none();
    let mut wanted = false;
    for part in parts.iter_mut().filter(|_| in_range) {
        match (part.record.kind, &part.selected_symbol) {
            (LaunchKind::Captured, _) | (LaunchKind::Kernel, None) => {}
            _ if paused => part.record.skipped = Some(Skip::Paused),
            (LaunchKind::Graph, _) => part.record.skipped = Some(Skip::Graph),
            (LaunchKind::Kernel, Some(symbol)) => wanted |= select::admits_next_launch(symbol),
        }
    }
    if !wanted {
        let _no_window = select::exclude_windows();
        return log(thread, parts, None, || (call(), false));
    }
    let alone = select::exclude_others();
    if queries::is_any_stream_capturing() {
        parts.iter_mut().for_each(|part| part.record.skipped = Some(Skip::StreamCapture));
        return log(thread, parts, None, || (call(), false));
    }
    select::in_window(&alone, |window| {
        let status = log(thread, parts, Some(window), || (call(), false));
        // A wait after a failed launch would hide the error from `hipGetLastError`.
        if status == SUCCESS {
            parts.iter().for_each(|part| queries::wait_for_stream(part.record.stream as usize));
        }
        status
    })
}

/// Logs the launch and makes it. `call` gives HIP's result, and whether it raced with a pause or resume.
fn log(thread: &Thread, parts: &[Part], window: Option<u32>, call: impl FnOnce() -> (Status, bool)) -> Status {
    let write = |record: Record<'_>| thread.record(|recorder| recorder.write(&record));
    let write_launch = |part: &Part| {
        let window = window.filter(|_| part.record.kind != LaunchKind::Captured);
        write(Record::Launch(LaunchRecord { window, ..part.record }))
    };
    parts.first().map(write_launch);
    let (status, raced) = call();
    for (index, part) in parts.iter().enumerate() {
        // An outcome belongs to the launch just before it.
        if index > 0 {
            write_launch(part);
        }
        if status != SUCCESS || raced {
            write(Record::Outcome { status, raced });
        }
    }
    status
}
