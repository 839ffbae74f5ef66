//! The `sqtt-runtime` crate, through its example and through this test binary itself.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use sqtt_runtime::{CaptureWindow, Range, StartedRange};
use sqtt_tests::stand_ins::{HIP, PROFILER};
use sqtt_tests::{Artifact, Build, Outcome, assert_has, failure, output, paths, tool};

use crate::support::{Bench, launches};

static WORKLOAD: LazyLock<Artifact> =
    LazyLock::new(|| Build::file(paths::kernel("marker.hip")).targets(&["gfx1100", "gfx942"]).marked().output("app"));

fn example() -> PathBuf {
    paths::built("examples/launch_marker")
}

fn with_stand_in(program: &Path) -> std::process::Command {
    let mut command = tool(example());
    command.arg(program).env("LD_PRELOAD", &*HIP);
    command
}

#[test]
fn without_a_gpu_the_example_says_so_against_the_real_hip() {
    assert_has(&output(tool("ldd").arg(example())), &["libamdhip64.so"]);
    // On a machine that has GPUs, these hide them.
    let hidden = [("HIP_VISIBLE_DEVICES", "-1"), ("ROCR_VISIBLE_DEVICES", "-1")];
    assert_has(&failure(tool(example()).arg(&WORKLOAD.path).envs(hidden)), &["no AMD GPU was found"]);
}

#[test]
fn the_example_launches_the_workload_inside_a_range_and_a_window() {
    let bench = Bench::new();
    let mut record = bench.host_only("", &[example().as_os_str(), WORKLOAD.path.as_os_str()]);
    let outcome = Outcome::of_success(record.env("LD_PRELOAD", &*HIP));
    let markers = WORKLOAD.code_objects("gfx942")[0].table().markers.len();
    assert_has(&outcome.stdout, &[&format!("Stand-in GPU (gfx942:sramecc+:xnack-), {markers} markers")]);
    assert_has(&outcome.stdout, &["took 500µs; the image starts with [0.25, "]);
    let kernel = "brighten(float*, float const*, int)";
    assert_eq!(launches(&bench.log()), [format!("warm-up:{kernel}"), format!("brighten:{kernel}+")]);
}

#[test]
fn an_error_code_newer_than_the_bindings_is_a_value() {
    let message = failure(with_stand_in(&WORKLOAD.path).env("STAND_IN_MALLOC_STATUS", "123456"));
    assert_has(&message, &["hipMalloc failed with hipErrorUnknown (code 123456)"]);
}

#[test]
fn code_that_does_not_fit_is_refused_before_any_launch() {
    let cases = [
        ("gfx942", "brighten(float*, float*)", "takes 2 arguments, not 3"),
        ("gfx942", "brighten(float*, float*, long)", "takes a value of 8 bytes as argument 3, not a value of 4 bytes"),
        ("gfx942", "brighten(float*, long, int)", "as argument 2, not a buffer"),
        ("gfx942", "darken()", "must name exactly one kernel"),
        ("gfx90a", "brighten(float*, float*, int)", "no code for gfx942:sramecc+:xnack-, only for gfx90a"),
    ];
    for (target, signature, cause) in cases {
        let object = Build::bare(&format!("KERNEL {signature} {{}}")).target(target).code_object();
        assert_has(&failure(&mut with_stand_in(object.path())), &[cause]);
    }
}

#[test]
fn a_program_with_the_crate_neither_defines_nor_needs_a_roctx_symbol() {
    let symbols = output(tool("nm").arg("-j").arg(example()));
    assert!(symbols.contains("hipModuleLaunchKernel") && !symbols.lines().any(|symbol| symbol.starts_with("roctx")));
}

/// The guards find ROCTx once for each process, so the test runs itself again with the stand-in preloaded.
#[test]
fn guards_close_their_ranges_and_only_the_outermost_window_is_heard() {
    sqtt_runtime::pause_until_window();
    sqtt_runtime::pause_until_window();
    let (outer, inner) = (CaptureWindow::open(), CaptureWindow::open());
    let started = StartedRange::start("request\0cut");
    drop(Range::push(&"long ".repeat(20)));
    drop(outer);
    sqtt_runtime::mark("m");
    std::thread::spawn(move || drop((started, inner))).join().unwrap();
    if std::env::var_os("STAND_IN_EVENTS").is_none() {
        let (bench, this_test) = (Bench::new(), std::thread::current().name().unwrap().to_owned());
        let mut again = bench.command(&[std::env::current_exe().unwrap().as_os_str()]);
        output(again.args(["--exact", &this_test]).env("LD_PRELOAD", &*PROFILER));
        let long = format!("push {}", "long ".repeat(20));
        assert_eq!(bench.events(), ["pause", "resume", "start request", &long, "pop", "mark m", "stop 101", "pause"]);
    }
}
