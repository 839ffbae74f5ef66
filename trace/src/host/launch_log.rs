//! One launch log, summed as it is read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use sqtt_launch_log::{Event, Geometry, Launch, LaunchKind, LogError, Process, Replay, Skip, journal, json};

use super::Origin;
use super::tally::{NameId, Place, Tally};
use super::tracks::Tracks;
use crate::file::{Bytes, without_bom};

/// After so many events the pages that were read are let go, so that memory does not grow with the file.
const EVENTS_IN_MEMORY: u64 = 1 << 14;

/// A launch that ran one kernel.
#[derive(Clone, Copy, Debug)]
pub(super) struct Queued {
    pub thread: u32,
    pub time_ns: u64,
    pub base_name: NameId,
    pub place: Place,
    pub geometry: Geometry,
    pub window: Option<u32>,
    pub collected: bool,
    pub raced: bool,
}

#[derive(Debug, Default)]
pub(super) struct Log {
    pub path: PathBuf,
    pub process: Process,
    /// In order of time. Empty if there is nothing to tie them to.
    pub queued: Vec<Queued>,
    /// The threads whose dispatches may come from a graph.
    pub graph_threads: HashSet<u32>,
    pub threads: HashSet<u32>,
    /// The first and last time in it.
    pub span_ns: Option<(u64, u64)>,
    pub failed: u64,
    pub captured: u64,
    pub skipped: BTreeMap<Skip, u64>,
}

impl Log {
    pub fn read(path: &Path, keeps_launches: bool, tally: &mut Tally, tracks: &mut Tracks) -> Result<Self, LogError> {
        let mut log = Self { path: path.to_owned(), ..Self::default() };
        let mut drawn = tracks.begin();
        let (bytes, mut events) = (Bytes::map(path)?, 0_u64);
        let take = |event: &Event<'_>| {
            events += 1;
            if events.is_multiple_of(EVENTS_IN_MEMORY) {
                bytes.release_file();
            }
            let time_ns = match event {
                Event::Range(range) => {
                    tally.add_range(range);
                    range.end_ns.unwrap_or(range.start_ns)
                }
                Event::Launch(launch) => {
                    log.add_launch(launch, keeps_launches, tally);
                    launch.time_ns
                }
                Event::Mark(mark) => mark.time_ns,
            };
            let (first, last) = log.span_ns.unwrap_or((time_ns, time_ns));
            log.span_ns = Some((first.min(time_ns), last.max(time_ns)));
            drawn.add(event);
        };
        let process = if bytes.starts_with(&journal::MAGIC) {
            Replay::open(path)?.run(take)?
        } else {
            json::read(without_bom(&bytes), take)?
        };
        drawn.finish(format!("Host, process {}", process.pid), &process.thread_names);
        Ok(Self { process, ..log })
    }

    fn add_launch(&mut self, launch: &Launch<'_>, keeps: bool, tally: &mut Tally) {
        let mut ranges = Vec::from_iter(tally.pushed(&launch.ranges, launch.unlisted));
        ranges.extend(launch.started_ranges.iter().map(|name| tally.child(None, Origin::Start, name)));
        ranges.sort();
        ranges.dedup();
        if ranges.is_empty() {
            ranges.push(tally.root(Origin::Outside));
        }
        let place = tally.place(&launch.kernel, &ranges);
        let figures = tally.figures(place);
        figures.launches += 1;
        figures.collected += u64::from(launch.collected);
        if let Some(reason) = launch.skipped {
            *self.skipped.entry(reason).or_default() += 1;
        }
        let Launch { thread, time_ns, grid, block, window, collected, raced, .. } = *launch;
        match launch.kind {
            _ if launch.error.is_some() => self.failed += 1,
            LaunchKind::Captured => self.captured += 1,
            LaunchKind::Graph if keeps && (collected || raced) => drop(self.graph_threads.insert(thread)),
            LaunchKind::Kernel if keeps => {
                let (base_name, geometry) = (tally.base_name(&launch.kernel), Geometry { grid, block });
                self.threads.insert(thread);
                self.queued.push(Queued { thread, time_ns, base_name, place, geometry, window, collected, raced });
            }
            LaunchKind::Graph | LaunchKind::Kernel => {}
        }
    }

    /// The logs of the process behind rocprofv3's files. There are several if it called `exec`.
    ///
    /// Containers give every run the same IDs, so a log must also lie above the files, or share their time.
    pub fn of_process<'logs>(
        logs: &'logs [Self],
        files: &Path,
        time_ns: Option<u64>,
        is_same: impl Fn(&Self) -> bool,
    ) -> Vec<&'logs Self> {
        /// How long after the last launch its kernel may start.
        const QUEUE_NS: u64 = 10_000_000_000;
        let absolute = |path: &Path| std::path::absolute(Path::new(".").join(path)).unwrap_or_default();
        let files = absolute(files);
        let nearness = |log: &Self| {
            let folder = absolute(log.path.parent()?);
            let shares_time =
                |((first, last), time): ((u64, u64), u64)| (first..=last.saturating_add(QUEUE_NS)).contains(&time);
            match files.starts_with(&folder) {
                true => Some(folder.components().count()),
                false => log.span_ns.zip(time_ns).is_some_and(shares_time).then_some(0),
            }
        };
        let near = Vec::from_iter(logs.iter().filter(|log| is_same(log)).filter_map(|log| Some((nearness(log)?, log))));
        let nearest = near.iter().map(|(nearness, _)| *nearness).max();
        near.into_iter().filter(|(nearness, _)| Some(*nearness) == nearest).map(|(_, log)| log).collect()
    }
}
