//! What each thread keeps to itself.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use sqtt_launch_log::Misuse;
use sqtt_launch_log::journal::Record;

use crate::config::CONFIG;
use crate::launch::Shape;
use crate::process;
use crate::recorder::Recorder;

/// The height of a thread's stack. Only that thread writes it; the exit report reads it.
#[derive(Default)]
#[repr(align(64))]
pub(crate) struct Depth {
    open: AtomicU32,
    /// The open ranges that the parent process pushed before `fork`.
    inherited: AtomicU32,
}

impl Depth {
    pub(crate) fn unclosed(&self) -> u64 {
        self.open.load(Relaxed).saturating_sub(self.inherited.load(Relaxed)).into()
    }
}

pub(crate) struct Thread {
    id: Cell<u32>,
    depth: Arc<Depth>,
    logs: bool,
    recorder: RefCell<Option<Recorder>>,
    /// HIP may call one launch function from another, and only the outer call counts.
    pub(crate) in_launch: Cell<bool>,
    /// The shapes of `hipConfigureCall` that wait for `hipLaunchByPtr`.
    pub(crate) configured: RefCell<Vec<Shape>>,
}

thread_local! {
    // A raw pointer has no destructor, so it works from the program's own thread-local destructors.
    static CURRENT: Cell<*const Thread> = const { Cell::new(ptr::null()) };
}

/// The destructors of pthread keys run after those of `thread_local` objects.
pub(crate) static END_KEY: LazyLock<Option<libc::pthread_key_t>> = LazyLock::new(|| {
    let mut key = 0;
    // SAFETY: `key` is valid to write, and the library is never unloaded.
    (unsafe { libc::pthread_key_create(&raw mut key, Some(end)) } == 0).then_some(key)
});

pub(crate) fn os_id() -> u32 {
    // SAFETY: no precondition.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

/// Lends this thread's state, made on first use.
#[inline]
pub(crate) fn with<T>(work: impl FnOnce(&Thread) -> T) -> T {
    let thread = CURRENT.get();
    // SAFETY: only `end` frees it, on this thread and outside any other call of this library.
    work(unsafe { &*if thread.is_null() { begin() } else { thread } })
}

/// Lends this thread's state, if it has any.
pub(crate) fn if_begun(work: impl FnOnce(&Thread)) {
    if !CURRENT.get().is_null() {
        with(work);
    }
}

#[cold]
fn begin() -> *const Thread {
    let (id, depth, logs) = (os_id(), Arc::<Depth>::default(), CONFIG.logs());
    let mut process = process::lock();
    process.depths.insert(id, depth.clone());
    let recorder = logs.then(|| Recorder::new(process.take_lane(), id)).into();
    let (in_launch, configured) = Default::default();
    let thread = Box::into_raw(Box::new(Thread { id: id.into(), depth, logs, recorder, in_launch, configured }));
    CURRENT.set(thread);
    if let Some(key) = *END_KEY {
        // SAFETY: the key exists, and `end` expects this pointer.
        unsafe { libc::pthread_setspecific(key, thread.cast()) };
    }
    thread
}

unsafe extern "C" fn end(thread: *mut c_void) {
    CURRENT.set(ptr::null());
    // SAFETY: `begin` made the pointer, and nothing else holds it now.
    let thread = unsafe { Box::from_raw(thread.cast::<Thread>()) };
    thread.name_unclosed();
    thread.misuse(Misuse::UnclosedRange, thread.depth.unclosed());
    let mut process = process::lock();
    process.depths.remove(&thread.id.get());
    process.free_lanes.extend(thread.recorder.into_inner().map(Recorder::into_lane));
}

impl Thread {
    /// Lends the recorder, if the process logs. A signal handler that interrupts it logs nothing.
    #[inline]
    pub(crate) fn record<T>(&self, work: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
        #[inline(never)]
        fn lend<T>(thread: &Thread, work: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
            thread.recorder.try_borrow_mut().ok()?.as_mut().map(work)
        }
        if self.logs { lend(self, work) } else { None }
    }

    /// Returns the level of the new range. The name is only read when logging.
    #[inline]
    pub(crate) fn push<'name>(&self, name: impl FnOnce() -> &'name [u8]) -> u32 {
        let level = self.depth.open.load(Relaxed);
        self.depth.open.store(level.saturating_add(1), Relaxed);
        self.record(|recorder| recorder.push(name()));
        level
    }

    /// Returns the level of the closed range.
    #[inline]
    pub(crate) fn pop(&self) -> Option<u32> {
        let Some(level) = self.depth.open.load(Relaxed).checked_sub(1) else {
            self.misuse(Misuse::SurplusPop, 1);
            return None;
        };
        self.depth.open.store(level, Relaxed);
        if level < self.depth.inherited.load(Relaxed) {
            self.depth.inherited.store(level, Relaxed);
        }
        self.record(Recorder::pop);
        Some(level)
    }

    #[cold]
    pub(crate) fn misuse(&self, misuse: Misuse, count: u64) {
        if count > 0 {
            process::lock().misuses.add(misuse, count);
            self.record(|recorder| recorder.write(&Record::Misuse(misuse, count)));
        }
    }

    /// Gives the exit report the names of the ranges that this thread has left open.
    pub(crate) fn name_unclosed(&self) {
        let inherited = self.depth.inherited.load(Relaxed) as usize;
        self.record(|recorder| process::lock().misuses.name_unclosed(recorder.open_names().skip(inherited)));
    }

    /// The thread keeps its stack in the child, under another ID and in another journal.
    pub(crate) fn reset_after_fork(&self) {
        self.id.set(os_id());
        self.depth.inherited.store(self.depth.open.load(Relaxed), Relaxed);
        let mut process = process::lock();
        process.depths.insert(self.id.get(), self.depth.clone());
        if let Ok(mut recorder) = self.recorder.try_borrow_mut() {
            *recorder = recorder.take().map(|parent| parent.after_fork(process.take_lane(), self.id.get()));
        }
    }
}
