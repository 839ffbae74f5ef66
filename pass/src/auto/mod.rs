//! The markers that the pass adds to optimised code: at barriers and at memory operations.

pub(crate) mod access;

use std::collections::HashSet;

use sqtt_format::options::MemoryRuns;
use sqtt_format::{IdTable, Kind, Marker, funcmap};

use self::access::{Access, Direction};
use crate::calls::CallGraph;
use crate::error::{Error, Result};
use crate::ids::Numbering;
use crate::llvm::{Analyses, Emit, Function, Value};
use crate::placeholder::{Placeholder, is_placeholder, is_weightless};
use crate::source::library::is_library;
use crate::source::select::is_selected;
use crate::stages::Job;

/// The functions that get such markers: the selected ones, and library code that they call.
pub(crate) fn functions(job: &Job, graph: &CallGraph) -> HashSet<Function> {
    let options = &job.options;
    if !options.barriers && options.memory.is_none() && !options.traces_addresses() {
        return HashSet::new();
    }
    let can_hold_markers =
        |function: &Function| !crate::copy::is_idle_copy(*function) && !function.has_attribute("naked");
    let selected: HashSet<Function> = graph
        .bottom_up
        .iter()
        .copied()
        .filter(|function| can_hold_markers(function) && is_selected(*function, options))
        .collect();
    let mut reached = graph.with_callees(selected.iter().copied());
    reached.retain(|function| selected.contains(function) || can_hold_markers(function) && is_library(*function));
    reached
}

pub(crate) fn insert(job: &Job, numbering: &mut Numbering, table: &mut IdTable) -> Result<()> {
    let first_id =
        |kind| table.markers.iter().filter(|marker| marker.kind == kind).filter_map(|marker| marker.id).min();
    let (first_barrier_id, first_memory_id) = (first_id(Kind::Barrier), first_id(Kind::Memory));
    let wanted = functions(job, &CallGraph::of(job.module));
    for function in job.module.definitions().into_iter().filter(|function| wanted.contains(function)) {
        let mut points = Vec::new();
        if let (Some(runs), Some(first)) = (job.options.memory, first_memory_id) {
            points
                .extend(memory_points(job, function, runs).into_iter().map(|(before, index)| (before, first + index)));
        }
        if let Some(first) = first_barrier_id {
            points.extend(
                function.instructions().filter_map(barrier_point).map(|(before, index)| (before, first + index)),
            );
        }
        for (before, id) in points {
            Placeholder::Point { id: job.module.word(id), payload: None }.insert(&Emit::before(job.module, before));
        }
        if job.options.traces_addresses() {
            trace_addresses(job, function, numbering, table)?;
        }
    }
    Ok(())
}

/// The place of the point for a barrier, and its index in [`funcmap::BARRIER_NAMES`].
fn barrier_point(instruction: Value) -> Option<(Value, u32)> {
    let is_signal = |at: Value| at.calls("llvm.amdgcn.s.barrier.signal");
    let is_wait = |at: Value| at.calls("llvm.amdgcn.s.barrier.wait");
    if is_signal(instruction) {
        (!is_wait(instruction.after())).then(|| (instruction.after(), 0))
    } else if is_wait(instruction) {
        Some((instruction, if instruction.previous().is_some_and(is_signal) { 2 } else { 1 }))
    } else {
        access::is_whole_barrier(instruction).then_some((instruction, 2))
    }
}

/// The place of each memory point, and its index in [`funcmap::MEMORY_NAMES`].
fn memory_points(job: &Job, function: Function, runs: MemoryRuns) -> Vec<(Value, u32)> {
    struct Run {
        is_store: bool,
        last: Value,
        length: u32,
        gap: u32,
    }
    let analyses = Analyses::of(job.module, function);
    let mut points = Vec::new();
    for block in function.blocks() {
        let mut current: Option<Run> = None;
        for instruction in Value::all_of(block).filter(|&at| !is_weightless(at)) {
            let access =
                Access::all_of(instruction).into_iter().rfind(|access| access.is_vector_memory(job, &analyses));
            let is_store = access.map(|access| access.direction != Direction::Load);
            // A run ends with its scope, so that its last point lies in the same one.
            let ends = |run: &mut Run| {
                is_store.map_or(
                    run.gap >= runs.max_gap || instruction.next().is_none() || is_placeholder(instruction),
                    |own| own != run.is_store,
                )
            };
            if let Some(run) = current.take_if(ends).filter(|run| !run.length.is_multiple_of(runs.every)) {
                points.push((run.last.after(), run.is_store.into()));
            }
            if let Some(is_store) = is_store {
                let length: u32 = current.map_or(0, |run| run.length) + 1;
                current = Some(Run { is_store, last: instruction, length, gap: 0 });
                points.extend(length.is_multiple_of(runs.every).then(|| (instruction.after(), is_store.into())));
            } else if let Some(run) = &mut current {
                run.gap += 1;
            }
        }
    }
    points
}

fn trace_addresses(job: &Job, function: Function, numbering: &mut Numbering, table: &mut IdTable) -> Result<()> {
    let analyses = Analyses::of(job.module, function);
    let is_wanted = |(_, access): &(u32, Access)| match access.is_lds() {
        true => job.options.lds_addresses,
        false => job.options.memory_addresses && access.has_addresses() && access.is_vector_memory(job, &analyses),
    };
    let traced: Vec<_> = function
        .instructions()
        .flat_map(|instruction| (0..).zip(Access::all_of(instruction)))
        .filter(is_wanted)
        .collect();
    drop(analyses);

    let lanes = job.target.wave_size(function);
    for (ordinal, (index, access)) in traced.into_iter().enumerate() {
        if *table.wave_size.get_or_insert(lanes) != lanes {
            return Err(Error::at(
                function,
                access.instruction,
                "SQTT_TRACE_ADDRESSES needs one wave size for all kernels of a file",
            ));
        }
        let name = format!("{}{}", funcmap::ADDRESS_PREFIX, access.name());
        let location = Some(access.instruction.source_lines().join(" -> ")).filter(|chain| !chain.is_empty());
        let id = numbering.give(&format!("{name}:{}:{ordinal}:{location:?}", function.name()), 1)?;
        table.markers.push(Marker {
            location,
            payload_words: access.payload_words(lanes),
            access_bytes: access.bytes(job.module),
            ..Marker::named(id, Kind::Address, name)
        });
        Placeholder::Addresses { id: job.module.word(id), access: job.module.word(index) }
            .insert(&Emit::before(job.module, access.instruction));
    }
    Ok(())
}
