//! Runs the scripted program and `sqtt-markers` in a temporary folder, and reads what they leave.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
pub use sqtt_tests::json::list;
use sqtt_tests::stand_ins::{self, PROFILER, SCRIPTED};
use sqtt_tests::{output, paths, tool};
use tempfile::TempDir;

/// The scripted program with a script.
pub fn script(words: &str) -> Vec<&OsStr> {
    [SCRIPTED.as_os_str()].into_iter().chain(words.split_whitespace().map(OsStr::new)).collect()
}

/// The texts under one key of each item.
pub fn texts<'json>(items: &'json Value, key: &str) -> Vec<&'json str> {
    list(items).iter().map(|item| item[key].as_str().expect("a text")).collect()
}

pub fn joined(names: &Value) -> String {
    Vec::from_iter(list(names).iter().map(|name| name.as_str().expect("a name"))).join("/")
}

/// Each launch of a log as `ranges:kernel`, with `+` after it if it was collected.
pub fn launches(log: &Value) -> Vec<String> {
    let line = |launch: &Value| {
        let collected = if launch["collected"] == true { "+" } else { "" };
        format!("{}:{}{collected}", joined(&launch["ranges"]), launch["kernel"].as_str().expect("a name"))
    };
    list(&log["launches"]).iter().map(line).collect()
}

/// Each kernel of a report's host part as `ranges:kernel=figure`, where that figure is not 0.
pub fn kernels_by_range(report: &Value, figure: impl Fn(&Value) -> &Value) -> Vec<String> {
    let mut lines = Vec::new();
    for range in list(&report["host"]["ranges"]) {
        let place = if list(&range["path"]).is_empty() {
            format!("({})", range["origin"].as_str().unwrap())
        } else {
            joined(&range["path"])
        };
        for kernel in list(&range["kernels"]).iter().filter(|kernel| figure(kernel).as_u64().is_some_and(|it| it > 0)) {
            lines.push(format!("{place}:{}={}", kernel["name"].as_str().unwrap(), figure(kernel)));
        }
    }
    lines.sort();
    lines
}

pub fn dispatches_by_range(report: &Value) -> Vec<String> {
    kernels_by_range(report, |kernel| &kernel["dispatches"])
}

/// A temporary folder in which commands run. Captures go to `run` inside it.
pub struct Bench(TempDir);

impl Bench {
    pub fn new() -> Self {
        Self(TempDir::new().expect("a temporary folder"))
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    pub fn command(&self, words: &[&OsStr]) -> Command {
        let mut command = tool(words[0]);
        command.args(&words[1..]).current_dir(self.0.path()).env("STAND_IN_EVENTS", self.path("events"));
        command
    }

    pub fn cli(&self, arguments: &str) -> Command {
        let mut command = self.command(&[paths::cli().as_os_str()]);
        command.args(arguments.split_whitespace());
        command
    }

    pub fn host_only(&self, options: &str, program: &[&OsStr]) -> Command {
        let mut command = self.cli(&format!("record --host-only -o run {options} --"));
        command.args(program);
        command
    }

    /// `record` with the stand-in rocprofv3.
    pub fn record(&self, options: &str, program: &[&OsStr]) -> Command {
        let mut command = self.cli(&format!("record -o run {options} --rocprofv3"));
        command.arg(stand_ins::rocprofv3()).arg("--").args(program).env("STAND_IN_PROFILER", &*PROFILER);
        command
    }

    /// The launch logs in `run`, the one with the earliest process ID first.
    pub fn logs(&self) -> Vec<Value> {
        let mut paths = Vec::from_iter(fs::read_dir(self.path("run")).unwrap().map(|entry| entry.unwrap().path()));
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
        paths.sort_by_key(|path| (path.as_os_str().len(), path.clone()));
        paths.iter().map(|path| serde_json::from_slice(&fs::read(path).unwrap()).expect("valid JSON")).collect()
    }

    #[track_caller]
    pub fn log(&self) -> Value {
        let [log] = self.logs().try_into().expect("one launch log");
        log
    }

    #[track_caller]
    pub fn report(&self, paths: &str) -> Value {
        serde_json::from_str(&output(&mut self.cli(&format!("report --format json {paths}")))).expect("valid JSON")
    }

    /// What the stand-in profiler heard, in order.
    pub fn events(&self) -> Vec<String> {
        fs::read_to_string(self.path("events")).unwrap_or_default().lines().map(String::from).collect()
    }
}

/// The launch log of a script under `record --host-only`.
#[track_caller]
pub fn log_of(options: &str, words: &str) -> Value {
    let bench = Bench::new();
    output(&mut bench.host_only(options, &script(words)));
    bench.log()
}
