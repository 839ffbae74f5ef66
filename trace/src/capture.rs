//! From the files of a profiling run to a [`Profile`].
//!
//! ```no_run
//! use sqtt_trace::capture::{self, Options};
//!
//! let profile = capture::read(&["run".into()], &Options::default())?;
//! for kernel in &profile.kernels {
//!     for (path, scope) in kernel.paths() {
//!         println!("{} {path:?}: {} cycles", kernel.name, scope.total);
//!     }
//! }
//! # Ok::<(), capture::Error>(())
//! ```

mod address;
mod advice;
mod by_address;
mod clock;
mod code;
mod decoded;
mod faults;
mod inputs;
pub(crate) mod json;
mod markers;
mod names;
mod raw;
mod replay;
mod tally;
mod totals;
mod tracks;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use regex::Regex;

use crate::att::{Family, RealTime};
use crate::file::Bytes;
use crate::host;
use crate::profile::{Basis, Problem, Profile, StoredError};
use crate::program::{ProgramError, TargetFilter};
use code::{Code, Decoded};
use inputs::{Batch, Inputs, Run, Source};
use names::{Clue, Identity, Names, Origin};
use totals::Totals;

/// A file of this name in a capture's folder marks it as made up by a program.
pub const SYNTHETIC_FILE: &str = "synthetic.txt";

/// What to read, and how much of it.
#[derive(Clone, Default)]
pub struct Options<'a> {
    /// The program or ID file that names the markers, for captures without their code objects.
    pub program: Option<&'a Path>,
    /// Which of the program's targets ran. Needed only if their IDs differ within one GPU family.
    pub targets: TargetFilter,
    /// Keeps only the kernels whose name matches.
    pub kernel: Option<&'a Regex>,
    /// Keeps only the files of these dispatch IDs; all if it is empty.
    pub dispatches: &'a [u64],
    /// Which figures to report. By default those of waves, unless the build is in map mode or there are none.
    pub basis: Option<Basis>,
    /// Passes over instruction tokens. That is faster, and no scope gets a [`Why`](crate::profile::Why).
    pub skip_detail: bool,
    /// The most slices to keep in [`Profile::timeline`], at 32 bytes each. With 0 there is no timeline.
    pub max_slices: u64,
    /// Called now and then, from any thread, with the bytes that are done and their total.
    pub progress: Option<&'a (dyn Fn(u64, u64) + Sync)>,
}

impl Options<'_> {
    fn selects(&self, kernel: &str) -> bool {
        self.kernel.is_none_or(|pattern| pattern.is_match(kernel))
    }
}

/// Why there is no profile at all. Whatever leaves something to report is a [`Problem`] instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A path that the user gave cannot be read.
    #[error("{}: {error}", path.display())]
    Unreadable {
        /// The path.
        path: PathBuf,
        /// The cause.
        error: io::Error,
    },
    /// A saved report cannot be read.
    #[error("{}: {error}", path.display())]
    Stored {
        /// The file.
        path: PathBuf,
        /// The cause.
        error: StoredError,
    },
    /// [`Options::program`] cannot be read.
    #[error(transparent)]
    Program(#[from] ProgramError),
    /// Every trace that was found is bad.
    #[error("{}", Vec::from_iter(.0.iter().map(Problem::to_string)).join("\n"))]
    AllBad(Vec<Problem>),
    /// The paths hold nothing from a GPU.
    #[error("{message}")]
    NoTrace {
        /// The paths, and what to do.
        message: String,
        /// Whether the other files or the options show that there should be a trace.
        was_expected: bool,
    },
    /// The paths hold nothing to report, or things that do not go together. The text says what to do.
    #[error("{0}")]
    Unsuitable(String),
}

/// Reads capture folders, `.att` files, `ui_output` folders and PC samples as one profile, or else one saved report.
/// Files are decoded in parallel, and the result does not depend on the number of threads.
pub fn read(paths: &[PathBuf], options: &Options) -> Result<Profile, Error> {
    let host = host::Files::find(paths);
    let device_paths = Vec::from_iter(paths.iter().filter(|path| !host.holds(path)).cloned());
    let device = match by_address::read(paths, options)? {
        by_address::Outcome::Profile(profile) => Ok(*profile),
        by_address::Outcome::Nothing(advice) => read_device(&device_paths, options).map(|mut profile| {
            let has_scopes = profile.kernels.iter().any(|kernel| kernel.has_scopes());
            profile.notes.extend(advice.filter(|_| !has_scopes).map(str::to_owned));
            profile
        }),
    };
    let (mut profile, no_trace) = match device {
        Err(error @ Error::NoTrace { .. }) if !host.is_empty() => (Profile::default(), Some(error)),
        profile => (profile?, None),
    };
    host.add_to(&mut profile, options.kernel, options.max_slices);
    match no_trace {
        Some(_) if profile.host.is_none() && !profile.is_complete() => Err(Error::AllBad(profile.problems)),
        Some(error) if profile.host.is_none() => Err(host.why_empty().map_or(error, Error::Unsuitable)),
        Some(error @ Error::NoTrace { was_expected: true, .. }) => {
            profile.notes.insert(0, error.to_string());
            Ok(profile)
        }
        _ => Ok(profile),
    }
}

fn read_device(paths: &[PathBuf], options: &Options) -> Result<Profile, Error> {
    let inputs = Inputs::find(paths, options.dispatches)?;
    let described = || Vec::from_iter(paths.iter().map(|path| path.display().to_string())).join(", ");
    let why_nothing = match (&inputs.other_files[..], paths.len()) {
        ([file], 1) => return read_saved(file, options),
        ([file, ..], _) => {
            let why = "a saved report cannot be added to other inputs: pass the captures, or compare them with `diff`";
            return Err(Error::Unsuitable(format!("{}: {why}", file.display())));
        }
        _ if !inputs.sources.is_empty() => return read_waves(&inputs, options),
        _ if !options.dispatches.is_empty() => "no trace has one of the dispatch IDs that were asked for",
        _ if inputs.code_objects.is_empty() => {
            "no thread trace (.att) and no ui_output folder in or below it. `sqtt-markers record` makes a capture"
        }
        _ => {
            "there are code objects but no thread trace: no dispatch was traced. Check that the kernel filter, the \
             dispatch range and the selected regions admit one"
        }
    };
    let was_expected = !inputs.code_objects.is_empty() || !options.dispatches.is_empty();
    Err(Error::NoTrace { message: format!("{}: {why_nothing}", described()), was_expected })
}

fn no_such_kernel<'a>(names: impl ExactSizeIterator<Item = &'a String>) -> Error {
    Error::Unsuitable(format!("no kernel matches the pattern; there are {}", advice::some_of(names)))
}

fn read_saved(path: &Path, options: &Options) -> Result<Profile, Error> {
    let bytes = Bytes::map(path).map_err(|error| Error::Unreadable { path: path.to_owned(), error })?;
    let mut profile = Profile::from_json(&bytes).map_err(|error| Error::Stored { path: path.to_owned(), error })?;
    if !options.dispatches.is_empty() {
        return Err(Error::Unsuitable(format!("{}: a saved report cannot be split by dispatch", path.display())));
    }
    if options.kernel.is_some() && !profile.kernels.iter().any(|kernel| options.selects(&kernel.name)) {
        return Err(no_such_kernel(profile.kernels.iter().map(|kernel| &kernel.name)));
    }
    profile.kernels.retain(|kernel| options.selects(&kernel.name));
    Ok(profile)
}

fn read_waves(inputs: &Inputs, options: &Options) -> Result<Profile, Error> {
    let program = options.program.map(|path| Code::of_program(path, &options.targets));
    let names = Names::new(&inputs.code_objects, program.transpose()?.unwrap_or_default());
    let sizes: Vec<u64> = inputs.sources.iter().map(|(_, source)| source.size().max(1)).collect();
    let (done, total) = (AtomicU64::new(0), sizes.iter().sum::<u64>());
    let progress = |bytes| {
        options.progress.inspect(|report| report(done.fetch_add(bytes, Ordering::Relaxed) + bytes, total));
    };
    let has_several_runs = inputs.batches.iter().any(|batch| batch.run != inputs.batches[0].run);
    let read_source = |((batch_index, source), &size): (&(u32, Source), &u64)| {
        let batch = &inputs.batches[*batch_index as usize];
        let job = Job {
            options,
            names: &names,
            batch,
            batch_index: *batch_index,
            code_run: inputs.code_run(batch),
            names_run: has_several_runs || batch.dispatch.is_none(),
            // A share by size, so that no thread's luck decides which slices are kept.
            max_slices: (u128::from(options.max_slices) * u128::from(size)).div_ceil(total.into()) as u64,
            progress: &progress,
        };
        match source {
            Source::Raw { engine, path, decoded } => raw::read(&job, path, *engine, decoded.as_deref()),
            Source::Decoded { folder } => {
                let totals = decoded::read(&job, folder);
                progress(size);
                totals
            }
        }
    };
    let totals = inputs.sources.par_iter().zip(&sizes).map(read_source).reduce(Totals::default, Totals::merge);
    if totals.sources_read == 0 {
        return Err(Error::AllBad(totals.problems));
    }
    let unselected = totals.unselected.clone();
    let profile = Profile { synthetic: inputs.is_synthetic, ..totals.into_profile(&inputs.batches) };
    if profile.kernels.is_empty() && !unselected.is_empty() {
        Err(no_such_kernel(unselected.iter()))
    } else {
        Ok(profile)
    }
}

/// What the reader of one file or folder works with.
struct Job<'a> {
    options: &'a Options<'a>,
    names: &'a Names,
    batch: &'a Batch,
    batch_index: u32,
    code_run: &'a Run,
    /// Whether titles need the run to tell them apart.
    names_run: bool,
    max_slices: u64,
    progress: &'a dyn Fn(u64),
}

impl Job<'_> {
    /// A kernel, and whether its waves go on the timeline.
    fn identify<'d>(
        &self,
        clue: Clue,
        family: Option<Family>,
        decoded: impl FnOnce() -> &'d Decoded,
    ) -> (Identity, bool) {
        let identity = self.names.identify(clue, Origin { run: self.code_run, family }, decoded);
        let may_be_selected =
            identity.symbol.as_ref().is_none_or(|it| self.options.selects(&sqtt_format::demangle(it)));
        (identity, self.max_slices > 0 && may_be_selected)
    }

    /// The name of one shader engine's group of tracks.
    fn title(&self, engine: Option<u64>) -> String {
        let numbers = [("dispatch", self.batch.dispatch), ("GPU", self.batch.agent), ("shader engine", engine)];
        let numbers = numbers.into_iter().filter_map(|(what, number)| Some(format!("{what} {}", number?)));
        Vec::from_iter(self.names_run.then(|| self.batch.run_name()).into_iter().chain(numbers)).join(", ")
    }
}

/// The shader clock's rate between two readings of a counter that runs at `rate`.
fn hertz(first: RealTime, last: RealTime, rate: u64) -> Option<f64> {
    let (cycles, ticks) = (last.time.checked_sub(first.time)?, last.ticks.checked_sub(first.ticks)?);
    (cycles > 0 && ticks > 0 && rate > 0).then(|| cycles as f64 / ticks as f64 * rate as f64)
}
