//! Turns balanced placeholders into instructions.

mod assembly;
pub(crate) mod filter;
mod runs;
mod words;

use sqtt_format::options::MemBarrier;

use self::assembly::Statement;
use self::runs::Run;
pub(crate) use self::runs::runs_of;
use self::words::Send;
use crate::auto::access::{Access, is_whole_barrier};
use crate::llvm::{Asm, Emit, Function, Opcode, Value};
use crate::placeholder::has_placeholders;
use crate::stages::Job;
use crate::target::{GLOBAL, LDS};

/// A function with this attribute is scheduled a whole block at a time, and not a scope at a time.
/// That takes longer, but the scheduler then sees the registers that are live across a scope.
pub(crate) const WHOLE_BLOCKS: &str = "sqtt-schedule-whole-blocks";
/// Each low bit of a scheduling barrier's mask lets one class of instructions cross. This one lets
/// none, but unlike 0 it does not end the scheduling region.
const NO_CLASS_MAY_CROSS: u32 = 1 << 24;

/// Which waves run the code that is being lowered.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Audience {
    /// Traced waves only.
    Traced,
    /// All waves, so that idle ones must jump over the markers.
    Everyone,
}

/// The first active lane's value.
pub(crate) fn first_lane(emit: &Emit, value: Value) -> Value {
    if value.is_integer() { value } else { emit.intrinsic("llvm.amdgcn.readfirstlane", &[value], &[value]) }
}

/// Lowers every function that the choice for each kernel has left, for all waves.
pub(crate) fn remaining_functions(job: &Job) {
    for function in job.module.definitions().into_iter().filter(|&function| has_placeholders(function)) {
        self::function(job, function, Audience::Everyone);
    }
}

pub(crate) fn function(job: &Job, function: Function, audience: Audience) {
    let runs: Vec<Run> = function.blocks().into_iter().flat_map(runs_of).collect();
    let is_guarded = audience == Audience::Everyone && !runs.is_empty();
    let idleness = is_guarded.then(|| filter::idleness(job, &Emit::before(job.module, function.top()))).flatten();
    let barrier_mask =
        job.module.word(if function.text_attribute(WHOLE_BLOCKS).is_some() { NO_CLASS_MAY_CROSS } else { 0 });
    let lowerer = Lowerer { job, function, idleness, barrier_mask };
    let sends: Vec<Vec<Send>> = runs.iter().map(|run| words::of_run(job, run)).collect();
    let early_words: Vec<Option<u64>> =
        runs.iter().zip(&sends).map(|(run, sends)| lowerer.early_word(run, sends)).collect();

    let mut m0 = None;
    for (at, run) in runs.iter().enumerate() {
        if let (None, Some(word)) = (m0, early_words[at]) {
            m0 = lowerer.statement(run.work[0], None, &[], Some(word), false);
        }
        let is_neighbour = runs.get(at + 1).is_some_and(|next| next.last().block() == run.last().block());
        let next_word = if is_neighbour { early_words[at + 1] } else { None };
        run.hold_loads(job.module);
        m0 = lowerer.statement(run.last(), m0, &sends[at][usize::from(m0.is_some())..], next_word, run.parts_accesses);
    }
    runs.iter().flat_map(|run| &run.calls).for_each(|call| call.erase());
}

struct Lowerer<'a> {
    job: &'a Job<'a>,
    function: Function,
    idleness: Option<Value>,
    barrier_mask: Value,
}

impl Lowerer<'_> {
    /// The first word of a run, if it can go into M0 before the run's work. The work is then the gap.
    fn early_word(&self, run: &Run, sends: &[Send]) -> Option<u64> {
        let can_be_early = self.idleness.is_none() && self.job.target.family.m0_gap_is_one_instruction;
        match sends.first()? {
            Send::Marker(word) if can_be_early && run.work.iter().any(|&at| self.is_solid(at)) => word.as_integer(),
            _ => None,
        }
    }

    /// Whether an instruction is sure to leave at least one machine instruction at its place.
    fn is_solid(&self, instruction: Value) -> bool {
        if is_whole_barrier(instruction) {
            // A workgroup of one wave has no barrier instruction.
            let sizes = self.function.text_attribute("amdgpu-flat-work-group-size").unwrap_or_default();
            let largest = sizes.rsplit(',').next().and_then(|size| size.parse().ok());
            return largest.is_some_and(|size: u32| size > self.job.target.wave_size(self.function));
        }
        let is_used_here = |user: Value| user.block() == instruction.block() && !user.is(Opcode::Phi);
        match instruction.opcode() {
            Some(Opcode::Load) => {
                matches!(instruction.operand(0).address_space(), Some(GLOBAL | LDS))
                    && instruction.users().any(is_used_here)
            }
            _ => !instruction.is_call() && !Access::all_of(instruction).is_empty(),
        }
    }

    /// Sends the word that waits in `m0`, then `sends`, then puts `next_word` into M0 and returns that.
    fn statement(
        &self,
        before: Value,
        m0: Option<Value>,
        sends: &[Send],
        next_word: Option<u64>,
        parts_accesses: bool,
    ) -> Option<Value> {
        let (job, emit) = (self.job, Emit::before(self.job.module, before));
        let stop_scheduler =
            || emit.intrinsic("llvm.amdgcn.sched.barrier", &[], &[self.barrier_mask]).add_call_attributes(&["nomerge"]);
        let order_memory = || match job.options.mem_barrier {
            _ if m0.is_none() && sends.is_empty() => {}
            MemBarrier::None => {}
            MemBarrier::Asm => _ = emit.asm(&Asm { text: "", constraints: "~{memory}", outputs: 0, inputs: &[] }),
            MemBarrier::Fence => emit.lds_fence(),
        };
        stop_scheduler();
        order_memory();
        if let Some(word) = m0 {
            // Should the back end have to write M0 again, it adds a gap before the intrinsic by itself.
            let send = emit.intrinsic("llvm.amdgcn.s.ttracedata", &[], &[word]);
            send.add_call_attributes(&["convergent", "nomerge"]);
            send.touch_only_hidden_memory();
        }
        let mut statement = Statement::new(job, job.target.wave_size(self.function));
        self.idleness.iter().for_each(|&idleness| statement.guard(idleness));
        sends.iter().for_each(|send| statement.add(send));
        next_word.iter().for_each(|&word| statement.load_m0(word));
        let m0_after = statement.finish(&emit, parts_accesses);
        order_memory();
        stop_scheduler();
        next_word.and(m0_after)
    }
}
