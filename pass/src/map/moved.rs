//! Keeps the scope of an instruction that the optimiser moves, reuses or fuses.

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

/// Puts an instruction that also does the work of another in their common scopes.
pub(crate) fn share_location(kept: Value, other: Value) {
    let Some((own, other)) = kept.location().zip(other.location()).filter(|(own, other)| own != other) else { return };
    let (function, frames) = (kept.function(), scopes(own));
    let common = &frames[..common_levels(&frames, &scopes(other))];
    if common.len() < frames.len() {
        // A line with code in two scopes may not settle a sample of a CSV. But a load's line is too useful to lose.
        let keeps_line = function.is_for_debugger() || kept.is(Opcode::Load);
        kept.set_location(if keeps_line { rescoped(own, common) } else { function.line_zero().nested(common) });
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
