//! From launches to dispatches to device scopes, through `record` and `report`.

use std::fs;

use serde_json::Value;
use sqtt_format::Word;
use sqtt_tests::sampling::SampledRun;
use sqtt_tests::stand_ins::{self, PROFILER};
use sqtt_tests::{Build, Outcome, assert_has, output};
use sqtt_trace::att::{self, Family, Location, ShaderData, Writer};
use sqtt_trace::program::CodeObject;

use crate::support::{Bench, dispatches_by_range, kernels_by_range, list, script};

/// Gives the stand-in profiler a trace for the kernels `k` and `other`: one wave, 400 cycles of it in the scope `fill`.
fn with_traces(bench: &Bench, options: &str, words: &str) -> Outcome {
    const LOAD_ADDRESS: u64 = 0x7000_0000;
    let source = r#"KERNEL k(int* out) { SQTT_SCOPE("fill"); *out = 1; } KERNEL other(int* out) { SQTT_SCOPE("fill"); *out = 2; }"#;
    let object = Build::bare(source).marked().code_object();
    bench.write("traces/code.out", object.bytes());
    let id = |name: &str| object.table().markers.iter().find(|marker| marker.name == name).unwrap().id.unwrap();
    for kernel in CodeObject::open(object.path()).unwrap().kernels().unwrap() {
        let location = Location { cu: 0, simd: 0, slot: 0 };
        let mut writer = Writer::new(Family::Gfx9, Location { cu: 1, ..location });
        writer.code_object(4, att::CodeObject { id: 1, load_address: LOAD_ADDRESS, size: 1 << 20, preloaded: true });
        writer.dispatch(40, LOAD_ADDRESS + kernel.address);
        writer.wave_start(80, location);
        let words = [Word::Enter(id(&kernel.symbol)), Word::Enter(id("fill")), Word::Exit, Word::Exit];
        for (time, word) in [100, 200, 600, 700].into_iter().zip(words) {
            writer.shader_data(ShaderData { time, location, value: word.encode(), short: false });
        }
        writer.wave_end(800, location);
        bench.write(&format!("traces/{}.att", kernel.symbol), writer.finish());
    }
    Outcome::of_success(bench.record(options, &script(words)).env("STAND_IN_TRACES", bench.path("traces")))
}

#[test]
fn a_sampled_run_is_reported_by_scope_without_naming_the_program() {
    let source = r#"KERNEL k(volatile int* out) { SQTT_SCOPE("fill"); *out = 1; }"#;
    let (object, bench) = (Build::bare(source).mapped().code_object(), Bench::new());
    output(&mut bench.record("--method host-trap", &script("push step launch k pop")));
    // The stand-in takes no samples, so the interpreter's join its results.
    let files = sqtt_trace::file::files_under(&bench.path("run")).unwrap();
    let results = files.iter().find(|file| file.to_string_lossy().ends_with("_results.json")).unwrap();
    let store = object.instructions().iter().find(|it| it.text.contains("_store_")).unwrap().address;
    let run = SampledRun { uri: format!("file://{}", object.path().display()), ..SampledRun::new(&object) };
    let mut joined: Value = serde_json::from_slice(&fs::read(results).unwrap()).unwrap();
    run.write(results, [(1, Some(store)); 5]);
    let sampled: Value = serde_json::from_slice(&fs::read(results).unwrap()).unwrap();
    let (process, sampled) = (&mut joined["rocprofiler-sdk-tool"][0], &sampled["rocprofiler-sdk-tool"][0]);
    for key in ["/code_objects", "/kernel_symbols", "/strings", "/buffer_records/pc_sample_host_trap"] {
        let (parent, name) = key.rsplit_once('/').unwrap();
        process.pointer_mut(parent).unwrap()[name] = sampled.pointer(key).unwrap().clone();
    }
    fs::write(results, joined.to_string()).unwrap();

    let report = bench.report("run");
    assert_eq!((&report["scopes"][1]["path"][0], &report["scopes"][1]["total_samples"]), (&"fill".into(), &5.into()));
    assert_eq!(fill_cycles(&report), ["step:k=5"]);
}

fn fill_cycles(report: &Value) -> Vec<String> {
    kernels_by_range(report, |kernel| &kernel["scopes"][1]["total"])
}

fn remove_files(bench: &Bench, is_unwanted: impl Fn(&str) -> bool) {
    let files = sqtt_trace::file::files_under(&bench.path("run")).unwrap();
    let unwanted = Vec::from_iter(files.iter().filter(|file| is_unwanted(file.file_name().unwrap().to_str().unwrap())));
    assert!(!unwanted.is_empty());
    unwanted.into_iter().for_each(|file| fs::remove_file(file).unwrap());
}

const TWO_PHASES: &str = "push warm launch k launch other pop push step push inner launch k pop launch other pop";

#[test]
fn device_scopes_appear_under_the_range_that_launched_the_traced_dispatch() {
    let bench = Bench::new();
    let outcome = with_traces(&bench, "--dispatch 2", TWO_PHASES);
    assert_eq!(fill_cycles(&bench.report("run")), ["step/inner:k=400", "step:other=400"]);
    assert_has(&outcome.stdout, &["Host: 4 launches, 4 collected, 4 dispatches."]);
    assert_has(&outcome.stdout, &["\n  inner "]);

    // rocprofv3's own files are enough here, by the correlation IDs.
    remove_files(&bench, |name| name.starts_with("host-"));
    assert_eq!(fill_cycles(&bench.report("run")), ["step/inner:k=400", "step:other=400"]);
}

#[test]
fn the_traces_of_windows_are_tied_by_their_number_even_without_a_kernel_trace() {
    let bench = Bench::new();
    with_traces(&bench, "--range a|b", "launch k push a launch k launch k pop push b launch k pop");
    remove_files(&bench, |name| name.ends_with("results.json"));
    assert_eq!(fill_cycles(&bench.report("run")), ["a:k=800", "b:k=400"]);
}

#[test]
fn a_trace_that_could_come_from_either_of_two_ranges_is_put_under_neither() {
    let bench = Bench::new();
    with_traces(&bench, "", "push a launch k launch other pop push b launch k pop");
    remove_files(&bench, |name| name.ends_with("results.json"));
    let report = bench.report("run");
    assert_eq!(fill_cycles(&report), ["(unknown):k=400", "a:other=400"]);
    assert_has(&report["notes"].to_string(), &["Traced dispatches that cannot be tied to a launch with certainty: 1."]);
}

#[test]
fn a_window_with_the_same_kernel_in_two_ranges_is_not_taken_for_a_dispatch() {
    let bench = Bench::new();
    with_traces(&bench, "--selected-regions", "resume push a launch k pop push b launch k pop pause");
    assert_eq!(fill_cycles(&bench.report("run")), ["(unknown):k=400"]);
}

#[test]
fn dispatches_that_a_graph_may_have_made_are_not_guessed_at() {
    let bench = Bench::new();
    output(
        &mut bench.record("", &script("capture launch k end push a launch k launch other pop push b launch-graph pop")),
    );
    let report = bench.report("run");
    assert_eq!(dispatches_by_range(&report), ["(unknown):k=2", "a:other=1"]);
    assert_eq!(report["host"]["untied_dispatches"], 2);
}

#[test]
fn threads_and_processes_are_tied_apart() {
    let bench = Bench::new();
    let run = |range| format!("push {range} repeat 200 launch k end pop");
    let two = |first, second| format!("{} thread {} end {}", run(first), run(second), run("last"));
    let both =
        format!("{0} quiet {1} & {0} quiet {2}; wait", stand_ins::SCRIPTED.display(), two("a", "b"), two("c", "d"));
    output(&mut bench.record("", &["sh", "-c", &both].map(AsRef::as_ref)));
    assert_eq!(dispatches_by_range(&bench.report("run")), ["a:k=200", "b:k=200", "c:k=200", "d:k=200", "last:k=400"]);
}

#[test]
fn csv_and_json_give_the_same_report_with_and_without_the_log() {
    for (format, logs) in [("csv", true), ("csv", false), ("json", true), ("json", false)] {
        let bench = Bench::new();
        let mut command = bench.command(&[stand_ins::rocprofv3().as_os_str()]);
        command.args(["--output-format", format, "--output-directory", "run"]).env("STAND_IN_PROFILER", &*PROFILER);
        if logs {
            command.args(["--preload", "libsqttroctx.so"]).env("SQTT_HOST_LOG", "run");
        }
        output(
            command
                .arg("--")
                .args(script(r#"launch k push a"b",c launch _Z4stepILj3EEvPf push inner launch k pop pop"#)),
        );
        let expected = ["(outside):k=1", r#"a"b",c/inner:k=1"#, r#"a"b",c:void step<(unsigned int)3>(float*)=1"#];
        let found = dispatches_by_range(&bench.report("run")).join("\n").replace("<3u>", "<(unsigned int)3>");
        assert_eq!(found, expected.join("\n"), "{format}, {logs}");
    }
}

#[test]
fn timelines_get_host_tracks_and_a_saved_report_keeps_the_host() {
    let bench = Bench::new();
    output(&mut bench.record("", &script("name worker start s start t push step mark m launch k pop stop 1 stop 2")));
    for format in ["perfetto", "html"] {
        let page = Outcome::of_success(&mut bench.cli(&format!("report run --format {format}"))).stdout;
        for part in ["Host, process ", "worker (", "marks of worker", "started ranges (2)", "GPU 7, queue 1", "step"] {
            assert!(page.contains(part), "{format} lacks {part:?}");
        }
    }
    output(&mut bench.cli("report run -o saved.json"));
    assert_eq!(bench.report("saved.json")["host"], bench.report("run")["host"]);
    assert_eq!(list(&bench.report("saved.json")["host"]["ranges"]).len(), 3);
}
