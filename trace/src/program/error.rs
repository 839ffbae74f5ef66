//! Why a program could not be read.

use std::fmt::Display;
use std::io;

use sqtt_format::TableError;

/// A failure, and the file or the part of a file that caused it.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct ProgramError {
    /// The path, then the archive member, section and offset where they apply.
    pub place: String,
    /// What went wrong.
    pub cause: Cause,
}

impl ProgramError {
    pub(super) fn new(place: impl Display, cause: impl Into<Cause>) -> Self {
        Self { place: place.to_string(), cause: cause.into() }
    }
}

/// What went wrong.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The file could not be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The ID table is damaged or too new.
    #[error(transparent)]
    Table(#[from] TableError),
    /// The bytes break their format.
    #[error("damaged or cut short: {0}")]
    Damaged(String),
    /// A version or a size that this release does not read.
    #[error("{0} is not supported")]
    Unsupported(String),
    /// The file has no bytes.
    #[error("the file is empty")]
    Empty,
    /// The content is of no known kind.
    #[error("not an executable, library, object, archive, offload bundle or AMD GPU code object")]
    Unrecognised,
    /// The file is for the host alone.
    #[error("no AMD GPU code found: it was not built from HIP sources, or its kernels are in a library that it loads")]
    NoDeviceCode,
    /// Machine code does not exist yet.
    #[error("its device code is LLVM bitcode, as -fgpu-rdc leaves it until the link: pass the linked program instead")]
    OnlyBitcode,
    /// The filter admits none of the targets.
    #[error("nothing for {wanted}; its targets are {found}")]
    NoSuchTarget {
        /// The filter.
        wanted: String,
        /// The targets that there are.
        found: String,
    },
    /// The input is sound but lacks what was asked for. The text says why that may be.
    #[error("{0}")]
    Missing(String),
}

impl Cause {
    pub(super) fn damaged(what: impl Display) -> Self {
        Self::Damaged(what.to_string())
    }
}

impl From<object::Error> for Cause {
    fn from(error: object::Error) -> Self {
        Self::damaged(error)
    }
}
