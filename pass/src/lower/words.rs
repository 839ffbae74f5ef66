//! The words that a run of neighbouring placeholders sends.

use sqtt_format::Word;

use super::{Run, first_lane};
use crate::auto::access::{Access, Fields};
use crate::llvm::{Emit, Opcode, Value};
use crate::placeholder::Placeholder;
use crate::stages::Job;

/// What one step of a run does. Values are uniform words.
pub(super) enum Send {
    /// A marker word, which may carry the clock.
    Marker(Value),
    /// A payload, or a marker word that must stay exactly as it is.
    Raw(Value),
    /// EXEC and the fields of an address trace.
    Addresses(Fields),
    /// Waits for the memory operations of the scope that is about to end.
    Drain,
}

pub(super) fn of_run(job: &Job, run: &Run) -> Vec<Send> {
    let (module, accessing) = (job.module, run.last().after());
    let emit = &Emit::before(module, run.last());
    let run: Vec<Placeholder> = run.calls.iter().filter_map(|&call| Placeholder::read(call)).collect();
    let marker = |id: Value, word: fn(u32) -> Word| {
        let shifted = emit.binary(Opcode::Shl, first_lane(emit, id), module.word(2));
        let word = emit.binary(Opcode::Or, shifted, module.word(word(0).encode()));
        if id.is_integer() || !job.options.raw_numerics { Send::Marker(word) } else { Send::Raw(word) }
    };
    let raw = |value| Send::Raw(first_lane(emit, value));
    let mut sends = Vec::new();
    if job.options.drain && run.contains(&Placeholder::Exit) {
        sends.push(Send::Drain);
    }
    for (at, placeholder) in run.iter().enumerate() {
        match *placeholder {
            Placeholder::Exit if matches!(run.get(at + 1), Some(Placeholder::Enter { .. })) => {}
            Placeholder::Exit => sends.push(Send::Marker(module.word(Word::Exit.encode()))),
            Placeholder::Enter { id, payload, .. } => {
                sends.push(marker(
                    id,
                    if at > 0 && run[at - 1] == Placeholder::Exit { Word::ExitEnter } else { Word::Enter },
                ));
                sends.extend(payload.map(raw));
            }
            Placeholder::Point { id, payload } => {
                sends.push(marker(id, Word::Point));
                sends.extend(payload.map(raw));
            }
            Placeholder::Payload(value) => sends.push(raw(value)),
            Placeholder::Addresses { id, access } => {
                let index = access.as_integer().expect("the index of an access is a constant") as usize;
                let mut fields = Access::all_of(accessing)[index].fields(emit);
                fields.scalars.iter_mut().for_each(|scalar| *scalar = first_lane(emit, *scalar));
                sends.extend([marker(id, Word::Point), Send::Addresses(fields)]);
            }
            Placeholder::Close(_) => unreachable!("balancing leaves none"),
        }
    }
    sends
}
