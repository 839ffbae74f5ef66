//! Refuses markers that are certainly wrong.

use std::collections::HashSet;

use super::library::is_library;
use super::normalise::Normalised;
use super::sentinel::Sentinel;
use super::stack::{Effect, Scopes, Site};
use crate::calls::{CallGraph, leaves_module};
use crate::error::{Error, Result};
use crate::llvm::{Function, Value};
use crate::settings::is_whole_program;

pub(super) struct Checker<'a> {
    /// The functions that may reach code in another file or behind a pointer, which may open scopes.
    pub(super) calls_unknown_code: HashSet<Function>,
    closed_by_frames: &'a HashSet<String>,
}

impl<'a> Checker<'a> {
    pub(super) fn new(graph: &CallGraph, normalised: &'a Normalised) -> Self {
        let may_be_replaced = |callee: Function| callee.is_replaceable() && !is_whole_program() && !is_library(callee);
        let is_unknown = |call: Value| leaves_module(call) || call.callee().is_some_and(may_be_replaced);
        let calls_unknown_code = graph.leading_to(|function| function.instructions().any(is_unknown));
        Self { calls_unknown_code, closed_by_frames: &normalised.closed_by_frames }
    }

    /// The effect of each site, if none is an error.
    pub(super) fn effects(&self, scopes: &Scopes) -> Result<Vec<Effect>> {
        let checked = scopes.sites.iter().zip(scopes.effects()).map(|(site, effect)| {
            check_name(site)
                .and_then(|()| self.check_effect(scopes, site, effect))
                .map_err(|message| Error::at(scopes.function, site.call, &message))
        });
        checked.collect()
    }

    fn check_effect(&self, scopes: &Scopes, exit: &Site, effect: Effect) -> std::result::Result<Effect, String> {
        let Effect::Unmatched { inside, .. } = effect else { return Ok(effect) };
        let (name, inside) = (exit.describe(), inside.map(|site| scopes.sites[site].describe()));
        match inside {
            _ if exit.names.iter().flatten().any(|name| self.closed_by_frames.contains(name)) => Ok(Effect::None),
            _ if self.calls_unknown_code.contains(&scopes.function) => Ok(effect),
            // A guard that keeps its name in memory keeps its state there too, so this exit may never run.
            _ if exit.names.is_err() && scopes.function.is_kernel() => Ok(Effect::None),
            Some(inside) => {
                Err(format!("crossed scopes: the exit of {name} comes while {inside} is the innermost open scope"))
            }
            None if scopes.function.is_kernel() => Err(format!("the exit of {name} comes with no such scope open")),
            None => Ok(effect),
        }
    }
}

/// Needs no caller to tell, so the error can name the function that has the exit.
pub(super) fn refuse_crossed(scopes: &Scopes) -> Result<()> {
    for (exit, effect) in scopes.sites.iter().zip(scopes.effects()) {
        if let Effect::Unmatched { inside: Some(inside), crossed: true } = effect {
            let (name, inside) = (exit.describe(), scopes.sites[inside].describe());
            let message = format!("crossed scopes: the exit of {name} comes while {inside} is still open inside it");
            return Err(Error::at(scopes.function, exit.call, &message));
        }
    }
    Ok(())
}

fn check_name(site: &Site) -> std::result::Result<(), String> {
    match (&site.names, site.sentinel) {
        (Ok(_), _) => Ok(()),
        // An exit sends no name, so one that a guard object keeps in memory does no harm.
        (Err(origin), Sentinel::Exit(_))
            if !origin.underlying_object().is_writable_global() && !origin.is_argument() =>
        {
            Ok(())
        }
        (Err(_), _) => Err("a marker's name must be a string literal, or a choice among literals; \
                            for a value that is known only at run time use a data or numeric marker"
            .to_owned()),
    }
}
