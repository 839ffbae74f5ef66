//! Recognises numeric markers. They work without the pass, so headers write them as instructions.

use sqtt_format::Word;

use super::sentinel::{Kind, Sentinels};
use crate::llvm::{Emit, Function, Module, Opcode, Value};

/// The word that an instruction sends: by the builtin, or by assembly that only moves it through M0.
pub(crate) fn sent_word(instruction: Value) -> Option<Value> {
    let through_m0 = |text: String| {
        let steps: Vec<&str> =
            text.lines().filter_map(|line| line.split_whitespace().next()).filter(|&step| step != "s_nop").collect();
        steps == ["s_mov_b32", "s_ttracedata"] && matches!(instruction.argument_count(), 1 | 2)
    };
    let sends = instruction.calls("llvm.amdgcn.s.ttracedata") || instruction.assembly().is_some_and(through_m0);
    sends.then(|| instruction.operand(0))
}

/// Splits a word into its number and its two flag bits, if it is built as `number << 2 | flags`.
fn take_apart(module: &Module, word: Value) -> Option<(Value, u32)> {
    if let Some(bits) = word.as_integer() {
        return Some((module.word(bits as u32 >> 2), bits as u32 & 3));
    }
    let constant = || word.operand(1).as_integer();
    match word.opcode()? {
        Opcode::Call if word.calls("llvm.amdgcn.readfirstlane") => take_apart(module, word.operand(0)),
        Opcode::Shl if constant()? == 2 => Some((word.operand(0), 0)),
        Opcode::Or if constant()? < 4 => {
            let (number, flags) = take_apart(module, word.operand(0))?;
            Some((number, flags | constant()? as u32))
        }
        _ => None,
    }
}

/// Erases the scheduling barriers that the header put round a sending instruction.
pub(crate) fn erase_barriers_round(send: Value) {
    let is_barrier = |at: &Value| at.calls("llvm.amdgcn.sched.barrier");
    let nearest_call = |step: fn(Value) -> Option<Value>| {
        std::iter::successors(step(send), |&at| step(at))
            .find(|at| at.is_call() && !at.calls("llvm.amdgcn.readfirstlane"))
    };
    if let (Some(before), Some(after)) =
        (nearest_call(Value::previous).filter(is_barrier), nearest_call(Value::next).filter(is_barrier))
    {
        before.erase();
        after.erase();
    }
}

pub(crate) fn erase_send(send: Value) {
    let word = send.operand(0);
    if send.is_used() {
        // The result stands for M0, which holds the word.
        send.replace_uses_with(word);
    }
    send.erase();
    if word.calls("llvm.amdgcn.readfirstlane") && !word.is_used() {
        word.erase();
    }
}

/// Whether an instruction sends a whole word that its function was given. Only the caller knows its flags.
pub(super) fn sends_an_argument(instruction: Value) -> bool {
    let unwrapped = |word: Value| if word.calls("llvm.amdgcn.readfirstlane") { word.operand(0) } else { word };
    sent_word(instruction).is_some_and(|word| unwrapped(word).is_argument())
}

/// Turns the function's numeric markers into sentinels, but for those that are `left`. A word of another shape stays as it is
/// if `raw`, and otherwise becomes the payload of a point, since it could pose as any marker.
pub(super) fn to_sentinels(module: &Module, function: Function, raw: bool, left: impl Fn(Value) -> bool) {
    for send in function.find(|instruction| sent_word(instruction).is_some() && !left(instruction)) {
        let word = match send.operand(0).as_integer() {
            Some(bits) if send.calls("llvm.amdgcn.s.ttracedata.imm") => module.word(bits as u32 & 0xFF),
            _ => send.operand(0),
        };
        let Some((number, flags)) = take_apart(module, word).or((!raw).then_some((word, 0))) else { continue };
        let kinds: &[Kind] = match Word::decode(flags) {
            Word::Point(_) => &[Kind::NumberPoint],
            Word::Exit => &[Kind::NumberExit],
            Word::Enter(_) => &[Kind::NumberEnter],
            Word::ExitEnter(_) => &[Kind::NumberExit, Kind::NumberEnter],
        };
        erase_barriers_round(send);
        let emit = Emit::before(module, send);
        kinds.iter().for_each(|&kind| Sentinels::insert(&emit, kind, number));
        erase_send(send);
    }
}
