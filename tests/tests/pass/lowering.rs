//! The instructions that markers become.

use sqtt_format::Word;
use sqtt_tests::{Build, Launch, MAIN_TARGETS};

use crate::support::*;

#[test]
fn words_up_to_255_are_immediates_from_gfx10() {
    let body = "point(63u); enter(63u); point(64u); leave(63u); point(65u); enter(64u); leave(64u);";
    for traced in everywhere(&kernel(body)) {
        assert_eq!(traced.story(), "k{ 63 63{ 64 } 65 64{ } }");
        for sent in &traced.wave().sent {
            assert_eq!(sent.m0_gap.is_none(), sent.word <= 255 && traced.table.target != "gfx942", "{sent:?}");
        }
    }
}

#[test]
fn markers_in_loops_get_the_lowest_ids() {
    let outside: String = (0..80).map(|number| format!("point(\"p{number}\");")).collect();
    let function = r#"__device__ void called() { point("callee"); }"#;
    let body = outside
        + r#"for (int i = 0; i < n; i++) { point("outer"); called(); for (int j = 0; j < n; j++) point("inner"); }"#;
    let traced = traced(&program(function, &body).target("gfx1100"));
    let [inner, outer, callee] = ["inner", "outer", "callee"].map(|name| row(&traced.table, name).id.unwrap());
    assert_eq!((inner, outer.max(callee)), (1, 3));
    assert_eq!(distinct(traced.stream().events.iter().map(|event| event.marker.id)).len(), 84);
}

#[test]
fn an_exit_and_the_next_enter_are_one_word() {
    let body =
        r#"enter("a"); row(0) = 1; leave("a"); { SQTT_SCOPE("b"); row(1) = 1; } { SQTT_SCOPE("c"); row(2) = 1; }"#;
    for traced in everywhere(&kernel(body)) {
        let id = |name| row(&traced.table, name).id.unwrap();
        let expected = [
            Word::Enter(id("k")),
            Word::Enter(id("a")),
            Word::ExitEnter(id("b")),
            Word::ExitEnter(id("c")),
            Word::Exit,
            Word::Exit,
        ];
        assert_eq!(traced.wave().words(), expected.map(Word::encode), "{}", traced.label);
    }
}

#[test]
fn the_filter_is_read_once_and_not_at_all_when_it_admits_every_wave() {
    let body = r#"for (int i = 0; i < n; i++) { SQTT_SCOPE("trip"); row(i) = 1; point("p"); }"#;
    for (mask, reads) in [("0x3", 1), ("-1", 0)] {
        for traced in everywhere(&kernel(body).env("SQTT_SCOPE_CU", mask)) {
            assert_eq!(traced.steps_with(&["s_getreg"]).len(), reads, "{}", traced.label);
        }
    }
}

#[test]
fn uniform_loads_after_a_marker_stay_scalar() {
    for traced in everywhere(&kernel(r#"point("p"); enter("s"); data("d", n); row(0) = in[2] * in[3]; leave("s");"#)) {
        assert!(!traced.object.disassembly().contains("global_load"), "{}", traced.label);
    }
}

#[test]
fn uniform_loads_between_barriers_stay_scalar_in_both_copies() {
    let body = r#"int sum = 0;
        for (int i = 0; i < n; i++) { __syncthreads(); SQTT_SCOPE("s"); sum += in[2 * i] * in[2 * i + 1]; }
        if (t < 9) { SQTT_SCOPE("w"); row(0) = sum; }"#;
    for traced in everywhere(&kernel(body)) {
        assert!(!traced.object.disassembly().contains("global_load"), "{}", traced.label);
    }
}

#[test]
fn a_marker_does_not_disturb_the_kernels_own_use_of_m0() {
    let body = r#"unsigned kept; asm volatile("s_mov_b32 m0, 77" : "={m0}"(kept));
        data("d", n); point(1000u);
        unsigned seen; asm volatile("s_mov_b32 %0, m0" : "=s"(seen) : "{m0}"(kept));
        enter(2000u); row(0) = seen; leave(2000u);"#;
    assert_story(&kernel(body).flag("-w"), "k{ d=3 1000 2000{ } }");
}

#[test]
fn an_idle_wave_pays_the_same_for_any_trip_count() {
    let build = kernel(r#"for (int i = 0; i < n; i++) { SQTT_SCOPE("trip"); row(i % 8) += in[t + i]; data("i", i); }"#);
    for target in MAIN_TARGETS {
        let objects = [build.clone(), build.clone().marked()].map(|build: Build| build.target(target).code_object());
        let [few, many] = [8, 128].map(|trips| {
            let launch = Launch::new("k", &format!("--block 32 buf:i32:512 buf:i32:256:iota i32:{trips}")).idle();
            launch.run(&objects[1]).executed() as i64 - launch.run(&objects[0]).executed() as i64
        });
        assert!(many <= few, "{target}: {few} and {many} more instructions");
    }
}

#[test]
fn traced_and_idle_waves_round_alike() {
    let source = r#"KERNEL k(float* out, const float* in, int n) {
        float sum = 0;
        for (int i = 0; i < n; i++) {
            enter("product"); float a = in[t + i] * in[t + 64], b = in[t + 128] * in[i]; leave("product");
            if (i % 3) point("between");
            enter("sum"); sum += a + b; leave("sum");
        }
        row(0) = sum;
    }"#;
    let launch = Launch::new("k", "--block 64 buf:f32:64 buf:f32:256:rand i32:21");
    for target in MAIN_TARGETS {
        for (lowering, flag) in [("auto", "-O3"), ("copy", "-O3"), ("guard", "-O3"), ("auto", "-ffast-math")] {
            let object = Build::bare(&with_short_names(source))
                .flag(flag)
                .target(target)
                .marked()
                .env("SQTT_LOWERING", lowering)
                .code_object();
            assert!(launch.run(&object).buffers == launch.idle().run(&object).buffers, "{target} {lowering} {flag}");
        }
    }
}

#[test]
fn a_label_in_the_kernels_own_assembly_is_defined_once() {
    let build = kernel(r#"SQTT_SCOPE("s"); asm volatile("s_branch past\n s_trap 2\n past:"); row(0) = 1;"#);
    for target in MAIN_TARGETS {
        assert_eq!(traced(&build.clone().target(target)).story(), "k{ s{ } }", "{target}");
    }
}
