//! Sums files by name, since each has its own IDs.

mod into_profile;

use std::collections::{BTreeMap, BTreeSet};

use sqtt_format::{Kind, Marker};

use super::Options;
use super::address::Measure;
use super::advice::Silence;
use super::markers::Markers;
use super::replay::{Key, Replay};
use super::tally::{DispatchKey, Tally, Waves};
use super::tracks;
use crate::profile::{NodeId, Problem, ProblemKind, ScopeKind, Timeline, Tree};

/// What tells a node from its siblings, whatever its ID.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Name {
    /// A kernel, or a scope in one.
    Scope(String),
    /// See [`Key::Silent`].
    Silent,
    Point {
        name: String,
        kind: Kind,
        has_value: bool,
        site: Option<Site>,
    },
}

/// One traced memory operation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Site {
    location: Option<String>,
    ordinal: u32,
    pub measure: Measure,
    access_bytes: Option<u32>,
}

#[derive(Default)]
struct Entry {
    kind: Option<ScopeKind>,
    location: Option<String>,
    tally: Tally,
}

impl Entry {
    fn merge(&mut self, other: Self) {
        self.kind = self.kind.into_iter().chain(other.kind).min();
        self.location = self.location.take().or(other.location);
        self.tally.merge(other.tally);
    }
}

/// What only a kernel has.
#[derive(Default)]
struct KernelTotals {
    targets: BTreeSet<String>,
    dispatches: BTreeMap<DispatchKey, Waves>,
    /// Why it would send no marker.
    silence: Option<Silence>,
}

impl KernelTotals {
    fn merge(&mut self, other: Self) {
        self.targets.extend(other.targets);
        self.silence = self.silence.take().max(other.silence);
        other.dispatches.iter().for_each(|(&key, waves)| self.dispatches.entry(key).or_default().merge(waves));
    }
}

/// The figures of any number of files. Merging keeps the order of files, so threads do not change the result.
#[derive(Default)]
pub(super) struct Totals {
    tree: Tree<Name, Entry>,
    kernels: BTreeMap<String, KernelTotals>,
    timeline: Timeline,
    pub problems: Vec<Problem>,
    pub notes: BTreeSet<String>,
    /// The files and folders that could be read.
    pub sources_read: usize,
    /// The kernels that the filter left out.
    pub unselected: BTreeSet<String>,
}

/// What is known of one shader engine's trace besides its waves.
pub(super) struct Engine<'a> {
    pub file: &'a str,
    pub title: String,
    pub hertz: Option<f64>,
}

/// The name, kind and source line of a node below a root.
fn describe(key: Key, markers: Option<&Markers>) -> (Name, Option<ScopeKind>, Option<String>) {
    let row = match key {
        Key::Row(row) | Key::Numbered { row, .. } => markers.map(|markers| markers.row(row)),
        _ => None,
    };
    let location = row.and_then(|row| row.marker.location.clone());
    let name = match (key, row) {
        (Key::Numbered { number, .. }, _) => Name::Scope(number.to_string()),
        (Key::UnknownScope(id), _) => Name::Scope(format!("unknown ID {id}")),
        (Key::UnknownPoints, _) => {
            Name::Point { name: "unknown IDs".to_owned(), kind: Kind::Point, has_value: true, site: None }
        }
        (_, Some(row)) if row.is_scope() => Name::Scope(row.marker.name.clone()),
        (_, Some(row)) => {
            let site = row.layout.map(|layout| Site {
                location: location.clone(),
                ordinal: row.site,
                measure: layout.measure(),
                access_bytes: layout.access_bytes,
            });
            let Marker { name, kind, payload_words, .. } = &row.marker;
            Name::Point {
                name: name.clone(),
                kind: *kind,
                has_value: *payload_words > 0 && *kind != Kind::Address,
                site,
            }
        }
        (_, None) => Name::Silent,
    };
    let is_function = row.is_some_and(|row| matches!(row.marker.kind, Kind::Function | Kind::Kernel));
    (name, Some(if is_function { ScopeKind::Function } else { ScopeKind::Scope }), location)
}

impl Totals {
    /// One problem, with nothing else.
    pub fn of_problem(file: &str, kind: ProblemKind, message: String) -> Self {
        Self { problems: vec![Problem { file: file.to_owned(), kind, count: 1, message }], ..Self::default() }
    }

    /// Gives names to one shader engine's figures.
    pub fn of_replay(mut replay: Replay, engine: &Engine, options: &Options) -> Self {
        let mut totals = Self { problems: replay.faults.problems(engine.file).collect(), ..Self::default() };
        let mut kernels: Vec<KernelTotals> = replay.kernels.iter().map(|_| KernelTotals::default()).collect();
        for launch in &replay.launches {
            let nanoseconds = engine.hertz.map(|hertz| (launch.waves.span as f64 / hertz * 1e9).round() as u64);
            kernels[launch.kernel as usize].dispatches.insert(launch.dispatch, Waves { nanoseconds, ..launch.waves });
        }
        let mut roots = Vec::new();
        for (entry, mut kernel) in replay.kernels.iter_mut().zip(kernels) {
            let (markers, identity) = (entry.identity.markers.clone(), &mut entry.identity);
            let own_scope: Option<&Marker> = markers.as_ref().zip(entry.own_scope).map(|(it, row)| &it.row(row).marker);
            let is_marked = kernel.dispatches.values().any(|waves| waves.marked > 0);
            let (name, location) = identity.settle(is_marked, own_scope);
            if !options.selects(&name) {
                totals.unselected.insert(name);
                roots.push(None);
                continue;
            }
            if let Some(message) = identity.doubt.take().filter(|_| is_marked) {
                let (file, message) = (engine.file.to_owned(), format!("{name}: {message}"));
                totals.problems.push(Problem { file, kind: ProblemKind::WrongProgram, count: 1, message });
            }
            kernel.targets.extend(Some(identity.target.clone()).filter(|target| !target.is_empty()));
            kernel.silence = Some(Silence::of(identity, kernel.dispatches.values().any(|waves| waves.admitted > 0)));
            totals.kernels.entry(name.clone()).or_default().merge(kernel);
            let kind = if own_scope.is_some() { ScopeKind::Kernel } else { ScopeKind::Waves };
            roots.push(Some((Name::Scope(name), Some(kind), location)));
        }

        // For each node of the file: its kernel and its node here, unless the kernel is left out.
        let mut placed: Vec<Option<(u32, NodeId)>> = Vec::new();
        for node in replay.tree.into_nodes() {
            let above = node.parent.and_then(|parent| placed[parent.0 as usize]);
            let described = match node.key {
                Key::Kernel(kernel) => roots[kernel as usize].take().map(|root| (kernel, root)),
                key => {
                    above.map(|(it, _)| (it, describe(key, replay.kernels[it as usize].identity.markers.as_deref())))
                }
            };
            placed.push(described.map(|(kernel, (name, kind, location))| {
                let id = totals.tree.node(above.map(|(_, parent)| parent), name);
                totals.tree[id].value.merge(Entry { kind, location, tally: node.value });
                (kernel, id)
            }));
        }
        let labels = totals.tree.nodes().iter().map(|node| tracks::label(&node.key, node.parent)).collect();
        let group = tracks::group(engine, labels, replay.timeline, |label| placed[label as usize].map(|it| it.1.0));
        totals.timeline = Timeline { groups: group.into_iter().collect(), omitted_slices: replay.omitted_slices };
        totals
    }

    pub fn merge(mut self, other: Self) -> Self {
        let mut placed: Vec<NodeId> = Vec::new();
        for node in other.tree.into_nodes() {
            let id = self.tree.node(node.parent.map(|parent| placed[parent.0 as usize]), node.key);
            self.tree[id].value.merge(node.value);
            placed.push(id);
        }
        other.kernels.into_iter().for_each(|(name, kernel)| self.kernels.entry(name).or_default().merge(kernel));
        self.timeline.groups.extend(other.timeline.groups);
        self.timeline.omitted_slices += other.timeline.omitted_slices;
        self.problems.extend(other.problems);
        self.notes.extend(other.notes);
        self.sources_read += other.sources_read;
        self.unselected.extend(other.unselected);
        self
    }
}
