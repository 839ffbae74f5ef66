//! Stands between a program and whoever started `record`, so that signals and the exit status pass through.

use std::ffi::{c_int, c_void};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::{io, mem, ptr};

const PASSED_ON: [c_int; 7] =
    [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2, libc::SIGALRM];

/// The child's process ID; or, until there is one, minus the signal that waits for it.
static CHILD: AtomicI32 = AtomicI32::new(0);

extern "C" fn pass_on(signal: c_int, about: *mut libc::siginfo_t, _: *mut c_void) {
    let Err(child) = CHILD.fetch_update(SeqCst, SeqCst, |child| (child <= 0).then_some(-signal)) else { return };
    // SAFETY: the kernel describes the signal, and `kill` may be called in a handler.
    unsafe {
        // The terminal sends its keys to the whole process group, so the child has those already.
        if (*about).si_code != libc::SI_KERNEL || !matches!(signal, libc::SIGINT | libc::SIGQUIT) {
            libc::kill(child, signal);
        }
    }
}

/// Handles a signal with [`pass_on`] until it is dropped.
struct Handler(c_int, libc::sigaction);

impl Handler {
    /// A signal that is ignored, as under `nohup`, stays so, and the child inherits that.
    fn install(signal: c_int) -> Option<Self> {
        // SAFETY: zeros are a valid action, and `pass_on` has the signature that `SA_SIGINFO` asks for.
        unsafe {
            let (mut old, mut new): (libc::sigaction, libc::sigaction) = mem::zeroed();
            new.sa_sigaction = pass_on as *const () as usize;
            new.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            libc::sigaction(signal, ptr::null(), &raw mut old);
            (old.sa_sigaction != libc::SIG_IGN && libc::sigaction(signal, &raw const new, ptr::null_mut()) == 0)
                .then(|| Self(signal, old))
        }
    }
}

impl Drop for Handler {
    fn drop(&mut self) {
        // SAFETY: the action came from `sigaction`.
        unsafe { libc::sigaction(self.0, &raw const self.1, ptr::null_mut()) };
    }
}

/// Gives the process ID, and how the process ended.
pub(crate) fn run(command: &mut Command) -> io::Result<(u32, ExitStatus)> {
    CHILD.store(0, SeqCst);
    let _handlers = PASSED_ON.map(Handler::install);
    let mut child = command.spawn()?;
    let id = child.id().cast_signed();
    let waiting = -CHILD.swap(id, SeqCst);
    if waiting > 0 {
        // SAFETY: no precondition. The child has not been waited for, so the ID is still its own.
        unsafe { libc::kill(id, waiting) };
    }
    Ok((child.id(), child.wait()?))
}

/// The exit code of a program that exited. If a signal ended it, the same signal ends this process now.
pub fn end_like(status: ExitStatus) -> ExitCode {
    const SHELL_SIGNAL_BASE: i32 = 128;
    if let Some(signal) = status.signal() {
        // SAFETY: no precondition. A core file of this process would replace the program's.
        unsafe {
            libc::prctl(libc::PR_SET_DUMPABLE, 0);
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    ExitCode::from(status.code().or(status.signal().map(|signal| SHELL_SIGNAL_BASE + signal)).unwrap_or(1) as u8)
}
