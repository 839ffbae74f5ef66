//! The one model that every input becomes and every output reads.
//!
//! A [`Profile`] has kernels, and each kernel a tree of scopes. Nothing in it refers to a marker ID, so profiles
//! of different builds compare by kernel name and scope path. [`crate::capture::read`] makes one from files.

mod diff;
mod distribution;
mod problem;
mod stored;
mod timeline;
mod tree;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sqtt_format::Kind;

pub use diff::{BasisMismatch, Diff, ScopeChange, Side};
pub use distribution::{Distribution, Summary};
pub use problem::{Problem, ProblemKind};
pub use stored::{FORMAT, StoredError};
pub use timeline::{Clock, Label, Slice, Timeline, Track, TrackGroup};
pub use tree::{Node, NodeId, Tree};

/// Where the time of one or more runs went.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    /// What the figures were made from.
    pub basis: Basis,
    /// Whether a program made the capture up, so that its times were not measured on a GPU.
    pub synthetic: bool,
    /// The kernels: those with scopes first, then largest first. No two have one name.
    pub kernels: Vec<Kernel>,
    /// The kernels by the host range that launched them, if the capture has the host's side.
    pub host: Option<crate::host::Host>,
    /// Everything that makes the figures partial.
    pub problems: Vec<Problem>,
    /// What the user should know or change. A note does not make the figures partial.
    pub notes: Vec<String>,
    /// When each scope ran. Empty unless it was asked for, and not part of a saved report.
    pub timeline: Timeline,
}

impl Profile {
    /// Whether the figures cover all that was captured.
    pub fn is_complete(&self) -> bool {
        self.problems.is_empty()
    }
}

/// The kind of measurement behind a profile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// Waves and marker records. Amounts are cycles, and a count is the times that a scope was entered.
    #[default]
    Markers,
    /// A thread trace's figures for each instruction. Amounts are cycles, and a count is executed instructions.
    Instructions,
    /// PC samples. Amounts and counts are samples.
    Samples,
}

impl Basis {
    /// What a person calls it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Markers => "waves and markers",
            Self::Instructions => "instruction figures",
            Self::Samples => "PC samples",
        }
    }

    /// What [`Scope::total`] and [`Scope::own`] count.
    pub const fn unit(self) -> &'static str {
        match self {
            Self::Markers | Self::Instructions => "cycles",
            Self::Samples => "samples",
        }
    }
}

/// All dispatches of the kernels of one name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Kernel {
    /// The demangled name, or the entry address if there is no code object.
    pub name: String,
    /// The processors that it ran on, where known.
    pub targets: Vec<String>,
    /// The waves seen.
    pub waves: u64,
    /// The waves behind the scope tree: those that sent markers or, if none did, all that ran to their end.
    pub measured_waves: u64,
    /// The measured waves that were traced in detail, and so are behind each [`Scope::why`].
    pub detailed_waves: u64,
    /// The sum of the lives of all waves that ran to their end.
    pub wave_cycles: u64,
    /// The dispatches, in order of file name.
    pub dispatches: Vec<Dispatch>,
    /// The tree, each scope before its children. The first is the root, and stands for the whole kernel.
    #[serde(skip)]
    pub scopes: Vec<Scope>,
}

impl Kernel {
    /// The scope that stands for the whole kernel.
    pub fn root(&self) -> &Scope {
        &self.scopes[0]
    }

    /// Whether the figures come from scopes or points, and not from whole waves or source lines alone.
    pub fn has_scopes(&self) -> bool {
        let is_marked = |scope: &Scope| matches!(scope.kind, ScopeKind::Function | ScopeKind::Scope);
        let root = self.root();
        // A root that was never timed is a sum of instructions or samples.
        let was_entered = root.kind == ScopeKind::Kernel && (root.duration.is_some() || root.unfinished > 0);
        was_entered || !root.points.is_empty() || self.scopes[1..].iter().any(is_marked)
    }

    /// The part of the whole kernel that `amount` is, from 0 to 1.
    pub fn share(&self, amount: u64) -> f64 {
        amount as f64 / self.root().total.max(1) as f64
    }

    /// Each scope with its path: the names below the root, outermost first.
    pub fn paths(&self) -> impl Iterator<Item = (Vec<&str>, &Scope)> {
        let mut path = Vec::new();
        self.scopes.iter().map(move |scope| {
            if let Some(above) = scope.depth.checked_sub(1) {
                path.truncate(above);
                path.push(scope.name.as_str());
            }
            (path.clone(), scope)
        })
    }
}

/// One launch of a kernel, over all shader engines that were traced.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dispatch {
    /// The process that it belongs to: the folder and prefix of its files, which rocprofv3 ends with the process ID.
    pub run: String,
    /// rocprofv3's handle of the GPU.
    pub agent: Option<u64>,
    /// rocprofv3's dispatch ID, from the file's name.
    pub id: Option<u64>,
    /// Its place among the dispatches of that file, from 0. Only the first is sure to be the one that `id` names.
    pub ordinal: u32,
    /// The waves seen.
    pub waves: u64,
    /// The waves behind the scope tree; 0 if the input does not count waves.
    pub measured_waves: u64,
    /// The longest time, on one shader engine, from its first wave's start to its last wave's end.
    pub cycles: u64,
    /// The same in real time, if the trace has a real-time clock.
    pub nanoseconds: Option<u64>,
}

/// What a row of the scope tree stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ScopeKind {
    /// A root that is the kernel's own scope.
    Kernel,
    /// A root that is the life of each wave, because the kernel has no scope of its own.
    Waves,
    /// The scope round a device function.
    Function,
    /// A scope that the user marked.
    #[default]
    Scope,
    /// A source line, in a kernel without scopes.
    Line,
    /// What could not be given to any scope.
    Unattributed,
}

impl ScopeKind {
    /// The name of the row that is [`Self::Unattributed`].
    pub const UNATTRIBUTED_NAME: &str = "(unattributed)";

    /// The kind of one level of a scope map's path.
    pub(crate) fn of_label(label: &sqtt_format::map::Label) -> Self {
        if label.kind == Kind::Function { Self::Function } else { Self::Scope }
    }
}

/// One scope path of one kernel. Amounts are in [`Basis::unit`], summed over waves.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scope {
    /// The last name of its path; the kernel's name for the root.
    #[serde(skip)]
    pub name: String,
    /// The length of its path; 0 for the root.
    #[serde(skip)]
    pub depth: usize,
    /// What it stands for.
    pub kind: ScopeKind,
    /// `file:line`, given debug information.
    pub location: Option<String>,
    /// See [`Basis`].
    pub count: u64,
    /// The amount with its children's.
    #[serde(skip)]
    pub total: u64,
    /// The amount without its children's.
    #[serde(skip)]
    pub own: u64,
    /// How many of `count` lack their exit. They count up to the last that is known of their wave.
    pub unfinished: u64,
    /// The cycles from entry to exit, over the finished ones.
    pub duration: Option<Summary>,
    /// What the waves did in it and its children. `None` if none was traced in detail.
    pub why: Option<Why>,
    /// The 95% confidence interval of its share, from 0 to 1, where the share is an estimate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub share_interval: Option<[f64; 2]>,
    /// Its own costliest instructions, where the input has figures for instructions.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hottest: Vec<HotInstruction>,
    /// Its own costliest source lines, where the input has figures for instructions.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hottest_lines: Vec<HotLine>,
    /// Its part of each dispatch in which it ran, by ascending dispatch.
    pub by_dispatch: Vec<DispatchPart>,
    /// The points directly inside it.
    #[serde(skip)]
    pub points: Vec<Point>,
}

/// One scope in one dispatch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DispatchPart {
    /// An index into [`Kernel::dispatches`].
    pub dispatch: usize,
    /// As [`Scope::count`].
    pub count: u64,
    /// As [`Scope::total`].
    pub total: u64,
    /// As [`Scope::own`].
    #[serde(rename = "self")]
    pub own: u64,
}

/// What waves did. The parts do not overlap.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Why {
    /// Issuing or executing.
    pub busy: u64,
    /// Held up, by the unit or reason. `marker` is the cost of sending markers.
    pub stall: BTreeMap<String, u64>,
    /// Waiting for memory results, or sleeping.
    pub wait: u64,
    /// Waiting for other waves.
    pub barrier: u64,
    /// Between instructions: fetch, a register dependency, a taken branch.
    pub idle: u64,
    /// Finishing, as a rule after stores.
    pub end: u64,
}

impl Why {
    /// Each part with its name, all stalls as one.
    pub fn parts(&self) -> [(&'static str, u64); 6] {
        let stall = self.stall.values().fold(0, |sum: u64, &part| sum.saturating_add(part));
        let Self { busy, wait, barrier, idle, end, .. } = *self;
        [("busy", busy), ("stall", stall), ("wait", wait), ("barrier", barrier), ("idle", idle), ("end", end)]
    }

    /// The sum of the parts.
    pub fn total(&self) -> u64 {
        self.parts().iter().fold(0, |sum, part| sum.saturating_add(part.1))
    }
}

/// One instruction with a large part of a scope.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct HotInstruction {
    /// Its ELF address, if the input has one.
    pub address: Option<u64>,
    /// Its assembly.
    pub text: String,
    /// `file:line`, given debug information.
    pub location: Option<String>,
    /// How often it ran, or was sampled.
    pub count: u64,
    /// Its amount in [`Basis::unit`].
    pub amount: u64,
}

/// One source line with a large part of a scope.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct HotLine {
    /// `file:line`.
    pub location: String,
    /// How often its instructions ran, or were sampled.
    pub count: u64,
    /// Their amount in [`Basis::unit`].
    pub amount: u64,
}

/// The events of one name at one place in the tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point {
    /// The marker's name.
    pub name: String,
    /// What the marker stands for.
    pub kind: Kind,
    /// `file:line`, given debug information.
    pub location: Option<String>,
    /// How often it was sent.
    pub count: u64,
    /// The payloads of a data marker.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub values: Option<Summary>,
    /// What an address trace shows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub access: Option<Access>,
}

/// One traced memory operation, over the times that a wave ran it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Access {
    /// The bytes that a lane reads or writes. If the ID table does not say, the figures assume 4.
    pub bytes_per_lane: Option<u32>,
    /// The active lanes.
    pub lanes: Summary,
    /// The size of a cache line. Not for LDS.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line_bytes: Option<u32>,
    /// The cache lines touched. Not for LDS.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache_lines: Option<Summary>,
    /// The most different words that lanes served together ask of one LDS bank; 1 is free of conflict.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bank_conflict_ways: Option<Summary>,
}
