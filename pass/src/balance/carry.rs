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
use crate::placeholder::{Placeholder, ends_wave, is_weightless};

const NO_LIMIT: usize = usize::MAX;

/// The depth to which a wave's stack is cut at the start and at the end of each block.
pub(super) struct Limits {
    /// Edges that share a block's start or end form a bundle, and have one limit.
    bundles: Vec<usize>,
    limits: Vec<usize>,
    shortcuts: Vec<Option<Shortcut>>,
}

/// A side of a two-way branch that does no work on its way to where the lanes meet again, as an
/// early return or a break. The other side keeps its scopes open, and they are closed at the branch
/// only if no lane takes that side. So a visit counts once.
#[derive(Clone, Copy)]
pub(super) struct Shortcut {
    /// The side's first block, which may be the meeting itself.
    pub(super) first: usize,
    pub(super) meeting: usize,
}

impl Limits {
    pub(super) fn at_start(&self, block: usize) -> usize {
        self.limits[self.bundles[2 * block]]
    }

    pub(super) fn at_end(&self, block: usize) -> usize {
        self.limits[self.bundles[2 * block + 1]]
    }

    pub(super) fn shortcut(&self, block: usize) -> Option<Shortcut> {
        self.shortcuts[block]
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

/// A branch's shortcut, with the blocks on it.
fn shortcut(cfg: &Cfg, regions: &Regions, branch: usize) -> Option<(Shortcut, Vec<usize>)> {
    let meeting =
        regions.meets_at[branch].filter(|_| Value::end_of(cfg.blocks[branch]).branch_condition().is_some())?;
    let is_idle = |at: Value| {
        at.next().is_none() || is_weightless(at) || matches!(Placeholder::read(at), Some(Placeholder::Close(_)))
    };
    let is_passage = |block: usize| {
        cfg.predecessors[block].len() == 1
            && cfg.successors[block].len() == 1
            && Value::all_of(cfg.blocks[block]).all(is_idle)
    };
    regions.successors[branch].iter().find_map(|&first| {
        let (mut at, mut passed) = (first, Vec::new());
        while at != meeting && is_passage(at) {
            passed.push(at);
            at = cfg.successors[at][0];
        }
        (at == meeting).then_some((Shortcut { first, meeting }, passed))
    })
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

    // For each branch, the starts and ends of blocks that its floor limits, each with the depth below which it does not.
    let mut bounded: Vec<Vec<(usize, usize)>> = vec![Vec::new(); count];
    let (mut bundles, mut shortcuts) = (UnionFind::new(2 * count), vec![None; count]);
    for branch in (0..count).filter(|&block| is_branch(block)) {
        let Some((shortcut, passed)) = shortcut(cfg, &regions, branch) else {
            bounded[branch].push((2 * branch + 1, 0));
            continue;
        };
        // A scope that only the leaving lanes have open would never be closed.
        let open_in_all_lanes = states.ends[branch].0.iter().take_while(|open| open.certain).count();
        bounded[branch].extend([(2 * branch + 1, open_in_all_lanes), (2 * shortcut.meeting, 0)]);
        passed.into_iter().for_each(|block| _ = bundles.union(2 * block, 2 * block + 1));
        shortcuts[branch] = Some(shortcut);
    }
    let dominator = immediate_dominators(count, edges.iter().copied(), 0);
    for (block, predecessors) in cfg.predecessors.iter().enumerate().filter(|(_, list)| list.len() > 1) {
        let looping = &predecessors[predecessors.partition_point(|&from| from < block)..];
        let among_loop_edges = common_dominator(&dominator, looping).filter(|_| looping.len() > 1);
        // Lanes can also meet at a block that a uniform branch further up leads to by another way.
        let lanes_meet = predecessors.iter().filter(|&&from| from < block && parts_lanes[from]).count() > 1;
        let decides = |&branch: &usize| is_branch(branch) || lanes_meet && regions.successors[branch].len() > 1;
        for branch in dominator[block].into_iter().chain(among_loop_edges).filter(decides) {
            bounded[branch].push((2 * block, 0));
        }
    }

    for &(from, to) in edges.iter().filter(|&&(from, to)| shortcuts[from].is_none_or(|shortcut| shortcut.first != to)) {
        bundles.union(2 * from + 1, 2 * to);
    }
    let mut limits = Limits { bundles: bundles.into_labeling(), limits: vec![NO_LIMIT; 2 * count], shortcuts };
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
            for &(side, at_least) in &bounded[block] {
                changed |= limits.lower(side, floor.max(at_least));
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
