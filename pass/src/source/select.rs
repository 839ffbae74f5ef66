//! Chooses the kernels and functions that get a scope of their own.

use std::collections::HashSet;

use sqtt_format::Options;
use sqtt_format::options::FunctionThreshold;

use super::library::{is_library, is_marker_header};
use crate::llvm::{Function, Module, Opcode, Value};
use crate::placeholder::is_weightless;
use crate::target::LDS;

/// Whether `SQTT_INCLUDE` and `SQTT_EXCLUDE` admit a function, and it is the user's own.
pub(crate) fn is_selected(function: Function, options: &Options) -> bool {
    options.selects(&sqtt_format::demangle(&function.name())) && (function.is_kernel() || !is_library(function))
}

/// Jumps, casts of stack addresses and hints do not count: clang makes more of them when it optimises.
fn weight(instruction: Value, weighted: bool) -> u64 {
    let memory = |pointer: u32| {
        if instruction.operand(pointer).underlying_object().address_space() == Some(LDS) { 4 } else { 10 }
    };
    match instruction.opcode() {
        Some(Opcode::Unreachable | Opcode::AddrSpaceCast) => 0,
        _ if is_weightless(instruction) || instruction.calls("llvm.expect") => 0,
        _ if instruction.callee().is_some_and(is_marker_header) => 0,
        Some(Opcode::Return) => 1,
        // A choice among constants is how clang leaves a block that has variables to end.
        _ if instruction.next().is_none() => {
            u64::from(instruction.successors().count() > 1 && !is_constant_choice(instruction.operand(0)))
        }
        _ if !weighted => 1,
        Some(Opcode::Load) => memory(0),
        Some(Opcode::Store) => memory(1),
        _ if ["mfma", "smfmac", "wmma", "swmmac"]
            .iter()
            .any(|unit| instruction.calls(&format!("llvm.amdgcn.{unit}."))) =>
        {
            16
        }
        _ if instruction.calls("llvm.amdgcn.ds.") => 4,
        _ => 1,
    }
}

fn is_constant_choice(value: Value) -> bool {
    let (mut pending, mut seen) = (vec![value], HashSet::new());
    while let Some(value) = pending.pop() {
        if !value.is_constant() && !value.is(Opcode::Phi) {
            return false;
        }
        if value.is(Opcode::Phi) && seen.insert(value) {
            pending.extend(value.operands());
        }
    }
    true
}

/// The size of a scratch copy with its variables in registers, which is the same at every `-O` level.
fn size(module: &Module, function: Function, threshold: FunctionThreshold) -> u64 {
    let scratch = function.duplicate(".sqtt.size");
    module.run_passes(scratch, "sroa,dce");
    let size = scratch.instructions().map(|instruction| weight(instruction, threshold.weighted)).sum();
    module.erase_function(scratch);
    size
}

/// Call this before anything is inserted or inlined.
pub(crate) fn with_own_scope(module: &Module, options: &Options) -> HashSet<Function> {
    let chosen = |&function: &Function| match options.functions {
        _ if function.is_kernel() => options.kernels && is_selected(function, options),
        Some(threshold) => {
            let can_hold_code =
                !function.has_attribute("naked") && !function.instructions().any(Value::is_must_tail_call);
            can_hold_code && is_selected(function, options) && size(module, function, threshold) > threshold.above
        }
        None => false,
    };
    module.definitions().into_iter().filter(chosen).collect()
}
