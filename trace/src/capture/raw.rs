//! Reads one `.att` file.

use std::cell::LazyCell;
use std::path::Path;

use super::code::Code;
use super::decoded::symbol_of;
use super::names::Clue;
use super::replay::{Replay, Wave};
use super::totals::{Engine, Totals};
use super::{Job, hertz};
use crate::att::{self, Record, Summary, Trace, WaveEnd, WaveSink, WaveStart};
use crate::profile::{Problem, ProblemKind};

struct Sink<'r, 'a, const DETAIL: bool> {
    replay: &'r mut Replay<'a>,
    progress: &'r dyn Fn(u64),
}

impl<const DETAIL: bool> WaveSink for Sink<'_, '_, DETAIL> {
    type Wave = Box<Wave>;
    const DETAIL: bool = DETAIL;

    fn begin(&mut self, start: WaveStart) -> Self::Wave {
        Box::new(self.replay.begin(start))
    }

    #[inline]
    fn record(&mut self, wave: &mut Self::Wave, record: Record<'_>) {
        self.replay.record(wave, record);
    }

    fn finish(&mut self, wave: Self::Wave, end: WaveEnd<'_>) {
        self.replay.finish(*wave, end);
    }

    fn progress(&mut self, bytes: u64) {
        (self.progress)(bytes);
    }
}

/// `decoded` is AMD's decoding of the same dispatch, which can stand in for missing code objects.
pub(super) fn read(job: &Job, path: &Path, engine: Option<u64>, decoded: Option<&Path>) -> Totals {
    let file = path.display().to_string();
    decode(job, path, &file, engine, decoded).unwrap_or_else(|error| {
        let kind = if matches!(error, att::Error::Zeros) { ProblemKind::EmptyBuffer } else { ProblemKind::Unreadable };
        Totals::of_problem(&file, kind, error.to_string())
    })
}

fn decode(
    job: &Job,
    path: &Path,
    file: &str,
    engine: Option<u64>,
    decoded: Option<&Path>,
) -> Result<Totals, att::Error> {
    let trace = Trace::open(path)?;
    let copies = LazyCell::new(|| decoded.and_then(|folder| Code::of_decoded(folder).ok()).unwrap_or_default());
    let identify = |start: &WaveStart| {
        let by = |clue: Clue| job.identify(clue, Some(trace.family()), || &*copies);
        let found = by(Clue::Entry(start.entry));
        let is_unknown = found.0.symbol.is_none() && found.0.markers.is_none();
        let symbol = decoded.zip(engine).filter(|_| is_unknown).and_then(|(folder, se)| symbol_of(folder, se, start));
        symbol.map_or(found, |symbol| by(Clue::Symbol(&symbol)))
    };
    let mut is_first_pass = true;
    let (mut replay, summary) = Replay::run(&identify, job.batch_index, job.max_slices, |replay| {
        let progress: &dyn Fn(u64) = if std::mem::take(&mut is_first_pass) { job.progress } else { &|_| {} };
        if job.options.skip_detail {
            trace.waves(&mut Sink::<false> { replay, progress })
        } else {
            trace.waves(&mut Sink::<true> { replay, progress })
        }
    })?;
    if let Some(damage) = summary.damage.filter(|_| summary.waves_started == 0) {
        return Ok(Totals::of_problem(file, ProblemKind::Damaged, damage.to_string()));
    }

    let Summary { packets_lost, waves_without_start, records_without_wave, real_time, real_time_hz, damage, .. } =
        summary;
    replay.faults.lost_packets = packets_lost;
    replay.faults.cut_waves += waves_without_start;
    replay.faults.orphan_records = records_without_wave;
    let hertz = real_time.zip(real_time_hz).and_then(|([first, last], rate)| hertz(first, last, rate));
    let mut totals = Totals::of_replay(replay, &Engine { file, title: job.title(engine), hertz }, job.options);
    totals.problems.extend(damage.map(|damage| Problem {
        file: file.to_owned(),
        kind: ProblemKind::Damaged,
        count: 1,
        message: format!("{damage}; the rest of the file is left out"),
    }));
    totals.sources_read = 1;
    Ok(totals)
}
