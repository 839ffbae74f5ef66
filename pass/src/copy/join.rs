//! Lowers a kernel in one of the ways that the pass chooses among.

use std::collections::{HashMap, HashSet};

use super::{IDLE_SUFFIX, apart, call_copies};
use crate::calls::CallGraph;
use crate::llvm::{Emit, Function, IntPredicate, Value};
use crate::lower::{self, Audience, filter};
use crate::placeholder::has_placeholders;
use crate::stages::Job;

/// Tells the back end which copy to favour.
const IDLE_WAVES_FOR_EACH_TRACED: u32 = 15;
const TRACED_SUFFIX: &str = ".sqtt.traced";

/// What a kernel's waves run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Layout {
    /// The idle copy alone: the measure of the others.
    Plain,
    /// Both copies. What the second one needs stays in registers all through the first.
    IdleFirst,
    TracedFirst,
    /// The marked copy alone, with a jump over each run of markers.
    Guarded,
}

pub(super) fn idle_copy(job: &Job, kernel: Function) -> Option<Function> {
    job.module.function(&(kernel.name() + IDLE_SUFFIX)).filter(|_| kernel.is_kernel())
}

pub(super) struct Joiner<'a> {
    job: &'a Job<'a>,
    marked: HashSet<Function>,
    traced_copies: HashMap<Function, Function>,
}

impl<'a> Joiner<'a> {
    pub(super) fn new(job: &'a Job<'a>) -> Self {
        Self { job, marked: CallGraph::of(job.module).leading_to(has_placeholders), traced_copies: HashMap::new() }
    }

    /// Leaves a guarded kernel's placeholders to [`lower::remaining_functions`].
    pub(super) fn apply(&mut self, kernel: Function, layout: Layout) {
        let (job, module) = (self.job, self.job.module);
        let idle = idle_copy(job, kernel).expect("only kernels with a copy have a layout");
        if layout == Layout::Plain {
            let name = kernel.name();
            kernel.delete_body();
            kernel.rename("");
            return idle.rename(&name);
        }
        if layout != Layout::Guarded && self.marked.contains(&kernel) {
            for function in
                call_copies(kernel, &self.marked, TRACED_SUFFIX, &mut self.traced_copies).into_iter().chain([kernel])
            {
                lower::function(job, function, Audience::Traced);
            }
            apart::note_scalar_loads(module, if layout == Layout::IdleFirst { kernel } else { idle });
            let top = kernel.top();
            let entry = top.block();
            let traced = top.split_block();
            let emit = Emit::before(module, Value::end_of(entry));
            let untraced = emit.returning_block(layout == Layout::IdleFirst);
            let idleness = filter::idleness(job, &emit).expect("copies are made only under a filter");
            // The back end lays out the side for a false condition first.
            let (predicate, second, first) = match layout {
                Layout::IdleFirst => (IntPredicate::EQ, traced, untraced),
                _ => (IntPredicate::NE, untraced, traced),
            };
            let condition = emit.compare(predicate, idleness, 0);
            let weights = [second, first].map(|side| if side == traced { 1 } else { IDLE_WAVES_FOR_EACH_TRACED });
            emit.branch_instead(condition, [second, first], weights);

            // The kernel's own arguments already say what does not alias.
            idle.drop_argument_attribute("noalias");
            let call = Emit::before(module, Value::end_of(untraced)).call(idle, &kernel.arguments());
            assert!(call.inline(), "the idle copy of {} cannot be inlined", kernel.name());
        }
        super::contract::settle_in_long_blocks(kernel);
        module.erase_function(idle);
    }

    /// Erases the functions that no kernel calls any more.
    pub(super) fn finish(self) {
        let module = self.job.module;
        let is_ours = |function: &Function| {
            super::is_idle_copy(*function) || self.traced_copies.contains_key(function) && function.is_discardable()
        };
        let is_root = |function: &Function| function.is_kernel() || function.is_address_taken() || !is_ours(function);
        let live = CallGraph::of(module).with_callees(module.definitions().into_iter().filter(is_root));
        let dead: Vec<Function> =
            module.definitions().into_iter().filter(|function| !live.contains(function)).collect();
        dead.iter().for_each(|function| function.delete_body());
        dead.into_iter().for_each(|function| module.erase_function(function));
    }
}
