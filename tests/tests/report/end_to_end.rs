//! From source through the compiler, the pass, the wave interpreter and the trace writer to a report.

use serde_json::Value;
use sqtt_tests::synthetic::SyntheticCapture;
use sqtt_tests::{Build, Launch, MAIN_TARGETS, paths};
use tempfile::TempDir;

use crate::support::*;

fn capture_of_run(build: Build, kernel: &str, launch: &Launch) -> TempDir {
    let (object, folder) = (build.marked().flag("-gline-tables-only").code_object(), TempDir::new().unwrap());
    SyntheticCapture::new(folder.path(), "10", &object).save_run(1, kernel, &launch.run(&object));
    folder
}

/// Two workgroups that send markers, of which one is traced in detail, and one that does not.
pub fn gemm_capture(target: &str) -> TempDir {
    let launch = Launch::new("gemm_tiled", "--grid 3 --block 16,16 --cu 0,1,5")
        .with("buf:f32:12288 buf:f32:16384:rand buf:f32:49152:rand i32:192 i32:256");
    capture_of_run(Build::file(paths::kernel("gemm_tiled.hip")).target(target), "gemm_tiled", &launch)
}

fn counts(report: &Value) -> Vec<String> {
    list(&report["scopes"]).iter().map(|row| format!("{} {}", path_of(row), row["count"])).collect()
}

#[test]
fn the_tiled_product_has_its_tree_and_counts_on_each_family() {
    for target in MAIN_TARGETS {
        let report = report(gemm_capture(target), "");
        let waves = if target == "gfx942" { 8 } else { 16 };
        let expected = [
            ("", 1),
            ("/k_loop", 1),
            ("/k_loop/load_tiles", 16),
            ("/k_loop/wait_tiles", 16),
            ("/k_loop/multiply", 16),
            ("/store", 1),
        ];
        assert_eq!(counts(&report), expected.map(|(path, visits)| format!("gemm_tiled{path} {}", visits * waves)));
        let kernel = &report["kernels"][0];
        assert_eq!([&kernel["waves"], &kernel["measured_waves"]], [waves * 3 / 2, waves]);
        assert_eq!((problems(&report), &report["synthetic"]), (String::new(), &true.into()));

        let own: u64 = list(&report["scopes"]).iter().map(|row| row["self_cycles"].as_u64().unwrap()).sum();
        assert_eq!(kernel["root"]["total_cycles"], own);
        let [load, wait, multiply] =
            ["load_tiles", "wait_tiles", "multiply"].map(|name| scope(&report, &format!("gemm_tiled/k_loop/{name}")));
        let has = |scope: &Value, part: &str| scope["why"][part].as_u64().unwrap() > 0;
        assert!(
            has(load, "wait") && has(wait, "barrier") && has(multiply, "busy") && !has(multiply, "barrier"),
            "{target}"
        );
        assert!(multiply["location"].as_str().unwrap().ends_with("gemm_tiled.hip:31"), "{multiply}");
    }
}

#[test]
fn numbers_and_values_known_only_at_run_time_come_back() {
    let source = r#"KERNEL k(int* out) {
        sqtt_marker_enter(100 + blockIdx.x % 2);
        SQTT_DATA("group", blockIdx.x);
        out[threadIdx.x] = 1;
        sqtt_marker_exit(0u);
    }"#;
    let launch = Launch::new("k", "--grid 3 --block 32 buf:i32:32");
    let report = report(capture_of_run(Build::bare(source).target("gfx1100"), "k", &launch), "");
    assert_eq!(
        (counts(&report), problems(&report)),
        (["k 3", "k/100 2", "k/101 1"].map(String::from).into(), String::new())
    );
    let values = list(&report["points"]).iter().map(|point| [&point["values"]["min"], &point["values"]["max"]]);
    assert_eq!(Vec::from_iter(values), [[0, 2], [1, 1]]);
}

#[test]
fn address_traces_give_cache_lines_and_bank_conflicts() {
    let source = r#"KERNEL k(int* out, const int* in) {
        __shared__ int tile[2048];
        tile[threadIdx.x * 32] = in[threadIdx.x * 32];
        __syncthreads();
        out[threadIdx.x] = tile[threadIdx.x];
    }"#;
    let build = Build::bare(source).env("SQTT_TRACE_ADDRESSES", "memory,lds");
    let report = report(capture_of_run(build, "k", &Launch::new("k", "--block 64 buf:i32:64 buf:i32:2048")), "");
    let cost = |point: &Value| {
        let [lines, ways] = ["cache_lines", "bank_conflict_ways"].map(|key| &point["access"][key]["max"]);
        format!("{} {lines} {ways}", point["name"].as_str().unwrap().trim_start_matches("addr_trace_"))
    };
    let expected = ["load 64 null", "lds_store null 32", "lds_load null 1", "store 2 null"];
    assert_eq!(Vec::from_iter(list(&report["points"]).iter().map(cost)), expected);
    assert_eq!((problems(&report), list(&report["notes"]).len()), (String::new(), 0));
}

#[test]
fn words_with_a_packed_clock_keep_their_ids() {
    let build = Build::bare(r#"KERNEL k(int* out) { SQTT_SCOPE("fill"); out[threadIdx.x] = 1; }"#).target("gfx1200");
    let build = build.options("SQTT_SHADER_CLOCK_BITS=12 SQTT_SHADER_CLOCK_SHIFT=0");
    let report = report(capture_of_run(build, "k", &Launch::new("k", "--block 64 buf:i32:64")), "");
    assert_eq!((counts(&report), problems(&report)), (["k 2", "k/fill 2"].map(String::from).into(), String::new()));
}
