//! Puts the device scopes of each traced dispatch under the range that launched it.
//!
//! The number in a trace's name is a dispatch ID, except that recent releases number the windows of
//! `--selected-regions` instead. Nothing in a capture says which, so both readings are tried.

use std::collections::BTreeMap;
use std::path::Path;

use foldhash::HashMap;

use super::Origin;
use super::launch_log::{Log, Queued};
use super::profiler::{Run, pid_in};
use super::tally::{NameId, Place, Tally};
use super::tie::{Ties, common_place, runtime_place};
use crate::profile::{Basis, Dispatch, Profile};

/// One dispatch of the profile.
struct Trace<'profile> {
    kernel: usize,
    index: usize,
    base_name: NameId,
    dispatch: &'profile Dispatch,
}

/// What one reading of a trace's number gives: nothing if it does not fit, and otherwise a place if that is certain.
type Reading = Option<Option<Place>>;

pub(super) fn add_scopes(profile: &Profile, runs: &[Run], ties: &[Ties<'_>], logs: &[Log], tally: &mut Tally) {
    let mut by_run = BTreeMap::<&str, Vec<Trace<'_>>>::new();
    for (kernel, traced) in profile.kernels.iter().enumerate() {
        let base_name = tally.base_name(&traced.name);
        for (index, dispatch) in traced.dispatches.iter().enumerate() {
            by_run.entry(&dispatch.run).or_default().push(Trace { kernel, index, base_name, dispatch });
        }
    }
    let mut places = HashMap::default();
    for (files, traces) in by_run {
        let files = Path::new(files);
        let run = run_of(files, runs).map(|index| (&runs[index], &ties[index]));
        let known = run.map(|(_, ties)| ties.logs.clone()).filter(|logs| !logs.is_empty());
        let logs = known.unwrap_or_else(|| logs_of(files, logs));
        let has_windows = profile.basis != Basis::Samples && logs.iter().any(|log| log.process.has_windows());
        for (trace, place) in traces.iter().zip(tie(&traces, run, &logs, has_windows, tally)) {
            let name = &profile.kernels[trace.kernel].name;
            let place = place.or_else(|| runtime_place(name, tally));
            tally.untied_traces += u64::from(place.is_none());
            let place = place.unwrap_or_else(|| tally.place_at_root(name, Origin::Unknown));
            places.insert((trace.kernel, trace.index), place);
        }
    }
    for (kernel, traced) in profile.kernels.iter().enumerate() {
        for (scope, figures) in traced.scopes.iter().enumerate() {
            for (part, &place) in
                figures.by_dispatch.iter().filter_map(|it| Some((it, places.get(&(kernel, it.dispatch))?)))
            {
                tally.figures(place).add_scope(kernel, scope, part);
            }
        }
    }
}

/// The run with the same prefix; or, for a `ui_output` folder, which has none, the only run beside or below it.
fn run_of(files: &Path, runs: &[Run]) -> Option<usize> {
    let only = |test: &dyn Fn(&Run) -> bool| {
        let mut found = (0..runs.len()).filter(|&index| test(&runs[index]));
        found.next().filter(|_| found.next().is_none())
    };
    only(&|run| run.prefix == files).or_else(|| only(&|run| run.prefix.starts_with(files)))
}

/// The logs for traces that have no kernel trace: by the process ID in their name, or else the only one near.
fn logs_of<'logs>(files: &Path, logs: &'logs [Log]) -> Vec<&'logs Log> {
    let pid = pid_in(files).filter(|_| !files.is_dir());
    let near =
        Log::of_process(logs, files, None, |log| pid.map_or(!log.queued.is_empty(), |pid| pid == log.process.pid));
    if pid.is_some() || near.len() == 1 { near } else { Vec::new() }
}

fn tie(
    traces: &[Trace<'_>],
    run: Option<(&Run, &Ties<'_>)>,
    logs: &[&Log],
    has_windows: bool,
    tally: &mut Tally,
) -> Vec<Option<Place>> {
    let mut by_window = HashMap::<_, Vec<&Queued>>::default();
    let mut by_kernel = HashMap::<_, Vec<&Queued>>::default();
    for launch in logs.iter().flat_map(|log| &log.queued).filter(|launch| launch.collected || launch.raced) {
        by_kernel.entry(launch.base_name).or_default().push(launch);
        if let Some(window) = launch.window.filter(|_| has_windows) {
            by_window.entry((u64::from(window), launch.base_name)).or_default().push(launch);
        }
    }
    let has_graph = logs.iter().any(|log| !log.graph_threads.is_empty());
    let place_of = |launches: Vec<&Queued>| common_place(launches.into_iter()).filter(|_| !has_graph);
    let by_window = HashMap::from_iter(by_window.into_iter().map(|(key, launches)| (key, place_of(launches))));
    let by_kernel = HashMap::from_iter(by_kernel.into_iter().map(|(key, launches)| (key, place_of(launches))));

    let as_window = |trace: &Trace<'_>| by_window.get(&(trace.dispatch.id?, trace.base_name)).copied();
    let as_dispatch = |trace: &Trace<'_>| {
        let (run, ties) = run.filter(|_| trace.dispatch.ordinal == 0)?;
        let index = run.dispatches.binary_search_by_key(&trace.dispatch.id?, |dispatch| dispatch.id).ok()?;
        (tally.base_name(&run.kernels[run.dispatches[index].kernel]) == trace.base_name).then_some(ties.places[index])
    };
    let windows: Vec<Reading> = traces.iter().map(as_window).collect();
    let dispatches: Vec<Reading> = traces.iter().map(as_dispatch).collect();
    // A reading that fits every trace rules out one that does not.
    let [windows_fit, dispatches_fit] = [&windows, &dispatches].map(|readings| readings.iter().all(Option::is_some));
    let choose = |(trace, (window, dispatch)): (&Trace<'_>, (Reading, Reading))| {
        let place = match (
            window.filter(|_| windows_fit || !dispatches_fit),
            dispatch.filter(|_| dispatches_fit || !windows_fit),
        ) {
            (Some(one), Some(other)) => one.filter(|_| one == other),
            (one, other) => one.or(other).flatten(),
        };
        // Which launch it was does not matter if all of the kernel's had the same ranges.
        place.or_else(|| *by_kernel.get(&trace.base_name)?)
    };
    traces.iter().zip(windows.into_iter().zip(dispatches)).map(choose).collect()
}
