//! Sums the rows of sheets into a tree for each kernel: of scopes or, if it has none, of source lines.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use sqtt_format::demangle;
use sqtt_format::map::COPY_INFIX;

use super::matching::Code;
use super::places::{self, Placed, Scopes};
use super::sheet::{Row, Sheet};
use crate::profile::{
    Basis, Dispatch, DispatchPart, HotInstruction, HotLine, Kernel, NodeId, Profile, Scope, ScopeKind, Tree, Why,
};

const UNKNOWN_KERNEL: &str = "(unknown kernel)";
const HOTTEST_KEPT: usize = 5;

const NO_MAP: &str = "The figures are by source line. For scopes, pass --program with a build of the same source and \
    flags under SQTT_MODE=map.";
const NO_LINES: &str = "A kernel has neither scopes nor source lines: compile it with -gline-tables-only for lines.";
const NO_ADDRESSES: &str = "A sampling CSV has no addresses, so it tells a sample's kernel and scope only where the \
    source line settles them. Ask rocprofv3 for `--output-format json`, and report that.";

/// An instruction's address, text and line.
type Instruction = (Option<u64>, String, Option<String>);

/// The figures of one node of a kernel's tree. `scope` has those that include the children.
#[derive(Default)]
struct Node {
    scope: Scope,
    own: BTreeMap<Instruction, [u64; 2]>,
    /// The rest is for roots.
    targets: BTreeSet<String>,
    dispatches: Vec<Dispatch>,
}

pub(super) struct Sums {
    basis: Basis,
    tree: Tree<String, Node>,
    root_of_symbol: HashMap<String, NodeId>,
    has_map: bool,
    lacks_addresses: bool,
    caveat: Option<&'static str>,
}

fn add_why(sum: &mut Option<Why>, why: &Why) {
    let sum = sum.get_or_insert_default();
    (sum.busy, sum.idle) = (sum.busy.saturating_add(why.busy), sum.idle.saturating_add(why.idle));
    for (reason, &part) in &why.stall {
        let known = sum.stall.entry(reason.clone()).or_default();
        *known = known.saturating_add(part);
    }
}

fn add_pair(sums: &mut [u64; 2], more: [u64; 2]) {
    *sums = [0, 1].map(|at| sums[at].saturating_add(more[at]));
}

/// Wilson's 95% interval of a proportion.
fn interval(part: u64, whole: u64) -> [f64; 2] {
    const Z: f64 = 1.959_964;
    let (part, whole) = (part as f64, whole as f64);
    let reach = Z * (part * (whole - part) / whole + Z * Z / 4.0).sqrt();
    [-reach, reach].map(|reach| ((part + Z * Z / 2.0 + reach) / (whole + Z * Z)).clamp(0.0, 1.0))
}

impl Sums {
    pub fn new(basis: Basis) -> Self {
        Self {
            basis,
            tree: Tree::default(),
            root_of_symbol: HashMap::default(),
            has_map: false,
            lacks_addresses: false,
            caveat: None,
        }
    }

    fn root(&mut self, symbol: &str) -> NodeId {
        self.root_of_symbol.get(symbol).copied().unwrap_or_else(|| {
            let root = self.tree.node(None, demangle(symbol.split(COPY_INFIX).next().unwrap_or_default()));
            self.tree[root].value.scope.kind = ScopeKind::Kernel;
            self.root_of_symbol.insert(symbol.to_owned(), root);
            root
        })
    }

    fn child(&mut self, parent: NodeId, name: &str, kind: ScopeKind, location: Option<&String>) -> NodeId {
        let id = self.tree.node(Some(parent), name.to_owned());
        let scope = &mut self.tree[id].value.scope;
        scope.kind = kind;
        scope.location = scope.location.take().or_else(|| location.cloned());
        id
    }

    fn leaf(&mut self, root: NodeId, placed: &Placed, has_scopes: bool) -> NodeId {
        match (&placed.scopes, &placed.line) {
            (Scopes::Known(path), _) if has_scopes => path.iter().fold(root, |parent, label| {
                self.child(parent, &label.name, ScopeKind::of_label(label), label.location.as_ref())
            }),
            (_, Some(line)) if !has_scopes => {
                // Without its folder a line keeps its name from one checkout to the next.
                let short = line.rsplit('/').next().unwrap_or(line);
                let namesake = self.tree.find(Some(root), short.to_owned());
                let is_taken = namesake.is_some_and(|id| self.tree[id].value.scope.location.as_ref() != Some(line));
                self.child(root, if is_taken { line } else { short }, ScopeKind::Line, Some(line))
            }
            _ => self.child(root, ScopeKind::UNATTRIBUTED_NAME, ScopeKind::Unattributed, None),
        }
    }

    /// Changes a node and all above it. `change` also learns whether it has the node itself.
    fn along_path(&mut self, leaf: NodeId, mut change: impl FnMut(&mut Scope, bool)) {
        let mut next = Some(leaf);
        while let Some(id) = next {
            change(&mut self.tree[id].value.scope, id == leaf);
            next = self.tree[id].parent;
        }
    }

    fn add_row(&mut self, leaf: NodeId, row: &Row, placed: &Placed, [count, amount]: [u64; 2]) {
        // The reasons of a row that several kernels share cannot be divided.
        let why = row.why.as_ref().filter(|_| count == row.count);
        self.along_path(leaf, |scope, is_own| {
            (scope.count, scope.total) = (scope.count.saturating_add(count), scope.total.saturating_add(amount));
            scope.own = scope.own.saturating_add(if is_own { amount } else { 0 });
            why.inspect(|why| add_why(&mut scope.why, why));
        });
        let instruction = (row.pc.map(|pc| pc.1), row.text.clone(), placed.line.clone());
        add_pair(self.tree[leaf].value.own.entry(instruction).or_default(), [count, amount]);
    }

    fn add_dispatch(&mut self, root: NodeId, sheet: &Sheet, id: Option<u64>) -> usize {
        let (run, dispatches) = (sheet.run.display().to_string(), &mut self.tree[root].value.dispatches);
        dispatches.push(Dispatch { run, agent: sheet.agent, id, ..Dispatch::default() });
        dispatches.len() - 1
    }

    fn add_to_dispatch(&mut self, leaf: NodeId, dispatch: usize, [count, total]: [u64; 2]) {
        self.along_path(leaf, |scope, is_own| {
            if scope.by_dispatch.last().is_none_or(|part| part.dispatch != dispatch) {
                scope.by_dispatch.push(DispatchPart { dispatch, ..DispatchPart::default() });
            }
            let part = scope.by_dispatch.last_mut().expect("there is one now");
            (part.count, part.total) = (part.count.saturating_add(count), part.total.saturating_add(total));
            part.own = part.own.saturating_add(if is_own { total } else { 0 });
        });
    }

    pub fn add(&mut self, sheet: &Sheet, code: &Code) {
        let placed = places::of_rows(sheet, code);
        let is_used = Vec::from_iter(sheet.rows.iter().map(|row| row.count > 0 || row.amount > 0 || row.why.is_some()));
        let roots = Vec::from_iter(
            placed.iter().zip(is_used).map(|(it, is_used)| Some(self.root(it.kernel.filter(|_| is_used)?))),
        );
        let is_scoped = |placed: &Placed| matches!(&placed.scopes, Scopes::Known(path) if !path.is_empty());
        let with_scopes =
            HashSet::from_iter(placed.iter().zip(&roots).filter(|it| is_scoped(it.0)).filter_map(|it| *it.1));
        self.has_map |= !code.program.is_empty() || code.by_id.values().any(|found| found.map().has_scopes());
        self.caveat = self.caveat.or_else(|| code.by_id.values().find_map(|found| found.map().caveat()));
        let is_vague = |it: &Placed| it.scopes != Scopes::Unattributed && !matches!(it.scopes, Scopes::Known(_));
        self.lacks_addresses |= sheet.rows.iter().zip(&placed).any(|(row, it)| row.pc.is_none() && is_vague(it));

        let mut rows = HashMap::<(u32, NodeId), (NodeId, [u64; 2])>::default();
        let mut unsampled = HashSet::from_iter(sheet.kernel_of_dispatch.keys().copied());
        for parts in sheet.parts.chunk_by(|one, next| one.dispatch == next.dispatch) {
            let id = sheet.dispatches[parts[0].dispatch as usize];
            if let Some(id) = id {
                unsampled.remove(&id);
            }
            // A sample that does not tell its kernel is of the one that its dispatch ran.
            let mut others = parts.iter().filter_map(|part| roots[part.row as usize]);
            let only = others.next().filter(|&first| id.is_some() && others.all(|other| other == first));
            let traced = id.and_then(|id| sheet.kernel_of_dispatch.get(&id));
            let mut numbers = Vec::<(NodeId, usize)>::new();
            for part in parts {
                let (figures, row) = (sheet.figures(part), part.row as usize);
                let root = roots[row]
                    .or_else(|| Some(self.root(traced?)))
                    .or(only)
                    .unwrap_or_else(|| self.root(UNKNOWN_KERNEL));
                let new = || (self.leaf(root, &placed[row], with_scopes.contains(&root)), [0; 2]);
                let (leaf, sums) = rows.entry((part.row, root)).or_insert_with(new);
                add_pair(sums, figures);
                // Samples without a dispatch would pass for a very short one.
                if id.is_some() || sheet.dispatches.len() == 1 {
                    let number =
                        numbers.iter().find(|known| known.0 == root).map(|known| known.1).unwrap_or_else(|| {
                            numbers.push((root, self.add_dispatch(root, sheet, id)));
                            numbers[numbers.len() - 1].1
                        });
                    self.add_to_dispatch(*leaf, number, figures);
                }
            }
        }
        for ((row, root), (leaf, figures)) in rows {
            let placed = &placed[row as usize];
            self.add_row(leaf, &sheet.rows[row as usize], placed, figures);
            self.tree[root].value.targets.extend(placed.target.map(str::to_owned));
        }
        for id in BTreeSet::from_iter(unsampled) {
            let root = self.root(&sheet.kernel_of_dispatch[&id]);
            self.add_dispatch(root, sheet, Some(id));
        }
    }

    fn finish_scope(&self, node: Node, whole: u64) -> Scope {
        let (mut scope, mut lines) = (node.scope, BTreeMap::<String, [u64; 2]>::new());
        for ((address, text, location), [count, amount]) in node.own {
            if let Some(line) = location.clone().filter(|_| scope.kind != ScopeKind::Line) {
                add_pair(lines.entry(line).or_default(), [count, amount]);
            }
            if address.is_some() || !text.is_empty() {
                scope.hottest.push(HotInstruction { address, text, location, count, amount });
            }
        }
        scope.hottest_lines.extend(lines.into_iter().map(|(location, [count, amount])| HotLine {
            location,
            count,
            amount,
        }));
        scope.hottest.sort_by_key(|hot| Reverse(hot.amount));
        scope.hottest_lines.sort_by_key(|hot| Reverse(hot.amount));
        scope.hottest.truncate(HOTTEST_KEPT);
        scope.hottest_lines.truncate(HOTTEST_KEPT);
        let is_estimate = self.basis == Basis::Samples && scope.kind != ScopeKind::Kernel;
        Scope { share_interval: is_estimate.then(|| interval(scope.total, whole)), ..scope }
    }

    pub fn into_profile(mut self, mut notes: Vec<String>) -> Profile {
        let tree = std::mem::take(&mut self.tree);
        // Siblings go largest first, and the unattributed part last.
        let rank = |scope: &Scope| (scope.kind == ScopeKind::Unattributed, Reverse(scope.total));
        let order = tree.preorder_by_key(|id| (rank(&tree[id].value.scope), &tree[id].key));
        let is_empty = |root: &Node| root.own.is_empty() && root.scope.count == 0 && root.scope.why.is_none();
        let of_kernels = order.chunk_by(|_, (_, depth)| *depth > 0).filter(|nodes| !is_empty(&tree[nodes[0].0].value));
        let order = Vec::from_iter(of_kernels.flatten().map(|&(id, depth)| (id.0 as usize, depth)));
        let (mut nodes, mut kernels) = (tree.into_nodes(), Vec::<Kernel>::new());
        for (at, depth) in order {
            let (name, mut node) = (std::mem::take(&mut nodes[at].key), std::mem::take(&mut nodes[at].value));
            if depth == 0 {
                let (targets, dispatches) =
                    (Vec::from_iter(node.targets.iter().cloned()), std::mem::take(&mut node.dispatches));
                kernels.push(Kernel { name: name.clone(), targets, dispatches, ..Kernel::default() });
            }
            let scopes = &mut kernels.last_mut().expect("a root comes first").scopes;
            let whole = scopes.first().map_or(0, |root| root.total);
            scopes.push(Scope { name, depth, ..self.finish_scope(node, whole) });
        }
        kernels.sort_by_key(|kernel| !kernel.has_scopes());
        let has_only = |kernel: &Kernel, kind| kernel.scopes[1..].iter().all(|scope| scope.kind == kind);
        let is_bare = |kernel: &Kernel| kernel.name != UNKNOWN_KERNEL && has_only(kernel, ScopeKind::Unattributed);
        let advice =
            [(!self.has_map, NO_MAP), (kernels.iter().any(is_bare), NO_LINES), (self.lacks_addresses, NO_ADDRESSES)];
        notes.extend(advice.into_iter().filter(|it| it.0).map(|it| it.1).chain(self.caveat).map(str::to_owned));
        Profile { basis: self.basis, kernels, notes, ..Profile::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::interval;

    #[test]
    fn the_interval_is_wilsons() {
        for ((part, whole), expected) in [((10, 100), [0.0552, 0.1744]), ((0, 10), [0.0, 0.2775])] {
            let found = interval(part, whole);
            assert!((0..2).all(|end| (found[end] - expected[end]).abs() < 1e-4), "{found:?}");
        }
    }
}
