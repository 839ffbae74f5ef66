//! Where a machine instruction came from, and what several have in common.

use std::collections::HashMap;

use sqtt_format::Kind;

use crate::llvm::{Frame, Location};

/// A scope path within one function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Path(u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// Nothing has been seen yet.
    Open,
    Line(Path, Location),
    /// Several lines, which have this much in common.
    Shared(Path),
    Unknown,
}

impl Origin {
    pub(super) fn path(self) -> Option<Path> {
        match self {
            Self::Line(path, _) | Self::Shared(path) => Some(path),
            Self::Open | Self::Unknown => None,
        }
    }
}

struct Level {
    parent: Path,
    frame: Frame,
    depth: usize,
}

/// The paths met so far. Number 0 is the function itself, and the others count into `levels` from 1.
#[derive(Default)]
pub(super) struct Paths {
    levels: Vec<Level>,
    by_name: HashMap<(Path, Kind, String), Path>,
    by_frame: HashMap<(Path, Frame), Path>,
}

impl Paths {
    fn level(&self, path: Path) -> Option<&Level> {
        self.levels.get((path.0 as usize).checked_sub(1)?)
    }

    fn depth(&self, path: Path) -> usize {
        self.level(path).map_or(0, |level| level.depth)
    }

    /// The path inside a frame. The program's own functions add no level.
    fn inside(&mut self, parent: Path, frame: Frame) -> Path {
        let depth = self.depth(parent) + 1;
        *self.by_frame.entry((parent, frame)).or_insert_with(|| {
            let Some(label) = frame.label() else { return parent };
            *self.by_name.entry((parent, label.kind, label.name)).or_insert_with(|| {
                self.levels.push(Level { parent, frame, depth });
                Path(self.levels.len() as u32)
            })
        })
    }

    pub(super) fn of(&mut self, location: Location) -> Path {
        let chain = Vec::from_iter(location.chain());
        chain.iter().rev().fold(Path(0), |outer, at| self.inside(outer, at.frame()))
    }

    /// Outermost first.
    pub(super) fn frames(&self, path: Path) -> Vec<Frame> {
        let levels = std::iter::successors(self.level(path), |level| self.level(level.parent));
        let mut frames = Vec::from_iter(levels.map(|level| level.frame));
        frames.reverse();
        frames
    }

    fn common(&self, mut one: Path, mut other: Path) -> Path {
        while one != other {
            let deeper = if self.depth(one) > self.depth(other) { &mut one } else { &mut other };
            *deeper = self.level(*deeper).map_or(Path(0), |level| level.parent);
        }
        one
    }

    /// As `meet`, but the first keeps its line if it keeps its scope.
    pub(super) fn widen(&self, first: Origin, other: Origin) -> Origin {
        Some(self.meet(first, other)).filter(|met| met.path() != first.path()).unwrap_or(first)
    }

    /// What holds for both. It is `known` itself if `other` adds nothing, so that repeating it comes to rest.
    pub(super) fn meet(&self, known: Origin, other: Origin) -> Origin {
        match (known, other) {
            _ if known == other => known,
            (Origin::Open, only) | (only, Origin::Open) => only,
            (Origin::Line(path, line), Origin::Line(other_path, other_line))
                if path == other_path && line.is_on_line_of(other_line) =>
            {
                known
            }
            _ => known.path().zip(other.path()).map_or(Origin::Unknown, |(a, b)| Origin::Shared(self.common(a, b))),
        }
    }
}
