//! What the pass writes and every reader needs: the marker word, the funcmap, the ID table and
//! the build options. This crate knows neither LLVM nor files.

#![deny(missing_docs)]

mod demangle;
pub mod funcmap;
pub mod map;
pub mod options;
mod table;
mod word;

pub use demangle::demangle;
pub use options::Options;
pub use table::{IdDocument, IdTable, Kind, Marker, TABLE_SECTION, TableError};
pub use word::{ClockLayout, MAX_ID, Word};
