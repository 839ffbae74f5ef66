//! AMD's own ROCTx programs, built unchanged against our headers and library.

use sqtt_tests::stand_ins::HIP;
use sqtt_tests::{Build, Outcome, paths};

use crate::support::{Bench, launches, list, texts};

#[test]
#[ignore = "needs ../shared"]
fn pause_resume_makes_138_launches_of_which_8_or_9_are_collected() {
    let program = Build::file(paths::shared("seeds/roctx-pause-resume.cpp")).flag("-lsqttroctx").output("app");
    let (selected, counted) = ("--selected-regions", "--selected-regions-ref-count");
    for (options, nested) in [("", 0), (selected, 0), (counted, 1), (&format!("{selected} {counted}"), 1)] {
        for (record, has_profiler) in [(Bench::host_only as fn(&_, &_, &[&_]) -> _, false), (Bench::record, true)] {
            let bench = Bench::new();
            let outcome =
                Outcome::of_success(record(&bench, options, &[program.path.as_os_str()]).env("LD_PRELOAD", &*HIP));
            assert!(!outcome.stderr.contains("misuse"), "{}", outcome.stderr);
            let all = launches(&bench.log());
            let collected = |kernel| all.iter().filter(|it| it.starts_with(kernel) && it.ends_with('+')).count();
            let found = [":", ":target_kernel(", ":pc_sampling_kernel(", ":nested_kernel("].map(collected);
            assert_eq!((all.len(), found), (138, [8 + nested, 4, 4, nested]), "{options}");
            let host = &bench.report("run")["host"];
            assert_eq!(
                [&host["dispatches"], &host["untied_dispatches"]],
                [if has_profiler { 8 + nested } else { 0 }, 0]
            );
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn roctx_test_gives_six_ranges_and_four_launches() {
    let program = Build::file(paths::shared("seeds/roctx_test.cpp")).flags(&["-lsqttroctx", "-pthread"]).output("app");
    let bench = Bench::new();
    Outcome::of_success(bench.host_only("", &[program.path.as_os_str()]).env("LD_PRELOAD", &*HIP));
    let log = bench.log();
    let closed = ["NestedRangeA", "NestedRangeC", "NestedRangeB", "StartStopRangeA", "NestedRangeE", "NestedRangeD"];
    assert_eq!(texts(&log["ranges"], "name"), closed);
    let stacks = ["", "NestedRangeA", "NestedRangeB/NestedRangeC", "NestedRangeD"];
    assert_eq!(launches(&log), stacks.map(|stack| format!("{stack}:kernel()+")));
    assert_eq!(list(&log["launches"][2]["started_ranges"]), ["StartStopRangeA"]);
}
