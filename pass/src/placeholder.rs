//! Markers as they travel through the optimiser.
//!
//! A placeholder is a call of `llvm.annotation`, which costs nothing when LLVM weighs inlining or
//! unrolling. It may read memory, so no store passes it, but writes none that the program can see.
//! It is `convergent` and `nomerge`, so the optimiser neither copies it into the two sides of a
//! branch nor joins two into one.

use crate::llvm::{Emit, Function, Opcode, Value};

const INTRINSIC: &str = "llvm.annotation";

/// One level of one source function's scope stack. It tells which enter an exit belongs to, even
/// after inlining.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Slot {
    pub(crate) function: u32,
    pub(crate) level: u16,
}

impl Slot {
    /// For a scope that a caller which the pass cannot see will close. Its enter is sent as written.
    pub(crate) const UNTRACKED: Self = Self { function: u32::MAX, level: 0 };
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Placeholder {
    /// Closes whatever a lane has open from `slot` up, then opens a scope there.
    Enter {
        slot: Slot,
        id: Value,
        payload: Option<Value>,
    },
    /// Closes whatever a lane has open from `slot` up, which may be nothing.
    Close(Slot),
    /// Sends one exit word. Balancing turns every `Close` into these.
    Exit,
    Point {
        id: Value,
        payload: Option<Value>,
    },
    /// Sends one raw word.
    Payload(Value),
    /// Sends the addresses of the next memory instruction's access number `access`.
    Addresses {
        id: Value,
        access: Value,
    },
}

impl Placeholder {
    pub(crate) fn read(call: Value) -> Option<Self> {
        // The program's own annotations have a string where ours have a number.
        let tag = call
            .calls(INTRINSIC)
            .then(|| call.operand(1))
            .filter(|tag| tag.is_expression())?
            .operand(0)
            .as_integer()?;
        let slot = Slot { function: (tag >> 32) as u32, level: (tag >> 16) as u16 };
        let (id, extra) = (call.operand(0), call.operand(3));
        let payload = (tag & 0x100 != 0).then_some(extra);
        Some(match tag & 0xFF {
            1 => Self::Enter { slot, id, payload },
            2 => Self::Close(slot),
            3 => Self::Exit,
            4 => Self::Point { id, payload },
            5 => Self::Payload(extra),
            _ => Self::Addresses { id, access: extra },
        })
    }

    pub(crate) fn insert(self, emit: &Emit) {
        let zero = emit.module.word(0);
        let (kind, slot, id, extra) = match self {
            Self::Enter { slot, id, payload } => (1, Some(slot), id, payload),
            Self::Close(slot) => (2, Some(slot), zero, None),
            Self::Exit => (3, None, zero, None),
            Self::Point { id, payload } => (4, None, id, payload),
            Self::Payload(value) => (5, None, zero, Some(value)),
            Self::Addresses { id, access } => (6, None, id, Some(access)),
        };
        let place = slot.map_or(0, |slot| u64::from(slot.function) << 32 | u64::from(slot.level) << 16);
        let tag = emit.module.number_as_pointer(place | u64::from(extra.is_some()) << 8 | kind);
        let call = emit.reading_intrinsic(INTRINSIC, &[id, tag], &[id, tag, emit.null(), extra.unwrap_or(zero)]);
        call.add_call_attributes(&["convergent", "nomerge"]);
    }
}

pub(crate) fn is_placeholder(instruction: Value) -> bool {
    Placeholder::read(instruction).is_some()
}

pub(crate) fn has_placeholders(function: Function) -> bool {
    has_more_placeholders_than(function, 0)
}

pub(crate) fn has_more_placeholders_than(function: Function, limit: usize) -> bool {
    function.instructions().filter(|&at| is_placeholder(at)).nth(limit).is_some()
}

/// Whether an instruction leaves no machine code, so that markers on both sides of it are neighbours.
pub(crate) fn is_weightless(instruction: Value) -> bool {
    let hints = ["llvm.lifetime.", "llvm.dbg.", "llvm.assume", "llvm.experimental.noalias.", "llvm.invariant."];
    matches!(instruction.opcode(), Some(Opcode::Phi | Opcode::Alloca))
        || hints.iter().any(|hint| instruction.calls(hint))
}

/// Whether an instruction ends the wave on the spot.
pub(crate) fn ends_wave(instruction: Value) -> bool {
    instruction.calls("llvm.amdgcn.endpgm") || instruction.assembly().is_some_and(|text| text.trim() == "s_endpgm")
}
