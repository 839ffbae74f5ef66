//! A scope map as address ranges, and as the size of each scope.

use foldhash::HashMap;
use serde::Serialize;
use sqtt_format::demangle;

use super::ScopeMap;
use crate::profile::{NodeId, ScopeKind, Tree};

/// Instructions in a row that have one scope path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ScopeRange {
    /// The processor with its features.
    pub target: String,
    /// The code object's place among those that were listed, from 0. Each has its own addresses.
    pub code_object: usize,
    /// The ELF address of the first instruction.
    pub start: u64,
    /// The ELF address after the last.
    pub end: u64,
    /// The demangled name of the kernel, or of a function that several kernels call.
    pub kernel: String,
    /// The names below the kernel, outermost first.
    pub path: Vec<String>,
}

/// The code of one scope path.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct ScopeSize {
    /// As in [`ScopeRange`].
    pub target: String,
    /// As in [`ScopeRange`].
    pub code_object: usize,
    /// As in [`ScopeRange`].
    pub kernel: String,
    /// As in [`ScopeRange`].
    pub path: Vec<String>,
    /// What it stands for.
    pub kind: ScopeKind,
    /// `file:line`, given debug information.
    pub location: Option<String>,
    /// The bytes of its instructions and its children's.
    pub bytes: u64,
    /// The same without its children's.
    pub self_bytes: u64,
}

/// Where the scopes of some code objects lie.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Layout {
    /// By code object and ascending address. They do not overlap.
    pub ranges: Vec<ScopeRange>,
    /// The instructions without a location, which are in none of `ranges`. Their paths are empty.
    pub unattributed: Vec<ScopeRange>,
    /// Each kernel, followed by its scopes, each before its children.
    pub scopes: Vec<ScopeSize>,
    #[serde(skip)]
    code_objects: usize,
}

impl Layout {
    /// Adds the kernels of a code object whose demangled name `is_wanted`.
    pub fn add(&mut self, target: &str, map: &ScopeMap, is_wanted: impl Fn(&str) -> bool) {
        let code_object = self.code_objects;
        self.code_objects += 1;
        let mut tree = Tree::<&str, ScopeSize>::default();
        // Each node's bytes, weighted by their addresses.
        let mut moments = HashMap::<NodeId, u128>::default();
        let mut last: Option<(NodeId, u64)> = None;
        for (range, place) in map.places() {
            let root = tree.find(None, place.kernel).unwrap_or_else(|| {
                let root = tree.node(None, place.kernel);
                (tree[root].value.kernel, tree[root].value.kind) = (demangle(place.kernel), ScopeKind::Kernel);
                root
            });
            if !is_wanted(&tree[root].value.kernel) {
                continue;
            }
            let levels =
                place.path.iter().flatten().map(|label| (&*label.name, ScopeKind::of_label(label), &label.location));
            let no_place =
                place.path.is_none().then_some((ScopeKind::UNATTRIBUTED_NAME, ScopeKind::Unattributed, &None));
            let (mut id, bytes) = (root, range.end - range.start);
            let moment = u128::from(range.start) * u128::from(bytes);
            tree[root].value.bytes += bytes;
            *moments.entry(root).or_default() += moment;
            for (name, kind, location) in levels.chain(no_place) {
                id = tree.node(Some(id), name);
                let size = &mut tree[id].value;
                if size.bytes == 0 {
                    (size.kind, size.location) = (kind, location.clone());
                }
                size.bytes += bytes;
                *moments.entry(id).or_default() += moment;
            }
            tree[id].value.self_bytes += bytes;
            let list = if place.path.is_some() { &mut self.ranges } else { &mut self.unattributed };
            match list.last_mut().filter(|_| last == Some((id, range.start))) {
                Some(open) => open.end = range.end,
                None => list.push(ScopeRange {
                    target: target.to_owned(),
                    code_object,
                    start: range.start,
                    end: range.end,
                    kernel: tree[root].value.kernel.clone(),
                    path: place.path.iter().flatten().map(|label| label.name.clone()).collect(),
                }),
            }
            last = Some((id, range.end));
        }
        let mut names = Vec::new();
        // A scope's first instruction can be a constant far ahead of the rest, so its middle gives the order.
        let middle = |id: NodeId| moments.get(&id).map(|moment| moment / u128::from(tree[id].value.bytes));
        let order = tree.preorder_by_key(|id| (tree[id].value.kind == ScopeKind::Unattributed, middle(id)));
        for (id, depth) in order.into_iter().filter(|&(id, _)| tree[id].value.bytes > 0) {
            names.truncate(depth);
            names.push(if depth == 0 { tree[id].value.kernel.clone() } else { tree[id].key.to_owned() });
            let (target, kernel, path) = (target.to_owned(), names[0].clone(), names[1..].to_vec());
            self.scopes.push(ScopeSize { target, code_object, kernel, path, ..tree[id].value.clone() });
        }
    }
}
