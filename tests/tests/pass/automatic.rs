//! Markers that the pass places by itself: kernels, functions, barriers and memory operations.

use sqtt_format::Kind;
use sqtt_tests::{Build, MAIN_TARGETS, paths};

use crate::support::*;

/// `reads` has few instructions but costly ones.
const FUNCTIONS: &str = r#"
    __device__ int tiny(int v) { return v + 1; }
    __device__ int reads(const int* p) { return p[0] ^ p[9] ^ p[20]; }
    namespace deep { template <int N> __device__ int large(int v, int n) {
        if (v % 3 == 0) return v;
        for (int i = 0; i < n; i++) v = (tiny(v) * N + i) ^ (v >> 3) ^ (v << 2);
        return v % 1000;
    } }
    NOINLINE int apart(int* out, int v, int n) {
        if (v & 4) return 0;
        row(1) = v * v + n;
        return deep::large<5>(v, n) * (v | 3) - (v ^ n) * 7;
    }
    __device__ int __reserved(int v, int n) { for (int i = 0; i < n; i++) v = (v * 3 + i) ^ (v >> 3) ^ (v << 2); return v % 9; }
    KERNEL other(int* out) { *out = 1; }"#;
const CALLS: &str = "row(0) = tiny(reads(in + t)) + apart(out, t, n) + __reserved(t, n);";
const LARGE: [&str; 2] = ["apart(int*, int, int)", "int deep::large<5>(int, int)"];

fn marked_functions(flag: &str, options: &str) -> Vec<String> {
    let table = program(FUNCTIONS, CALLS).plugin().flag(flag).options(options).code_object().table();
    let with_id = table.markers.iter().filter(|marker| marker.id.is_some());
    distinct(with_id.map(|marker| marker.name.clone()))
}

#[test]
fn a_threshold_picks_the_same_functions_at_every_level() {
    for level in ["-O0", "-O1", "-O2", "-O3", "-Os", "-g"] {
        assert_eq!(
            marked_functions(level, "SQTT_INSTRUMENT_FUNCTIONS=10"),
            [LARGE[0], LARGE[1], "k", "other"],
            "{level}"
        );
    }
}

#[test]
fn cost_weighs_memory_operations() {
    let options = "SQTT_INSTRUMENT_KERNELS=0 SQTT_INSTRUMENT_FUNCTIONS=cost:30";
    assert_eq!(marked_functions("-O3", options), ["reads(int const*)"]);
}

#[test]
fn regular_expressions_select_kernels_and_functions_by_demangled_name() {
    let selected = |options| marked_functions("-O3", &format!("SQTT_INSTRUMENT_FUNCTIONS=10 {options}"));
    assert_eq!(selected("SQTT_INCLUDE=deep::large<|^other"), [LARGE[1], "other"]);
    assert_eq!(selected("SQTT_EXCLUDE=deep::|^k$"), [LARGE[0], "other"]);
    assert_eq!(selected("SQTT_INCLUDE=int SQTT_EXCLUDE=^apart"), [LARGE[1]]);
}

#[test]
fn function_scopes_nest_and_close_on_divergent_returns() {
    for level in ["-O0", "-O3"] {
        let build = program(FUNCTIONS, CALLS).flag(level).env("SQTT_INSTRUMENT_FUNCTIONS", "10");
        for traced in everywhere(&build) {
            assert_eq!(traced.story(), "k{ apart{ int deep::large<5>{ } } }", "{} {level}", traced.label);
            assert_eq!(traced.stores(), ["0:k", "1:k/apart"], "{} {level}", traced.label);
        }
    }
}

#[test]
fn a_function_that_leaves_a_scope_open_stays_sound_under_function_markers() {
    let functions =
        r#"__device__ void begin(int* out, int n) { for (int i = 0; i < n; i++) row(0) += i * n ^ 5; enter("held"); }"#;
    let build = program(functions, r#"begin(out, n); row(1) = 1; leave("held"); row(2) = 1;"#);
    for traced in everywhere(&build.env("SQTT_INSTRUMENT_FUNCTIONS", "1")) {
        assert_eq!(traced.stores()[1..], ["1:k/held", "2:k"], "{}", traced.label);
    }
}

#[test]
fn with_nothing_to_mark_the_instructions_are_the_plain_builds() {
    let options = "SQTT_INSTRUMENT_KERNELS=0 SQTT_INSTRUMENT_FUNCTIONS=1000000";
    // The table moves the code, and with it the distances that calls are made of.
    let mnemonics = |build: Build| -> Vec<_> {
        build.code_object().instructions().iter().map(|instruction| instruction.mnemonic().to_owned()).collect()
    };
    for target in MAIN_TARGETS {
        let build = program(FUNCTIONS, CALLS).target(target);
        assert!(mnemonics(build.clone().marked().options(options)) == mnemonics(build), "{target}");
    }
    let stencil = Build::file(paths::kernel("stencil3d.hip"));
    let unmarked = stencil.clone().plugin().options(options).code_object();
    assert_eq!(unmarked.disassembly(), stencil.code_object().disassembly());
    assert_eq!(unmarked.funcmap(), "K:stencil3d\n\0");
}

#[test]
fn line_tables_give_locations() {
    let build = program("NOINLINE int f(int v) { return v * v + v / 3; }\n\n", "\npoint(\"here\"); row(0) = f(t);");
    let with_lines = traced(&build.clone().flag("-gline-tables-only").env("SQTT_INSTRUMENT_FUNCTIONS", "1"));
    for (name, place) in [("f(int)", "test.hip:1"), ("k", "test.hip:3"), ("here", "test.hip:4")] {
        let location = &row(&with_lines.table, name).location;
        assert!(location.as_ref().is_some_and(|location| location.ends_with(place)), "{name}: {location:?}");
    }
    assert!(traced(&build).table.markers.iter().all(|marker| marker.location.is_none()));
}

#[test]
fn a_barrier_gets_a_point_before_the_wave_waits() {
    let build =
        kernel("for (int i = 0; i < n; i++) { row(i) = 1; __syncthreads(); }").env("SQTT_INSTRUMENT_BARRIERS", "Yes");
    for traced in everywhere(&build) {
        assert_eq!(traced.story(), "k{ barrier barrier barrier }", "{}", traced.label);
        let waits = traced
            .steps_with(&["s_barrier"])
            .into_iter()
            .filter(|&step| !traced.instruction(step).text.contains("signal"));
        let in_turn = waits
            .zip(traced.stream().events.windows(2).skip(1))
            .all(|(wait, next)| (next[0].step..next[1].step).contains(&wait));
        assert!(in_turn, "{}", traced.label);
        let ids = ["barrier_signal", "barrier_wait", "barrier"].map(|name| row(&traced.table, name).id.unwrap());
        assert_eq!(ids, [ids[0], ids[0] + 1, ids[0] + 2]);
    }
}

#[test]
fn a_split_barrier_gets_a_point_for_each_half() {
    let body = "__builtin_amdgcn_s_barrier_signal(-1); row(0) = 1; __builtin_amdgcn_s_barrier_wait(-1); row(1) = 1;
        __builtin_amdgcn_s_barrier_signal(-1); __builtin_amdgcn_s_barrier_wait(-1);";
    let traced = traced(&kernel(body).target("gfx1200").env("SQTT_INSTRUMENT_BARRIERS", "1"));
    assert_eq!(traced.story(), "k{ barrier_signal barrier_wait barrier }");
}

#[test]
fn a_point_follows_every_nth_vector_access_of_a_run_and_its_last() {
    let body = "__shared__ int lds[64]; const int* p = in + t; int* q = out + t;
        int a = p[0], b = p[10], c = p[20], d = p[30], e = p[40];
        lds[t] = a; __syncthreads(); a = lds[63 - t];
        q[0] = a; q[64] = b; q[128] = c; q[192] = d; __atomic_fetch_add(q + 256, e, __ATOMIC_RELAXED);";
    for (runs, points) in [("1:5", 5), ("2:5", 3), ("8:5", 1)] {
        let expected = format!("k{{ {}{}}}", "vmem_load ".repeat(points), "vmem_store ".repeat(points));
        for traced in everywhere(&kernel(body).env("SQTT_INSTRUMENT_MEMORY", runs)) {
            assert_eq!(traced.story(), expected, "{} {runs}", traced.label);
            let last_load = traced.steps_with(&["global_load"]).pop().unwrap();
            assert!(last_load < traced.stream().events[points].step, "{} {runs}", traced.label);
            assert_eq!(names(&traced.table, Kind::Memory), ["vmem_load", "vmem_store"]);
        }
    }
}

#[test]
fn a_gap_ends_a_run_of_accesses() {
    let body =
        "int* q = out + t; int v = t; q[0] = v; v = (v * v + n) ^ (v >> 2); v = (v * v + n) ^ (v >> 3); q[64] = v;";
    assert_eq!(traced(&kernel(body).env("SQTT_INSTRUMENT_MEMORY", "4:2")).story(), "k{ vmem_store vmem_store }");
    assert_eq!(traced(&kernel(body).env("SQTT_INSTRUMENT_MEMORY", "4:20")).story(), "k{ vmem_store }");
}

#[test]
fn a_kernel_that_is_left_out_keeps_its_own_markers_and_those_of_shared_functions() {
    let functions = r#"NOINLINE void shared() { point("p"); } KERNEL other() { shared(); }"#;
    assert_story(&program(functions, r#"SQTT_SCOPE("s"); shared();"#).env("SQTT_EXCLUDE", "^k$"), "s{ p }");
}

#[test]
fn library_code_that_is_not_inlined_has_its_barriers_and_accesses_marked() {
    let source = "#include <hip/hip_runtime.h>
        __global__ void k(int* out, const int*, int) { __syncthreads(); atomicAdd(out + threadIdx.x, 1); }";
    let build = Build::hipcc(source).flag("-O0").options("SQTT_INSTRUMENT_BARRIERS=1 SQTT_TRACE_ADDRESSES=memory");
    let traced = traced(&build);
    let stream = traced.stream();
    assert_eq!([stream.visits("barrier"), stream.visits("addr_trace_atomic")], [1, 1], "{stream}");
}

#[test]
fn variables_on_the_stack_are_not_vector_memory() {
    let build = kernel("int v = in[t]; int w = v * n; row(0) = w;").flag("-O0").env("SQTT_INSTRUMENT_MEMORY", "1:0");
    assert_story(&build, "k{ vmem_load vmem_store }");
}
