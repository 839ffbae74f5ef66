//! `libsqttroctx.so`: ROCTx, and a log of each kernel launch.
//!
//! [`roctx`] and [`hip`] are the C entry points. Each does its bookkeeping and calls the function
//! of the same name in AMD's library, which [`loader`] finds. State is per [`thread`] where speed
//! matters, and otherwise behind the one lock of [`process`]. No call into AMD's libraries is made
//! with that lock held.

mod clock;
mod config;
mod gate;
mod hip;
mod journal;
mod launch;
mod lifecycle;
mod loader;
mod misuse;
mod process;
mod recorder;
mod redirect;
mod roctx;
mod select;
mod thread;

/// Writes a line to standard error. Unlike `eprintln!` it cannot panic in the user's program.
fn warn(text: impl std::fmt::Display) {
    let line = format!("sqtt-markers: {text}\n");
    // SAFETY: the pointer and length are those of `line`. Rust's own stderr has a lock that `fork` could leave held.
    unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len()) };
}
