//! `record` as a process: exit status, signals, folders and the installed rocprofv3.

use std::ffi::OsStr;
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use sqtt_tests::{Outcome, assert_has, failure, output, paths, tool};

use crate::support::{Bench, launches, script};

#[test]
fn the_programs_exit_status_is_passed_on_with_or_without_rocprofv3() {
    for record in [Bench::host_only, Bench::record] {
        let bench = Bench::new();
        assert_eq!(Outcome::of(&mut record(&bench, "", &script("launch k exit 42"))).status.code(), Some(42));
        assert_eq!(launches(&bench.log()), [":k+"]);
    }
}

#[test]
fn a_signal_to_record_reaches_the_program_and_then_ends_record_too() {
    for (name, number) in [("TERM", 15), ("USR1", 10)] {
        let bench = Bench::new();
        let mut command = bench.record("", &script("launch k say ready sleep 60000"));
        let mut record = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(record.stdout.take().unwrap()).lines();
        assert_eq!(lines.next().unwrap().unwrap(), "ready");
        output(tool("bash").args(["-c", &format!("kill -{name} {}", record.id())]));
        assert_eq!(record.wait().unwrap().signal(), Some(number));
        assert_eq!(launches(&bench.log()), [":k+"]);
    }
}

#[test]
fn an_earlier_capture_is_never_overwritten() {
    let bench = Bench::new();
    output(&mut bench.host_only("", &script("launch first")));
    assert_has(&failure(&mut bench.host_only("", &script("launch second"))), &["run already holds a capture"]);
    assert_eq!(launches(&bench.log()), [":first+"]);

    let by_hand = Bench::new();
    by_hand.write("run/node/1_2_shader_engine_0_1.att", "");
    assert_has(&failure(&mut by_hand.record("", &script("launch k"))), &["run already holds a capture"]);
}

#[test]
fn without_a_named_folder_each_run_gets_a_new_one() {
    let bench = Bench::new();
    for folder in ["sqtt-capture", "sqtt-capture-2"] {
        output(bench.cli("record --host-only --").args(script("launch k")));
        assert_eq!(bench.report(folder)["host"]["launches"], 1);
    }
}

#[test]
fn a_program_that_cannot_run_gives_a_shells_status_and_leaves_nothing() {
    let bench = Bench::new();
    bench.write("plain", "");
    for (program, status, cause) in [
        ("./absent", 127, "No such file"),
        ("plain", 127, "did you mean ./plain"),
        ("./plain", 126, "not an executable"),
    ] {
        let outcome = Outcome::of(&mut bench.host_only("", &[OsStr::new(program)]));
        assert_eq!(outcome.status.code(), Some(status));
        assert_has(&outcome.stderr, &[cause]);
    }
    assert!(!bench.path("run").exists());
}

#[test]
fn an_empty_capture_comes_with_its_cause() {
    let bench = Bench::new();
    assert_has(
        &Outcome::of_success(&mut bench.host_only("", &[OsStr::new("true")])).stderr,
        &["no kernel launch was seen"],
    );
    assert!(launches(&bench.log()).is_empty());

    let outcome = Outcome::of_success(&mut Bench::new().record("--selected-regions", &script("launch k")));
    assert_has(&outcome.stdout, &["collection is off until roctxProfilerResume"]);
    assert_has(
        &Outcome::of_success(&mut Bench::new().record("", &script("launch k"))).stderr,
        &["kernels ran, but no wave was traced"],
    );
}

#[test]
fn an_option_that_the_installed_rocprofv3_lacks_is_refused_before_the_run() {
    let cases = [
        ("", "--att", "has no --att: the thread trace needs ROCm 7"),
        ("--no-detail", "--att-no-detail", "leave out --no-detail"),
        ("--range a", "--selected-regions", "has no --selected-regions: --range"),
    ];
    for (options, lacks, message) in cases {
        let bench = Bench::new();
        assert_has(&failure(bench.record(options, &script("launch k")).env("STAND_IN_LACKS", lacks)), &[message]);
        assert!(bench.events().is_empty() && !bench.path("run").exists());
    }
}

#[test]
fn a_run_that_rocprofv3_refuses_can_be_repeated_into_the_same_folder() {
    let bench = Bench::new();
    assert_has(
        &failure(&mut bench.record("--rocprofv3-arg --no-such-option", &script("launch k"))),
        &["unrecognized arguments"],
    );
    output(&mut bench.record("", &script("launch k")));
}

#[test]
fn the_printed_command_runs_in_a_shell_and_dry_run_itself_does_nothing() {
    let bench = Bench::new();
    let program = [script("push"), vec![OsStr::new("it's $HOME")], script("launch k pop").split_off(1)].concat();
    let mut dry_run = bench.record("--dry-run --range 's.\\$", &program);
    let line = output(&mut dry_run);
    assert!(bench.events().is_empty() && !bench.path("run").exists());
    let profiler = dry_run.get_envs().filter_map(|(name, value)| Some((name, value?)));
    output(bench.command(&["sh", "-c", &line].map(OsStr::new)).envs(profiler));
    assert_eq!(crate::support::dispatches_by_range(&bench.report("run")), ["it's $HOME:k=1"]);
}

#[test]
fn an_installation_under_a_path_with_a_space_is_preloaded() {
    let bench = Bench::new();
    fs::create_dir(bench.path("my tools")).unwrap();
    for name in ["sqtt-markers", "libsqttroctx.so"] {
        output(tool("cp").arg(paths::built(name)).arg(bench.path("my tools")));
    }
    let mut command = bench.command(&[bench.path("my tools/sqtt-markers").as_os_str()]);
    let printed = output(command.args(["record", "--host-only", "--", "cat", "/proc/self/maps"]));
    assert_has(&printed, &["my tools/libsqttroctx.so"]);
}
