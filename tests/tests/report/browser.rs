//! The HTML page in headless Chromium. `browser.mjs` drives it, and leaves screenshots in `target/screenshots`.

use std::path::Path;
use std::process::Command;

use sqtt_tests::sampling::SampledRun;
use sqtt_tests::{Build, Launch, output, paths};

use crate::end_to_end::gemm_capture;
use crate::support::*;

fn check(scenario: &str, capture: impl AsRef<Path>, flags: &str) {
    let page = capture.as_ref().join("page.html");
    run("report", &[capture.as_ref()], &format!("{flags} -o {}", page.display()));
    let mut node = Command::new("node");
    node.arg("tests/tests/report/browser.mjs").arg(scenario).arg(page).current_dir(paths::root());
    print!("{}", output(&mut node));
}

#[test]
#[ignore = "needs Chromium, which make test-full installs"]
fn the_views_follow_the_mouse_and_each_other() {
    check("gemm", gemm_capture("gfx942"), "");
}

#[test]
#[ignore = "needs Chromium, which make test-full installs"]
fn a_sampled_scope_shows_its_interval_and_hottest_lines() {
    let build = Build::file(paths::kernel("gemm_tiled.hip")).mapped();
    let (object, folder) = (build.flag("-gline-tables-only").code_object(), tempfile::TempDir::new().unwrap());
    let executed = Launch::workload("gemm_tiled").run(&object);
    let run = SampledRun { stochastic: true, ..SampledRun::new(&object) };
    run.write(&folder.path().join("7_results.json"), executed.addresses().step_by(7).map(|address| (1, Some(address))));
    check("samples", folder, &format!("--program {}", object.path().display()));
}

#[test]
#[ignore = "needs Chromium, which make test-full installs"]
fn names_are_shown_as_text() {
    let (folder, flags) = awkward_capture();
    check("names", folder, &flags);
}

#[test]
#[ignore = "needs Chromium, which make test-full installs"]
fn a_capture_without_waves_has_a_page_that_says_so() {
    check("empty", capture(|_| {}), "");
}

#[test]
#[ignore = "needs Chromium, which make test-full installs"]
fn host_ranges_have_a_table_and_tracks_even_without_a_trace() {
    let folder = tempfile::TempDir::new().unwrap();
    let ranges = "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp
MARKER_CORE_RANGE_API,step,10,10,1,1700000000000001000,1700000000002501000
MARKER_CORE_RANGE_API,solve,10,10,2,1700000000000501000,1700000000001501000";
    std::fs::write(folder.path().join("10_marker_api_trace.csv"), ranges).unwrap();
    check("host", folder, "");
}

#[test]
#[ignore = "needs Chromium, which make test-full installs"]
fn a_million_scopes_cost_a_frame_no_more_than_its_pixels() {
    let folder = capture(|writer| {
        let mut random = fastrand::Rng::with_seed(1);
        for at in 0..32 {
            let mut time = 200;
            let turns = [OUTER, INNER, EXIT, EXIT].into_iter().cycle().take(62_500);
            let sent = Vec::from_iter(turns.map(|word| {
                time += random.u64(4..400);
                (time, word)
            }));
            wave(writer, slot(at), (100, time), &sent);
        }
    });
    check("million", folder, "");
}
