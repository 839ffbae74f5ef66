//! Why setting up failed.

use std::io;
use std::path::{Path, PathBuf};

use sqtt_format::options::OptionError;

/// Why setting up failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Something about the machine that the user can put right.
    #[error("{problem}\n{fix}")]
    Fixable {
        /// What is wrong.
        problem: String,
        /// What to do about it.
        fix: String,
    },
    /// A file could not be read or written.
    #[error("{path}: {1}", path = .0.display())]
    File(PathBuf, io::Error),
    /// A build option is bad.
    #[error(transparent)]
    Option(#[from] OptionError),
}

impl Error {
    /// A problem, and what the user can do about it.
    pub fn fixable(problem: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::Fixable { problem: problem.into(), fix: fix.into() }
    }

    pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| Self::File(path.to_owned(), error)
    }
}
