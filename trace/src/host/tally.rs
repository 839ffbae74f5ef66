//! Sums ranges, launches, dispatches and device scopes by path.

use std::collections::BTreeMap;

use foldhash::HashMap;
use regex::Regex;
use sqtt_launch_log::{Range, RangeKind};

use super::{Host, HostKernel, HostRange, HostScope, Origin, base_name};
use crate::profile::{DispatchPart, Kernel, NodeId, Tree};

/// Programs that number their ranges would otherwise need memory for every one.
pub(super) const MAX_PATHS: usize = 50_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct NameId(u32);

/// Texts by number.
#[derive(Default)]
pub(super) struct Names {
    texts: Vec<String>,
    ids: HashMap<String, NameId>,
}

impl Names {
    fn find(&self, text: &str) -> Option<NameId> {
        self.ids.get(text).copied()
    }

    pub fn id(&mut self, text: &str) -> NameId {
        self.find(text).unwrap_or_else(|| {
            self.texts.push(text.to_owned());
            *self.ids.entry(text.to_owned()).or_insert(NameId(self.texts.len() as u32 - 1))
        })
    }

    pub fn text(&self, id: NameId) -> &str {
        &self.texts[id.0 as usize]
    }
}

/// One kernel under a pushed range and any started ranges: all that the tally tells apart about a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Place(u32);

#[derive(Default)]
pub(super) struct Figures {
    pub launches: u64,
    pub collected: u64,
    pub dispatches: u64,
    pub gpu_ns: u64,
    /// By the index of the kernel in the profile, and of the scope in that.
    pub scopes: BTreeMap<(usize, usize), DispatchPart>,
}

#[derive(Default)]
pub(super) struct Tally {
    names: Names,
    /// Only the counts of each range are filled in here.
    ranges: Tree<(Origin, NameId), HostRange>,
    places: Vec<(NameId, Vec<NodeId>, Figures)>,
    place_ids: HashMap<NameId, HashMap<Vec<NodeId>, Place>>,
    base_names: HashMap<NameId, NameId>,
    pub untied_dispatches: u64,
    pub untied_traces: u64,
}

impl Tally {
    /// The root for what lies in no named range.
    pub fn root(&mut self, origin: Origin) -> NodeId {
        self.ranges.node(None, (origin, NameId::default()))
    }

    pub fn has_overflowed(&self) -> bool {
        self.ranges.find(None, (Origin::Further, NameId::default())).is_some()
    }

    pub fn child(&mut self, parent: Option<NodeId>, origin: Origin, name: &str) -> NodeId {
        let known = self.names.find(name).and_then(|name| self.ranges.find(parent, (origin, name)));
        match known {
            Some(node) => node,
            None if self.ranges.nodes().len() >= MAX_PATHS => self.root(Origin::Further),
            None if parent.is_some_and(|parent| self.ranges[parent].key.0 == Origin::Further) => {
                self.root(Origin::Further)
            }
            None => self.ranges.node(parent, (origin, self.names.id(name))),
        }
    }

    pub fn pushed(&mut self, path: &[String], unlisted: usize) -> Option<NodeId> {
        if unlisted > 0 {
            return Some(self.root(Origin::Further));
        }
        path.iter().fold(None, |parent, name| Some(self.child(parent, Origin::Push, name)))
    }

    pub fn add_range(&mut self, range: &Range<'_>) -> NodeId {
        let parent = self.pushed(&range.parents, range.unlisted);
        let origin = if range.kind == RangeKind::Push { Origin::Push } else { Origin::Start };
        let node = self.child(parent, origin, &range.name);
        let sums = &mut self.ranges[node].value;
        sums.count += 1;
        sums.unclosed += u64::from(range.end_ns.is_none());
        sums.total_ns = sums.total_ns.saturating_add(range.end_ns.unwrap_or(0).saturating_sub(range.start_ns));
        node
    }

    pub fn place(&mut self, kernel: &str, ranges: &[NodeId]) -> Place {
        let kernel = self.names.id(kernel);
        let known = self.place_ids.entry(kernel).or_default();
        known.get(ranges).copied().unwrap_or_else(|| {
            self.places.push((kernel, ranges.to_vec(), Figures::default()));
            *known.entry(ranges.to_vec()).or_insert(Place(self.places.len() as u32 - 1))
        })
    }

    pub fn place_at_root(&mut self, kernel: &str, origin: Origin) -> Place {
        let root = self.root(origin);
        self.place(kernel, &[root])
    }

    pub fn figures(&mut self, place: Place) -> &mut Figures {
        &mut self.places[place.0 as usize].2
    }

    /// What a kernel's launches and dispatches are matched by.
    pub fn base_name(&mut self, kernel: &str) -> NameId {
        let name = self.names.id(kernel);
        *self.base_names.entry(name).or_insert_with(|| self.names.id(base_name(kernel)))
    }

    pub fn total(&self, figure: fn(&Figures) -> u64) -> u64 {
        self.places.iter().map(|(_, _, figures)| figure(figures)).sum()
    }

    pub fn into_summary(mut self, traced: &[Kernel], wanted: Option<&Regex>) -> Host {
        let mut host = Host {
            launches: self.total(|figures| figures.launches),
            collected: self.total(|figures| figures.collected),
            dispatches: self.total(|figures| figures.dispatches),
            untied_dispatches: self.untied_dispatches,
            untied_traces: self.untied_traces,
            ranges: Vec::new(),
        };
        // Places that differ only in their other ranges are one row.
        let mut rows = Tree::<(NodeId, NameId), Figures>::default();
        for (kernel, ranges, figures) in &self.places {
            for &range in ranges.iter().filter(|_| wanted.is_none_or(|it| it.is_match(self.names.text(*kernel)))) {
                let row = rows.node(None, (range, *kernel));
                rows[row].value.add(figures);
            }
        }
        let paths = Vec::from_iter(traced.iter().map(|kernel| Vec::from_iter(kernel.paths().map(|(path, _)| path))));
        for row in rows.nodes() {
            let (range, name) = row.key;
            let Figures { launches, collected, dispatches, gpu_ns, ref scopes } = row.value;
            let scope = |(&(kernel, scope), part): (&(usize, usize), &DispatchPart)| {
                let path = paths[kernel][scope].iter().map(|&name| name.to_owned()).collect();
                HostScope { path, count: part.count, total: part.total, own: part.own }
            };
            let (name, scopes) = (self.names.text(name).to_owned(), scopes.iter().map(scope).collect());
            self.ranges[range].value.kernels.push(HostKernel { name, launches, collected, dispatches, gpu_ns, scopes });
        }

        let mut path = Vec::new();
        for (node, depth) in self.ranges.preorder() {
            let (origin, name) = self.ranges[node].key;
            path.truncate(depth);
            path.extend(matches!(origin, Origin::Push | Origin::Start).then(|| self.names.text(name).to_owned()));
            let range = HostRange { origin, path: path.clone(), ..std::mem::take(&mut self.ranges[node].value) };
            host.ranges
                .extend((!range.path.is_empty() || !range.kernels.is_empty() || range.count > 0).then_some(range));
        }
        // The sort is stable, and only pushed ranges have children, so each still follows its parent.
        host.ranges.sort_by_key(|range| range.origin);
        host
    }
}

impl Figures {
    pub fn add_scope(&mut self, kernel: usize, scope: usize, part: &DispatchPart) {
        let sum = self.scopes.entry((kernel, scope)).or_default();
        sum.count = sum.count.saturating_add(part.count);
        sum.total = sum.total.saturating_add(part.total);
        sum.own = sum.own.saturating_add(part.own);
    }

    fn add(&mut self, other: &Self) {
        self.launches += other.launches;
        self.collected += other.collected;
        self.dispatches += other.dispatches;
        self.gpu_ns = self.gpu_ns.saturating_add(other.gpu_ns);
        other.scopes.iter().for_each(|(&(kernel, scope), part)| self.add_scope(kernel, scope, part));
    }
}
