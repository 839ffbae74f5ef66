//! `libsqttpass.so`: the LLVM pass that gives IDs to SQTT markers and turns them into instructions.
//!
//! [`stages`] shows the order of the work, and `docs/architecture.md` the reasons for it.

mod auto;
mod balance;
mod calls;
mod cfg;
mod copy;
mod error;
mod ids;
mod llvm;
mod lower;
mod map;
mod packing;
mod placeholder;
mod settings;
mod source;
mod stages;
mod table;
mod target;
