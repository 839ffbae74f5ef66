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
use crate::auto::access::is_whole_barrier;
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

/// An early word takes assembly that names M0, which costs the back end a third of a millisecond.
const MAX_RUNS_WITH_EARLY_WORDS: usize = 256;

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
    let barrier_mask = if function.text_attribute(WHOLE_BLOCKS).is_some() { NO_CLASS_MAY_CROSS } else { 0 };
    let uses_intrinsic = idleness.is_none() && job.target.family.m0_gap_is_one_instruction;
    let lowerer = Lowerer { job, function, idleness, barrier_mask, uses_intrinsic };
    let sends: Vec<Vec<Send>> = runs.iter().map(|run| words::of_run(job, run)).collect();
    let early_word = |(run, sends): (_, &Vec<Send>)| {
        lowerer.early_word(run, sends).filter(|_| runs.len() <= MAX_RUNS_WITH_EARLY_WORDS)
    };
    let early_words: Vec<Option<u64>> = runs.iter().zip(&sends).map(early_word).collect();

    let mut m0 = None;
    for (at, run) in runs.iter().enumerate() {
        if let (None, Some(word)) = (m0, early_words[at]) {
            m0 = lowerer.load_m0(&Emit::before(job.module, run.work[0]), word);
        }
        let is_neighbour = runs.get(at + 1).is_some_and(|next| next.last().block() == run.last().block());
        m0 = lowerer.run(run, &sends[at], m0, if is_neighbour { early_words[at + 1] } else { None });
    }
    runs.iter().flat_map(|run| &run.calls).for_each(|call| call.erase());
}

struct Lowerer<'a> {
    job: &'a Job<'a>,
    function: Function,
    idleness: Option<Value>,
    barrier_mask: u32,
    /// Whether plain words go through LLVM's intrinsic, which compiles faster than assembly that
    /// names M0. The back end itself then writes M0 and leaves the gap.
    uses_intrinsic: bool,
}

impl Lowerer<'_> {
    /// The first word of a run, if it can go into M0 before the run's work. The work is then the gap.
    fn early_word(&self, run: &Run, sends: &[Send]) -> Option<u64> {
        match sends.first()? {
            Send::Marker(word) if self.uses_intrinsic && run.work.iter().any(|&at| self.is_solid(run, at)) => {
                word.as_integer()
            }
            _ => None,
        }
    }

    /// Whether an instruction is sure to leave at least one machine instruction at its place.
    fn is_solid(&self, run: &Run, instruction: Value) -> bool {
        if is_whole_barrier(instruction) {
            // A workgroup of one wave has no barrier instruction.
            let sizes = self.function.text_attribute("amdgpu-flat-work-group-size").unwrap_or_default();
            let largest = sizes.rsplit(',').next().and_then(|size| size.parse().ok());
            return largest.is_some_and(|size: u32| size > self.job.target.wave_size(self.function));
        }
        let is_memory = |pointer| matches!(instruction.operand(pointer).address_space(), Some(GLOBAL | LDS));
        match instruction.opcode() {
            Some(Opcode::Load) => is_memory(0) && run.loose_loads.is_empty(),
            Some(Opcode::Store) => is_memory(1),
            _ => false,
        }
    }

    fn stop_scheduler(&self, emit: &Emit) {
        emit.intrinsic("llvm.amdgcn.sched.barrier", &[], &[self.job.module.word(self.barrier_mask)])
            .add_call_attributes(&["nomerge"]);
    }

    fn order_memory(&self, emit: &Emit) {
        match self.job.options.mem_barrier {
            MemBarrier::None => {}
            MemBarrier::Asm => _ = emit.asm(&Asm { text: "", constraints: "~{memory}", outputs: 0, inputs: &[] }),
            MemBarrier::Fence => emit.lds_fence(),
        }
    }

    fn statement(&self) -> Statement<'_> {
        Statement::new(self.job, self.job.target.wave_size(self.function))
    }

    fn load_m0(&self, emit: &Emit, word: u64) -> Option<Value> {
        let mut statement = self.statement();
        statement.load_m0(word);
        let m0 = statement.finish(emit, None);
        self.stop_scheduler(emit);
        m0
    }

    /// Sends a run, whose first word may already wait in `m0`. Then puts `next_word` into M0 and returns that.
    fn run(&self, run: &Run, mut sends: &[Send], mut m0: Option<Value>, next_word: Option<u64>) -> Option<Value> {
        let emit = Emit::before(self.job.module, run.last());
        run.loose_loads.iter().for_each(|&load| emit.mention(load));
        self.stop_scheduler(&emit);
        self.order_memory(&emit);
        while let (true, [Send::Marker(word) | Send::Raw(word), rest @ ..]) = (self.uses_intrinsic, sends) {
            let send = emit.intrinsic("llvm.amdgcn.s.ttracedata", &[], &[m0.take().unwrap_or(*word)]);
            send.add_call_attributes(&["convergent", "nomerge"]);
            send.touch_only_hidden_memory();
            sends = rest;
        }
        let mut statement = self.statement();
        self.idleness.iter().for_each(|&idleness| statement.guard(idleness));
        sends.iter().for_each(|send| statement.add(send));
        next_word.iter().for_each(|&word| statement.load_m0(word));
        let m0_after = statement.finish(&emit, Some(run));
        self.order_memory(&emit);
        self.stop_scheduler(&emit);
        next_word.and(m0_after)
    }
}
