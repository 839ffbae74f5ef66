//! What the user should know about the host's side of a capture.

use std::collections::BTreeMap;

use sqtt_launch_log::Skip;

use super::launch_log::Log;
use super::tally::{MAX_PATHS, Tally};

const PIDS_SHOWN: usize = 5;

fn sum<Key: Copy + Ord>(logs: &[Log], counts: impl Fn(&Log) -> &BTreeMap<Key, u64>) -> BTreeMap<Key, u64> {
    let mut sums = BTreeMap::<Key, u64>::new();
    for (&key, &count) in logs.iter().flat_map(counts) {
        sums.entry(key).and_modify(|sum| *sum = sum.saturating_add(count)).or_insert(count);
    }
    sums
}

fn why_none_collected(logs: &[Log]) -> &'static str {
    if logs.iter().any(|log| !log.skipped.is_empty()) {
        "those that were asked for could not be selected"
    } else if logs.iter().any(|log| log.process.selecting) {
        "none matched --range, --kernel and --dispatch. The table has the names that there are"
    } else if logs.iter().any(|log| log.process.regions.selected) {
        "under --selected-regions collection is off until roctxProfilerResume, and no launch came while it was on"
    } else {
        "the program had paused collection at each of them"
    }
}

pub(super) fn notes(logs: &[Log], tally: &Tally) -> Vec<String> {
    let mut notes = Vec::new();
    let mut count = |count: u64, what: &str| notes.extend((count > 0).then(|| format!("{what}: {count}.")));
    for (reason, launches) in sum(logs, |log| &log.skipped) {
        let what = match reason {
            Skip::Graph => "Graph launches that were not captured, because the kernels of a graph cannot be selected",
            Skip::Paused => "Matching launches that were not captured, because the program had paused collection",
            Skip::StreamCapture => "Matching launches that were not captured, because a stream capture was under way",
        };
        count(launches, what);
    }
    count(logs.iter().map(|log| log.failed).sum(), "Launches that HIP refused");
    count(logs.iter().map(|log| log.captured).sum(), "Launches under stream capture, which only added to a graph");
    count(tally.untied_dispatches, "Dispatches that cannot be tied to a launch with certainty");
    count(tally.untied_traces, "Traced dispatches that cannot be tied to a launch with certainty");
    if tally.untied_dispatches + tally.untied_traces > 0 {
        notes.push(match logs {
            [] => "`sqtt-markers record` logs the ranges of each launch, which rocprofv3's own files lack.".into(),
            _ => "Kernels of graphs, and launches through dlsym, hipGetProcAddress or HSA, are not in the launch log."
                .into(),
        });
    }

    let (launches, collected) = (tally.total(|it| it.launches), tally.total(|it| it.collected));
    if launches > 0 && collected == 0 {
        notes.push(format!("No launch was collected, of {launches}: {}.", why_none_collected(logs)));
    }
    notes.extend(
        sum(logs, |log| &log.process.misuse).into_iter().map(|(it, n)| format!("ROCTx misuse: {}.", it.describe(n))),
    );
    let mut processes = |test: fn(&Log) -> bool, what: &str| {
        let pids = Vec::from_iter(logs.iter().filter(|log| test(log)).map(|log| log.process.pid.to_string()));
        let more = if pids.len() > PIDS_SHOWN { " and others" } else { "" };
        let shown = pids[..pids.len().min(PIDS_SHOWN)].join(", ");
        notes.extend((!pids.is_empty()).then(|| format!("Process {shown}{more} {what}.")));
    };
    processes(|log| !log.process.exited, "did not reach exit(). The launch log has all that came before");
    processes(
        |log| log.process.bypassed,
        "loaded another ROCTx or HIP library first, so the launch log may lack calls. Preload libsqttroctx.so",
    );
    notes.extend(tally.has_overflowed().then(|| {
        format!("Ranges more than 1,024 deep, and paths after the first {MAX_PATHS}, are summed in one row.")
    }));
    notes
}
