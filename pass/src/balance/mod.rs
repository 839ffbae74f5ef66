//! Turns markers that pair up for each lane into words that pair up for each wave.
//!
//! The wave has a scope open exactly when one of its active lanes has. Where that cannot hold
//! across an edge (see [`carry`]), the scope is closed before the edge and opened again after it.

mod carry;
mod plan;
mod state;

use std::collections::HashMap;

use self::plan::{Action, Step};
use self::state::{Open, State};
use crate::cfg::Cfg;
use crate::error::Result;
use crate::llvm::{Analyses, Emit, Function, IntPredicate, Module, Value};
use crate::placeholder::{Placeholder, Slot, is_placeholder};

/// What each lane remembers of a slot whose content depends on the lane's path.
struct Memory {
    is_open: Value,
    id: Value,
    has_payload: Value,
    payload: Value,
}

/// Afterwards the function has no `Close`, and each `Enter` only enters.
pub(crate) fn for_waves(module: &Module, function: Function, wave_size: u32) -> Result<()> {
    let cfg = Cfg::of(function);
    let states = cfg.solve(|block, state: &mut State| {
        Value::all_of(cfg.blocks[block]).for_each(|instruction| _ = state.step(instruction));
        Ok(())
    })?;
    let limits = carry::limits(&cfg, &Analyses::of(module, function), &states);
    let steps = plan::steps(&cfg, &states, &limits);

    let placeholders = function.find(is_placeholder);
    let has_payloads = placeholders
        .iter()
        .any(|&call| matches!(Placeholder::read(call), Some(Placeholder::Enter { payload: Some(_), .. })));
    let mut repair = Repair { module, memories: HashMap::new(), has_payloads, wave_size };
    let top = function.top();
    for step in &steps {
        if let Action::Exit(open @ Open { certain: false, .. })
        | Action::Reopen(open @ (Open { certain: false, .. } | Open { id: None, .. })) = step.action
        {
            let emit = Emit::before(module, top);
            let variables = || Memory {
                is_open: emit.variable(),
                id: emit.variable(),
                has_payload: emit.variable(),
                payload: emit.variable(),
            };
            repair.memories.entry(open.slot).or_insert_with(variables);
        }
    }
    let silent: Vec<Value> =
        steps.iter().filter(|step| matches!(step.action, Action::Silence)).map(|step| step.before).collect();
    steps.into_iter().for_each(|step| repair.apply(step));
    placeholders
        .into_iter()
        .filter(|&call| matches!(Placeholder::read(call), Some(Placeholder::Close(_))))
        .for_each(Value::erase);
    silent.into_iter().for_each(Value::erase);
    if !repair.memories.is_empty() {
        module.run_passes(function, "mem2reg");
    }
    Ok(())
}

struct Repair<'a> {
    module: &'a Module,
    memories: HashMap<Slot, Memory>,
    has_payloads: bool,
    wave_size: u32,
}

impl<'a> Repair<'a> {
    /// A builder for code that runs if any active lane has the scope open.
    fn if_open(&self, emit: Emit<'a>, open: Open) -> Emit<'a> {
        if open.certain {
            return emit;
        }
        let is_open = emit.compare(IntPredicate::NE, emit.load(self.memories[&open.slot].is_open), 0);
        emit.when(is_open)
    }

    fn apply(&self, Step { before, action }: Step) {
        let (module, emit) = (self.module, Emit::before(self.module, before));
        match action {
            Action::Exit(open) => Placeholder::Exit.insert(&self.if_open(emit, open)),
            Action::ExitUnlessAnyGoesTo(side) => {
                let condition = before.branch_condition().expect("a two-way branch");
                let goes = if before.successors().next() == Some(side) { condition } else { emit.not(condition) };
                let none_goes = emit.no_lane_has(goes, self.wave_size);
                Placeholder::Exit.insert(&emit.when(none_goes));
            }
            Action::Silence => {}
            Action::Reopen(open) => self.reopen(self.if_open(emit, open), open),
            Action::Forget(slot) => {
                self.memories.get(&slot).iter().for_each(|memory| emit.store(memory.is_open, module.word(0)))
            }
            Action::Remember { slot, id, payload } => {
                if let Some(memory) = self.memories.get(&slot) {
                    emit.store(memory.is_open, module.word(1));
                    emit.store(memory.id, id);
                    emit.store(memory.has_payload, module.word(payload.is_some().into()));
                    emit.store(memory.payload, payload.unwrap_or(module.word(0)));
                }
            }
        }
    }

    fn reopen(&self, emit: Emit, open: Open) {
        let enter = |id| Placeholder::Enter { slot: open.slot, id, payload: None }.insert(&emit);
        if let Some(id) = open.id {
            return enter(id);
        }
        let memory = &self.memories[&open.slot];
        enter(emit.load(memory.id));
        if self.has_payloads {
            // The ID was the first lane's, so that lane decides whether a payload follows.
            let has_payload =
                emit.compare(IntPredicate::NE, crate::lower::first_lane(&emit, emit.load(memory.has_payload)), 0);
            let emit = emit.when(has_payload);
            Placeholder::Payload(emit.load(memory.payload)).insert(&emit);
        }
    }
}
