//! Runs programs in the environment of `.toolchain/env`.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, ExitStatus};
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

pub(crate) fn describe(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ")
}

/// What one run of a command did.
pub struct Outcome {
    /// How it ended.
    pub status: ExitStatus,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl Outcome {
    /// Runs a command to its end.
    pub fn of(command: &mut Command) -> Self {
        let done = command.output().unwrap_or_else(|error| panic!("{} did not start: {error}", describe(command)));
        let [stdout, stderr] = [done.stdout, done.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { status: done.status, stdout, stderr }
    }

    /// Runs a command that must succeed.
    #[track_caller]
    pub fn of_success(command: &mut Command) -> Self {
        let done = Self::of(command);
        assert!(done.status.success(), "{}: {}\n{}", describe(command), done.status, done.stderr);
        done
    }
}

/// The standard output of a command that must succeed.
#[track_caller]
pub fn output(command: &mut Command) -> String {
    Outcome::of_success(command).stdout
}

/// The standard error of a command that must fail cleanly: no signal, panic or crash report.
#[track_caller]
pub fn failure(command: &mut Command) -> String {
    let Outcome { status, stderr: message, .. } = Outcome::of(command);
    assert!(!status.success(), "{} succeeded, and should have failed\n{message}", describe(command));
    let crashed = ["PLEASE submit a bug report", "Stack dump", "panicked at"].iter().any(|sign| message.contains(sign));
    assert!(status.code().is_some() && !crashed, "{} crashed: {status}\n{message}", describe(command));
    message
}

/// Asserts that a text holds every one of these parts.
#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} should all be in:\n{text}");
}
