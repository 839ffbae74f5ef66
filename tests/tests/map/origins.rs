//! Instructions that the compiler adds, moves, bundles or reuses. LLVM gives them no location, or a neighbour's.

use std::collections::{BTreeMap, BTreeSet};

use sqtt_tests::{Build, CodeObject, Launch, MAIN_TARGETS, paths};

use crate::support::*;

/// Checks the places of the instructions whose text has each part, with every kind of debug information.
#[track_caller]
fn assert_places(build: &Build, expected: &[(&str, &[&str])]) {
    for flag in ["-g0", "-gline-tables-only", "-g"] {
        let object = mapped(build.clone()).flag(flag).code_object();
        let map = Map::of(&object);
        for (part, places) in expected {
            assert_eq!(map.places_of(&object, part), *places, "{part} with {flag}:\n{}", object.disassembly());
        }
    }
}

/// Each instruction's text and place.
fn listing(object: &CodeObject) -> Vec<(&str, String)> {
    let map = Map::of(object);
    Vec::from_iter(object.instructions().iter().filter_map(|it| Some((&*it.text, map.0.get(&it.address)?.clone()))))
}

#[test]
fn work_without_a_location_is_unattributed_even_in_the_middle_of_a_block() {
    // The back end hoists the shuffles' lane number out of the loop, and drops its location where no plugin can see.
    assert_places(&workload("sparse_product"), &[("v_mbcnt", &["sparse_product/(unattributed)"])]);
}

#[test]
fn loads_in_one_clause_keep_their_own_scopes() {
    let source = r#"KERNEL k(int* __restrict__ out, const int* __restrict__ in) { int a, b; in += threadIdx.x;
        { SQTT_SCOPE("a"); a = in[100]; } { SQTT_SCOPE("b"); b = in[200]; } out[threadIdx.x] = a * b; }"#;
    for target in MAIN_TARGETS {
        assert_places(&Build::bare(source).target(target), &[("offset:400", &["k/a"]), ("offset:800", &["k/b"])]);
    }
}

#[test]
fn code_that_is_hoisted_or_made_unconditional_keeps_its_scope() {
    let source = r#"KERNEL k(volatile int* out, int n) { SQTT_SCOPE("all"); int x = out[threadIdx.x], y = x;
        if (x > n) { SQTT_SCOPE("then"); y = x ^ 0x1001; }
        if (y > 5) { SQTT_SCOPE("guarded"); out[1] = x ^ 0x1002; }
        for (int i = 0; i < n; i++) { SQTT_SCOPE("step"); out[i] = y ^ 0x1003; } }"#;
    let expected: [(_, &[_]); 3] =
        [("0x1001", &["k/all/then"]), ("0x1002", &["k/all/guarded"]), ("0x1003", &["k/all/step"])];
    assert_places(&Build::bare(source), &expected);
}

#[test]
fn a_result_that_two_scopes_compute_goes_to_their_parent() {
    let source = r#"__device__ int mix(int x) { return x ^ 0x1001; }
        KERNEL k(int* __restrict__ out, const int* __restrict__ in) { SQTT_SCOPE("both"); in += threadIdx.x; int x = *in;
        { SQTT_SCOPE("a"); out[x] = mix(x) * in[100]; out[x + 9] = x ^ 0x1002; }
        { SQTT_SCOPE("b"); out[x + 99] = mix(x) - in[100]; } }"#;
    let expected: [(_, &[_]); 3] = [("0x1001", &["k/both"]), ("offset:400", &["k/both"]), ("0x1002", &["k/both/a"])];
    assert_places(&Build::bare(source), &expected);
}

#[test]
fn so_do_a_fused_product_and_a_compare_written_both_ways() {
    let source = r#"KERNEL k(float* __restrict__ out, const float* __restrict__ in) { SQTT_SCOPE("both");
        float x = in[threadIdx.x], product;
        { SQTT_SCOPE("a"); product = x * in[1]; out[1] = x < 1 ? 7 : 2; }
        { SQTT_SCOPE("b"); out[2] = product + in[2]; out[3] = 1 > x ? 3 : 5; } }"#;
    assert_places(&Build::bare(source), &[("v_fma", &["k/both"]), ("v_cmp_gt_f32", &["k/both"])]);
}

#[test]
fn so_does_work_that_is_packed_into_one_instruction() {
    let source = r#"KERNEL k(float* __restrict__ out, const float* __restrict__ in) { SQTT_SCOPE("both");
        in += 2 * threadIdx.x; out += 2 * threadIdx.x;
        { SQTT_SCOPE("a"); out[0] = in[0] * 5; } { SQTT_SCOPE("b"); out[1] = in[1] * in[1]; } }"#;
    let both: &[&str] = &["k/both"];
    for (target, product) in [("gfx942", "v_pk_mul_f32"), ("gfx1100", "v_dual_mul_f32")] {
        assert_places(
            &Build::bare(source).target(target),
            &[("global_load", both), (product, both), ("global_store", both)],
        );
    }
}

#[test]
fn a_second_copy_of_the_plugin_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("libsqttpass.so");
    std::fs::copy(paths::plugin(), &copy).unwrap();
    let once = mapped(workload("sparse_product")).target("gfx1100").flag("-gline-tables-only");
    let [once, twice] =
        [once.clone(), once.flag(format!("-fpass-plugin={}", copy.display()))].map(|it| it.code_object());
    assert_eq!(listing(&once), listing(&twice));
}

#[test]
fn arithmetic_that_the_back_end_rebuilds_keeps_its_scope() {
    let source = r#"#include <hip/hip_runtime.h>
        #include "markers.hpp"
        extern "C" __global__ void k(int* out, int n) { int sum = threadIdx.x;
        for (int j = 0; j < n; j++) {
            { SQTT_SCOPE("a"); sum = sum * 77 + j; }
            { SQTT_SCOPE("b"); if (sum == 7) out[j] = 1; } }
        out[threadIdx.x] = sum; }"#;
    assert_places(&Build::hipcc(source), &[("v_add_u32", &["k/a"])]);
}

/// Kernels whose code is largely the compiler's own.
const CONTROL_FLOW: [&str; 3] = [
    r#"KERNEL k(int* out, int n) { int x = out[threadIdx.x];
        for (int j = 0, end = n + x; j < end; j++) { SQTT_SCOPE("body"); x = x * 5 + j; if (x == 7) break; }
        out[threadIdx.x] = x; }"#,
    r#"KERNEL k(int* out, int n) { int x = out[threadIdx.x];
        for (int i = 0; i < n; i++) { SQTT_SCOPE("step");
            switch ((threadIdx.x + i) & 3) {
            case 0: { SQTT_SCOPE("c0"); x = x * 3 + out[i]; break; }
            case 1: { SQTT_SCOPE("c1"); x ^= x >> 3; break; }
            case 2: { SQTT_SCOPE("c2"); x *= x; break; } } }
        out[threadIdx.x] = x; }"#,
    r#"NOINLINE int leaf(int x) { SQTT_SCOPE("leaf"); return x * x + 1; }
        NOINLINE int middle(int x) { SQTT_SCOPE("middle"); return leaf(x) + leaf(x + 1) * x; }
        KERNEL k(int* out, int n) { int x = threadIdx.x;
        for (int i = 0; i < n; i++) { SQTT_SCOPE("step"); x = middle(x); }
        out[threadIdx.x] = x; }"#,
];

#[test]
fn breaks_switches_and_calls_have_the_same_shares_with_any_debug_information() {
    for (source, target) in CONTROL_FLOW.into_iter().flat_map(|source| ["gfx942", "gfx1100"].map(|it| (source, it))) {
        let [without, lines, full] = ["-g0", "-gline-tables-only", "-g"].map(|flag| {
            let object = mapped(Build::bare(source)).target(target).flag(flag).code_object();
            Map::of(&object).count(executed(&Launch::new("k", "--block 64 buf:u32:64:rand=9 i32:40").run(&object)))
        });
        let lost: u64 = lines.iter().filter(|it| it.0.ends_with(UNATTRIBUTED)).map(|it| it.1).sum();
        assert!(100 * lost < 5 * lines.values().sum::<u64>(), "{target} {source}: {lines:?}");
        assert_eq!([&without, &full], [&lines; 2], "{target} {source}");
    }
}

#[test]
fn a_spill_goes_with_the_value_that_it_saves() {
    let source = r#"KERNEL __attribute__((amdgpu_num_vgpr(32))) k(volatile float* out) { float kept[150];
        { SQTT_SCOPE("fill"); _Pragma("unroll") for (float& value : kept) value = *out; }
        { SQTT_SCOPE("use"); _Pragma("unroll") for (float value : kept) *out = value; } }"#;
    assert_places(&Build::bare(source), &[("scratch_store", &["k/fill"]), ("scratch_load", &["k/use"])]);
}

#[test]
fn a_constant_goes_to_the_scopes_that_use_it() {
    let source = r#"KERNEL k(volatile int* out, int n) { SQTT_SCOPE("all"); out += threadIdx.x;
        for (int i = 0; i < n; i++) {
            { SQTT_SCOPE("a"); out[0] = 0x1001; out[1] = 0x1003; }
            { SQTT_SCOPE("b"); out[2] = 0x1002; out[3] = 0x1003; } } }"#;
    let expected: [(_, &[_]); 3] = [("0x1001", &["k/all/a"]), ("0x1002", &["k/all/b"]), ("0x1003", &["k/all"])];
    assert_places(&Build::bare(source), &expected);
}

#[test]
fn a_constant_that_one_side_of_a_branch_assigns_stays_with_the_branch() {
    let source = r#"KERNEL k(volatile int* out, int n) { int x = out[threadIdx.x], y = n;
        { SQTT_SCOPE("lanes"); if (x > 3) { __builtin_amdgcn_s_sleep(1); x = 0x1001; } }
        { SQTT_SCOPE("wave"); if (n > 3) { __builtin_amdgcn_s_sleep(2); y = 0x1002; } }
        SQTT_SCOPE("use"); out[1] = x; out[2] = y; }"#;
    assert_places(&Build::bare(source), &[("0x1001", &["k/lanes"]), ("0x1002", &["k/wave"])]);
}

#[test]
fn lanes_come_back_in_the_scope_that_turned_them_off() {
    let source = r#"KERNEL k(volatile int* out) {
        { SQTT_SCOPE("test"); if (out[threadIdx.x]) { SQTT_SCOPE("then"); out[1] = 1; } }
        SQTT_SCOPE("after"); out[2] = 2; }"#;
    assert_places(&Build::bare(source), &[("s_or_b64 exec", &["k/test"]), ("s_cbranch_execz", &["k/test"])]);
}

#[test]
fn a_delay_goes_with_what_it_holds_up_and_padding_with_its_loop() {
    let object = mapped(workload("sparse_product")).target("gfx1100").code_object();
    let listing = listing(&object);
    let is_single_delay = |text: &str| text.starts_with("s_delay_alu") && !text.contains("instid1");
    let delays = Vec::from_iter(listing.windows(3).filter(|three| is_single_delay(three[1].0)));
    assert!(delays.iter().all(|three| three[1].1 == three[2].1), "{delays:?}");
    let padding = BTreeSet::from_iter(listing.iter().filter(|it| it.0 == "s_nop 0").map(|it| &*it.1));
    assert_eq!(padding, ["sparse_product/row/gather"].into());

    let source = r#"KERNEL k(int* out, int n) { int x; { SQTT_SCOPE("a"); x = threadIdx.x * n ^ 0x1001; }
        SQTT_SCOPE("b"); x = __builtin_popcount(x); asm volatile("" :: "v"(x)); }"#;
    let object = mapped(Build::bare(source)).target("gfx1100").code_object();
    let listing = self::listing(&object);
    let last_delay = listing.iter().rfind(|it| it.0.starts_with("s_delay_alu")).unwrap();
    assert_eq!(last_delay.1, if is_single_delay(last_delay.0) { "k/b" } else { "k" }, "{listing:?}");
}

/// The vectoriser and the unroller take their locations from the loop, not from its instructions.
#[test]
fn the_code_of_one_source_line_is_in_one_scope() {
    for name in ["softmax_rows", "stencil3d"] {
        let object = mapped(workload(name)).flag("-gline-tables-only").code_object();
        let (map, mut places) = (Map::of(&object), BTreeMap::<_, BTreeSet<_>>::new());
        for (instruction, lines) in object.instructions().iter().zip(lines(&object)) {
            if !lines[0].is_empty() && !instruction.text.starts_with("s_load") {
                places.entry(lines).or_default().extend(map.0.get(&instruction.address));
            }
        }
        assert!(places.len() > 10 && places.values().all(|places| places.len() <= 1), "{places:#?}");
    }
}
