//! What the launch log holds, and that nothing is lost from it.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;

use serde_json::json;
use sqtt_tests::stand_ins::SCRIPTED;
use sqtt_tests::{Build, Outcome, assert_has, failure, output, tool};

use crate::support::{Bench, joined, kernels_by_range, launches, list, log_of, script, texts};

#[test]
fn every_entry_point_logs_one_launch_with_its_name_geometry_and_stream() {
    let log = log_of("", "push a launch-every-way _Z4stepPf pop");
    assert_eq!(launches(&log), ["a:step(float*)+"; 21]);
    for launch in list(&log["launches"]) {
        assert_eq!(
            [&launch["grid"], &launch["block"], &launch["shared_bytes"]],
            [&json!([6, 5, 4]), &json!([3, 2, 1]), &json!(64)]
        );
        assert!(
            launch["stream"] == log["launches"][0]["stream"] && launch["stream"] != 0 && launch["error"].is_null(),
            "{launch}"
        );
    }
}

#[test]
fn graphs_captures_and_refused_launches_are_told_apart() {
    let log = log_of("", "capture launch k end launch-graph launch-graph-spt launch-empty k launch k");
    assert_eq!(texts(&log["launches"], "kind"), ["captured", "graph", "graph", "kernel", "kernel"]);
    assert_eq!(launches(&log)[..2], [":k", ":(graph)+"]);
    let launch = |index: usize, key| &log["launches"][index][key];
    assert_eq!([launch(2, "stream"), launch(3, "error"), launch(4, "error")], [&json!(2), &json!(9), &json!(null)]);
}

#[test]
fn pauses_and_resumes_count_as_they_do_in_rocprofv3() {
    let (selected, counted) = ("--selected-regions", "--selected-regions-ref-count");
    let both = format!("{selected} {counted}");
    let nested = "L resume L resume pause L pause L";
    let cases = [
        ("", nested, "++--"),
        (selected, nested, "-+--"),
        (counted, nested, "+++-"),
        (&both, nested, "-++-"),
        (&both, &format!("pause {nested}"), "-++-"),
        (selected, "pause pause resume L", "+"),
        (&both, "pause pause resume L resume L", "-+"),
        (selected, "thread resume end join L", "+"),
    ];
    for (options, words, expected) in cases {
        let log = log_of(options, &words.replace('L', "launch k"));
        let found: String = launches(&log).iter().map(|launch| if launch.ends_with('+') { '+' } else { '-' }).collect();
        assert_eq!(found, expected, "{options} {words}");
    }
}

#[test]
fn a_range_lasts_until_its_pop_and_keeps_its_parent() {
    let log = log_of("", "push a push b push c sleep 20 pop pop pop");
    assert_eq!(texts(&log["ranges"], "name"), ["c", "b", "a"]);
    for (range, parents) in list(&log["ranges"]).iter().zip(["a/b", "a", ""]) {
        assert!(range["end_ns"].as_u64().unwrap() - range["start_ns"].as_u64().unwrap() >= 20_000_000, "{range}");
        assert_eq!(joined(&range["parents"]), parents);
    }
}

#[test]
fn the_times_of_a_busy_thread_stay_on_the_systems_clock() {
    // Marks read the system's clock, and these ranges mostly do not.
    let log = log_of("", "quiet repeat 30000 push a mark m pop end");
    let time = |event: &serde_json::Value, key| event[key].as_u64().unwrap();
    let pairs = Vec::from_iter(list(&log["ranges"]).iter().zip(list(&log["marks"])));
    let ahead = pairs.iter().filter(|(range, mark)| time(range, "start_ns") == time(mark, "time_ns")).count();
    let behind = pairs.iter().filter(|(range, mark)| time(range, "end_ns") == time(mark, "time_ns")).count();
    assert!(pairs.len() == 30_000 && ahead + behind < 3_000, "{ahead} and {behind} times had to be held back");
}

#[test]
fn a_range_pushed_during_a_pause_does_not_close_the_one_round_it() {
    let log = log_of("", "push a pause push b pop resume launch k pop");
    assert_eq!((texts(&log["ranges"], "name"), launches(&log)), (vec!["b", "a"], vec!["a:k+".to_owned()]));
}

#[test]
fn any_bytes_in_a_name_stay_text_in_every_output() {
    let bench = Bench::new();
    let long = "x".repeat(100_000);
    let names = [OsStr::from_bytes(b"a \"b\", c;d:\n\xff\x1b[2J</script>"), OsStr::new(""), OsStr::new(&long)];
    let words = names.iter().flat_map(|&name| [OsStr::new("push"), name]);
    let program =
        Vec::from_iter(script("").into_iter().chain(words).chain(script("launch k pop pop pop").split_off(1)));
    let outcome = Outcome::of_success(&mut bench.host_only("", &program));
    assert_eq!(bench.log()["launches"][0]["ranges"], json!(["a \"b\", c;d:\n\u{fffd}\u{1b}[2J</script>", "", long]));
    assert!(
        !outcome.stdout.contains('\u{1b}')
            && !output(&mut bench.cli("report run --format html")).contains("2J</script>")
    );
    assert_eq!(bench.report("run")["host"]["launches"], 1);
}

#[test]
fn threads_lose_no_record() {
    let thread = |name| format!("thread repeat 5000 push {name} launch k pop end end");
    let log = log_of(
        "",
        &format!("quiet {} {} {} repeat 300 thread push d launch k pop end end", thread("a"), thread("b"), thread("c")),
    );
    let count = |line| launches(&log).iter().filter(|launch| *launch == line).count();
    assert_eq!(["a:k+", "b:k+", "c:k+", "d:k+"].map(count), [5000, 5000, 5000, 300]);
    assert_eq!(list(&log["ranges"]).len(), 15_300);
}

#[test]
fn each_process_has_its_own_log_and_a_child_keeps_the_stack() {
    let bench = Bench::new();
    let words =
        "push a launch first fork launch child pop launch late end daemon sleep 200 launch orphan end launch last pop";
    output(&mut bench.host_only("", &script(words)));
    let mut logs = Vec::from_iter(bench.logs().iter().map(|log| launches(log).join(" ")));
    logs.sort();
    assert_eq!(logs, ["a:child+ :late+", "a:first+ a:last+", "a:orphan+"]);
}

#[test]
fn forking_beside_busy_threads_neither_hangs_nor_loses_a_record() {
    let bench = Bench::new();
    let words = "quiet push a thread repeat 20000 start s launch k end end repeat 20 fork launch child end end pop";
    output(&mut bench.host_only("--range a", &script(words)));
    let expected = ["a:child=20", "s:k=20000"];
    assert_eq!(kernels_by_range(&bench.report("run"), |kernel| &kernel["launches"]), expected);
}

#[test]
fn exec_and_closed_descriptors_lose_no_record() {
    let bench = Bench::new();
    output(&mut bench.host_only("", &script("launch before close-files repeat 9000 launch k end exec launch after")));
    assert_eq!(Vec::from_iter(bench.logs().iter().map(|log| list(&log["launches"]).len())), [9001, 1]);
}

#[test]
fn a_crash_keeps_what_was_logged_before_it() {
    for signal in [6, 9, 11] {
        let bench = Bench::new();
        let outcome =
            Outcome::of(&mut bench.host_only("", &script(&format!("push a launch k launch k raise {signal}"))));
        assert_eq!(outcome.status.signal(), Some(signal));
        assert_has(&outcome.stdout, &["did not reach exit()"]);
        let log = bench.log();
        assert_eq!(launches(&log), ["a:k+"; 2]);
        assert_eq!((&log["ranges"][0]["name"], &log["ranges"][0]["end_ns"]), (&json!("a"), &json!(null)));
    }
}

#[test]
fn a_log_that_cannot_grow_says_so_and_the_program_goes_on() {
    let bench = Bench::new();
    let limited = format!("ulimit -f 200; exec {} repeat 50000 launch k end say done", SCRIPTED.display());
    let outcome =
        Outcome::of_success(bench.command(&["bash", "-c", &limited].map(OsStr::new)).env("SQTT_HOST_LOG", "run"));
    assert_eq!(outcome.stdout, "done\n");
    assert_has(&outcome.stderr, &["cannot write the launch log"]);
    assert_has(&Outcome::of(&mut bench.cli("report run")).stdout, &["its last records are missing"]);
}

#[test]
fn a_damaged_journal_is_refused_or_read_in_part_and_never_crashes() {
    let bench = Bench::new();
    output(
        bench
            .command(&script("quiet start s repeat 50 push a launch k mark m pop end stop 1"))
            .env("SQTT_HOST_LOG", "run"),
    );
    let path = fs::read_dir(bench.path("run")).unwrap().next().unwrap().unwrap().path();
    let (whole, mut random) = (fs::read(&path).unwrap(), fastrand::Rng::with_seed(7));
    assert_eq!(bench.report("run")["host"]["launches"], 50);
    for turn in 0..60 {
        let mut bytes = whole.clone();
        let at = (1 << 16) + random.usize(..1000);
        if turn % 3 == 0 {
            bytes.truncate(at)
        } else {
            bytes[at] = random.u8(..)
        }
        fs::write(&path, bytes).unwrap();
        let outcome = Outcome::of(&mut bench.cli("report run --format perfetto"));
        assert!(
            matches!(outcome.status.code(), Some(0..=2)) && !outcome.stderr.contains("panicked"),
            "{}",
            outcome.stderr
        );
        assert!(turn % 3 != 0 || !outcome.status.success(), "a journal cut at {at} passed as whole");
    }
}

#[test]
fn logs_of_version_one_stay_readable_and_a_later_version_is_refused_by_name() {
    let bench = Bench::new();
    let json = include_str!("data/host-version-1.json");
    bench.write("json/host-1.json", format!("\u{feff}{}", json.replace('\n', "\r\n")));
    // The stored journal is the used part of its two blocks.
    let stored = include_bytes!("data/host-version-1.journal-blocks");
    let blocks = [&stored[..30], &stored[30..]].map(|used| [used, &vec![0; (1 << 16) - used.len()]].concat());
    bench.write("journal/host-1.journal", blocks.concat());
    for folder in ["json", "journal"] {
        let found = kernels_by_range(&bench.report(folder), |kernel| &kernel["launches"]);
        assert_eq!(found, ["(outside):k=1", "a/b:step(float*)=1", "s:step(float*)=1"], "{folder}");
    }
    bench.write("later/host-1.json", json.replace("\"version\":1", "\"version\":2").replace("\"kind\"", "\"sort\""));
    assert_has(&failure(&mut bench.cli("report later")), &["host-1.json: the launch log has version 2"]);
}

#[test]
fn a_linked_program_logs_its_launches_into_the_real_hip_in_either_link_order() {
    // Without a GPU, `<<<...>>>` gives up before it launches.
    let source = "#include <hip/hip_runtime.h>\n#include <roctx.h>\ntemplate <int N> __global__ void step() {}\n\
        int main() { roctxRangePush(\"a\"); (void)hipLaunchKernel((const void*)step<3>, 6, 64, nullptr, 0, 0); roctxRangePop(); }";
    for flags in [&[][..], &["-lamdhip64", "-Wl,-z,lazy"], &["-lamdhip64", "-Wl,-z,now,-z,relro"]] {
        let (bench, program) = (Bench::new(), Build::hipcc(source).flags(flags).flag("-lsqttroctx").output("app"));
        let needed = output(tool("readelf").arg("-d").arg(&program.path));
        assert_eq!(needed.find("libsqttroctx") < needed.find("libamdhip64"), flags.is_empty(), "{needed}");
        output(bench.command(&[program.path.as_os_str()]).env("SQTT_HOST_LOG", "run"));
        assert_eq!(kernels_by_range(&bench.report("run"), |kernel| &kernel["launches"]), ["a:void step<3>()=1"]);
    }
}

#[test]
fn a_missing_pop_in_a_loop_does_not_make_the_log_grow_with_the_square_of_the_run() {
    let bench = Bench::new();
    let outcome = Outcome::of_success(&mut bench.host_only("", &script("quiet repeat 5000 push a launch k end")));
    assert_has(&outcome.stderr, &["5000 unclosed ranges"]);
    let log = bench.log();
    let [deepest_whole, last] = [&log["launches"][1023], &log["launches"][4999]];
    assert_eq!(
        (list(&deepest_whole["ranges"]).len(), list(&last["ranges"]).len(), &last["unlisted"]),
        (1024, 16, &json!(4984))
    );
    assert_eq!(kernels_by_range(&bench.report("run"), |kernel| &kernel["launches"])[0], "(further):k=3976");
}

#[test]
fn many_names_that_start_alike_each_come_back_whole() {
    let name =
        |number: usize| format!("{}{}{number}", "layer-of".repeat(number % 4), ["", "-", "größe-über-"][number % 3]);
    let names = Vec::from_iter((0..2000).map(|turn| name(turn / 2 % 700)));
    let log = log_of("", &format!("quiet push {} pop", names.join(" pop push ")));
    assert_eq!(texts(&log["ranges"], "name"), names);
}
