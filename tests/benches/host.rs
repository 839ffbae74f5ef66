//! What `libsqttroctx.so` adds to a program, and how long `record` and `report` take over its log.
//! HIP is the stand-in, whose own cost is the baseline that is taken off.

use std::path::Path;
use std::process::Command;

use sqtt_tests::stand_ins::TIME_CALLS;
use sqtt_tests::{Usage, output, paths, tool};
use tempfile::TempDir;

const CALLS: u64 = 2_000_000;

#[derive(Clone, Copy, PartialEq)]
enum Library {
    Absent,
    Idle,
    Logging,
    /// Logging, under a `--range` that matches nothing.
    Selecting,
}

/// The nanoseconds for each call, and the process's peak KiB.
fn time_calls(what: &str, count: u64, library: Library) -> (f64, u64) {
    let folder = TempDir::new().expect("a temporary folder");
    let mut command = tool(&*TIME_CALLS);
    command.args([what, &count.to_string()]);
    command.envs((library != Library::Absent).then(|| ("LD_PRELOAD", paths::built("libsqttroctx.so"))));
    command.envs(matches!(library, Library::Logging | Library::Selecting).then(|| ("SQTT_HOST_LOG", folder.path())));
    let printed = output(command.envs((library == Library::Selecting).then_some(("SQTT_HOST_RANGE", "^none$"))));
    let (each, peak) = printed.trim().split_once(' ').expect("two numbers");
    (each.parse().expect("nanoseconds"), peak.parse().expect("KiB"))
}

fn calls() {
    let (bare_launch, _) = time_calls("launch", CALLS, Library::Absent);
    println!("{:<58}{:>8}{:>8}", "CPU time added, in ns", "found", "goal");
    for (title, what, library, goal) in [
        ("push and pop, nothing records", "literal", Library::Idle, 10),
        ("push and pop, logging, one name", "literal", Library::Logging, 100),
        ("push and pop, logging, 32 names", "varied", Library::Logging, 100),
        ("push and pop, logging, a new name each time", "unique", Library::Logging, 100),
        ("push and pop, logging under --range, 32 names", "varied", Library::Selecting, 100),
        ("launch, nothing records", "launch", Library::Idle, 200),
        ("launch, logging", "launch", Library::Logging, 200),
        ("launch, logging under --range, not selected", "launch", Library::Selecting, 200),
    ] {
        let baseline = if what == "launch" { bare_launch } else { 0.0 };
        println!("{title:<58}{:>8.1}{goal:>8}", time_calls(what, CALLS, library).0 - baseline);
    }
    println!("{:<58}{bare_launch:>8.1}\n", "baseline: a launch of the stand-in without the library");

    println!("{:<58}{:>8}{:>8}", "Peak memory of a logging program, in KiB, by calls", "10^5", "10^7");
    for (title, what) in [("push and pop, a new name each time", "unique"), ("launch", "launch")] {
        let [short, long] = [100_000, 10_000_000].map(|count| time_calls(what, count, Library::Logging).1);
        println!("{title:<58}{short:>8}{long:>8}");
    }
}

fn time_command(folder: &Path, command: &mut Command) -> String {
    let Usage { wall_seconds, peak_kib, .. } = Usage::of(command.current_dir(folder));
    format!("{wall_seconds:>8.2} s{peak_kib:>9} KiB")
}

fn commands() {
    for launches in ["100000", "1000000"] {
        let folder = TempDir::new().expect("a temporary folder");
        let cli = |arguments: &str| time_command(folder.path(), tool(paths::cli()).args(arguments.split(' ')));
        let program = format!("{} launch {launches}", TIME_CALLS.display());
        println!("\n{launches} launches");
        println!(
            "{:<42}{}",
            "record --host-only, with its report",
            cli(&format!("record --host-only -o run -- {program}"))
        );
        for format in ["table", "perfetto", "html"] {
            println!("{:<42}{}", format!("report --format {format}"), cli(&format!("report run --format {format}")));
        }
        let hash = time_command(folder.path(), tool("sh").args(["-c", "md5sum run/host-*.json"]));
        println!("{:<42}{hash}", "baseline: md5sum of the log");
    }
}

fn main() {
    calls();
    commands();
}
