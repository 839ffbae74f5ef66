//! Keeps the scope of an instruction that the optimiser moves or reuses.

use crate::llvm::{Frame, Function, Location, Opcode, Value};

/// Outermost first.
fn scopes(location: Location) -> Vec<Frame> {
    let mut frames = Vec::from_iter(location.chain().map(Location::frame).filter(|frame| frame.label().is_some()));
    frames.reverse();
    frames
}

/// The location for an instruction that came from `own`, and to which the optimiser has `given` another, or none.
/// It does that so that a debugger does not stop on a line that is not run, so for one only the scopes come back.
pub(crate) fn moved_location(function: Function, own: Location, given: Option<Location>) -> Location {
    if !function.is_for_debugger() {
        return own;
    }
    let on_given_line = given.and_then(|given| Some(given.nested(scopes(own).strip_prefix(&scopes(given)[..])?)));
    on_given_line.unwrap_or_else(|| own.unprinted())
}

/// The location for an instruction at `own` that now also does the work of one at `other`: in their common scopes.
pub(crate) fn shared_location(kept: Value, own: Location, other: Location) -> Location {
    let (frames, name) = (scopes(own), |frame: Frame| frame.label().map(|label| (label.kind, label.name)));
    let is_common = |&(&one, other): &(&Frame, Frame)| one == other || name(one) == name(other);
    let common = frames.iter().zip(scopes(other)).take_while(is_common).count();
    if common == frames.len() {
        return own;
    }
    // A line with code in two scopes settles no sample of a CSV. But a load's line is too useful to lose.
    if !kept.function().is_for_debugger() && !kept.is(Opcode::Load) {
        return kept.function().line_zero().nested(&frames[..common]);
    }
    let mut depth = 0;
    let chain = Vec::from_iter(own.chain()).into_iter().rev().filter(|at| {
        at.frame().label().is_none() || {
            depth += 1;
            depth <= common
        }
    });
    chain.reduce(|call, at| if at.chain().nth(1) == Some(call) { at } else { at.inlined_at(call) }).unwrap_or(own)
}
