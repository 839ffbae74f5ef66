//! Keeps the vectoriser from packing work of two scopes into one instruction.
//!
//! It packs only within a block. So a block in which a scratch run shows work changing sides of a
//! marker is cut at its markers, and mended when the optimiser is done.

use crate::auto::access::Access;
use crate::llvm::{Block, Emit, Module, Opcode, Value};
use crate::lower::runs_of;
use crate::placeholder::{has_more_placeholders_than, has_placeholders, is_placeholder};

/// A function with more is not vectorised at all, which spares it two slow runs.
const MAX_MARKERS_WITH_PACKING: usize = 2000;

/// The bits that an instruction computes or moves, which packing leaves the same in sum.
fn work_bits(module: &Module, instruction: Value) -> u64 {
    let is_arithmetic = matches!(
        instruction.opcode(),
        Some(Opcode::FAdd | Opcode::FSub | Opcode::FMul | Opcode::FDiv | Opcode::Add | Opcode::Mul)
    );
    match Access::all_of(instruction).first() {
        Some(access) => 8 * u64::from(access.bytes(module).unwrap_or(0)),
        None if is_arithmetic || instruction.is_call() && instruction.is_ieee_float() => {
            module.size_in_bits(instruction)
        }
        None => 0,
    }
}

/// The work before each marker of a block.
fn profile(module: &Module, block: Block) -> Vec<u64> {
    let mut sum = 0;
    let before_marker = |instruction| {
        sum += work_bits(module, instruction);
        is_placeholder(instruction).then_some(sum)
    };
    Value::all_of(block).filter_map(before_marker).collect()
}

pub(crate) fn cut_blocks(module: &Module) {
    for function in
        module.definitions().into_iter().filter(|&function| module.is_optimised() && has_placeholders(function))
    {
        if has_more_placeholders_than(function, MAX_MARKERS_WITH_PACKING) {
            function.set_attribute("noimplicitfloat", true);
            continue;
        }
        let scratch = function.duplicate(".sqtt.packing");
        module.run_passes(scratch, "slp-vectorizer");
        let differs = |(own, packed): &(Block, Block)| profile(module, *own) != profile(module, *packed);
        let blocks: Vec<Block> =
            function.blocks().into_iter().zip(scratch.blocks()).filter(differs).map(|(own, _)| own).collect();
        module.erase_function(scratch);

        // From the end, so that each cut moves few instructions.
        for run in
            blocks.into_iter().flat_map(|block| runs_of(block).into_iter().rev()).filter(|run| !run.work.is_empty())
        {
            let rest = run.last().after().split_block();
            let emit = Emit::before(module, run.calls[0]);
            // A block whose address is in use is not merged, and a value in use here is not sunk to it.
            emit.mention(Value::address_of(rest));
            let leaves = |value: &&Value| value.is_used() && value.users().all(|user| user.block() != value.block());
            run.work.iter().filter(leaves).for_each(|&value| emit.mention(value));
        }
    }
}

pub(crate) fn mend_blocks(module: &Module) {
    for function in module.definitions() {
        let mentions = function.find(Value::is_mention);
        if !mentions.is_empty() {
            mentions.into_iter().for_each(Value::erase);
            function.forget_block_addresses();
            module.run_passes(function, "simplifycfg");
        }
    }
}
