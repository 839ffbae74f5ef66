//! Keeps the scope of an instruction that the optimiser moves, reuses, packs or fuses.

use crate::llvm::{Frame, Function, Location, Module, Opcode, Value};

/// Outermost first.
fn scopes(location: Location) -> Vec<Frame> {
    let mut frames = Vec::from_iter(location.chain().map(Location::frame).filter(|frame| frame.label().is_some()));
    frames.reverse();
    frames
}

fn common_levels(one: &[Frame], other: &[Frame]) -> usize {
    let name = |frame: &Frame| frame.label().map(|label| (label.kind, label.name));
    one.iter().zip(other).take_while(|(one, other)| one == other || name(one) == name(other)).count()
}

/// The same line of the same functions, in other scopes.
fn rescoped(location: Location, frames: &[Frame]) -> Location {
    let (common, mut level) = (common_levels(&scopes(location), frames), 0);
    let kept = Vec::from_iter(location.chain()).into_iter().rev().filter(|at| {
        let is_scope = at.frame().label().is_some();
        level += usize::from(is_scope);
        !is_scope || level <= common
    });
    let outer = kept.reduce(|call, at| if at.chain().nth(1) == Some(call) { at } else { at.inlined_at(call) });
    outer.unwrap_or(location).nested(&frames[common..])
}

/// The location for an instruction that came from `own`, and to which the optimiser has `given` another, or none.
/// It does that so that a debugger does not stop on a line that is not run, so for one only the scopes come back.
pub(crate) fn moved_location(function: Function, own: Location, given: Option<Location>) -> Location {
    match given {
        _ if !function.is_for_debugger() => own,
        Some(given) => rescoped(given, &scopes(own)),
        None => own.unprinted(),
    }
}

/// A location in only its outer scopes. A line with code in two scopes may not settle a sample of a CSV, so it
/// loses its line where nothing needs that.
fn widened(function: Function, own: Location, levels: usize, needs_line: bool) -> Location {
    match scopes(own).split_at_checked(levels) {
        None | Some((_, [])) => own,
        Some((outer, _)) if needs_line || function.is_for_debugger() => rescoped(own, outer),
        Some((outer, _)) => function.line_zero().nested(outer),
    }
}

/// Leaves an instruction in only so many of its scopes. The ID table has the lines of memory accesses.
pub(crate) fn keep_levels(instruction: Value, levels: usize) {
    if let Some(own) = instruction.location() {
        let needs_line = instruction.is(Opcode::Load) || instruction.is(Opcode::Store);
        instruction.set_location(widened(instruction.function(), own, levels, needs_line));
    }
}

/// Puts an instruction that also does the work of another in their common scopes.
pub(crate) fn share_location(kept: Value, other: Value) {
    if let Some((own, other)) = kept.location().zip(other.location()).filter(|(own, other)| own != other) {
        keep_levels(kept, common_levels(&scopes(own), &scopes(other)));
    }
}

/// The location for a dual-issue instruction, one of whose parts came from `other`.
pub(crate) fn paired_location(function: Function, own: Option<Location>, other: Location) -> Location {
    match own {
        Some(own) => widened(function, own, common_levels(&scopes(own), &scopes(other)), false),
        None => moved_location(function, other, None),
    }
}

/// The back end makes one instruction of a product and the sum that takes it, and gives it the sum's location.
pub(crate) fn share_fused_products(module: &Module) {
    let is_sum = |at: &Value| (at.is(Opcode::FAdd) || at.is(Opcode::FSub)) && at.may_contract();
    for function in module.definitions().into_iter().filter(|function| function.has_locations()) {
        for sum in function.instructions().filter(is_sum) {
            let products =
                sum.operands().filter(|it| it.is(Opcode::FMul) && it.may_contract() && it.block() == sum.block());
            // Of two products it fuses the one with fewer uses.
            if let Some(product) = products.min_by_key(|product| product.users().take(8).count()) {
                share_location(sum, product);
            }
        }
    }
}
