//! Gives idle waves a copy of each kernel without its markers.
//!
//! The copy is made after inlining and before the loop optimisations, which markers would hinder.
//! It goes through those as a kernel of its own, and is joined to the marked one at the end.

mod apart;
mod choose;
mod contract;
mod join;
mod pressure;

use std::collections::{HashMap, HashSet};

pub(crate) use choose::lower_kernels;
use sqtt_format::options::Lowering;

use crate::calls::{CallGraph, defined_callee};
use crate::llvm::{Analyses, Function, Value};
use crate::placeholder::{has_placeholders, is_placeholder};
use crate::stages::Job;
use crate::{auto, lower};

const IDLE_SUFFIX: &str = ".sqtt.idle";

/// Up to so many runs of markers outside loops, jumping over them costs about as much as choosing a copy.
const FEW_RUNS: usize = 2;

/// Catches up on the simplifications that the markers were in the way of.
const TIDY_UP: &str = "early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg<hoist-common-insts;sink-common-insts>,\
                       loop-mssa(loop-rotate,licm,simple-loop-unswitch),loop(indvars,loop-deletion),\
                       dse,adce,simplifycfg,instcombine<no-verify-fixpoint>";

pub(crate) fn is_idle_copy(function: Function) -> bool {
    function.name().ends_with(IDLE_SUFFIX)
}

/// Makes `copies` of the functions in `wanted` that `function` calls, however indirectly, and calls
/// those instead. Returns the new copies.
fn call_copies(
    function: Function,
    wanted: &HashSet<Function>,
    suffix: &str,
    copies: &mut HashMap<Function, Function>,
) -> Vec<Function> {
    let (mut pending, mut made) = (vec![function], Vec::new());
    while let Some(caller) = pending.pop() {
        for call in caller.find(Value::is_call) {
            if let Some(callee) = defined_callee(call).filter(|callee| wanted.contains(callee)) {
                call.set_callee(*copies.entry(callee).or_insert_with(|| {
                    let copy = callee.duplicate(suffix);
                    pending.push(copy);
                    made.push(copy);
                    copy
                }));
            }
        }
    }
    made
}

/// With leave to reorder sums the two copies could round differently, and a label that assembly
/// defines would be defined twice.
fn resists_copying(instruction: Value) -> bool {
    let is_label = |word: &str| {
        word.ends_with(':') && !word.starts_with(|first: char| first.is_ascii_digit()) && !word.contains("${:uid}")
    };
    instruction.may_reassociate()
        || instruction
            .assembly()
            .is_some_and(|text| text.lines().filter_map(|line| line.split_whitespace().next()).any(is_label))
}

fn is_worth_copying(job: &Job, kernel: Function, marked: &HashSet<Function>) -> bool {
    let analyses = Analyses::of(job.module, kernel);
    let runs_by_block: Vec<_> = kernel.blocks().into_iter().map(|block| (block, lower::runs_of(block).len())).collect();
    let runs: usize = runs_by_block.iter().map(|(_, runs)| runs).sum();
    let in_a_loop = runs_by_block.iter().any(|&(block, runs)| runs > 0 && analyses.loop_depth(block) > 0);
    let calls_marked = kernel.instructions().filter_map(defined_callee).any(|callee| marked.contains(&callee));
    runs > FEW_RUNS || in_a_loop || calls_marked
}

pub(crate) fn make_idle_copies(job: &Job) {
    let (module, options) = (job.module, &job.options);
    let may_copy = options.lowering.map_or(module.is_optimised(), |lowering| lowering == Lowering::Copy);
    // Waves of one workgroup must not wait at the barriers of different copies.
    if !may_copy || options.masks.split_workgroups() || !lower::filter::is_on(job) {
        return;
    }
    let graph = CallGraph::of(module);
    let automatic = auto::functions(job, &graph);
    let marked = graph.leading_to(|function| has_placeholders(function) || automatic.contains(&function));

    let resisting =
        graph.leading_to(|function| marked.contains(&function) && function.instructions().any(resists_copying));
    let pays = |kernel: &Function| {
        !resisting.contains(kernel) && (automatic.contains(kernel) || is_worth_copying(job, *kernel, &marked))
    };
    let is_copied = |kernel: &Function| marked.contains(kernel) && (options.lowering.is_some() || pays(kernel));
    let kernels: Vec<Function> =
        module.definitions().into_iter().filter(|function| function.is_kernel() && is_copied(function)).collect();

    let reached = graph.with_callees(kernels.iter().copied());
    for &function in graph.bottom_up.iter().filter(|function| reached.contains(function) && marked.contains(function)) {
        contract::fix(module, function);
    }
    let mut copies = HashMap::new();
    for kernel in kernels {
        let idle = kernel.duplicate(IDLE_SUFFIX);
        for copy in call_copies(idle, &marked, IDLE_SUFFIX, &mut copies).into_iter().chain([idle]) {
            copy.find(is_placeholder).into_iter().for_each(Value::erase);
            if module.is_optimised() {
                module.run_passes(copy, TIDY_UP);
            }
        }
    }
}
