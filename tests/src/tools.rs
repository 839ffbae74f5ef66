//! Runs programs in the environment of `.toolchain/env`.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Output};
use std::sync::LazyLock;

use crate::paths;

/// The caller's build options are left out, so that they cannot change what a test sees.
static ENVIRONMENT: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    output(Command::new("bash").args(["-c", ". .toolchain/env && env -0"]).current_dir(paths::root()))
        .split('\0')
        .filter_map(|entry| entry.split_once('='))
        .filter(|(name, _)| !name.starts_with("SQTT_") || name.starts_with("SQTT_LLVM_"))
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect()
});

/// A command that finds `hipcc`, the built products and the headers, and has no `SQTT_*` option set.
pub fn tool(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(&*ENVIRONMENT);
    command
}

/// A program of the default compiler's LLVM, such as `opt` or `llvm-objdump`.
pub fn llvm_tool(name: &str) -> Command {
    tool(Path::new(&ENVIRONMENT["SQTT_LLVM_PREFIX"]).join("bin").join(name))
}

pub(crate) fn finish(command: &mut Command) -> Output {
    command.output().unwrap_or_else(|error| panic!("{} did not start: {error}", describe(command)))
}

pub(crate) fn describe(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ")
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// The standard output of a command that must succeed.
#[track_caller]
pub fn output(command: &mut Command) -> String {
    let done = finish(command);
    assert!(done.status.success(), "{}: {}\n{}", describe(command), done.status, text(&done.stderr));
    text(&done.stdout)
}

/// The standard error of a command that must fail cleanly: no signal, panic or crash report.
#[track_caller]
pub fn failure(command: &mut Command) -> String {
    let done = finish(command);
    let message = text(&done.stderr);
    assert!(!done.status.success(), "{} succeeded, and should have failed\n{message}", describe(command));
    let crashed = ["PLEASE submit a bug report", "Stack dump", "panicked at"].iter().any(|sign| message.contains(sign));
    assert!(done.status.code().is_some() && !crashed, "{} crashed: {}\n{message}", describe(command), done.status);
    message
}

/// Asserts that a text holds every one of these parts.
#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} should all be in:\n{text}");
}

/// The least CPU seconds and wall seconds, and the most megabytes of memory, of some runs.
pub fn measure(runs: usize, program: impl AsRef<Path>, arguments: &[&str]) -> [f64; 3] {
    let log = tempfile::NamedTempFile::new().expect("a temporary file");
    let run = |_| {
        let mut time = Command::new("time");
        output(time.args(["-f", "%U %S %e %M", "-o"]).arg(log.path()).arg(program.as_ref()).args(arguments));
        let text = std::fs::read_to_string(log.path()).expect("time wrote its figures");
        let figures = Vec::from_iter(text.split_whitespace().map(|figure| figure.parse::<f64>().expect("a number")));
        [figures[0] + figures[1], figures[2], figures[3] * 1024.0 / 1e6]
    };
    (0..runs).map(run).reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2])]).expect("one run")
}
