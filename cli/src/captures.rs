//! The arguments of the commands that read captures, and the progress line while they do.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use regex::Regex;
use sqtt_trace::capture::{self, Options};
use sqtt_trace::profile::{Basis, Profile};

use crate::targets::TargetArgs;

const REDRAW_INTERVAL: Duration = Duration::from_millis(200);
const CLEAR_LINE: &str = "\r\x1b[K";

#[derive(Default, clap::Args)]
pub struct CaptureArgs {
    /// Only kernels whose name matches this regular expression
    #[arg(short, long, alias = "match", value_name = "REGEX")]
    kernel: Option<Regex>,
    /// Only the files of these dispatch IDs
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    dispatch: Vec<u64>,
    #[command(flatten)]
    targets: TargetArgs,
    /// Which figures of a capture to use [default: markers, unless there are none or the build is in map mode]
    #[arg(long, value_name = "BASIS", ignore_case = true, value_parser = basis())]
    basis: Option<Basis>,
    /// The files to decode at once [default: one for each core, at most 8]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
}

fn basis() -> impl TypedValueParser<Value = Basis> {
    PossibleValuesParser::new(["markers", "instructions", "samples"]).map(|name| match &*name.to_ascii_lowercase() {
        "markers" => Basis::Markers,
        "instructions" => Basis::Instructions,
        _ => Basis::Samples,
    })
}

impl CaptureArgs {
    /// Each thread has its own buffers and sums, so their number bounds memory.
    const DEFAULT_MAX_JOBS: usize = 8;

    pub fn read(
        &self,
        paths: &[PathBuf],
        program: Option<&Path>,
        skip_detail: bool,
        max_slices: u64,
    ) -> anyhow::Result<Profile> {
        let start = Instant::now();
        let last_drawn = Mutex::new(start);
        let draw = |done: u64, total: u64| {
            if let Some(mut last) = last_drawn.try_lock().ok().filter(|last| last.elapsed() >= REDRAW_INTERVAL) {
                *last = Instant::now();
                let (percent, megabytes) = (done * 100 / total.max(1), total / 1_000_000);
                let _ = write!(io::stderr(), "{CLEAR_LINE}Decoding {megabytes} MB: {percent}%");
            }
        };
        let options = Options {
            program,
            targets: self.targets.filter(),
            kernel: self.kernel.as_ref(),
            dispatches: &self.dispatch,
            basis: self.basis,
            skip_detail,
            max_slices,
            progress: io::stderr().is_terminal().then_some(&draw),
        };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = self.jobs.map_or(cores.min(Self::DEFAULT_MAX_JOBS), usize::from);
        let profile =
            rayon::ThreadPoolBuilder::new().num_threads(threads).build()?.install(|| capture::read(paths, &options));
        if last_drawn.lock().is_ok_and(|last| *last != start) {
            let _ = write!(io::stderr(), "{CLEAR_LINE}");
        }
        Ok(profile?)
    }
}
