//! Lists the calls that are left after inlining, so that a callee's code can be placed in its callers' scopes.

use std::collections::HashSet;

use sqtt_format::map::{CALLS_SECTION, Call};

use crate::llvm::Module;

pub(crate) fn embed_calls(module: &Module) {
    let mut calls = Vec::new();
    for function in module.functions() {
        if !function.is_kernel() && function.is_address_taken() {
            calls.push(Call { caller: None, callee: function.name(), path: Vec::new() });
        }
        for call in function.instructions().filter(|call| !call.calls("llvm.")) {
            if let Some(callee) = call.callee() {
                let mut path: Vec<_> = call.labels().collect();
                path.reverse();
                calls.push(Call { caller: Some(function.name()), callee: callee.name(), path });
            }
        }
    }
    let mut seen = HashSet::new();
    calls.retain(|call| seen.insert(call.clone()));
    if !calls.is_empty() {
        module.add_unloaded_bytes(CALLS_SECTION, &Call::to_section(calls));
    }
}
