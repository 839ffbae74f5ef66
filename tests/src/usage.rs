//! The time and memory that a command takes, for benchmarks.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::{output, tool};

/// What one run took.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    /// User and system time, to a hundredth of a second.
    pub cpu_seconds: f64,
    /// Elapsed time.
    pub wall_seconds: f64,
    /// The most resident memory.
    pub peak_kib: f64,
}

impl Usage {
    /// Runs a command's program and arguments in its folder, under GNU time. It must succeed, and its output is dropped.
    pub fn of(command: &Command) -> Self {
        let log = tempfile::NamedTempFile::new().expect("a temporary file");
        let mut time = tool("/usr/bin/time");
        time.args(["-f", "%U %S %M", "-o"]).arg(log.path()).arg(command.get_program()).args(command.get_args());
        time.current_dir(command.get_current_dir().unwrap_or(".".as_ref())).stdout(Stdio::null());
        let start = Instant::now();
        output(&mut time);
        let wall_seconds = start.elapsed().as_secs_f64();
        let text = fs::read_to_string(log.path()).expect("time wrote its figures");
        let figures = Vec::from_iter(text.split_whitespace().map(|figure| figure.parse::<f64>().expect("a number")));
        Self { cpu_seconds: figures[0] + figures[1], wall_seconds, peak_kib: figures[2] }
    }
}

/// The least CPU seconds and wall seconds, and the most megabytes of memory, of some runs.
pub fn measure(runs: usize, program: impl AsRef<Path>, arguments: &[&str]) -> [f64; 3] {
    let run = |_| {
        let usage = Usage::of(Command::new(program.as_ref()).args(arguments));
        [usage.cpu_seconds, usage.wall_seconds, usage.peak_kib * 1024.0 / 1e6]
    };
    (0..runs).map(run).reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2])]).expect("one run")
}
