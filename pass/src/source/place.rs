//! Replaces the checked sentinels by placeholders that carry their IDs.

use std::collections::HashMap;

use super::sentinel::{Sentinel, Subject};
use super::stack::{Effect, Scopes, Site};
use super::{Marked, Source, names};
use crate::ids::Ids;
use crate::llvm::{Emit, IntPredicate, Module, Opcode, Value};
use crate::placeholder::{Placeholder, Slot};

pub(crate) fn placeholders(module: &Module, source: Source, ids: &Ids) {
    for (number, marked) in (0..).zip(&source.functions) {
        Placer { module, ids, function: number, is_open: HashMap::new() }.run(marked);
    }
    source.sentinels.erase(module);
}

struct Placer<'a> {
    module: &'a Module,
    ids: &'a Ids,
    function: u32,
    /// A variable for each level that an exit must test at run time, to know which one it closes.
    is_open: HashMap<usize, Value>,
}

impl Placer<'_> {
    fn run(mut self, marked: &Marked) {
        let (module, function) = (self.module, marked.scopes.function);
        for effect in &marked.effects {
            if let Effect::Close(levels) = effect {
                for &level in &levels[..levels.len() - 1] {
                    self.is_open.entry(level).or_insert_with(|| Emit::before(module, function.top()).variable());
                }
            }
        }
        self.seal_joins(&marked.scopes);
        let left_open: Vec<usize> = marked
            .scopes
            .at_return()
            .0
            .into_iter()
            .filter(|level| level.certain)
            .flat_map(|level| level.openers)
            .collect();
        for (number, (site, effect)) in marked.scopes.sites.iter().zip(&marked.effects).enumerate() {
            self.place(site, effect, left_open.contains(&number));
            site.call.erase();
        }
        if !self.is_open.is_empty() {
            module.run_passes(function, "mem2reg");
        }
    }

    /// Where paths with different scopes meet, the optimiser must not move the like last
    /// instructions of each into the meeting. A placeholder that closes nothing is in its way.
    fn seal_joins(&self, scopes: &Scopes) {
        for (block, stack) in scopes.stacks.ends.iter().enumerate() {
            if matches!(scopes.cfg.successors[block][..], [next] if scopes.stacks.starts[next] != *stack) {
                let end = Value::end_of(scopes.cfg.blocks[block]);
                Placeholder::Close(self.slot(stack.0.len())).insert(&Emit::before(self.module, end));
            }
        }
    }

    fn slot(&self, level: usize) -> Slot {
        Slot { function: self.function, level: level as u16 }
    }

    /// The ID and payload of a marker that sends something.
    fn words(&self, sentinel: Sentinel) -> Option<(Value, Option<Value>)> {
        let kind = sentinel.row_kind();
        let of_name = |name| Some(names::to_id(self.module, name, &|text| self.ids.of_name(kind, text)));
        match sentinel {
            Sentinel::FrameStart(frame) => Some((self.module.word(self.ids.of_frame(frame)?), None)),
            Sentinel::Data { name, value } => Some((of_name(name)?, Some(value))),
            Sentinel::Enter(Subject::Name(name)) | Sentinel::Point(Subject::Name(name)) => Some((of_name(name)?, None)),
            Sentinel::Enter(Subject::Number(number)) | Sentinel::Point(Subject::Number(number)) => {
                Some(match self.ids.of_number(kind?, number) {
                    Some(id) => (self.module.word(id), (!number.is_integer()).then_some(number)),
                    None => (number, None),
                })
            }
            Sentinel::Exit(_) | Sentinel::FrameEnd => None,
        }
    }

    /// Records that nothing is open from `level` up, but for `level` itself if it is `opened`.
    fn note(&self, emit: &Emit, level: usize, opened: bool) {
        let mut levels: Vec<_> = self.is_open.iter().filter(|(own, _)| **own >= level).collect();
        levels.sort_by_key(|(own, _)| **own);
        for (&own, &variable) in levels {
            emit.store(variable, self.module.word(u32::from(opened && own == level)));
        }
    }

    fn close(&self, emit: &Emit, level: usize) {
        Placeholder::Close(self.slot(level)).insert(emit);
        self.note(emit, level, false);
    }

    fn place(&self, site: &Site, effect: &Effect, stays_open: bool) {
        let words = self.words(site.sentinel);
        let emit = Emit::before(self.module, site.call);
        match (effect, words) {
            (Effect::Open(level), Some((id, payload))) => {
                let slot = if stays_open { Slot::UNTRACKED } else { self.slot(*level) };
                Placeholder::Enter { slot, id, payload }.insert(&emit);
                self.note(&emit, *level, true);
            }
            (Effect::None, Some((id, payload))) => Placeholder::Point { id, payload }.insert(&emit),
            (Effect::Unmatched { .. }, _) => Placeholder::Exit.insert(&emit),
            (Effect::Close(levels), _) => {
                let (&last, tested) = levels.split_last().expect("an exit closes some level");
                let mut taken = self.module.word(0);
                for level in tested {
                    let emit = Emit::before(self.module, site.call);
                    let open = emit.load(self.is_open[level]);
                    let is_first_open = emit.compare(IntPredicate::EQ, emit.binary(Opcode::Sub, open, taken), 1);
                    taken = emit.binary(Opcode::Or, taken, open);
                    self.close(&emit.when(is_first_open), *level);
                }
                let emit = Emit::before(self.module, site.call);
                let none_taken = emit.compare(IntPredicate::EQ, taken, 0);
                self.close(&if tested.is_empty() { emit } else { emit.when(none_taken) }, last);
            }
            (Effect::Open(_) | Effect::None, None) => {}
        }
    }
}
