//! Groups neighbouring placeholders, and finds the work that must not move past them.

use std::collections::HashMap;

use crate::auto::access::Access;
use crate::llvm::{Block, Emit, Module, Opcode, Value};
use crate::placeholder::{is_placeholder, is_weightless};

/// Placeholders with no work between them, which become one statement.
pub(crate) struct Run {
    pub(crate) calls: Vec<Value>,
    /// The work since the previous run or the start of the block.
    pub(crate) work: Vec<Value>,
    /// Whether the block has accesses on both sides of it that the back end might merge into one.
    pub(super) parts_accesses: bool,
}

pub(crate) fn runs_of(block: Block) -> Vec<Run> {
    let (mut runs, mut work): (Vec<Run>, _) = (Vec::new(), Vec::new());
    // For each kind of access to each object, how many runs came before the latest.
    let mut latest = HashMap::new();
    for instruction in Value::all_of(block).filter(|&instruction| !is_weightless(instruction)) {
        match runs.last_mut() {
            _ if !is_placeholder(instruction) => work.push(instruction),
            Some(run) if work.is_empty() => run.calls.push(instruction),
            _ => runs.push(Run { calls: vec![instruction], work: std::mem::take(&mut work), parts_accesses: false }),
        }
        for access in Access::all_of(instruction) {
            // Selects of pointers count as one object, as they may in the back end.
            let object = access.object().filter(|object| !object.is(Opcode::Select));
            let earlier = latest.insert((access.direction, object), runs.len());
            // One run in between is enough to keep the two apart.
            if let Some(run) = earlier.and_then(|before| runs.get_mut(before)) {
                run.parts_accesses = true;
            }
        }
    }
    runs
}

impl Run {
    pub(crate) fn last(&self) -> Value {
        *self.calls.last().expect("a run has a placeholder")
    }

    /// Stops the back end from moving a load to the block that uses it, and so out of its scope.
    pub(super) fn hold_loads(&self, module: &Module) {
        let is_used_elsewhere =
            |load: Value| load.users().all(|user| user.block() != load.block() || user.is(Opcode::Phi));
        for &load in self.work.iter().filter(|&&at| at.is(Opcode::Load) && is_used_elsewhere(at)) {
            Emit::before(module, self.last()).mention(load);
        }
    }
}
