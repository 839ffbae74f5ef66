//! Follows values through the registers, from the instructions that write them to those that read them, or back.

use std::collections::{BTreeSet, HashMap};

use super::origin::{Origin, Paths};
use crate::llvm::MachineCode;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    /// The instructions that made its operands.
    Writers,
    /// The instructions that use its result.
    Readers,
}

/// Gives each instruction that `is_asking` what its writers or readers have in common. Where those ask too, the
/// search goes on through them. It stays open if there are none.
pub(super) fn follow(
    code: &MachineCode,
    paths: &Paths,
    origins: &mut [Origin],
    source: Source,
    is_asking: &dyn Fn(usize) -> bool,
) {
    let is_forward = source == Source::Writers;
    let asked = |step: usize| if is_forward { code.reads(step) } else { code.writes(step) };
    // Only the registers that are asked about get a slot.
    let mut slots = HashMap::new();
    for &register in (0..origins.len()).filter(|&step| is_asking(step)).flat_map(asked) {
        let next = slots.len();
        slots.entry(register).or_insert(next);
    }
    let Some(&highest) = slots.keys().max() else { return };
    let slot_of = Vec::from_iter((0..=highest).map(|register| slots.get(&register).copied()));
    let slots_of = |registers: &[u32], visit: &mut dyn FnMut(usize)| {
        registers.iter().filter_map(|&register| *slot_of.get(register as usize)?).for_each(visit);
    };

    let successors = || Vec::from_iter((0..code.blocks.len()).map(|block| Vec::from_iter(code.successors(block))));
    let onward = if is_forward { successors() } else { code.predecessors() };
    // What each block starts with, leaving out the open slots: few registers are live at a time.
    let mut starts = vec![HashMap::<usize, Origin>::new(); code.blocks.len()];
    let mut due = BTreeSet::from_iter(0..code.blocks.len());
    let mut held = vec![Origin::Open; slots.len()];
    while let Some(block) = if is_forward { due.pop_first() } else { due.pop_last() } {
        held.fill(Origin::Open);
        starts[block].iter().for_each(|(&slot, &origin)| held[slot] = origin);
        let mut steps = code.blocks[block].steps();
        while let Some(step) = if is_forward { steps.next() } else { steps.next_back() } {
            let origin = &mut origins[step];
            if is_asking(step) {
                slots_of(asked(step), &mut |slot| *origin = paths.meet(*origin, held[slot]));
            }
            slots_of(code.writes(step), &mut |slot| held[slot] = if is_forward { *origin } else { Origin::Open });
            if !is_forward {
                slots_of(code.reads(step), &mut |slot| held[slot] = paths.meet(held[slot], *origin));
            }
        }
        for &next in &onward[block] {
            for (slot, &origin) in held.iter().enumerate().filter(|(_, origin)| **origin != Origin::Open) {
                let known = starts[next].entry(slot).or_insert(Origin::Open);
                let met = paths.meet(*known, origin);
                if std::mem::replace(known, met) != met {
                    due.insert(next);
                }
            }
        }
    }
}
