//! The ROCTx functions: their results, what reaches AMD's library, and the report of misuse.

use std::collections::BTreeSet;

use sqtt_tests::stand_ins::{self, PROFILER, link_hip};
use sqtt_tests::{Outcome, assert_has, output, paths, tool};

use crate::support::{Bench, launches, script};

fn run(words: &str) -> Outcome {
    Outcome::of_success(&mut Bench::new().command(&script(words)))
}

fn results(words: &str) -> String {
    Vec::from_iter(run(words).stdout.lines()).join(" ")
}

#[test]
fn push_and_pop_give_the_level_and_an_empty_stack_gives_minus_one() {
    assert_eq!(results("pop push a push b pop push c pop pop pop push d pop"), "-1 0 1 1 1 1 0 -1 0 0");
}

#[test]
fn each_thread_has_its_own_stack_and_the_process_one_row_of_ids() {
    assert_eq!(results("push a start s thread pop push b start t stop 1 pop end join start u pop"), "0 1 -1 0 2 0 3 0");
}

#[test]
fn levels_and_ids_advance_while_paused_and_the_other_functions_give_zero() {
    assert_eq!(results("pause push a start s resume push b name n"), "0 0 1 0 1 1 0");
}

#[test]
fn all_twelve_functions_reach_amds_library_with_its_own_ids() {
    let bench = Bench::new();
    let words = "mark m push a start s stop 1 pop pause resume name n";
    output(bench.host_only("", &script(words)).env("LD_PRELOAD", &*PROFILER));
    let expected = "mark m,push a,start s,stop 101,pop,pause,resume,thread-id,name-thread n,name-agent n,name-device n,name-stream n";
    assert_eq!(bench.events().join(","), expected);
}

#[test]
fn misuse_is_reported_at_exit_even_when_nothing_records() {
    let words = "pop pop resume pause pause start s stop 1 stop 1 stop 9 start t push a thread push b pause-thread end";
    let stderr = run(words).stderr;
    for part in
        ["3 unclosed ranges", "2 surplus pops", "2 surplus pauses", "1 double stop", "1 unknown stop", "1 per-thread"]
    {
        assert_has(&stderr, &[part]);
    }
}

#[test]
fn a_correct_program_gets_no_report() {
    let words =
        "pause-thread push a resume resume fork push b pop end pause pause at-exit pop end start s thread stop 1 end";
    assert_eq!(run(words).stderr, "");
}

#[test]
fn the_report_names_unclosed_ranges_when_logging() {
    let bench = Bench::new();
    let outcome = Outcome::of_success(&mut bench.host_only("", &script("push closed pop push left start also")));
    assert_has(&outcome.stderr, &[r#"2 unclosed ranges (never popped or stopped): "left", "also""#]);
    assert_eq!(bench.log()["process"]["misuse"]["unclosed_range"], 2);
}

#[test]
fn the_library_exports_roctx_and_hip_functions_only() {
    let symbols = output(tool("nm").args(["-D", "--defined-only", "-j"]).arg(paths::built("libsqttroctx.so")));
    let (roctx, others): (BTreeSet<_>, BTreeSet<_>) = symbols.lines().partition(|name| name.starts_with("roctx"));
    assert_eq!(roctx.len(), 12, "{roctx:?}");
    assert!(others.iter().all(|name| name.contains("hip")), "{others:?}");
}

#[test]
fn both_headers_compile_together_as_c() {
    let bench = Bench::new();
    let source = "#include <roctx.h>\n#include <rocprofiler-sdk-roctx/roctx.h>\n\
        int main(void) { roctx_range_id_t id = roctxRangeStart(\"a\"); roctxRangeStop(id); return (int)id - 1; }\n";
    let flags = ["-std=c99", "-pedantic", "-Wall", "-Werror", "-lsqttroctx", "-o"];
    output(tool("gcc").arg(bench.write("main.c", source)).args(flags).arg(bench.path("main")));
    output(&mut tool(bench.path("main")));
}

#[test]
fn libraries_that_python_would_load_privately_are_found() {
    let bench = Bench::new();
    let extension = r#"#include "stand_in_hip.h"
        #include <roctx.h>
        extern "C" int work() {
            static char kernel;
            __hipRegisterFunction(nullptr, &kernel, nullptr, "k", 0, nullptr, nullptr, nullptr, nullptr, nullptr);
            roctxRangePush("a");
            return hipLaunchKernel(&kernel, {1, 1, 1}, {1, 1, 1}, nullptr, 0, nullptr) + roctxRangePop();
        }"#;
    let loader = r#"#include <dlfcn.h>
        int main(int, char** words) { return reinterpret_cast<int (*)()>(dlsym(dlopen(words[1], RTLD_NOW), "work"))(); }"#;
    let flags = ["-shared", "-fPIC", link_hip(), PROFILER.to_str().unwrap()];
    let extension = stand_ins::compile(&bench.write("extension.cpp", extension), "extension.so", &flags);
    let loader = stand_ins::compile(&bench.write("loader.cpp", loader), "loader", &["-ldl"]);
    output(&mut bench.host_only("", &[loader.as_os_str(), extension.as_os_str()]));
    assert_eq!(launches(&bench.log()), ["a:k+"]);
    assert_eq!(bench.events(), ["push a", "dispatch k", "pop"]);
}

#[test]
fn a_linked_library_still_logs_when_amds_is_preloaded_and_says_so_when_an_unknown_one_is() {
    let bench = Bench::new();
    let unknown = bench.write("libunknown.so", std::fs::read(&*PROFILER).unwrap());
    for (folder, first) in [("amds", &*PROFILER), ("unknown", &unknown)] {
        output(bench.command(&script("push a launch k pop")).env("SQTT_HOST_LOG", folder).env("LD_PRELOAD", first));
    }
    assert_eq!(bench.events(), ["push a", "dispatch k", "pop"].repeat(2));
    let report = bench.report("amds");
    assert!(report["host"]["ranges"][0]["path"][0] == "a" && report["notes"][0].is_null(), "{report}");
    assert_has(&bench.report("unknown")["notes"].to_string(), &["loaded another ROCTx or HIP library first"]);
}
