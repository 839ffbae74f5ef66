//! Groups neighbouring placeholders, and finds the work that must not move past them.

use std::collections::{HashMap, HashSet};

use crate::auto::access::{Access, Direction};
use crate::llvm::{Block, Opcode, Value};
use crate::placeholder::{is_placeholder, is_weightless};

/// Placeholders with no work between them, which become one statement.
pub(crate) struct Run {
    pub(crate) calls: Vec<Value>,
    /// The work since the previous run or the start of the block.
    pub(crate) work: Vec<Value>,
    /// Whether the block has accesses on both sides of it that the back end might merge into one.
    pub(super) parts_accesses: bool,
    /// The loads in the work that nothing else keeps in this block.
    pub(super) loose_loads: Vec<Value>,
}

pub(crate) fn runs_of(block: Block) -> Vec<Run> {
    let (mut runs, mut work): (Vec<Run>, _) = (Vec::new(), Vec::new());
    // For each kind of access to each object, how many runs came before the latest.
    let mut latest = HashMap::new();
    for instruction in Value::all_of(block).filter(|&instruction| !is_weightless(instruction)) {
        match runs.last_mut() {
            _ if !is_placeholder(instruction) => work.push(instruction),
            Some(run) if work.is_empty() => run.calls.push(instruction),
            _ => runs.push(Run {
                calls: vec![instruction],
                work: std::mem::take(&mut work),
                parts_accesses: false,
                loose_loads: Vec::new(),
            }),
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
    if !runs.is_empty() {
        let anchored = anchored_in(block);
        for run in &mut runs {
            run.loose_loads = run.work.iter().copied().filter(|at| is_load(*at) && !anchored.contains(at)).collect();
        }
    }
    runs
}

/// A load, or an intrinsic whose result is what it loads.
fn is_load(instruction: Value) -> bool {
    let loads = || Access::all_of(instruction).iter().any(|access| access.direction == Direction::Load);
    instruction.is(Opcode::Load) || instruction.is_used() && loads()
}

/// The instructions that cannot sink to a later block, because a store, a marker or the branch needs them here.
fn anchored_in(block: Block) -> HashSet<Value> {
    let mut anchored = HashSet::new();
    for instruction in std::iter::successors(Some(Value::end_of(block)), |at| at.previous()) {
        let stays = matches!(instruction.opcode(), Some(Opcode::Store | Opcode::AtomicRMW | Opcode::AtomicCmpXchg))
            || instruction.next().is_none()
            || is_placeholder(instruction);
        if stays || anchored.contains(&instruction) && !instruction.is(Opcode::Phi) {
            anchored.extend(instruction.operands());
        }
    }
    anchored
}

impl Run {
    pub(crate) fn last(&self) -> Value {
        *self.calls.last().expect("a run has a placeholder")
    }
}
