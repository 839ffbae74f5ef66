//! What happens at load, at `fork` and at exit.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::{LazyLock, MutexGuard};

use sqtt_launch_log::Misuse;
use sqtt_launch_log::journal::Record;

use crate::config::CONFIG;
use crate::process::{self, Process};
use crate::{clock, gate, redirect, select, thread};

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = at_load;

#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = at_exit;

/// Other libraries' constructors may call in before this, so all state also starts on first use.
extern "C" fn at_load() {
    // Now, before the program can change folder, or fork while another thread is half-way through them.
    LazyLock::force(&thread::END_KEY);
    if CONFIG.logs() {
        LazyLock::force(&clock::COUNTER_IS_STEADY);
        let bypassed = !redirect::take_over();
        let mut process = process::lock();
        process.bypassed = bypassed;
        process.update_header(|header| header.bypassed = bypassed);
    }
    // SAFETY: the handlers live as long as the process, as the library is never unloaded.
    unsafe { libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) };
}

thread_local! {
    /// The lock, held across `fork` so that the child's copy of the state is whole.
    static HELD: Cell<Option<ManuallyDrop<MutexGuard<'static, Process>>>> = const { Cell::new(None) };
}

extern "C" fn before_fork() {
    HELD.set(Some(ManuallyDrop::new(process::lock())));
}

extern "C" fn in_parent() {
    drop(HELD.take().map(ManuallyDrop::into_inner));
}

extern "C" fn in_child() {
    if let Some(mut process) = HELD.take().map(ManuallyDrop::into_inner) {
        process.reset_after_fork();
    }
    gate::reset_after_fork();
    select::reset_after_fork();
    thread::if_begun(thread::Thread::reset_after_fork);
}

/// The journal stays open: later destructors and running threads still log.
extern "C" fn at_exit() {
    thread::if_begun(thread::Thread::name_unclosed);
    let mut guard = process::lock();
    let process = &mut *guard;
    let started = || process.started.values().filter(|range| !range.inherited);
    let unclosed = started().count() as u64 + process.depths.values().map(|depth| depth.unclosed()).sum::<u64>();
    process.misuses.name_unclosed(started().filter(|_| CONFIG.logs()).map(|range| range.name.as_slice()));
    if unclosed > 0 {
        process.misuses.add(Misuse::UnclosedRange, unclosed);
    }
    process.misuses.report();
    process.update_header(|header| header.exited = true);
    drop(guard);
    if unclosed > 0 {
        thread::with(|thread| {
            thread.record(|recorder| recorder.write(&Record::Misuse(Misuse::UnclosedRange, unclosed)))
        });
    }
}
