//! Lists the exits and reopenings that each block needs.

use super::carry::Limits;
use super::state::{Open, State};
use crate::cfg::{Cfg, Solution};
use crate::llvm::{Block, Value};
use crate::placeholder::{Placeholder, Slot, is_weightless};

#[derive(Clone, Copy)]
pub(super) enum Action {
    /// The wave leaves a scope.
    Exit(Open),
    /// The same, if no lane goes to this block from the branch that follows.
    ExitUnlessAnyGoesTo(Block),
    /// The wave enters a scope that its lanes already have open.
    Reopen(Open),
    /// The lanes open a scope.
    Remember { slot: Slot, id: Value, payload: Option<Value> },
    /// The enter at this place sends nothing, because the next block reopens its scope.
    Silence,
    /// The lanes close one.
    Forget(Slot),
}

pub(super) struct Step {
    pub(super) before: Value,
    pub(super) action: Action,
}

/// The lanes' state, and how much of it the wave has open.
struct Walk<'a> {
    lanes: State,
    wave_depth: usize,
    steps: &'a mut Vec<Step>,
}

impl Walk<'_> {
    fn move_wave_to(&mut self, depth: usize, before: Value) {
        let exits = (depth..self.wave_depth).rev().map(|at| Action::Exit(self.lanes.0[at]));
        let reopenings = (self.wave_depth..depth).map(|at| Action::Reopen(self.lanes.0[at]));
        self.steps.extend(exits.chain(reopenings).map(|action| Step { before, action }));
        self.wave_depth = depth;
    }

    /// A scope is reopened only once there is work for it to hold.
    fn pass(&mut self, before: Value) {
        let marker = Placeholder::read(before);
        let kept = self.lanes.kept_by(before).unwrap_or(self.lanes.0.len());
        let only_closes = matches!(marker, Some(Placeholder::Close(_)));
        self.move_wave_to(if only_closes { kept.min(self.wave_depth) } else { kept }, before);
        self.steps.extend(self.lanes.0[kept..].iter().map(|open| Step { before, action: Action::Forget(open.slot) }));
        self.lanes.step(before);
        if let Some(Placeholder::Enter { slot, id, payload }) = marker
            && slot != Slot::UNTRACKED
        {
            self.steps.push(Step { before, action: Action::Remember { slot, id, payload } });
            self.wave_depth += 1;
        }
    }
}

/// The enter of `if (c) enter("a"); work`, which would otherwise add an empty visit.
fn enter_before_meeting(cfg: &Cfg, states: &Solution<State>, block: usize) -> Option<Value> {
    let [next] = cfg.successors[block][..] else { return None };
    let top = states.ends[block].0.last().filter(|top| top.id.is_some())?;
    let is_close = |at: &Value| matches!(Placeholder::read(*at), Some(Placeholder::Close(_)));
    let backwards = std::iter::successors(Value::end_of(cfg.blocks[block]).previous(), |at| at.previous());
    let last = backwards.filter(|at| !is_weightless(*at)).find(|at| !is_close(at))?;
    let first = Value::all_of(cfg.blocks[next]).find(|at| !is_weightless(*at))?;
    let is_reopened = states.starts[next].0.iter().any(|open| (open.slot, open.id) == (top.slot, top.id))
        && states.starts[next].kept_by(first).is_none()
        && first.next().is_some();
    (is_reopened && matches!(Placeholder::read(last), Some(Placeholder::Enter { slot, .. }) if slot == top.slot))
        .then_some(last)
}

pub(super) fn steps(cfg: &Cfg, states: &Solution<State>, limits: &Limits) -> Vec<Step> {
    let mut steps = Vec::new();
    for (number, &block) in cfg.blocks.iter().enumerate() {
        let lanes = states.starts[number].clone();
        let mut walk = Walk { wave_depth: lanes.0.len().min(limits.at_start(number)), lanes, steps: &mut steps };
        let end = Value::end_of(block);
        Value::all_of(block)
            .filter(|&instruction| instruction != end && !is_weightless(instruction))
            .for_each(|instruction| walk.pass(instruction));
        if let Some(enter) =
            enter_before_meeting(cfg, states, number).filter(|_| limits.at_end(number) < walk.wave_depth)
        {
            walk.steps.push(Step { before: enter, action: Action::Silence });
            walk.wave_depth -= 1;
        }
        walk.move_wave_to(walk.lanes.0.len().min(limits.at_end(number)), end);
        if let Some(shortcut) = limits.shortcut(number) {
            let other = end.successors().find(|&to| to != cfg.blocks[shortcut.first]).expect("a branch has two sides");
            let left = limits.at_start(shortcut.meeting)..walk.wave_depth;
            steps.extend(left.map(|_| Step { before: end, action: Action::ExitUnlessAnyGoesTo(other) }));
        }
    }
    steps
}
