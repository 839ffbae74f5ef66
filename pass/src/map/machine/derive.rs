//! Finds the origin of the instructions that the compiler makes on behalf of others, and leaves without a location.

use std::collections::HashSet;

use super::flow::{Source, follow};
use super::origin::{Origin, Paths};
use super::role::{Role, own_location, purpose, roles};
use crate::llvm::{MachineCode, Step};

/// What the instructions of a loop that have a location say.
#[derive(Clone, Copy)]
struct Loop {
    common: Origin,
    is_mixed: bool,
}

/// The innermost loop of each block.
fn loops(code: &MachineCode, paths: &mut Paths, origins: &[Origin]) -> Vec<Loop> {
    let empty = Loop { common: Origin::Open, is_mixed: true };
    // The counter and the test belong to the loop's statement, which may have no other instruction to show for it.
    let mut statement = |location| Loop { common: Origin::Shared(paths.of(location)), is_mixed: false };
    let mut loops = Vec::from_iter(code.loops.iter().map(|own| own.location.map_or(empty, &mut statement)));
    for (number, block) in code.blocks.iter().enumerate() {
        for path in origins[block.steps()].iter().filter_map(|origin| origin.path()) {
            for index in code.loops_round(number) {
                let known = &mut loops[index];
                known.is_mixed |= known.common.path().is_some_and(|common| common != path);
                known.common = paths.meet(known.common, Origin::Shared(path));
            }
        }
    }
    Vec::from_iter((0..code.blocks.len()).map(|block| code.loops_round(block).next().map_or(empty, |it| loops[it])))
}

/// How many instructions past the next one `s_delay_alu` holds up a second time, if it does.
fn second_delay(step: &Step) -> Option<usize> {
    (step.opcode() == "S_DELAY_ALU" && step.immediate >> 7 != 0).then_some((step.immediate >> 4 & 7) as usize)
}

struct Search<'a> {
    code: &'a MachineCode<'a>,
    paths: &'a Paths,
    roles: Vec<Role>,
    loops: Vec<Loop>,
    origins: Vec<Origin>,
}

impl Search<'_> {
    /// Closes the search for one role. Whatever is in a loop that has only one scope is in that scope.
    fn settle(&mut self, role: Role) {
        for (block, own) in self.code.blocks.iter().zip(&self.loops) {
            let only = own.common.path().filter(|_| !own.is_mixed).map_or(Origin::Unknown, Origin::Shared);
            for step in block.steps() {
                if self.roles[step] == role && self.origins[step].path().is_none() {
                    self.origins[step] = only;
                }
            }
        }
    }

    /// Follows the open conditions and spilled values back through their copies, which get their own origin later.
    fn trace_operands(&mut self, mut known: Vec<Origin>) {
        let takes_result = |step: usize| matches!(self.roles[step], Role::Control | Role::Spill);
        let is_open =
            |step: usize| self.origins[step] == Origin::Open && (takes_result(step) || self.roles[step] == Role::Move);
        // Values are not followed through memory.
        (0..known.len())
            .filter(|&step| self.roles[step] == Role::Reload)
            .for_each(|step| known[step] = Origin::Unknown);
        if (0..known.len()).any(|step| is_open(step) && takes_result(step)) {
            follow(self.code, self.paths, &mut known, Source::Writers, &is_open);
        }
        for step in (0..known.len()).filter(|&step| takes_result(step)) {
            self.origins[step] = known[step];
        }
    }

    /// What the branch or change of the lane mask at the end of a block came from.
    fn steering(&self, block: usize) -> Option<Origin> {
        let steers = |&step: &usize| self.code.steps[step].is_branch || self.code.steps[step].touches_exec;
        let last = self.code.blocks[block].steps().rev().take_while(steers);
        last.map(|step| self.origins[step]).find(|origin| origin.path().is_some())
    }

    fn controls(&mut self) {
        self.trace_operands(self.origins.clone());
        self.settle(Role::Spill);
        // A condition made of constants records which way lanes went at the branches that end the constants' blocks.
        let (code, mut known) = (self.code, self.origins.clone());
        for (number, block) in code.blocks.iter().enumerate() {
            let branch = self.steering(number).unwrap_or(Origin::Open);
            let constants = block.steps().filter(|&step| self.roles[step] == Role::Move && code.reads(step).is_empty());
            constants.for_each(|step| known[step] = branch);
        }
        self.trace_operands(known);
    }

    /// A move in one side of a branch, for use after the sides have met, is an assignment in that side.
    fn assignments(&mut self) {
        let code = self.code;
        let predecessors = code.predecessors();
        for (number, block) in code.blocks.iter().enumerate() {
            let (&[from], &[to]) = (&predecessors[number][..], &Vec::from_iter(code.successors(number))[..]) else {
                continue;
            };
            // What comes before a loop is for the loop.
            let enters_loop =
                code.loops_round(to).next().is_some_and(|own| code.loops_round(number).all(|it| it != own));
            let Some(branch) = self.steering(from).filter(|_| !enters_loop) else { continue };
            // Such a move can have line 0 in the scopes common to all of the variable's assignments.
            let may_assign = |step: usize| {
                purpose(code, step) == Role::Move && code.steps[step].location.is_none_or(|at| at.line() == 0)
            };
            let located = block.steps().filter(|&step| !may_assign(step) && self.origins[step].path().is_some());
            let side = located.fold(branch, |known, step| self.paths.meet(known, self.origins[step]));
            let mut read = HashSet::<u32>::new();
            for step in block.steps().rev() {
                let is_read = code.writes(step).iter().filter(|register| read.remove(register)).count() > 0;
                if may_assign(step) && !is_read {
                    (self.roles[step], self.origins[step]) = (Role::Located, side);
                }
                read.extend(code.reads(step));
            }
        }
    }

    fn moves(&mut self) {
        self.assignments();
        follow(self.code, self.paths, &mut self.origins, Source::Readers, &|step| {
            matches!(self.roles[step], Role::Move | Role::Reload)
        });
    }

    /// A jump is shared between the instructions that it joins.
    fn jumps(&mut self) {
        let is_work = |&step: &usize| !matches!(self.roles[step], Role::Wait | Role::Jump);
        for (number, block) in self.code.blocks.iter().enumerate() {
            if let Some(jump) = block.steps().next_back().filter(|&step| self.roles[step] == Role::Jump) {
                let origin = |end: Option<usize>| end.map_or(Origin::Unknown, |step| self.origins[step]);
                let targets = self.code.successors(number).map(|target| self.code.blocks[target].steps().find(is_work));
                let from = origin(block.steps().rfind(is_work));
                self.origins[jump] = targets.fold(from, |known, target| self.paths.widen(known, origin(target)));
            }
        }
    }

    /// A wait at the end of a block holds up the first instruction of the next.
    fn waits(&mut self) {
        for step in (0..self.roles.len()).rev().filter(|&step| self.roles[step] == Role::Wait) {
            let held_up = |skipped: usize| self.origins.get(step + 1 + skipped).copied().unwrap_or(Origin::Unknown);
            let second = second_delay(&self.code.steps[step]).map_or(Origin::Open, held_up);
            self.origins[step] = self.paths.widen(held_up(0), second);
        }
    }
}

pub(super) struct Origins {
    pub(super) of_steps: Vec<Origin>,
    /// Padding is there for the whole of the loop that it aligns.
    pub(super) of_padding: Vec<Origin>,
}

pub(super) fn origins(code: &MachineCode, paths: &mut Paths) -> Origins {
    let roles = roles(code);
    let own = |step: &Step| match own_location(step) {
        None => Origin::Open,
        Some(location) if location.line() == 0 => Origin::Shared(paths.of(location)),
        Some(location) => Origin::Line(paths.of(location), location),
    };
    let mut origins = Vec::from_iter(code.steps.iter().map(own));
    let loops = loops(code, paths, &origins);
    let whole = origins
        .iter()
        .fold(Origin::Open, |known, origin| paths.meet(known, origin.path().map_or(known, Origin::Shared)));
    origins.iter_mut().zip(&roles).filter(|(_, role)| **role == Role::Entry).for_each(|(origin, _)| *origin = whole);
    let mut search = Search { code, paths, roles, loops, origins };
    // Each role builds on those before it.
    search.settle(Role::Other);
    search.controls();
    search.settle(Role::Control);
    search.moves();
    search.settle(Role::Move);
    // What nothing here reads is restored for the caller.
    let is_reload = |(origin, role): &(&mut Origin, &Role)| **origin == Origin::Open && **role == Role::Reload;
    search.origins.iter_mut().zip(&search.roles).filter(is_reload).for_each(|(origin, _)| *origin = whole);
    search.settle(Role::Reload);
    search.jumps();
    search.settle(Role::Jump);
    search.waits();
    search.settle(Role::Wait);
    Origins { of_steps: search.origins, of_padding: Vec::from_iter(search.loops.iter().map(|own| own.common)) }
}
