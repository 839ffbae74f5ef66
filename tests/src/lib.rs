//! Support for the tests that go through the real compiler.
//!
//! ```no_run
//! use sqtt_tests::Build;
//!
//! let source = r#"KERNEL k(int* out) { SQTT_SCOPE("fill"); out[threadIdx.x] = 1; }"#;
//! let object = Build::bare(source).target("gfx1100").marked().env("SQTT_DRAIN", "1").code_object();
//! assert_eq!(object.table().markers.len(), 2);
//! ```

#![deny(missing_docs)]

mod build;
mod code_object;
pub mod containers;
mod footprint;
pub mod interpreter;
pub mod json;
pub mod paths;
pub mod sampling;
pub mod stand_ins;
mod stream;
pub mod synthetic;
mod tools;
mod usage;

pub use build::{Artifact, Build};
pub use code_object::{CodeObject, Instruction};
pub use footprint::Footprint;
pub use interpreter::Launch;
pub use stream::{Change, Event, Stream};
pub use tools::{Outcome, assert_has, failure, llvm_tool, output, tool};
pub use usage::{Usage, measure};

/// The processors that the documentation promises.
pub const TARGETS: [&str; 7] = ["gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1200", "gfx1201"];
/// One processor of each family that the benchmarks and the execution tests use.
pub const MAIN_TARGETS: [&str; 3] = ["gfx942", "gfx1100", "gfx1200"];
