//! Gives every machine instruction a location that says which scope it is in, or that nobody knows.
//!
//! A line table cannot say that an instruction has no location: the row before it goes on. So would its scope.

mod derive;
mod flow;
mod origin;
mod role;

use std::cell::LazyCell;

use sqtt_format::map::{RESTART_FRAME, UNATTRIBUTED_FRAME};

use self::origin::{Origin, Paths};
use crate::llvm::MachineCode;

pub(crate) fn locate_machine_code(code: &mut MachineCode) {
    let (function, mut paths) = (code.function, Paths::default());
    let origins = derive::origins(code, &mut paths);
    let [restart, unattributed] =
        [RESTART_FRAME, UNATTRIBUTED_FRAME].map(|name| LazyCell::new(move || function.add_frame(name)));
    let frames =
        |paths: &Paths, origin: Origin| origin.path().map_or_else(|| vec![*unattributed], |it| paths.frames(it));
    let without_line = |paths: &Paths, origin: Origin| function.line_zero().nested(&frames(paths, origin));

    // A debugger must stop where it would without the pass, so for one the line table stays as LLVM makes it.
    let keeps_lines = function.is_for_debugger();
    let mut is_prologue = true;
    for (block, &padding) in code.blocks.iter_mut().zip(&origins.of_padding) {
        block.padding = block.is_aligned.then(|| without_line(&paths, padding));
        let mut printed = None;
        for (step, &origin) in code.steps[block.steps()].iter_mut().zip(&origins.of_steps[block.steps()]) {
            if step.is_prologue && step.location.is_some() {
                continue;
            }
            printed = step.printed_location.or(printed);
            is_prologue &= printed.is_none();
            step.is_prologue |= keeps_lines && is_prologue;
            step.location = Some(match (step.location, printed.filter(|_| keeps_lines), origin) {
                (_, Some(printed), _) if origin.path() == Some(paths.of(printed)) => printed,
                (_, Some(printed), _) => printed.nested(&[vec![*restart], frames(&paths, origin)].concat()),
                _ if step.is_prologue => function.opening_line().nested(&frames(&paths, origin)),
                (Some(own), ..) if !keeps_lines && origin.path() == Some(paths.of(own)) => own,
                (_, _, Origin::Line(_, location)) if !keeps_lines => location,
                _ => without_line(&paths, origin),
            });
        }
        is_prologue = false;
    }
}
