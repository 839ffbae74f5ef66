//! Decides, once for both copies of a function, which multiplies are fused with an add.
//!
//! The back end would decide for each copy by the shape of its blocks, and a result would then
//! depend on whether its wave was traced. The choices here are the ones that it makes.

use std::collections::HashMap;

use crate::llvm::{Analyses, Block, Emit, Function, Module, Opcode, Value};

/// A multiply that an add can absorb, perhaps through a negation.
struct Product {
    multiply: Value,
    negated: bool,
}

fn product(operand: Value, sum: Value, loop_depths: &HashMap<Block, u32>) -> Option<Product> {
    let negated = operand.is(Opcode::FNeg);
    let multiply = if negated { operand.operand(0) } else { operand };
    if !multiply.is(Opcode::FMul) || !multiply.may_contract() {
        return None;
    }
    // The back end first sinks a value to the one block that uses it, unless that is in a loop.
    let sinks = loop_depths[&multiply.block()] >= loop_depths[&sum.block()]
        && operand.users().take(2).count() == 1
        && multiply.users().take(2).count() == 1;
    (multiply.block() == sum.block() || sinks).then_some(Product { multiply, negated })
}

pub(super) fn fix(module: &Module, function: Function) {
    let analyses = Analyses::of(module, function);
    let loop_depths: HashMap<Block, u32> =
        function.blocks().into_iter().map(|block| (block, analyses.loop_depth(block))).collect();
    drop(analyses);

    let is_sum = |at: Value| matches!(at.opcode(), Some(Opcode::FAdd | Opcode::FSub));
    for sum in function.find(|at| is_sum(at) && at.may_contract() && at.is_ieee_float()) {
        let candidates = (0..2).filter_map(|side| Some((side, product(sum.operand(side), sum, &loop_depths)?)));
        // Of two, the one with fewer uses is the more likely to vanish.
        let Some((side, Product { multiply, negated })) =
            candidates.min_by_key(|(_, found)| found.multiply.users().take(8).count())
        else {
            continue;
        };
        let emit = Emit::before(module, sum);
        let signed = |value, negate| if negate { emit.negate_float(value) } else { value };
        let subtracts = sum.is(Opcode::FSub);
        let factor = signed(multiply.operand(0), negated != (subtracts && side == 1));
        let addend = signed(sum.operand(1 - side), subtracts && side == 0);
        let fused = emit.intrinsic("llvm.fmuladd", &[sum], &[factor, multiply.operand(1), addend]);
        fused.forbid_contraction(sum);
        let absorbed = [Some(sum.operand(side)).filter(|_| negated), Some(multiply)];
        sum.replace_uses_with(fused);
        sum.erase();
        absorbed.into_iter().flatten().filter(|value| !value.is_used()).for_each(Value::erase);
    }
    function.instructions().filter(|&at| is_sum(at) || at.is(Opcode::FMul)).for_each(|at| at.forbid_contraction(at));
}

/// Spares the back end's sinking pass its quadratic time in a very long block: it compares each call
/// with every later store, unless the call is convergent.
pub(super) fn settle_in_long_blocks(function: Function) {
    const LONG: usize = 2000;
    for block in function.blocks().into_iter().filter(|&block| Value::all_of(block).nth(LONG).is_some()) {
        Value::all_of(block)
            .filter(|at| at.calls("llvm.fmuladd"))
            .for_each(|call| call.add_call_attributes(&["convergent"]));
    }
}
