//! Files that rocprofv3 wrote, of programs without markers.

use serde_json::Value;
use sqtt_tests::paths::shared;

use crate::support::*;

fn sum(report: &Value, pointer: &str) -> u64 {
    list(&report["kernels"]).iter().map(|kernel| kernel["root"].pointer(pointer).unwrap().as_u64().unwrap()).sum()
}

#[test]
#[ignore = "needs ../shared"]
fn the_sums_by_kernel_and_line_are_those_of_the_files() {
    let expected: Value =
        serde_json::from_slice(&std::fs::read(shared("data/rocprof/expected.json")).unwrap()).unwrap();
    let report = |name: &str| json(&mut cli("report", &shared(&format!("data/{name}"))));
    let name = "ui_output_agent_4253_dispatch_8781/code.json";
    let traced = report(&format!("rocprof/{name}"));
    assert_eq!(expected[name]["hits"], sum(&traced, "/count"));
    assert_eq!(expected[name]["latency"], figures(&traced, "self_cycles").values().sum::<u64>());
    assert_eq!(row(&traced, "fused_qk_rope_reshape_and_cache_0/fused_rope_cache_kernel.py:105")["kind"], "line");

    let (sampled, counts) = (report("rocprof/pcsampling_ui_output"), &expected["pcsampling_ui_output/code.json"]);
    assert_eq!(counts["pc_issued"], sum(&sampled, "/why/busy"));
    assert_eq!(
        counts["pc_stalled"],
        figures(&sampled, "self_samples").values().sum::<u64>() - sum(&sampled, "/why/busy")
    );

    for name in ["pc_sampling_host_trap.csv", "pc_sampling_stochastic_debug.csv"] {
        let found = report(&format!("rocprof/{name}"));
        assert_eq!(expected[name]["rows"], figures(&found, "self_samples").values().sum::<u64>());
        assert_eq!(expected[name]["dispatches"], list(&found["kernels"][0]["dispatches"]).len());
    }

    let [csv, json] = ["stats_ui_output_agent_26423_dispatch_6.csv", "ui_output_agent_26423_dispatch_6/code.json"]
        .map(|name| report(&format!("traces/gfx950-rocprofv3/{name}")));
    assert!(sum(&csv, "/total_cycles") > 0 && csv["scopes"] == json["scopes"]);
}
