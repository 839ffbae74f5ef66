//! Keeps the uniform loads of the second copy scalar.
//!
//! The back end lays the copies out one after the other, and would then take a store of the first
//! for one that a load of the second might see.

use crate::llvm::{Analyses, Function, Module, Opcode, Value};
use crate::target::GLOBAL;

fn unchanged_uniform_loads(module: &Module, copy: Function) -> Vec<Value> {
    let analyses = Analyses::of(module, copy);
    let is_global_load = |at: Value| at.is(Opcode::Load) && at.operand(0).address_space() == Some(GLOBAL);
    copy.find(|at| {
        is_global_load(at) && !analyses.is_divergent_operand(at, 0) && analyses.is_unchanged_since_launch(at)
    })
}

/// Gives the back end its own note for such loads, while the copy is still a kernel of its own.
pub(super) fn note_scalar_loads(module: &Module, copy: Function) {
    if unchanged_uniform_loads(module, copy).len() > 1 {
        // Merging loads later would drop the note.
        module.run_passes(copy, "load-store-vectorizer");
    }
    unchanged_uniform_loads(module, copy).into_iter().for_each(|load| load.set_flag("amdgpu.noclobber"));
}
