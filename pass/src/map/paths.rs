//! From a function's stacks to the scope path of each instruction.

use std::collections::HashMap;

use sqtt_format::Kind;
use sqtt_format::map::Label;

use crate::llvm::{Function, Value};
use crate::source::Source;
use crate::source::sentinel::Sentinel;
use crate::source::stack::{Level, Scopes, Site, Stack};

/// Indices into [`Labels::all`], outermost first.
pub(super) type Path = Vec<usize>;

/// The scopes of a module. Those of one name in one function are one scope.
#[derive(Default)]
pub(super) struct Labels {
    pub(super) all: Vec<Label>,
    by_name: HashMap<(Function, Kind, String), usize>,
}

/// The scope that a site opens, if it is the same one every time. The kernel's own is the root of all paths.
fn opened_by(source: &Source, site: &Site) -> Option<Label> {
    let name = match (site.sentinel, site.names.as_deref()) {
        (Sentinel::FrameStart(frame), _) => {
            let row = source.frames[frame].as_ref().filter(|row| row.kind == Kind::Function)?;
            return Some(Label { kind: row.kind, name: row.name.clone(), location: row.location.clone() });
        }
        (Sentinel::Enter(_), Ok([name, others @ ..])) if others.iter().all(|other| other == name) => name.clone(),
        (Sentinel::Enter(_), _) => site.sentinel.number()?.as_integer()?.to_string(),
        _ => return None,
    };
    Some(Label { kind: Kind::Scope, name, location: site.call.source_lines().pop() })
}

impl Labels {
    fn index(&mut self, function: Function, label: Label) -> usize {
        *self.by_name.entry((function, label.kind, label.name.clone())).or_insert_with(|| {
            self.all.push(label);
            self.all.len() - 1
        })
    }

    /// Visits each reachable instruction with the number of its block and its path. A level that is open on
    /// some ways only, or under several names, is left out.
    pub(super) fn walk(&mut self, source: &Source, scopes: &Scopes, mut visit: impl FnMut(usize, Value, &Path)) {
        let function = scopes.function;
        let opened: Vec<Option<usize>> =
            scopes.sites.iter().map(|site| Some(self.index(function, opened_by(source, site)?))).collect();
        // A function's own scope also holds what comes before its frame starts and after it ends.
        let is_own_frame = |site: &Site| {
            let symbol = |frame: usize| source.frames[frame].as_ref()?.symbol.clone();
            matches!(site.sentinel, Sentinel::FrameStart(frame) if symbol(frame) == Some(function.name()))
        };
        let own = scopes.sites.first().filter(|site| is_own_frame(site)).and_then(|_| opened[0]);
        let label_of = |level: &Level| {
            let first = opened[level.openers[0]];
            first.filter(|_| level.certain && level.openers.iter().all(|&site| opened[site] == first))
        };
        let path_of = |stack: &Stack| -> Path {
            if stack.0.is_empty() { own.into_iter().collect() } else { stack.0.iter().filter_map(label_of).collect() }
        };
        for (number, &block) in scopes.cfg.blocks.iter().enumerate() {
            let (mut stack, mut sites) = (scopes.stacks.starts[number].clone(), scopes.sites_of(number).peekable());
            let mut path = path_of(&stack);
            for instruction in Value::all_of(block) {
                visit(number, instruction, &path);
                if let Some(site) = sites.next_if(|&site| scopes.sites[site].call == instruction) {
                    scopes.step(&mut stack, site);
                    path = path_of(&stack);
                }
            }
        }
    }
}
