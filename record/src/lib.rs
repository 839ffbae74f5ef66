//! From a program to a capture: derives rocprofv3's flags from the program's ID tables ([`Plan`]), checks them
//! against the installed [`Rocprofv3`], and runs the [`Invocation`] into a [`Folder`] that holds no other capture.

#![deny(missing_docs)]

mod child;
mod folder;
mod invocation;
mod markers;
mod plan;
mod rocprofv3;

use std::io;
use std::path::PathBuf;

pub use child::end_like;
pub use folder::Folder;
pub use invocation::{Invocation, find_program};
pub use markers::Markers;
pub use plan::{Method, Plan, Request};
pub use rocprofv3::Rocprofv3;

/// Why nothing, or not all, was recorded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The program cannot be run.
    #[error("cannot run {}: {error}", program.display())]
    Start {
        /// The program.
        program: PathBuf,
        /// The cause.
        error: io::Error,
    },
    /// A file or folder cannot be read or written.
    #[error("{}: {error}", path.display())]
    File {
        /// The path.
        path: PathBuf,
        /// The cause.
        error: Box<dyn std::error::Error + Send + Sync>,
    },
    /// The ID tables cannot be read.
    #[error(transparent)]
    Program(#[from] sqtt_trace::program::ProgramError),
    /// What was asked for cannot be done. The text says what to change.
    #[error("{0}")]
    Refused(String),
}

impl Error {
    fn in_file<Cause: Into<Box<dyn std::error::Error + Send + Sync>>>(
        path: impl Into<PathBuf>,
    ) -> impl FnOnce(Cause) -> Self {
        move |error| Self::File { path: path.into(), error: error.into() }
    }
}
