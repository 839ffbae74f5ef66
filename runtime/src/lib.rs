//! The host side of sqtt-markers for Rust: ranges that name a phase, and windows that choose what is captured.
//!
//! ```
//! use sqtt_runtime::{CaptureWindow, Range};
//!
//! sqtt_runtime::pause_until_window();
//! // Warm up here.
//! let _window = CaptureWindow::open();
//! let _range = Range::push("step");
//! // Launch here.
//! ```
//!
//! ROCTx is found at run time, so one binary works under `sqtt-markers record`, under rocprofv3, and on a
//! machine without ROCm, where every call does nothing. The feature `hip` adds the module `hip`.

#![deny(missing_docs)]

#[cfg(feature = "hip")]
pub mod hip;
mod range;
mod roctx;
mod window;

pub use range::{Range, StartedRange, mark, name_thread};
pub use window::{CaptureWindow, pause_until_window};
