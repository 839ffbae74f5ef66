//! Turns the sums of all files into the profile's kernels, scopes and points.

use std::collections::BTreeMap;

use sqtt_format::Kind;

use super::{Entry, KernelTotals, Name, Site, Totals};
use crate::capture::address::Measure;
use crate::capture::advice;
use crate::capture::inputs::Batch;
use crate::capture::tally::{DispatchKey, Tally, Waves};
use crate::profile::{Access, Dispatch, DispatchPart, Kernel, NodeId, Point, Profile, Scope};

impl Totals {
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
