//! The scopes that the lanes can have open between the placeholders of optimised code.

use crate::cfg::Fact;
use crate::llvm::Value;
use crate::placeholder::{Placeholder, Slot, ends_wave};

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Open {
    pub(super) slot: Slot,
    /// Whether every lane that gets here has it open.
    pub(super) certain: bool,
    /// Its ID, if that is one constant on all paths and no payload follows it.
    pub(super) id: Option<Value>,
}

/// Outermost first.
#[derive(Clone, Default, PartialEq)]
pub(super) struct State(pub(super) Vec<Open>);

impl State {
    /// How many of the outermost slots the two have in common.
    pub(super) fn shared_depth(&self, other: &Self) -> usize {
        self.0.iter().zip(&other.0).take_while(|(own, theirs)| own.slot == theirs.slot).count()
    }

    /// How many scopes stay open across an instruction, if it closes any.
    pub(super) fn kept_by(&self, instruction: Value) -> Option<usize> {
        match Placeholder::read(instruction) {
            Some(Placeholder::Enter { slot, .. } | Placeholder::Close(slot)) => {
                let is_closed = |open: &Open| open.slot.function == slot.function && open.slot.level >= slot.level;
                Some(self.0.iter().position(is_closed).unwrap_or(self.0.len()))
            }
            _ => ends_wave(instruction).then_some(0),
        }
    }

    /// Takes the state past an instruction, and returns the least depth on the way.
    pub(super) fn step(&mut self, instruction: Value) -> usize {
        self.0.truncate(self.kept_by(instruction).unwrap_or(usize::MAX));
        let least = self.0.len();
        if let Some(Placeholder::Enter { slot, id, payload }) = Placeholder::read(instruction)
            && slot != Slot::UNTRACKED
        {
            self.0.push(Open { slot, certain: true, id: (id.is_integer() && payload.is_none()).then_some(id) });
        }
        least
    }
}

impl Fact for State {
    fn join(&mut self, other: &Self) {
        let shared = self.shared_depth(other);
        for own in &mut self.0 {
            let theirs = other.0.iter().find(|theirs| theirs.slot == own.slot);
            own.certain &= theirs.is_some_and(|theirs| theirs.certain);
            own.id = own.id.filter(|_| theirs.is_none_or(|theirs| theirs.id == own.id));
        }
        for theirs in &other.0[shared..] {
            if self.0.iter().all(|own| own.slot != theirs.slot) {
                let is_above =
                    |own: &Open| own.slot.function == theirs.slot.function && own.slot.level > theirs.slot.level;
                let place = self.0.iter().position(is_above).unwrap_or(self.0.len());
                self.0.insert(place, Open { certain: false, ..*theirs });
            }
        }
    }
}
