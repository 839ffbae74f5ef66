//! What rocprofv3 says about one process, whichever kind of file it came from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sqtt_launch_log::Geometry;

use super::files::Kind;
use super::{csv, problem, results};
use crate::profile::{Problem, ProblemKind};

/// One row of a kernel trace.
#[derive(Debug)]
pub(super) struct Dispatch {
    pub id: u64,
    /// An index into [`Run::kernels`].
    pub kernel: usize,
    pub thread: u32,
    pub correlation: u64,
    pub start_ns: u64,
    pub end_ns: u64,
    pub agent: u64,
    pub queue: u64,
    pub geometry: Option<Geometry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum MarkerKind {
    Mark,
    /// A pushed range; or, from CSV, a range of either kind.
    Range,
    Started,
}

/// One row of a marker trace.
#[derive(Debug)]
pub(super) struct Marker {
    pub name: String,
    pub kind: MarkerKind,
    pub thread: u32,
    pub correlation: u64,
    pub start_ns: u64,
    pub end_ns: u64,
}

impl MarkerKind {
    /// The kind of a row with this domain and call, or `None` if the row says nothing about time.
    pub fn of(domain: &str, call: &str) -> Option<Self> {
        match (domain, call) {
            ("MARKER_NAME_API", _) | (_, "roctxGetThreadId") => None,
            ("MARKER_CONTROL_API", _) | (_, "roctxMarkA") => Some(Self::Mark),
            (_, "roctxProcessRangeA" | "roctxRangeStartA" | "roctxRangeStop") => Some(Self::Started),
            _ => Some(Self::Range),
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Run {
    /// The folder and prefix of its files.
    pub prefix: PathBuf,
    pub pid: Option<u32>,
    /// Demangled names.
    pub kernels: Vec<String>,
    /// By ascending ID, which is the order of launch.
    pub dispatches: Vec<Dispatch>,
    pub markers: Vec<Marker>,
}

/// The process ID that rocprofv3's default prefix ends with.
pub(super) fn pid_in(prefix: &Path) -> Option<u32> {
    prefix.file_name()?.to_str()?.rsplit(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
}

impl Run {
    /// Reads the files of one prefix. The JSON holds all that the CSVs do, so those are read only without it.
    pub fn read(prefix: &Path, files: &BTreeMap<Kind, PathBuf>, problems: &mut Vec<Problem>) -> Vec<Self> {
        let mut failed = |path: &Path, error: String| problems.push(problem(path, ProblemKind::Unreadable, error));
        let from_json = files.get(&Kind::Results).map(|path| results::read(path).map_err(|error| failed(path, error)));
        let mut runs = from_json.and_then(Result::ok).unwrap_or_default();
        if runs.iter().all(Self::is_empty) {
            let mut run = Self::default();
            if let Some(path) = files.get(&Kind::KernelTrace) {
                csv::read_kernels(path, &mut run).unwrap_or_else(|error| failed(path, error));
            }
            if let Some(path) = files.get(&Kind::MarkerTrace) {
                csv::read_markers(path, &mut run).unwrap_or_else(|error| failed(path, error));
            }
            run.pid = run.pid.or(runs.first().and_then(|from_json| from_json.pid));
            runs = vec![run];
        }
        for run in &mut runs {
            run.prefix = prefix.to_owned();
            run.pid = run.pid.or_else(|| pid_in(prefix));
            run.dispatches.sort_by_key(|dispatch| dispatch.id);
        }
        runs
    }

    pub fn is_empty(&self) -> bool {
        self.dispatches.is_empty() && self.markers.is_empty()
    }
}
