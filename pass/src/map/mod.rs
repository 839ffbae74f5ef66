//! Records which scope each instruction came from, in its debug location.
//!
//! The optimiser and the back end carry locations along, and give an instruction that they make of two the
//! part that both have in common. No location changes the code.

mod calls;
mod erase;
mod machine;
mod moved;
mod paths;
mod probes;

use std::collections::{HashMap, HashSet};

pub(crate) use calls::embed_calls;
pub(crate) use machine::locate_machine_code;
pub(crate) use moved::{keep_levels, moved_location, paired_location, share_fused_products, share_location};
use sqtt_format::map::Label;

use self::paths::{Labels, Path};
use crate::calls::{CallGraph, leaves_module};
use crate::error::{Error, Result};
use crate::ids::Ids;
use crate::llvm::{Frame, Function, Module, Opcode, Value};
use crate::source::Source;

/// Instructions of one function that lie in the same scopes.
struct Stretch {
    function: Function,
    instructions: Vec<Value>,
    path: Path,
}

/// Maps a module whose markers have been read in place. Call this before they become placeholders.
pub(crate) fn beside_markers(module: &Module, source: &Source) {
    let (mut labels, mut stretches) = (Labels::default(), Vec::<Stretch>::new());
    for marked in &source.functions {
        let function = marked.scopes.function;
        labels.walk(source, &marked.scopes, |_, instruction, path| match stretches.last_mut() {
            Some(last) if last.function == function && last.path == *path => last.instructions.push(instruction),
            _ => stretches.push(Stretch { function, instructions: vec![instruction], path: path.clone() }),
        });
    }
    annotate(module, &labels.all, stretches);
}

/// Maps a module and deletes its markers, which leaves the code of a build without them. Reading markers
/// changes the code, so `read` gets a scratch copy.
pub(crate) fn instead_of_markers(module: &Module, read: impl Fn(&Module) -> Result<(Source, Ids)>) -> Result<Ids> {
    let mut labels = Labels::default();
    let found = module.with_scratch_copy(|scratch| {
        let stretches = probes::insert(module, scratch);
        read(scratch).map(|(source, ids)| (probes::settle(stretches, &source, &mut labels), ids))
    });
    // The error points into the copy, which is gone. The module gives the same one, at a place that exists.
    let (stretches, ids) = found.map_err(|error| read(module).err().unwrap_or(Error::new(error.message)))?;
    annotate(module, &labels.all, stretches);
    erase::markers(module);
    Ok(ids)
}

/// The functions that need line tables: those with scopes, and those that they may be inlined into.
fn to_describe(module: &Module, with_scopes: &HashSet<Function>) -> Vec<Function> {
    let mut functions = module.definitions();
    // In a build with debug information, a function without any takes the lines of its calls, and must keep them.
    let has_users_lines = functions.iter().any(|function| function.has_locations());
    let may_meet_scopes = !with_scopes.is_empty() || !crate::settings::is_whole_program();
    let callers = CallGraph::of(module).leading_to(|function| {
        with_scopes.contains(&function) || may_meet_scopes && function.instructions().any(leaves_module)
    });
    functions.retain(|function| {
        let keeps_lines = has_users_lines && !function.has_locations() && !function.is_kernel();
        // Lines that are not written as DWARF move to the pass's unit, and must all do so.
        let has_own_lines = function.has_locations() && !callers.is_empty();
        with_scopes.contains(function) || has_own_lines || callers.contains(function) && !keeps_lines
    });
    functions
}

fn annotate(module: &Module, labels: &[Label], mut stretches: Vec<Stretch>) {
    stretches.retain(|stretch| !stretch.path.is_empty());
    let described = to_describe(module, &stretches.iter().map(|stretch| stretch.function).collect());
    module.describe(described.iter().copied());
    // clang leaves a block that has variables to end by a switch without a location, which can become a loop's test.
    // For a debugger it must stay so where it may be inlined, and get the line of the call.
    let may_change = |function: &&Function| function.is_kernel() || !function.is_for_debugger();
    let switches = Vec::from_iter(
        described
            .iter()
            .filter(may_change)
            .flat_map(|function| function.find(|at| at.is(Opcode::Switch) && at.location().is_none())),
    );
    switches.iter().for_each(|switch| switch.set_location(switch.function().line_zero()));
    let mut made: HashMap<(Function, usize), Frame> = HashMap::new();
    for Stretch { function, instructions, path } in stretches {
        let frame = |&label: &usize| {
            *made.entry((function, label)).or_insert_with(|| function.add_frame(&labels[label].to_string()))
        };
        let frames: Vec<Frame> = path.iter().map(frame).collect();
        instructions.iter().for_each(|instruction| instruction.nest_location(&frames));
    }
    for (switch, location) in switches.into_iter().filter_map(|switch| Some((switch, switch.location()?))) {
        switch.set_location(location.unprinted());
    }
}
