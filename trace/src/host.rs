//! The host's side of a capture: which ranges launched which kernels, and those kernels' device scopes.
//!
//! It comes from launch logs (`host-<pid>.json`, or the journal behind one) and from rocprofv3's kernel and
//! marker traces. A kernel often runs after its range has closed, so overlap in time never ties the two. What
//! cannot be tied with certainty goes under [`Origin::Unknown`].

mod csv;
mod files;
mod launch_log;
mod markers;
mod name;
mod profiler;
mod remarks;
mod results;
mod summary;
mod tally;
mod tie;
mod traces;
mod tracks;

use std::path::Path;

use regex::Regex;

pub use files::Files;
pub use name::base_name;
pub use summary::{Host, HostKernel, HostRange, HostScope, Origin};

use crate::profile::{Problem, ProblemKind, Profile};
use launch_log::Log;
use profiler::Run;
use tally::Tally;
use tracks::Tracks;

fn problem(file: &Path, kind: ProblemKind, message: impl ToString) -> Problem {
    Problem { file: file.display().to_string(), kind, count: 1, message: message.to_string() }
}

/// The kernels in the kernel trace with this folder and prefix, and which of them each dispatch ran. A trace
/// that is absent or bad has none.
pub(crate) fn kernels_of_dispatches(prefix: &Path) -> (Vec<String>, foldhash::HashMap<u64, usize>) {
    let mut run = Run::default();
    let _ = csv::read_kernels(format!("{}_kernel_trace.csv", prefix.display()).as_ref(), &mut run);
    (run.kernels, run.dispatches.iter().map(|dispatch| (dispatch.id, dispatch.kernel)).collect())
}

impl Files {
    /// Fills [`Profile::host`], and adds up to `max_slices` of host tracks. A bad file becomes a [`Problem`].
    pub fn add_to(&self, profile: &mut Profile, kernels: Option<&Regex>, max_slices: u64) {
        let (mut tally, mut tracks) = (Tally::default(), Tracks::new(max_slices));
        let mut runs = Vec::new();
        for (prefix, files) in &self.runs {
            runs.extend(Run::read(prefix, files, &mut profile.problems));
        }
        // With nothing to tie them to, launches are only counted, so memory does not grow with their number.
        let keeps_launches = !profile.kernels.is_empty() || runs.iter().any(|run| !run.dispatches.is_empty());
        let mut logs = Vec::new();
        for path in &self.logs {
            match Log::read(path, keeps_launches, &mut tally, &mut tracks) {
                Ok(log) => logs.push(log),
                Err(error) => profile.problems.push(problem(path, ProblemKind::Unreadable, error)),
            }
        }
        for log in logs.iter().filter(|log| log.process.records_lost) {
            let message = "its last records are missing: the disk was full, or the file was cut short";
            profile.problems.push(problem(&log.path, ProblemKind::Damaged, message));
        }

        let ties = Vec::from_iter(runs.iter().map(|run| tie::run(run, &logs, &mut tally, &mut tracks)));
        if logs.is_empty() && runs.iter().all(Run::is_empty) {
            return profile.notes.extend(self.database_advice());
        }
        traces::add_scopes(profile, &runs, &ties, &logs, &mut tally);
        profile.notes.extend(remarks::notes(&logs, &tally));
        profile.notes.extend(self.database_advice().filter(|_| runs.is_empty()));
        profile.host = Some(tally.into_summary(&profile.kernels, kernels));
        tracks.add_to(&mut profile.timeline);
    }
}
