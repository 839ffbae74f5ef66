//! Works out how many scopes may stay open across each edge.
//!
//! Where the lanes of a wave part, the wave runs one side after the other until they meet again.
//! A scope can stay open over that whole region only if no lane closes it there. All others must be
//! closed before the branch, and again before each place where lanes from different sides meet.

use petgraph::algo::dominators;
use petgraph::graph::NodeIndex;
use petgraph::unionfind::UnionFind;

use super::state::State;
use crate::cfg::{Cfg, Solution, graph};
use crate::llvm::{Analyses, Opcode, Value};
use crate::placeholder::ends_wave;

const NO_LIMIT: usize = usize::MAX;

/// The depth to which a wave's stack is cut at the start and at the end of each block.
pub(super) struct Limits {
    /// Edges that share a block's start or end form a bundle, and have one limit.
    bundles: Vec<usize>,
    limits: Vec<usize>,
}

impl Limits {
    pub(super) fn at_start(&self, block: usize) -> usize {
        self.limits[self.bundles[2 * block]]
    }

    pub(super) fn at_end(&self, block: usize) -> usize {
        self.limits[self.bundles[2 * block + 1]]
    }

    fn lower(&mut self, side: usize, depth: usize) -> bool {
        let limit = &mut self.limits[self.bundles[side]];
        std::mem::replace(limit, depth.min(*limit)) > depth
    }
}

/// Removes the edges into blocks from which a wave can only trap, so that an assertion parts no
/// lanes. Returns the blocks at which the function ends; an endless loop ends at its last block.
pub(super) fn cut_dead_ends(cfg: &Cfg) -> (Vec<Vec<usize>>, Vec<usize>) {
    let ends = |block: &usize| {
        Value::end_of(cfg.blocks[*block]).is(Opcode::Return) || Value::all_of(cfg.blocks[*block]).any(ends_wave)
    };
    let loops = |block: &usize| cfg.successors[*block].iter().any(|to| to <= block);
    let (mut alive, mut exits) = (vec![false; cfg.len()], Vec::new());
    for block in (0..cfg.len()).filter(ends).chain((0..cfg.len()).rev().filter(loops)) {
        if !alive[block] || ends(&block) {
            exits.push(block);
            let mut pending = vec![block];
            while let Some(at) = pending.pop() {
                if !std::mem::replace(&mut alive[at], true) {
                    pending.extend(&cfg.predecessors[at]);
                }
            }
        }
    }
    (cfg.successors.iter().map(|list| list.iter().copied().filter(|&to| alive[to]).collect()).collect(), exits)
}

struct Regions {
    successors: Vec<Vec<usize>>,
    /// Where the lanes that part at a block meet again; none if that is only when the function has ended.
    meets_at: Vec<Option<usize>>,
}

impl Regions {
    /// The blocks whose running the branch decides. With their own regions they make up its region.
    fn decided_by(&self, branch: usize) -> impl Iterator<Item = usize> {
        let side = move |&first| {
            std::iter::successors(Some(first), |&at| self.meets_at[at])
                .take_while(move |&at| Some(at) != self.meets_at[branch])
        };
        self.successors[branch].iter().flat_map(side)
    }
}

fn immediate_dominators(nodes: usize, edges: impl Iterator<Item = (usize, usize)>, root: usize) -> Vec<Option<usize>> {
    let tree = dominators::simple_fast(&graph(nodes, edges), NodeIndex::new(root));
    (0..nodes).map(|node| tree.immediate_dominator(NodeIndex::new(node)).map(NodeIndex::index)).collect()
}

/// The last block through which all of `blocks` are reached.
fn common_dominator(dominator: &[Option<usize>], blocks: &[usize]) -> Option<usize> {
    blocks.iter().copied().reduce(|mut one, mut other| {
        while one != other {
            (one, other) = (one.min(other), dominator[one.max(other)].unwrap_or(0));
        }
        one
    })
}

pub(super) fn limits(cfg: &Cfg, analyses: &Analyses, states: &Solution<State>) -> Limits {
    let count = cfg.len();
    let (successors, exits) = cut_dead_ends(cfg);
    let edges: Vec<(usize, usize)> =
        successors.iter().enumerate().flat_map(|(from, list)| list.iter().map(move |&to| (from, to))).collect();
    let backwards = edges.iter().map(|&(from, to)| (to, from)).chain(exits.iter().map(|&exit| (count, exit)));
    let meets_at =
        immediate_dominators(count + 1, backwards, count).into_iter().map(|at| at.filter(|&at| at != count)).collect();
    let regions = Regions { successors, meets_at };

    // Inside a divergent region even a uniform branch is laid out with other lanes' blocks in between.
    let mut parts_lanes: Vec<bool> = cfg.blocks.iter().map(|&block| analyses.is_divergent_branch(block)).collect();
    let mut pending: Vec<usize> = (0..count).filter(|&block| parts_lanes[block]).collect();
    while let Some(branch) = pending.pop() {
        pending.extend(regions.decided_by(branch).filter(|&block| !std::mem::replace(&mut parts_lanes[block], true)));
    }
    let is_branch = |block: usize| parts_lanes[block] && regions.successors[block].len() > 1;

    // Each side of a block that is bounded by the floor of a branch.
    let mut bounded: Vec<Vec<usize>> =
        (0..count).map(|block| if is_branch(block) { vec![2 * block + 1] } else { Vec::new() }).collect();
    let dominator = immediate_dominators(count, edges.iter().copied(), 0);
    for (block, predecessors) in cfg.predecessors.iter().enumerate().filter(|(_, list)| list.len() > 1) {
        let looping = &predecessors[predecessors.partition_point(|&from| from < block)..];
        let among_loop_edges = common_dominator(&dominator, looping).filter(|_| looping.len() > 1);
        for branch in dominator[block].into_iter().chain(among_loop_edges).filter(|&branch| is_branch(branch)) {
            bounded[branch].push(2 * block);
        }
    }

    let mut bundles = UnionFind::new(2 * count);
    for &(from, to) in &edges {
        bundles.union(2 * from + 1, 2 * to);
    }
    let mut limits = Limits { bundles: bundles.into_labeling(), limits: vec![NO_LIMIT; 2 * count] };
    let least_inside: Vec<usize> = (0..count)
        .map(|block| {
            let mut state = states.starts[block].clone();
            Value::all_of(cfg.blocks[block]).map(|instruction| state.step(instruction)).min().unwrap_or(NO_LIMIT)
        })
        .collect();

    // A block's floor is the least depth from its end up to where its lanes meet again.
    let mut floors: Vec<usize> = (0..count)
        .map(|block| {
            let across =
                regions.successors[block].iter().map(|&to| states.ends[block].shared_depth(&states.starts[to]));
            across.min().unwrap_or(states.ends[block].0.len())
        })
        .collect();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for block in (0..count).rev() {
            let within = regions.decided_by(block).map(|at| floors[at].min(least_inside[at]).min(limits.at_start(at)));
            let at_meeting = regions.meets_at[block].map(|at| limits.at_start(at));
            let floor = within.chain(at_meeting).fold(floors[block].min(limits.at_end(block)), usize::min);
            changed |= std::mem::replace(&mut floors[block], floor) != floor;
            for &side in &bounded[block] {
                changed |= limits.lower(side, floor);
            }
            // What a limited bundle carries must be the same scopes on each of its edges.
            for &to in regions.successors[block].iter().filter(|_| limits.at_end(block) != NO_LIMIT).collect::<Vec<_>>()
            {
                changed |= limits.lower(2 * to, states.ends[block].shared_depth(&states.starts[to]));
            }
        }
    }
    limits
}
