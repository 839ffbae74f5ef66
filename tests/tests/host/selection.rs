//! `record --range`, and the other choices that `libsqttroctx.so` makes for rocprofv3.

use sqtt_tests::{Outcome, assert_has, output};

use crate::support::{Bench, dispatches_by_range, launches, log_of, script};

#[test]
fn each_launch_in_a_matching_range_gets_a_window_that_holds_all_of_it_and_nothing_else() {
    let bench = Bench::new();
    output(&mut bench.record(
        "--range ^step",
        &script("launch early push step push inner launch k pop pop push other launch late pop"),
    ));
    let mut events = bench.events();
    events.retain(|event| !event.starts_with("push") && event != "pop");
    assert_eq!(events, ["dispatch early", "wait", "resume", "dispatch k", "wait", "pause", "dispatch late"]);
    assert_eq!(launches(&bench.log()), [":early", "step/inner:k+", "other:late"]);
    assert_eq!(dispatches_by_range(&bench.report("run")), ["step/inner:k=1"]);
}

#[test]
fn no_other_threads_launch_gets_into_a_window() {
    let bench = Bench::new();
    let busy = "thread repeat 1500 launch other end end";
    output(
        &mut bench
            .record("--range step", &script(&format!("quiet {busy} {busy} push step repeat 500 launch k end pop"))),
    );
    assert_eq!(dispatches_by_range(&bench.report("run")), ["step:k=500"]);
}

#[test]
fn the_programs_own_pauses_hold_and_its_resumes_do_not_widen_the_capture() {
    let bench = Bench::new();
    let words = "push step launch a pause launch b resume launch c pop launch d";
    let outcome = Outcome::of_success(&mut bench.record("--range step", &script(words)));
    assert_eq!(dispatches_by_range(&bench.report("run")), ["step:a=1", "step:c=1"]);
    assert_has(&outcome.stdout, &["because the program had paused collection: 1"]);
    assert_eq!(launches(&log_of("--range step --selected-regions", words)), ["step:a", "step:b", "step:c+", ":d"]);
}

#[test]
fn a_started_range_selects_on_every_thread_while_it_is_open() {
    let log = log_of("--range request", "launch a start request thread launch b stop 1 launch c end");
    assert_eq!(launches(&log), [":a", ":b+", ":c"]);
}

#[test]
fn kernel_and_dispatch_narrow_a_range_or_a_region() {
    let words = "launch k resume push step repeat 4 launch k launch other end pop";
    for options in ["--range step", "--selected-regions"] {
        let found = launches(&log_of(&format!("{options} --kernel ^k --dispatch 2,4"), words));
        let collected = Vec::from_iter((0..found.len()).filter(|&index| found[index].ends_with('+')));
        assert_eq!(collected, [3, 7], "{options}");
    }
}

#[test]
fn graphs_and_launches_beside_a_stream_capture_are_reported_and_left_out() {
    let bench = Bench::new();
    let words = "push step capture launch k thread push step launch beside pop end end launch-graph launch after pop";
    let outcome = Outcome::of_success(&mut bench.record("--range step", &script(words)));
    assert_has(&outcome.stdout, &["the kernels of a graph cannot be selected: 1"]);
    assert_has(&outcome.stdout, &["a stream capture was under way: 1"]);
    assert_eq!(dispatches_by_range(&bench.report("run")), ["step:after=1"]);
}

#[test]
fn a_range_that_never_matches_is_named_as_the_cause_of_an_empty_capture() {
    let outcome = Outcome::of_success(&mut Bench::new().record("--range stpe", &script("push step launch k pop")));
    assert_has(&outcome.stdout, &["No launch was collected, of 1: none matched --range"]);
    assert_has(&outcome.stderr, &["the capture is empty"]);
}

#[test]
fn the_programs_own_windows_wait_for_the_gpu_under_selected_regions_only() {
    let words = "pause launch early resume resume launch k pause pause";
    let waiting = "pause,dispatch early,wait,resume,resume,dispatch k,wait,pause,pause";
    for (options, expected) in [("--selected-regions", waiting), ("", &waiting.replace("wait,", ""))] {
        let bench = Bench::new();
        output(&mut bench.record(options, &script(words)));
        assert_eq!(bench.events().join(","), expected);
    }
}
