//! Sums files by name, since each has its own IDs, and makes the profile of the sum.

use std::collections::{BTreeMap, BTreeSet};

use sqtt_format::{Kind, Marker};

use super::Options;
use super::address::Measure;
use super::advice::{self, Silence};
use super::inputs::Batch;
use super::markers::Markers;
use super::replay::{Key, Replay};
use super::tally::{DispatchKey, Tally, Waves};
use super::tracks;
use crate::profile::{
    Access, Dispatch, DispatchPart, Kernel, NodeId, Point, Problem, ProblemKind, Profile, Scope, ScopeKind, Timeline,
    Tree,
};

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

    pub fn into_profile(mut self, batches: &[Batch]) -> Profile {
        let (mut kernels, mut silent) = (Vec::new(), Vec::new());
        for nodes in self.tree.preorder().chunk_by(|_, (_, depth)| *depth > 0) {
            let Name::Scope(name) = self.tree[nodes[0].0].key.clone() else { continue };
            let totals = self.kernels.remove(&name).unwrap_or_default();
            let is_marked = totals.dispatches.values().any(|waves| waves.marked > 0);
            silent.extend(totals.silence.clone().filter(|_| !is_marked).map(|silence| (silence, name.clone())));
            let scopes = self.scopes(nodes, &totals, is_marked);
            kernels.push(Kernel { name, scopes, ..totals.into_kernel(batches, is_marked) });
        }
        // Kernels with markers come first: their figures are of fewer waves, and they are what the user asked about.
        kernels.sort_by_key(|kernel| std::cmp::Reverse((kernel.has_scopes(), kernel.wave_cycles)));
        let mut notes = advice::notes(silent, &kernels);
        notes.extend(self.notes);
        Profile { kernels, problems: self.problems, notes, timeline: self.timeline, ..Profile::default() }
    }

    /// One kernel's tree, from its nodes in preorder.
    fn scopes(&self, nodes: &[(NodeId, usize)], kernel: &KernelTotals, is_marked: bool) -> Vec<Scope> {
        let keys: Vec<DispatchKey> = kernel.dispatches.keys().copied().collect();
        let (mut scopes, mut parents, mut open) = (Vec::<Scope>::new(), Vec::new(), Vec::<usize>::new());
        for &(id, depth) in nodes {
            let (key, entry) = (&self.tree[id].key, &self.tree[id].value);
            open.truncate(depth);
            match key {
                Name::Scope(name) => {
                    let silent = self.tree.find(Some(id), Name::Silent).filter(|_| !is_marked);
                    let tally = silent.map_or(&entry.tally, |silent| &self.tree[silent].value.tally);
                    let (kind, location) = (entry.kind.unwrap_or_default(), entry.location.clone());
                    parents.push(open.last().copied());
                    open.push(scopes.len());
                    scopes.push(Scope { name: name.clone(), depth, kind, location, ..figures(tally, &keys) });
                }
                Name::Point { name, kind, site, .. } => {
                    scopes[open[depth - 1]].points.push(point(name, *kind, site.as_ref(), entry));
                }
                Name::Silent => {}
            }
        }
        // Children come after their parent, so each scope is whole before it is taken from the parent's own time.
        for (index, parent) in parents.into_iter().enumerate().rev() {
            let (before, scope) = scopes.split_at_mut(index);
            let scope = &mut scope[0];
            for part in &mut scope.by_dispatch {
                let children = part.own;
                part.total = part.total.max(children);
                part.own = part.total - children;
                scope.count += part.count;
                (scope.total, scope.own) = (scope.total.saturating_add(part.total), scope.own.saturating_add(part.own));
                let above = parent.map(|parent| &mut before[parent].by_dispatch);
                above.into_iter().for_each(|above| add_child_time(above, part));
            }
        }
        scopes
    }
}

/// Until a scope is whole, the `own` of its parts holds its children's time.
fn add_child_time(parts: &mut [DispatchPart], child: &DispatchPart) {
    if let Ok(index) = parts.binary_search_by_key(&child.dispatch, |part| part.dispatch) {
        parts[index].own = parts[index].own.saturating_add(child.total);
    }
}

fn figures(tally: &Tally, dispatches: &[DispatchKey]) -> Scope {
    let mut parts = BTreeMap::<usize, DispatchPart>::new();
    for part in &tally.parts {
        let dispatch = dispatches.partition_point(|key| *key < part.dispatch);
        let sum = parts.entry(dispatch).or_insert(DispatchPart { dispatch, ..DispatchPart::default() });
        (sum.count, sum.total) = (sum.count + part.count, sum.total.saturating_add(part.total));
    }
    let (unfinished, duration, by_dispatch) = (tally.unfinished, tally.values.summary(), parts.into_values().collect());
    Scope { unfinished, duration, why: tally.why(), by_dispatch, ..Scope::default() }
}

fn point(name: &str, kind: Kind, site: Option<&Site>, entry: &Entry) -> Point {
    let values = entry.tally.values.summary();
    let access = site.map(|site| Access {
        bytes_per_lane: site.access_bytes,
        lanes: entry.tally.lanes.as_ref().and_then(|lanes| lanes.summary()).unwrap_or_default(),
        line_bytes: if let Measure::CacheLines { line_bytes } = site.measure { Some(line_bytes) } else { None },
        cache_lines: values.filter(|_| matches!(site.measure, Measure::CacheLines { .. })),
        bank_conflict_ways: values.filter(|_| site.measure == Measure::BankConflicts),
    });
    let (location, count) = (entry.location.clone(), entry.tally.events);
    Point { name: name.to_owned(), kind, location, count, values: values.filter(|_| access.is_none()), access }
}

impl KernelTotals {
    fn into_kernel(self, batches: &[Batch], is_marked: bool) -> Kernel {
        let mut kernel = Kernel { targets: self.targets.into_iter().collect(), ..Kernel::default() };
        for (key, waves) in self.dispatches {
            let (batch, Waves { marked, marked_detailed, silent, silent_detailed, .. }) =
                (&batches[key.batch as usize], waves);
            let (measured_waves, detailed) =
                if is_marked { (marked, marked_detailed) } else { (silent, silent_detailed) };
            kernel.waves += waves.all;
            kernel.measured_waves += measured_waves;
            kernel.detailed_waves += detailed;
            kernel.wave_cycles = kernel.wave_cycles.saturating_add(waves.cycles);
            kernel.dispatches.push(Dispatch {
                run: batch.run_name(),
                agent: batch.agent,
                id: batch.dispatch,
                ordinal: key.number.saturating_sub(1),
                waves: waves.all,
                measured_waves,
                cycles: waves.span,
                nanoseconds: waves.nanoseconds,
            });
        }
        kernel
    }
}
