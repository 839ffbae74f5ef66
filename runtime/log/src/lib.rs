//! The launch log: the host ranges and kernel launches of one process.
//!
//! `libsqttroctx.so` reads its [`Settings`] from the environment and writes a [`journal`], which is
//! valid at every instant. [`Replay`] turns that into [`Event`]s, and [`json`] stores and reads them
//! as `host-<pid>.json`. Each step streams, so none needs more memory for a longer run.

#![deny(missing_docs)]

mod event;
pub mod journal;
pub mod json;
mod lanes;
mod replay;
mod settings;

pub use event::{Event, Geometry, Launch, LaunchKind, Mark, Misuse, Process, Range, RangeKind, Skip, listed_ranges};
pub use replay::Replay;
pub use settings::{Dispatches, Regions, Selection, Settings};

/// Why a launch log could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LogError {
    /// The file could not be read or written.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The JSON is broken, or has another shape.
    #[error("not a valid launch log: {0}")]
    Json(#[from] serde_json::Error),
    /// The journal is broken at this offset.
    #[error("not a valid launch journal: it is damaged in the block at byte {0}")]
    Journal(u64),
    /// A later release wrote it.
    #[error("the launch log has version {0}, and this release reads version {VERSION}: update sqtt-markers")]
    Version(u32),
}

/// The version of both the journal and the JSON.
const VERSION: u32 = 1;
