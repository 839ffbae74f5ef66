//! All of the pass's contact with LLVM, and all of its `unsafe`.
//!
//! The handles are plain copies of LLVM's pointers. As in LLVM itself, a handle is good until its
//! object is erased and no longer than the stage that found it. The SAFETY comments in this module
//! take that rule as given.

mod debug;
mod emit;
mod entry;
mod function;
mod machine;
mod module;
mod shim;
mod value;
mod watch;

pub(crate) use debug::{Frame, Location};
pub(crate) use emit::{Asm, Emit};
pub(crate) use entry::{Stage, option_is_given, option_text};
pub(crate) use function::{Analyses, Function};
pub(crate) use inkwell::IntPredicate;
pub(crate) use inkwell::values::InstructionOpcode as Opcode;
pub(crate) use machine::{MachineCode, Step};
pub(crate) use module::Module;
pub(crate) use value::Value;

pub(crate) type Block = inkwell::basic_block::BasicBlock<'static>;
