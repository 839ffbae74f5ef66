//! Helpers and guard classes as programs really write them.

use crate::support::*;

#[test]
fn a_helper_that_opens_a_scope_on_all_paths_leaves_it_open() {
    let helpers = [
        r#"for (int i = 0; i < n; i++) { if (in[i] == 5) { enter("a"); return; } } enter("a");"#,
        r#"if (n == 9) enter("setup"); out[0] = 1; if (n == 9) leave("setup"); enter("a");"#,
    ];
    for helper in helpers {
        let begin = format!("__device__ void begin(int* out, const int* in, int n) {{ {helper} }}");
        assert_story(&program(&begin, r#"begin(out, in, 0 * n); point("work"); leave("a");"#), "k{ a{ work } }");
    }
}

#[test]
fn a_guard_may_be_switched_off_or_stopped_early() {
    let guards = r#"namespace {
        struct Optional { bool on; __device__ Optional(bool on) : on(on) { if (on) enter("o"); } __device__ ~Optional() { if (on) leave("o"); } };
        struct Timer { const char* name; bool on = true;
            __device__ Timer(const char* name) : name(name) { enter(name); }
            __device__ void stop() { leave(name); on = false; }
            __device__ ~Timer() { if (on) leave(name); } }; }"#;
    let body = r#"{ Optional yes(n == 3); point("p"); } { Optional no(n != 3); point("q"); } Timer timer("t"); timer.stop(); point("r");"#;
    assert_story(&program(guards, body), "k{ o{ p } q t{ } r }");
}

#[test]
fn a_name_may_wait_in_an_object() {
    let phases = r#"struct Phases { const char* open = nullptr;
        __device__ void next(const char* name) { if (open) leave(open); enter(open = name); }
        __device__ ~Phases() { if (open) leave(open); } };
        struct Step { const char* name; __device__ Step(const char* name) : name(name) {} __device__ void mark() { point(name); } };"#;
    assert_story(
        &program(phases, r#"Phases phases; phases.next("a"); Step("s").mark(); phases.next("b");"#),
        "k{ a{ s } b{ } }",
    );
}

#[test]
fn a_conditional_scope_in_a_loop_does_not_close_one_that_stays_open() {
    let body = r#"for (int i = 0; i < n - 1; i++) { if (n) enter("a"); point("p"); if (n) leave("a"); if (i == 0) enter("steady"); } point("q");"#;
    assert_story(&kernel(body), "k{ a{ p } steady{ a{ p } q } }");
}

#[test]
fn a_function_may_be_entered_again_through_a_pointer() {
    let functions = r#"__device__ void apply(void (*work)(int*), int* out) { SQTT_SCOPE("apply"); work(out); point("after"); }
        __device__ void leaf(int* out) { row(0) = 1; }
        __device__ void middle(int* out) { apply(leaf, out); }"#;
    assert_story(&program(functions, "apply(middle, out);"), "k{ apply{ apply{ after } after } }");
}

#[test]
fn a_label_in_the_kernels_own_assembly_is_defined_once() {
    let body = r#"asm volatile("here:\n s_nop 0"); for (int i = 0; i < n; i++) { SQTT_SCOPE("a"); row(i) = i; }"#;
    assert!(kernel(body).marked().code_object().disassembly().contains("s_ttracedata"));
}

#[test]
fn a_scope_that_one_lane_opens_counts_once() {
    assert_story(&kernel(r#"if (t == 0) enter("a"); row(0) = 1; point("p"); if (t == 0) leave("a");"#), "k{ a{ p } }");
}

#[test]
fn a_struct_is_loaded_in_the_scope_that_copies_it() {
    let body = r#"struct Three { int part[3]; } three;
        enter("load"); three = ((const Three*)in)[t % 8]; leave("load"); enter("store"); ((Three*)out)[t] = three; leave("store");"#;
    for traced in everywhere(&kernel(body)) {
        assert_eq!(traced.scopes_with(&["global_load"]), ["k/load"], "{}", traced.label);
    }
}
