//! The twenty faults recorded for AMD's plugin, each with the right result. `docs/switching.md` lists them.

use sqtt_format::{IdDocument, Kind, funcmap};
use sqtt_tests::{Build, Launch, MAIN_TARGETS, Stream, output, paths, tool};

use crate::support::*;
use crate::{addresses, linking};

#[test]
fn fault_01_multiply_adds_stay_in_their_scope() {
    for target in MAIN_TARGETS {
        let object = Build::file(paths::kernel("gemm_tiled.hip")).target(target).marked().code_object();
        let traced = Traced::new(object, &Launch::workload("gemm_tiled"));
        assert_eq!(traced.scopes_with(&["_fma"]), ["gemm_tiled/k_loop/multiply"], "{target}");
    }
}

#[test]
fn fault_01_arithmetic_between_a_load_and_a_store_stays_in_its_scope() {
    let body = r#"enter("load"); float v = __builtin_bit_cast(float, in[t] + 0x3F800000); leave("load");
        enter("outer"); v = __builtin_amdgcn_sqrtf(v); enter("inner"); v = v / (v + 1.0f); leave("inner"); leave("outer");
        point("done"); row(0) = __builtin_bit_cast(int, v);"#;
    for traced in everywhere(&kernel(body)) {
        assert_eq!(traced.scopes_with(&["v_sqrt"]), ["k/outer"], "{}", traced.label);
        assert_eq!(traced.scopes_with(&["v_div_"]), ["k/outer/inner"], "{}", traced.label);
    }
}

const TWO_SIDES: &str = r#"int v = in[t];
    if (CONDITION) { enter("pos"); v *= n; leave("pos"); } else { enter("neg"); v -= n; leave("neg"); }
    row(0) = v;"#;

#[test]
fn fault_02_the_exits_of_two_sides_are_not_merged() {
    for filter in ["0x3", "-1"] {
        for traced in everywhere(&kernel(TWO_SIDES).flag("-DCONDITION=v&1").env("SQTT_SCOPE_CU", filter)) {
            let story = traced.story();
            assert!(["k{ pos{ } neg{ } }", "k{ neg{ } pos{ } }"].contains(&&*story), "{}: {story}", traced.label);
        }
    }
}

#[test]
fn fault_03_a_side_that_no_lane_takes_sends_nothing() {
    assert_story(&kernel(TWO_SIDES).flag("-DCONDITION=v>=0").env("SQTT_SCOPE_CU", "-1"), "k{ pos{ } }");
    assert_story(&kernel(TWO_SIDES).flag("-DCONDITION=v>999"), "k{ neg{ } }");
}

#[test]
fn fault_04_a_divergent_return_inside_a_scope_stays_balanced() {
    let body = r#"enter("all"); row(0) = 1;
        if (in[t] & 1) { row(1) = 2; leave("all"); row(2) = 3; return; }
        row(3) = 4; leave("all"); row(4) = 5;"#;
    assert_stores(&kernel(body), &["0:k/all", "1:k/all", "2:k", "3:k/all", "4:k"]);
}

#[test]
fn fault_05_numbers_never_pose_as_names() {
    let body =
        r#"enter("a"); data("b", n); point(blockIdx.x); enter(2u); point(1u); row(0) = 1; leave(2u); leave("a");"#;
    for traced in everywhere_with(&kernel(body), &launch().with("--grid 8")) {
        for wave in &traced.run.waves {
            let expected = format!("k{{ a{{ b=3 numeric={} 2{{ 1 }} }} }}", wave.workgroup[0]);
            assert_eq!(Stream::read(wave, &traced.table).to_string(), expected, "{}", traced.label);
        }
        assert_eq!([row(&traced.table, "1").id, row(&traced.table, "2").id], [Some(1), Some(2)]);
    }
}

#[test]
fn fault_06_ids_are_unique_across_linked_files() {
    for driver in linking::DRIVERS {
        for traced in linking::link_and_run(&linking::two_files().flag(driver), &MAIN_TARGETS) {
            assert_eq!(traced.story(), linking::STORY, "{driver} {}", traced.label);
        }
    }
}

#[test]
fn fault_07_an_early_return_closes_the_scope() {
    let body = r#"enter("a"); row(0) = 1; if (n == LEAVES_AT) return; row(1) = 2; leave("a"); point("late");"#;
    assert_story(&kernel(body).flag("-DLEAVES_AT=3"), "k{ a{ } }");
    assert_story(&kernel(body).flag("-DLEAVES_AT=0"), "k{ a{ } late }");
}

#[test]
fn fault_08_crossed_scopes_and_a_spare_exit_are_errors() {
    let crossed =
        "__device__ void knot() {\nenter(\"alpha\");\nenter(\"beta\");\nleave(\"alpha\");\nleave(\"beta\"); }";
    assert_refused(&program(crossed, "knot();"), &["alpha", "beta", "knot", "test.hip:4"]);
    let spare = "KERNEL lonely() {\nenter(\"alpha\"); leave(\"alpha\");\nleave(\"never\"); }";
    assert_refused(&program(spare, ""), &["never", "lonely", "test.hip:3"]);
}

#[test]
fn fault_09_a_name_chosen_among_literals_is_kept() {
    let body = r#"enter("outer"); enter(n ? "a" : "b"); row(0) = 1; leave("a"); row(1) = 2; leave("outer");"#;
    assert_stores(&kernel(body), &["0:k/outer/a", "1:k/outer"]);
}

#[test]
fn fault_10_address_traces_have_the_real_wave_size() {
    let build = kernel("row(1) = 7;").target("gfx1100").flag("-mwavefrontsize64").env("SQTT_TRACE_ADDRESSES", "memory");
    let traced = traced(&build);
    assert!(traced.object.funcmap().contains("W:64\n"), "{}", traced.object.funcmap());
    assert_eq!(addresses::checked_names(&traced), ["addr_trace_store"]);
}

#[test]
fn fault_11_scalar_loads_are_not_vector_memory() {
    let build = kernel("row(0) = blockDim.x + in[n];").env("SQTT_INSTRUMENT_MEMORY", "2:5");
    for traced in everywhere(&build) {
        assert_eq!(
            (&*traced.story(), traced.steps_with(&["global_load"])),
            ("k{ vmem_store }", vec![]),
            "{}",
            traced.label
        );
    }
}

/// Each name, given as a C literal, is sent, comes back from `list-ids`, and is its own row for AMD's reader.
#[track_caller]
fn assert_names_survive(names: &[(&str, &str)]) {
    let body: String = names.iter().map(|(literal, _)| format!("point(\"{literal}\");")).collect();
    let expected: Vec<_> = names.iter().map(|&(_, name)| name).collect();
    let traced = traced(&kernel(&body));
    assert_eq!(traced.story(), format!("k{{ {} }}", expected.join(" ")));
    let listing = output(tool(paths::cli()).args(["list-ids", "--format", "json"]).arg(traced.object.path()));
    let listed = IdDocument::parse(listing.as_bytes()).unwrap().code_objects.remove(0);
    assert_eq!(crate::support::names(&listed, Kind::Point), distinct(expected));
    let (read, _) = funcmap::parse(traced.object.funcmap().as_bytes());
    assert_eq!(distinct(crate::support::names(&read, Kind::Point)).len(), names.len());
}

#[test]
fn fault_12_a_newline_in_a_name_makes_no_second_row() {
    assert_names_survive(&[(r"x\nU:1:other", "x\nU:1:other"), ("x", "x"), (r"x\r", "x\r"), ("x ", "x ")]);
}

#[test]
fn fault_13_an_at_sign_in_a_name_is_no_location() {
    let plain =
        ["load@tile", "load@row", "load", "load%40tile", "größe: 大", "a;b,c", "$0 %1 {x}"].map(|name| (name, name));
    assert_names_survive(&[&plain[..], &[(r#"\"quoted\" \\"#, r#""quoted" \"#)]].concat());
}

#[test]
fn fault_14_a_name_ends_at_its_nul_and_a_writable_array_is_no_literal() {
    assert_names_survive(&[(r"nul\0tail", "nul")]);
    assert_refused(&program("__device__ char label[8] = \"init\";\n", "point(label);"), &["literal", "test.hip:2"]);
}

#[test]
fn fault_15_an_empty_name_works() {
    assert_story(&kernel(r#"enter(""); point("p"); leave(""); point("");"#), "k{ { p }  }");
}

#[test]
fn a_null_in_a_table_of_names_is_the_empty_name() {
    let body = r#"const char* const names[] = {"a", nullptr, "c"}; for (int i = 0; i < n; i++) point(names[i]);"#;
    assert_story(&kernel(body), "k{ a  c }");
}

#[test]
fn fault_16_named_markers_survive_without_optimisation() {
    let body = r#"enter("a"); { SQTT_SCOPE("b"); row(0) = 1; data("d", n); } point("p"); leave("a");"#;
    assert_story(&kernel(body).flag("-O0"), "k{ a{ b{ d=3 } p } }");
}

#[test]
fn fault_17_a_number_that_differs_between_lanes_is_the_first_active_lanes() {
    let body = r#"if (t >= 5) { point((uint32_t)in[t] * 2); data("d", in[t] + 100); }"#;
    assert_story(&kernel(body), "k{ numeric=10 d=105 }");
}

#[test]
fn fault_18_a_marker_does_not_disturb_scc() {
    let source = r#"KERNEL k(int* out, int a, int b, int c) {
        data("m", a < b ? c : a + 7); int q = a < b ? b * 3 : c; data("q", q); row(0) = q; }"#;
    for (arguments, story) in [("i32:1 i32:2 i32:9", "k{ m=9 q=6 }"), ("i32:2 i32:1 i32:5", "k{ m=9 q=5 }")] {
        let launch = Launch::new("k", "--block 64 buf:i32:64").with(arguments);
        for traced in everywhere_with(&Build::bare(&with_short_names(source)), &launch) {
            assert_eq!(traced.story(), story, "{}", traced.label);
        }
    }
}

#[test]
fn fault_19_library_internals_are_not_functions() {
    let source = r#"#include <hip/hip_runtime.h>
        #include <algorithm>
        __device__ float own(float v) { for (int i = 0; i < 3; i++) v = v * v + expf(v) + __shfl_xor(v, 1); return v; }
        __global__ void k(float* out, int* count, int) {
            __syncthreads();
            out[threadIdx.x] = own(blockDim.x * gridDim.x) + std::max(out[0], 2.0f) + powf(out[1], 1.5f);
            atomicAdd(count, __popcll(__ballot(out[2] > 0)) + min(count[1], 3));
        }"#;
    let table = Build::hipcc(source).plugin().env("SQTT_INSTRUMENT_FUNCTIONS", "1").code_object().table();
    assert_eq!(names(&table, Kind::Function), ["own(float)"]);
}

#[test]
fn fault_20_a_kernel_has_a_scope_on_every_way_out() {
    let build = kernel("if (in[t] & 1) return; row(0) = 1; if (n > 2) return; row(1) = 1;");
    for traced in everywhere(&build) {
        assert_eq!((&*traced.story(), traced.stores()), ("k{ }", vec!["0:k".to_owned()]), "{}", traced.label);
        assert_eq!(traced.object.funcmap(), "F:1:k\nK:k\n\0");
    }
}
