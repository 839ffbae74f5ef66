//! Turns balanced placeholders into instructions.

mod assembly;
pub(crate) mod filter;
mod words;

use sqtt_format::options::MemBarrier;

use self::assembly::{Statement, ordered_asm};
use self::words::Send;
use crate::auto::access::{Access, is_whole_barrier};
use crate::llvm::{Asm, Block, Emit, Function, Opcode, Value};
use crate::placeholder::{Placeholder, has_placeholders, is_weightless};
use crate::stages::Job;

/// Which waves run the code that is being lowered.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Audience {
    /// Traced waves only.
    Traced,
    /// All waves, so that idle ones must jump over the markers.
    Everyone,
}

/// Placeholders with no work between them, which become one statement.
pub(crate) struct Run {
    calls: Vec<Value>,
    /// The work since the previous run or the start of the block.
    work: Vec<Value>,
}

pub(crate) fn runs_of(block: Block) -> Vec<Run> {
    let (mut runs, mut work): (Vec<Run>, _) = (Vec::new(), Vec::new());
    for instruction in Value::all_of(block).filter(|&instruction| !is_weightless(instruction)) {
        match runs.last_mut() {
            _ if Placeholder::read(instruction).is_none() => work.push(instruction),
            Some(run) if work.is_empty() => run.calls.push(instruction),
            _ => runs.push(Run { calls: vec![instruction], work: std::mem::take(&mut work) }),
        }
    }
    runs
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
    for run in &runs {
        lower_run(job, function, run, idleness);
    }
}

/// Whether an instruction is sure to leave at least one machine instruction at its place.
fn is_solid(job: &Job, function: Function, instruction: Value) -> bool {
    // A workgroup of one wave has no barrier instruction.
    let largest_workgroup =
        || function.text_attribute("amdgpu-flat-work-group-size")?.rsplit(',').next()?.parse::<u32>().ok();
    let is_real_barrier =
        is_whole_barrier(instruction) && largest_workgroup().is_some_and(|size| size > job.target.wave_size(function));
    let writes = !instruction.is(Opcode::Load) && !instruction.is_call() && !Access::all_of(instruction).is_empty();
    let reads = instruction.is(Opcode::Load)
        && matches!(instruction.operand(0).address_space(), Some(crate::target::GLOBAL | crate::target::LDS))
        && instruction.users().any(|user| user.block() == instruction.block() && !user.is(Opcode::Phi));
    is_real_barrier || writes || reads
}

fn order_memory(job: &Job, emit: &Emit) {
    match job.options.mem_barrier {
        MemBarrier::None => {}
        MemBarrier::Asm => _ = emit.asm(&Asm { text: "", constraints: "~{memory}", outputs: 0, inputs: &[] }),
        MemBarrier::Fence => emit.lds_fence(),
    }
}

fn lower_run(job: &Job, function: Function, run: &Run, idleness: Option<Value>) {
    let module = job.module;
    let last = *run.calls.last().expect("a run has a placeholder");
    let emit = Emit::before(module, last);
    let placeholders: Vec<Placeholder> = run.calls.iter().filter_map(|&call| Placeholder::read(call)).collect();
    let sends = words::of_run(job, &emit, &placeholders, last.after());

    // The back end would move a load to the block that uses it, and so out of its scope.
    let is_used_elsewhere = |load: Value| load.users().all(|user| user.block() != load.block());
    run.work.iter().filter(|&&at| at.is(Opcode::Load) && is_used_elsewhere(at)).for_each(|&load| emit.mention(load));

    let stop_scheduler =
        || emit.intrinsic("llvm.amdgcn.sched.barrier", &[], &[module.word(0)]).add_call_attributes(&["nomerge"]);
    stop_scheduler();
    order_memory(job, &emit);
    let mut statement = Statement::new(job, job.target.wave_size(function));
    let mut rest = &sends[..];
    match (idleness, rest) {
        (Some(idleness), _) => statement.guard(idleness),
        // With M0 written before the work, the work is the gap. The intrinsic lets the back end add
        // a gap of its own if it has to write M0 again.
        (None, [Send::Marker(word), others @ ..])
            if job.target.family.m0_gap_is_one_instruction
                && word.is_integer()
                && run.work.iter().any(|&at| is_solid(job, function, at)) =>
        {
            let text = format!("s_mov_b32 m0, {:#x}", word.as_integer().unwrap_or(0));
            let m0 = ordered_asm(&Emit::before(module, run.work[0]), &text, "={m0}", 1, &[]);
            Emit::before(module, run.work[0]).intrinsic("llvm.amdgcn.sched.barrier", &[], &[module.word(0)]);
            let send = emit.intrinsic("llvm.amdgcn.s.ttracedata", &[], &[m0]);
            send.add_call_attributes(&["convergent", "nomerge"]);
            send.touch_only_hidden_memory();
            rest = others;
        }
        _ => {}
    }
    rest.iter().for_each(|send| statement.add(send));
    statement.finish(&emit);
    order_memory(job, &emit);
    stop_scheduler();
    run.calls.iter().for_each(|call| call.erase());
}
