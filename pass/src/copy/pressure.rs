//! A quick bound on a function's registers, which spares light kernels the trial code generation.

use std::collections::{HashMap, HashSet};

use crate::calls::defined_callee;
use crate::cfg::Cfg;
use crate::llvm::{Block, Function, Module, Opcode, Value};

/// Whether the values that are live at once, scalar or not, never fill more than `limit` registers.
/// A stack variable or a call makes the answer no.
pub(super) fn stays_within(module: &Module, function: Function, limit: u64) -> bool {
    let cfg = Cfg::of(function);
    let number: HashMap<Block, usize> = cfg.blocks.iter().copied().zip(0..).collect();
    let is_variable = |value: &Value| value.is_instruction() || value.is_argument();
    let registers = |value: Value| module.size_in_bits(value).div_ceil(32);
    let mut live_at_end: Vec<HashSet<Value>> = vec![HashSet::new(); cfg.len()];
    for phi in cfg.blocks.iter().flat_map(|&block| Value::all_of(block)).filter(|at| at.is(Opcode::Phi)) {
        for (value, from) in
            phi.incoming().into_iter().filter(|(value, from)| is_variable(value) && number.contains_key(from))
        {
            live_at_end[number[&from]].insert(value);
        }
    }
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for block in (0..cfg.len()).rev() {
            let mut live = live_at_end[block].clone();
            let mut used: u64 = live.iter().copied().map(registers).sum();
            for instruction in std::iter::successors(Some(Value::end_of(cfg.blocks[block])), |at| at.previous()) {
                if used > limit || instruction.is(Opcode::Alloca) || defined_callee(instruction).is_some() {
                    return false;
                }
                used -= if live.remove(&instruction) { registers(instruction) } else { 0 };
                let operands =
                    instruction.operands().filter(|operand| !instruction.is(Opcode::Phi) && is_variable(operand));
                used += operands.filter(|&operand| live.insert(operand)).map(registers).sum::<u64>();
            }
            for &from in &cfg.predecessors[block] {
                let known = live_at_end[from].len();
                live_at_end[from].extend(&live);
                changed |= from >= block && live_at_end[from].len() > known;
            }
        }
    }
    true
}
