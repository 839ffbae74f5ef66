//! Ties each dispatch of a kernel trace to the range that launched it.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::Origin;
use super::launch_log::{Log, Queued};
use super::markers::Ranges;
use super::profiler::{Dispatch, Run};
use super::tally::{NameId, Place, Tally};
use super::tracks::Tracks;

const RUNTIME_KERNEL_PREFIX: &str = "__amd_rocclr_";

/// The place of a kernel that is tied to no range: `None` unless it is one of HIP's own.
pub(super) fn runtime_place(kernel: &str, tally: &mut Tally) -> Option<Place> {
    kernel.starts_with(RUNTIME_KERNEL_PREFIX).then(|| tally.place_at_root(kernel, Origin::Runtime))
}

/// The one place of all these launches, if they have one.
pub(super) fn common_place<'launch>(mut launches: impl Iterator<Item = &'launch Queued>) -> Option<Place> {
    let place = launches.next()?.place;
    launches.all(|launch| launch.place == place).then_some(place)
}

pub(super) struct Ties<'logs> {
    pub logs: Vec<&'logs Log>,
    /// For each of the run's dispatches, its place if that is certain.
    pub places: Vec<Option<Place>>,
}

/// Ties and counts the dispatches of a run.
pub(super) fn run<'logs>(run: &Run, logs: &'logs [Log], tally: &mut Tally, tracks: &mut Tracks) -> Ties<'logs> {
    let threads = HashSet::from_iter(run.dispatches.iter().map(|dispatch| dispatch.thread));
    let time_ns = run.dispatches.first().map(|it| it.start_ns).or(run.markers.first().map(|it| it.end_ns));
    let is_same = |log: &Log| Some(log.process.pid) == run.pid || !log.threads.is_disjoint(&threads);
    let logs = Log::of_process(logs, &run.prefix, time_ns, is_same);

    // The log also has the ranges that rocprofv3 misses or misplaces while it is paused.
    let mut drawing = tracks.begin();
    let mut places = if logs.iter().any(|log| !log.process.bypassed) {
        by_log(run, &logs, tally)
    } else {
        let ranges = Ranges::read(run, tally, &mut drawing);
        let mut place = |dispatch: &Dispatch| {
            let range = ranges.launcher(dispatch, tally)?;
            Some(tally.place(&run.kernels[dispatch.kernel], &[range]))
        };
        run.dispatches.iter().map(&mut place).collect()
    };

    for (dispatch, place) in run.dispatches.iter().zip(&mut places) {
        let kernel = &run.kernels[dispatch.kernel];
        *place = place.or_else(|| runtime_place(kernel, tally));
        tally.untied_dispatches += u64::from(place.is_none());
        let place = place.unwrap_or_else(|| tally.place_at_root(kernel, Origin::Unknown));
        let figures = tally.figures(place);
        figures.dispatches += 1;
        figures.gpu_ns = figures.gpu_ns.saturating_add(dispatch.end_ns.saturating_sub(dispatch.start_ns));
        drawing.add_dispatch(dispatch, kernel);
    }
    let process = run.pid.map_or_else(|| run.prefix.display().to_string(), |pid| format!("process {pid}"));
    drawing.finish(format!("rocprofv3, {process}"), &BTreeMap::new());
    Ties { logs, places }
}

/// A thread's launches of one kernel reach the GPU's queues in the order of the calls.
fn by_log(run: &Run, logs: &[&Log], tally: &mut Tally) -> Vec<Option<Place>> {
    // Without direct dispatch, HIP submits from threads of its own.
    let knows_threads = run.dispatches.iter().any(|it| logs.iter().any(|log| log.threads.contains(&it.thread)));
    let key = |thread: u32, name: NameId| (knows_threads.then_some(thread), name);
    let mut groups = HashMap::<_, (Vec<usize>, Vec<&Queued>)>::default();
    let base_names = Vec::from_iter(run.kernels.iter().map(|kernel| tally.base_name(kernel)));
    for (index, dispatch) in run.dispatches.iter().enumerate() {
        groups.entry(key(dispatch.thread, base_names[dispatch.kernel])).or_default().0.push(index);
    }
    for launch in logs.iter().flat_map(|log| &log.queued) {
        groups.entry(key(launch.thread, launch.base_name)).and_modify(|group| group.1.push(launch));
    }

    let mut places = vec![None; run.dispatches.len()];
    for ((thread, _), (indices, mut launches)) in groups {
        launches.sort_by_key(|launch| launch.time_ns);
        let has_graph = |log: &&Log| log.graph_threads.iter().any(|&it| thread.is_none_or(|thread| thread == it));
        let dispatches = Vec::from_iter(indices.iter().map(|&index| &run.dispatches[index]));
        for (index, place) in indices.into_iter().zip(pair(&dispatches, &launches, logs.iter().any(has_graph))) {
            places[index] = Some(place);
        }
    }
    places
}

/// A place for each dispatch, or none at all.
fn pair(dispatches: &[&Dispatch], launches: &[&Queued], has_graph: bool) -> Vec<Place> {
    let in_order = |launches: &[&Queued]| {
        let fits = |(dispatch, launch): (&&Dispatch, &&Queued)| {
            launch.thread == launches[0].thread && dispatch.geometry.is_none_or(|it| it == launch.geometry)
        };
        let is_certain = launches.len() == dispatches.len() && dispatches.iter().zip(launches).all(fits);
        is_certain.then(|| launches.iter().map(|launch| launch.place).collect())
    };
    // A launch that raced with a pause or resume may have been collected; if the numbers agree, all were.
    let collected = Vec::from_iter(launches.iter().copied().filter(|launch| launch.collected || launch.raced));
    let is_only_source = !has_graph && dispatches.len() <= collected.len();
    in_order(&collected)
        // rocprofv3 ignores pauses unless it traces markers or selects regions.
        .or_else(|| in_order(launches).filter(|_| !has_graph))
        // Which launch it was does not matter if all had the same ranges.
        .or_else(|| {
            common_place(collected.iter().copied()).filter(|_| is_only_source).map(|it| vec![it; dispatches.len()])
        })
        .unwrap_or_default()
}
