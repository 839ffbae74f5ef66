//! Gives each marker its ID and its row in the table.

mod numbering;

use std::collections::HashMap;

pub(crate) use numbering::Numbering;
use sqtt_format::{Kind, Marker, Options, funcmap};

use crate::calls::{CallGraph, defined_callee};
use crate::error::{Error, Result};
use crate::llvm::{Analyses, Function, Module, Value};
use crate::source::Source;
use crate::source::sentinel::Sentinel;
use crate::source::stack::Site;

/// The name of the header that a run-time number follows.
const RUN_TIME_NUMBER: &str = "numeric";

/// What makes two markers the same one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Key {
    Name(Kind, String),
    Frame(usize),
    Constant(u32),
    RunTimeNumber(Kind),
}

struct Row {
    key: Key,
    marker: Marker,
    /// The most loops round any use of it, those of its callers included.
    loop_depth: u32,
}

pub(crate) struct Ids {
    by_key: HashMap<Key, u32>,
    /// Every row, kernels without a scope included.
    pub(crate) markers: Vec<Marker>,
}

fn number_key(kind: Kind, number: Value) -> Key {
    number.as_integer().map_or(Key::RunTimeNumber(kind), |constant| Key::Constant(constant as u32))
}

impl Ids {
    /// The markers that run most get the lowest IDs, which have a shorter instruction from gfx10 on.
    pub(crate) fn assign(
        module: &Module,
        source: &Source,
        options: &Options,
        numbering: &mut Numbering,
    ) -> Result<Self> {
        let mut rows = collect(module, source, options, numbering.max_id())?;
        for row in &mut rows {
            // The word 0 means nothing, so the number 0 cannot be its own ID.
            if let Key::Constant(number @ 1..) = row.key {
                row.marker.id = Some(numbering.reserve(number));
            }
        }
        let mut markers = Vec::new();
        let groups = [
            (options.barriers, Kind::Barrier, &funcmap::BARRIER_NAMES[..]),
            (options.memory.is_some(), Kind::Memory, &funcmap::MEMORY_NAMES),
        ];
        for (_, kind, names) in groups.into_iter().filter(|(wanted, ..)| *wanted) {
            let first = numbering.give(&format!("{kind:?}"), names.len() as u32)?;
            markers.extend((first..).zip(names).map(|(id, name)| Marker::named(id, kind, *name)));
        }
        rows.sort_by_key(|row| std::cmp::Reverse(row.loop_depth));
        let mut by_key = HashMap::new();
        for Row { key, mut marker, .. } in rows {
            let id = marker.id.map_or_else(|| numbering.give(&identity(&marker), 1), Ok)?;
            marker.id = Some(id);
            by_key.insert(key, id);
            markers.push(marker);
        }
        let with_scope: std::collections::HashSet<_> =
            markers.iter().filter_map(|marker| marker.symbol.clone()).collect();
        for kernel in module
            .definitions()
            .into_iter()
            .filter(|function| function.is_kernel() && !with_scope.contains(&function.name()))
        {
            markers.push(Marker {
                location: kernel.source_line(),
                ..Marker::for_symbol(None, Kind::Kernel, &kernel.name())
            });
        }
        Ok(Self { by_key, markers })
    }

    pub(crate) fn of_name(&self, kind: Option<Kind>, name: &str) -> u32 {
        self.by_key[&Key::Name(kind.expect("an exit has no ID"), name.to_owned())]
    }

    pub(crate) fn of_frame(&self, frame: usize) -> Option<u32> {
        self.by_key.get(&Key::Frame(frame)).copied()
    }

    /// The ID of a constant, or of the header of a run-time number. A raw number has neither.
    pub(crate) fn of_number(&self, kind: Kind, number: Value) -> Option<u32> {
        self.by_key.get(&number_key(kind, number)).copied()
    }
}

/// The same text for the same marker in every file of a program. A number is one marker, whether
/// a file uses it as a scope or as a point.
pub(crate) fn identity(marker: &Marker) -> String {
    match marker.id {
        Some(id) if marker.name == id.to_string() && marker.payload_words == 0 => marker.name.clone(),
        _ => format!(
            "{}:{}:{}",
            marker.kind.as_str(),
            marker.payload_words,
            marker.symbol.as_ref().unwrap_or(&marker.name)
        ),
    }
}

fn rows_of(site: &Site, source: &Source, options: &Options) -> Vec<(Key, Marker)> {
    let row = |kind, name: String, payload_words| {
        let location = source.locations.get(&(kind, name.clone())).cloned();
        Marker { id: None, location, payload_words, ..Marker::named(0, kind, name) }
    };
    match (site.sentinel, site.sentinel.row_kind(), site.sentinel.number()) {
        (Sentinel::FrameStart(frame), ..) => {
            source.frames[frame].iter().map(|marker| (Key::Frame(frame), marker.clone())).collect()
        }
        (_, Some(kind), Some(number)) => match number_key(kind, number) {
            Key::Constant(0) | Key::RunTimeNumber(_) if options.raw_numerics => Vec::new(),
            key @ Key::Constant(number) => vec![(key, row(kind, number.to_string(), 0))],
            key => vec![(
                key,
                Marker {
                    location: None,
                    ..row(if kind == Kind::Point { Kind::Data } else { kind }, RUN_TIME_NUMBER.into(), 1)
                },
            )],
        },
        (_, Some(kind), None) => {
            let named =
                |name: &String| (Key::Name(kind, name.clone()), row(kind, name.clone(), u32::from(kind == Kind::Data)));
            site.names.iter().flatten().map(named).collect()
        }
        _ => Vec::new(),
    }
}

/// The rows in the order of their first use.
fn collect(module: &Module, source: &Source, options: &Options, max_id: u32) -> Result<Vec<Row>> {
    let depths = loop_depths(module, source);
    let (mut rows, mut position): (Vec<Row>, HashMap<Key, usize>) = Default::default();
    for scopes in source.functions.iter().map(|marked| &marked.scopes) {
        for site in &scopes.sites {
            for (key, marker) in rows_of(site, source, options) {
                if matches!(key, Key::Constant(number) if number > max_id) {
                    let message = format!(
                        "the numeric marker {} does not fit a marker word, whose largest number is {max_id}",
                        marker.name
                    );
                    return Err(Error::at(scopes.function, site.call, &message));
                }
                let kind = marker.kind;
                let at = *position.entry(key.clone()).or_insert_with(|| {
                    rows.push(Row { key, marker, loop_depth: 0 });
                    rows.len() - 1
                });
                rows[at].loop_depth = rows[at].loop_depth.max(depths[&site.call]);
                // A number that is both a scope and a point has one row, which calls it a scope.
                rows[at].marker.kind = rows[at].marker.kind.min(kind);
            }
        }
    }
    Ok(rows)
}

/// For each marker call, the most loops that can be round it.
fn loop_depths(module: &Module, source: &Source) -> HashMap<Value, u32> {
    let graph = CallGraph::of(module);
    let with_markers: std::collections::HashSet<Function> =
        source.functions.iter().map(|marked| marked.scopes.function).collect();
    let relevant = graph.leading_to(|function| with_markers.contains(&function));
    let (mut of_functions, mut of_calls): (HashMap<Function, u32>, _) = (HashMap::new(), HashMap::new());
    for &function in graph.bottom_up.iter().rev().filter(|function| relevant.contains(function)) {
        let outer = of_functions.get(&function).copied().unwrap_or(0) + u32::from(graph.is_recursive(function));
        let analyses = Analyses::of(module, function);
        for call in function.instructions().filter(|instruction| instruction.is_call()) {
            let depth = outer + analyses.loop_depth(call.block());
            if let Some(callee) = defined_callee(call) {
                of_functions.entry(callee).and_modify(|known| *known = depth.max(*known)).or_insert(depth);
            } else {
                of_calls.insert(call, depth);
            }
        }
    }
    of_calls
}
