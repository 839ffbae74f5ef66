//! Tells what the compiler made an instruction for.

use std::collections::HashSet;

use crate::llvm::{Location, MachineCode, Step};

/// What an instruction without a location is there for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Located,
    /// It is part of the function's entry.
    Entry,
    /// It holds up the next instruction, or tells the hardware about it.
    Wait,
    /// It copies a value or makes a constant.
    Move,
    /// It turns lanes on or off, or branches, for a condition.
    Control,
    Spill,
    Reload,
    Jump,
    /// It may be the program's own work, so the instructions that it is connected to say nothing of it.
    Other,
}

const WAITS: [&str; 4] = ["S_WAIT", "S_DELAY_ALU", "S_NOP", "S_CLAUSE"];
const BITWISE: [&str; 5] = ["S_AND_B", "S_ANDN2_B", "S_OR_B", "S_ORN2_B", "S_XOR_B"];
const MOVES: [&str; 10] = [
    "S_MOV",
    "V_MOV_B",
    "V_PK_MOV",
    "V_DUAL_MOV_B32_e32_X_MOV",
    "V_ACCVGPR",
    "V_SWAP",
    "V_READLANE",
    "V_WRITELANE",
    "SI_SPILL",
    "SI_RESTORE",
];

/// The role that it would have without a location.
pub(super) fn purpose(code: &MachineCode, index: usize) -> Role {
    let step = &code.steps[index];
    let is_among = |prefixes: &[&str]| prefixes.iter().any(|prefix| step.opcode().starts_with(prefix));
    match step {
        Step { is_prologue: true, .. } | Step { loads_argument: true, .. } => Role::Entry,
        Step { is_spill: true, .. } if code.writes(index).is_empty() => Role::Spill,
        Step { is_spill: true, .. } => Role::Reload,
        _ if is_among(&WAITS) => Role::Wait,
        Step { is_branch: true, .. } if code.reads(index).is_empty() => Role::Jump,
        Step { is_branch: true, .. } => Role::Control,
        _ if code.reads(index).is_empty() && !code.writes(index).is_empty() => Role::Move,
        Step { touches_exec: true, .. } if is_among(&["S_"]) => Role::Control,
        _ if is_among(&MOVES) => Role::Move,
        _ => Role::Other,
    }
}

/// LLVM gives a spill the location of whatever comes next.
pub(super) fn own_location(step: &Step) -> Option<Location> {
    step.location.filter(|_| !step.is_spill || step.is_prologue)
}

/// Finds the bitwise operations on lane masks: those that take a mask from within their block, or that give one.
fn find_masks(code: &MachineCode, roles: &mut [Role], steps: impl Iterator<Item = usize>, is_forward: bool) {
    let mut masks = HashSet::new();
    for index in steps {
        let (step, reads, writes) = (&code.steps[index], code.reads(index), code.writes(index));
        let (near, far) = if is_forward { (reads, writes) } else { (writes, reads) };
        let is_bitwise = BITWISE.iter().any(|prefix| step.opcode().starts_with(prefix));
        let on_masks = is_bitwise && near.iter().any(|register| masks.contains(register));
        if on_masks && roles[index] == Role::Other {
            roles[index] = Role::Control;
        }
        writes.iter().for_each(|register| _ = masks.remove(register));
        if on_masks
            || step.touches_exec && step.opcode().starts_with("S_")
            || is_forward && step.opcode().starts_with("V_CMP")
        {
            masks.extend(far.iter().copied());
        }
    }
}

pub(super) fn roles(code: &MachineCode) -> Vec<Role> {
    let role =
        |step: usize| if own_location(&code.steps[step]).is_some() { Role::Located } else { purpose(code, step) };
    let mut roles = Vec::from_iter((0..code.steps.len()).map(role));
    // LLVM flags only some of a prologue's instructions. A kernel has none, but can start with hoisted work.
    if let Some(entry) = code.blocks.first().filter(|_| !code.function.is_kernel()) {
        roles[entry.steps()].iter_mut().take_while(|role| **role != Role::Located).for_each(|role| *role = Role::Entry);
    }
    for block in code.blocks.iter() {
        if roles[block.steps()].contains(&Role::Other) {
            find_masks(code, &mut roles, block.steps(), true);
            find_masks(code, &mut roles, block.steps().rev(), false);
        }
    }
    roles
}
