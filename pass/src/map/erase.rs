//! Deletes what the headers add when markers are on.

use crate::llvm::{Module, Opcode, Value};
use crate::source::library::is_marker_header;
use crate::source::numeric::{erase_barriers_round, sent_word};
use crate::source::sentinel::Sentinels;

/// Erases an instruction, and what was computed for it alone.
fn erase_with_operands(instruction: Value) {
    let is_pure = |value: Value| match value.opcode() {
        Some(Opcode::Load) => value.is_plain_access(),
        Some(Opcode::Shl | Opcode::Or) => true,
        _ => value.calls("llvm.amdgcn.readfirstlane"),
    };
    let mut pending = vec![instruction];
    while let Some(dead) = pending.pop() {
        let mut operands: Vec<Value> = dead.operands().filter(|&operand| is_pure(operand)).collect();
        operands.dedup();
        dead.erase();
        pending.extend(operands.into_iter().filter(|operand| !operand.is_used()));
    }
}

pub(super) fn markers(module: &Module) {
    let sentinels = Sentinels::declare(module);
    for function in module.definitions() {
        sentinels.calls_in(function).into_iter().for_each(erase_with_operands);
        // The builtin in the program's own code is in the build without markers too.
        let is_headers = !function.is_kernel() && function.name().contains("sqtt");
        let sends = function.find(|at| sent_word(at).is_some() && (is_headers || at.assembly().is_some()));
        if is_marker_header(function) {
            function.find(|at| at.calls("llvm.amdgcn.sched.barrier")).into_iter().for_each(Value::erase);
        }
        for send in sends {
            erase_barriers_round(send);
            // The result stands for M0, which holds the word. The headers store it and never read it.
            Vec::from_iter(send.users().filter(|user| user.is(Opcode::Store))).into_iter().for_each(Value::erase);
            if send.is_used() {
                send.replace_uses_with(send.operand(0));
            }
            erase_with_operands(send);
        }
    }
    sentinels.erase(module);
}
