//! A function's control flow graph, and forward data flow over it.

use std::collections::HashMap;

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::DfsPostOrder;

use crate::error::Result;
use crate::llvm::{Block, Function, Value};

/// The reachable blocks, numbered in reverse post-order: only a loop has an edge to a lower number.
pub(crate) struct Cfg {
    pub(crate) blocks: Vec<Block>,
    pub(crate) successors: Vec<Vec<usize>>,
    pub(crate) predecessors: Vec<Vec<usize>>,
}

/// A fact that flows forwards.
pub(crate) trait Fact: Clone + Default + PartialEq {
    /// Widens this to hold where paths with it and with `other` meet.
    fn join(&mut self, other: &Self);
}

/// A fact at the start and at the end of each block.
pub(crate) struct Solution<F> {
    pub(crate) starts: Vec<F>,
    pub(crate) ends: Vec<F>,
}

/// A graph whose node indices are the numbers below `nodes`.
pub(crate) fn graph(nodes: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> DiGraph<(), (), usize> {
    let mut graph = DiGraph::with_capacity(nodes, nodes);
    for _ in 0..nodes {
        graph.add_node(());
    }
    graph.extend_with_edges(edges);
    graph
}

impl Cfg {
    pub(crate) fn of(function: Function) -> Self {
        let listed = function.blocks();
        let position: HashMap<Block, usize> = listed.iter().copied().zip(0..).collect();
        let targets = |from: usize| Value::end_of(listed[from]).successors().map(|to| position[&to]);
        let whole = graph(listed.len(), (0..listed.len()).flat_map(|from| targets(from).map(move |to| (from, to))));
        let mut walk = DfsPostOrder::new(&whole, NodeIndex::new(0));
        let mut order: Vec<usize> = std::iter::from_fn(|| walk.next(&whole)).map(NodeIndex::index).collect();
        order.reverse();

        let number: HashMap<usize, usize> = order.iter().copied().zip(0..).collect();
        let mut successors: Vec<Vec<usize>> =
            order.iter().map(|&from| targets(from).map(|to| number[&to]).collect()).collect();
        let mut predecessors = vec![Vec::new(); order.len()];
        for (from, list) in successors.iter_mut().enumerate() {
            list.sort_unstable();
            list.dedup();
            list.iter().for_each(|&to| predecessors[to].push(from));
        }
        Self { blocks: order.iter().map(|&at| listed[at]).collect(), successors, predecessors }
    }

    pub(crate) fn len(&self) -> usize {
        self.blocks.len()
    }

    /// Finds facts that `transfer`, which takes one through a block, leaves unchanged.
    ///
    /// A loop forgets what it has gathered whenever the fact on entry to it changes. Facts here are
    /// stacks, and one that was built on another base would only blur the result.
    pub(crate) fn solve<F: Fact>(&self, mut transfer: impl FnMut(usize, &mut F) -> Result<()>) -> Result<Solution<F>> {
        let mut on_entry: Vec<Option<F>> = vec![None; self.len()];
        let mut found = Solution { starts: vec![F::default(); self.len()], ends: vec![F::default(); self.len()] };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (block, predecessors) in self.predecessors.iter().enumerate() {
                let (earlier, looping) = predecessors.split_at(predecessors.partition_point(|&from| from < block));
                let mut fact = earlier.first().map_or_else(F::default, |&from| found.ends[from].clone());
                earlier.iter().skip(1).for_each(|&from| fact.join(&found.ends[from]));
                if on_entry[block].as_ref() == Some(&fact) {
                    fact = found.starts[block].clone();
                    looping.iter().for_each(|&from| fact.join(&found.ends[from]));
                    if fact == found.starts[block] {
                        continue;
                    }
                } else {
                    on_entry[block] = Some(fact.clone());
                }
                found.starts[block] = fact.clone();
                transfer(block, &mut fact)?;
                found.ends[block] = fact;
                changed = true;
            }
        }
        Ok(found)
    }
}
