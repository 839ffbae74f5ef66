//! Fits sqtt-markers to a user's compiler: finds the compiler, builds and installs the plugin for it,
//! gives the flags for a build, and checks the whole.

#![deny(missing_docs)]

mod build;
mod compiler;
pub mod doctor;
mod error;
mod flags;
pub mod install;
mod installation;
mod sources;

pub use build::Build;
pub use compiler::Compiler;
pub use error::Error;
pub use flags::{Flags, IDS_FILE, quote};
pub use installation::Installation;
