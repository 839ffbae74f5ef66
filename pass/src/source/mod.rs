//! Markers as the source has them. This stage ends with functions whose markers have literal
//! names and pair up, whatever the headers, guard classes and helper functions in between.

mod across_files;
mod check;
pub(crate) mod library;
pub(crate) mod names;
mod normalise;
pub(crate) mod numeric;
pub(crate) mod place;
pub(crate) mod select;
pub(crate) mod sentinel;
pub(crate) mod stack;

use std::collections::HashMap;

use sqtt_format::{Kind, Marker, Options};

use self::sentinel::Sentinels;
use self::stack::{Effect, Scopes};
use crate::error::Result;
use crate::llvm::{Function, Module};

/// One function that can run and has markers.
pub(crate) struct Marked {
    pub(crate) scopes: Scopes,
    /// What each site does. An exit that is still unmatched closes a scope from another file.
    pub(crate) effects: Vec<Effect>,
}

/// The checked markers of a module.
pub(crate) struct Source {
    pub(crate) sentinels: Sentinels,
    /// In the order of the module.
    pub(crate) functions: Vec<Marked>,
    /// For each frame, the row of its function. A frame without one only closes scopes.
    pub(crate) frames: Vec<Option<Marker>>,
    /// Where each name was first written.
    pub(crate) locations: HashMap<(Kind, String), String>,
}

/// Finds, normalises and checks the module's markers.
pub(crate) fn read(module: &Module, options: &Options) -> Result<Source> {
    let normalised = normalise::module(module, options)?;
    let graph = crate::calls::CallGraph::of(module);
    let whole = crate::settings::is_whole_program();
    let is_root = |function: &Function| {
        function.is_kernel() || function.is_address_taken() || !whole && !function.is_discardable()
    };
    let live = graph.with_callees(module.definitions().into_iter().filter(is_root));
    let checker = check::Checker::new(&graph, &normalised);

    let mut functions = Vec::new();
    for function in module.definitions() {
        let calls = normalised.sentinels.calls_in(function);
        let mut reachable = std::collections::HashSet::new();
        if live.contains(&function) && !calls.is_empty() {
            let scopes = Scopes::of(module, &normalised.sentinels, function)?;
            reachable.extend(scopes.sites.iter().map(|site| site.call));
            functions.push(Marked { effects: checker.effects(&scopes)?, scopes });
        }
        calls.into_iter().filter(|call| !reachable.contains(call)).for_each(|call| call.erase());
    }
    if crate::settings::is_part_of_program() {
        across_files::claim(module, &functions, |marked| checker.calls_unknown_code.contains(&marked.scopes.function));
    }
    let normalise::Normalised { sentinels, frames, locations, .. } = normalised;
    Ok(Source { sentinels, functions, frames, locations })
}
