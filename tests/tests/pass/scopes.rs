//! Scopes belong to a wave: divergence, calls, names, and what is an error.

use crate::support::*;

#[test]
fn a_divergent_break_or_continue_inside_a_scope_stays_balanced() {
    let manual = r#"for (int i = 0; i < n + 2; i++) {
            enter("trip"); row(0) += 1;
            if (in[t] % 5 == i) { row(1) = i; leave("trip"); row(2) = i; break; }
            if (in[t] & 1) { leave("trip"); continue; }
            row(3) += 1; leave("trip");
        }
        row(4) = 1;"#;
    assert_stores(&kernel(manual), &["0:k/trip", "1:k/trip", "2:k", "3:k/trip", "4:k"]);
    let guarded = r#"for (int i = 0; i < n + 2; i++) {
            SQTT_SCOPE("trip"); row(0) += 1;
            if (in[t] % 5 == i) break;
            SQTT_SCOPE("rest");
            if (in[t] & 1) continue;
            row(1) += 1;
        }
        row(2) = 1;"#;
    assert_stores(&kernel(guarded), &["0:k/trip", "1:k/trip/rest", "2:k"]);
}

#[test]
fn a_divergent_switch_stays_balanced() {
    let body = r#"enter("pick");
        switch (in[t] % 4) {
        case 0: row(0) = 1; leave("pick"); enter("zero"); row(1) = 1; leave("zero"); break;
        case 1: row(2) = 1; [[fallthrough]];
        case 2: enter("low"); row(3) = 1; leave("low"); leave("pick"); break;
        default: leave("pick"); row(4) = 1;
        }
        row(5) = 1;"#;
    assert_stores(&kernel(body), &["0:k/pick", "1:k/zero", "2:k/pick", "3:k/pick/low", "4:k", "5:k"]);
}

#[test]
fn lanes_may_enter_one_scope_at_different_places() {
    let body = r#"if (in[t] & 1) { row(0) = 1; enter("joint"); row(1) = 1; } else { enter("joint"); row(2) = 1; }
        row(3) = 1; leave("joint"); row(4) = 1;"#;
    assert_stores(&kernel(body), &["0:k", "1:k/joint", "2:k/joint", "3:k/joint", "4:k"]);
}

#[test]
fn a_scope_may_span_the_back_edge_of_a_divergent_loop() {
    let body = r#"enter("turn");
        for (int i = 0; i < in[t] % 3; i++) { row(0) += 1; leave("turn"); row(1) += 1; enter("turn"); }
        row(2) = 1; leave("turn");"#;
    assert_stores(&kernel(body), &["0:k/turn", "1:k", "2:k/turn"]);
}

#[test]
fn a_goto_into_a_loop_stays_balanced() {
    let body = r#"int i = 0; enter("whole");
        if (in[t] & 1) goto middle;
        do { enter("head"); row(0) += 1; leave("head");
        middle: enter("tail"); row(1) += 1; leave("tail"); } while (++i < in[t] % 4);
        leave("whole");"#;
    assert_stores(&kernel(body), &["0:k/whole/head", "1:k/whole/tail"]);
}

#[test]
fn a_count_is_the_waves_visits() {
    let body = r#"SQTT_SCOPE("once"); for (int i = 0; i < in[t] % 4; i++) { SQTT_SCOPE("trip"); row(0) += i; }
        if (in[t] & 1) row(1) = 1; else row(2) = 2;"#;
    assert_story(&kernel(body), "k{ once{ trip{ } trip{ } trip{ } } }");
}

#[test]
fn a_loop_that_no_lane_enters_sends_nothing() {
    let body =
        r#"for (int i = 300; i < in[t]; i++) point("inside"); if (in[t] > 300) data("never", 1); point("after");"#;
    assert_story(&kernel(body), "k{ after }");
}

#[test]
fn scopes_still_open_are_closed_where_the_kernel_returns() {
    assert_story(&kernel(r#"enter("a"); enter("b"); enter(7u); row(0) = 1;"#), "k{ a{ b{ 7{ } } } }");
    let body = r#"enter("a"); if (in[t] & 1) return; enter("b"); row(0) = 1;"#;
    assert_stores(&kernel(body), &["0:k/a/b"]);
    assert_stores(&kernel(body).env("SQTT_INSTRUMENT_KERNELS", "0"), &["0:a/b"]);
}

#[test]
fn a_function_may_leave_a_scope_open_or_close_its_callers() {
    let functions = r#"LINKAGE void begin(int* out) { enter("held"); row(0) = 1; }
        LINKAGE void next(int* out) { leave("held"); enter("then"); if (t & 1) return; row(2) = 1; }
        LINKAGE void end(int* out) { if (t & 2) { leave("then"); return; } leave("then"); row(4) = 1; }"#;
    let body = "begin(out); row(1) = 1; next(out); row(3) = 1; end(out); row(5) = 1;";
    for linkage in ["-DLINKAGE=__device__", "-DLINKAGE=NOINLINE"] {
        let expected = ["0:k/held", "1:k/held", "2:k/then", "3:k/then", "4:k", "5:k"];
        assert_stores(&program(functions, body).flag(linkage), &expected);
    }
}

#[test]
fn a_users_own_guard_class_works_at_every_level() {
    let guard = r#"struct Zone {
        const char* name;
        __device__ Zone(const char* name) : name(name) { enter(name); }
        __device__ ~Zone() { leave(name); }
    };
    __device__ void work(int* out) { Zone zone(__func__); if (t & 1) return; row(1) = 1; }"#;
    for level in ["-O0", "-O2"] {
        let build = program(guard, r#"Zone zone("top"); row(0) = 1; work(out); row(2) = 1;"#).flag(level);
        assert_stores(&build, &["0:k/top", "1:k/top/work", "2:k/top"]);
    }
}

#[test]
fn a_functions_early_return_closes_what_it_opened() {
    let function = r#"LINKAGE void work(int* out, int v) { enter("work"); row(0) = 1; if (v) return; row(1) = 1; leave("work"); }"#;
    for linkage in ["-DLINKAGE=__device__", "-DLINKAGE=NOINLINE"] {
        let build = program(function, "work(out, in[t] & 1); row(2) = 1; work(out, n); row(3) = 1;").flag(linkage);
        assert_stores(&build, &["0:k/work", "1:k/work", "2:k", "3:k"]);
    }
}

#[test]
fn recursion_nests() {
    let functions = r#"__device__ int odd(int depth);
        __device__ int even(int depth) { SQTT_SCOPE("even"); return depth ? 1 + odd(depth - 1) : 0; }
        __device__ int odd(int depth) { enter("odd"); if (!depth) return 0; int v = 2 * even(depth - 1); leave("odd"); return v; }"#;
    assert_story(&program(functions, "row(0) = even(n);"), "k{ even{ odd{ even{ odd{ } } } } }");
    for traced in everywhere(&program(functions, r#"SQTT_SCOPE("s"); row(0) = even(in[t] % 5);"#)) {
        assert_eq!(traced.stores(), ["0:k/s"], "{}", traced.label);
    }
}

#[test]
fn a_function_called_through_a_pointer_keeps_its_markers() {
    let functions = r#"NOINLINE int twice(int v) { SQTT_SCOPE("twice"); return 2 * v; }
        NOINLINE int half(int v) { SQTT_SCOPE("half"); return v / 2; }
        __device__ int (*choices[2])(int) = {twice, half};"#;
    assert_story(
        &program(functions, "row(0) = choices[n & 1](t); row(1) = choices[n & 2 ? 0 : 1](t);"),
        "k{ half{ } twice{ } }",
    );
}

#[test]
fn what_cannot_be_decided_compiles() {
    let body = r#"if (CONDITION) enter("maybe"); row(0) = 1; if (CONDITION) leave("maybe"); row(1) = 1;"#;
    assert_stores(&kernel(body).flag("-DCONDITION=n>2"), &["0:k/maybe", "1:k"]);
    assert_stores(&kernel(body).flag("-DCONDITION=n>9"), &["0:k", "1:k"]);
    for traced in everywhere(&kernel(body).flag("-DCONDITION=t&1")) {
        assert_eq!(traced.stores().last().unwrap(), "1:k", "{}", traced.label);
    }
}

#[test]
fn a_scope_opened_on_one_trip_and_closed_on_another_compiles() {
    let body =
        r#"for (int i = 0; i < n + 2; i++) { if (i == 1) enter("middle"); row(i) = 1; if (i == 3) leave("middle"); }"#;
    assert_stores(&kernel(body), &["0:k", "1:k/middle", "2:k/middle", "3:k/middle", "4:k"]);
}

#[test]
fn an_exit_that_a_kernel_proves_to_have_nothing_open_is_an_error() {
    let functions = "NOINLINE void finish() {\nleave(\"phantom\"); }\n";
    assert_refused(&program(functions, "finish();"), &["phantom", "test.hip:"]);
    assert_refused(&kernel("\nleave(5u);"), &["test.hip:2"]);
}

#[test]
fn scopes_crossed_through_a_call_are_an_error() {
    let functions = r#"NOINLINE void finish() { leave("alpha"); }"#;
    assert_refused(
        &program(functions, r#"enter("alpha"); enter("beta"); finish(); leave("beta");"#),
        &["alpha", "beta"],
    );
}

#[test]
fn a_name_may_be_a_choice_among_literals() {
    let body = r#"const char* name = n == 1 ? "one" : n == 3 ? "three" : "many";
        enter(name); point(n > 5 ? "big" : "small"); data(n ? "some" : "none", 8); leave(name);"#;
    for level in ["-O0", "-O3"] {
        assert_story(&kernel(body).flag(level), "k{ three{ small some=8 } }");
    }
    for traced in everywhere(&kernel(r#"{ SQTT_SCOPE(in[t] & 1 ? "odd" : "even"); row(0) = 1; } row(1) = 1;"#)) {
        let stores = traced.stores();
        assert!(stores.iter().all(|store| ["0:k/even", "0:k/odd", "1:k"].contains(&&**store)), "{stores:?}");
    }
}

#[test]
fn a_name_may_come_from_an_unrolled_table() {
    let body = r#"const char* const phases[] = {"a", "b", "c"};
        _Pragma("unroll") for (int i = 0; i < 3; i++) { enter(phases[i]); row(i) = 1; leave(phases[i]); }"#;
    assert_story(&kernel(body), "k{ a{ } b{ } c{ } }");
}

#[test]
fn any_other_name_is_an_error_at_its_line() {
    for statement in ["point((const char*)in);", "enter(n ? \"a\" : (const char*)in);", "data(\"abcdef\" + n, 1);"] {
        assert_refused(&kernel(&format!("\n\n{statement}")).flag("-w"), &["literal", "test.hip:3"]);
    }
}

#[test]
fn an_empty_or_null_name_closes_the_innermost_scope() {
    let body = r#"enter("a"); enter("b"); leave(""); point("p"); leave((const char*)nullptr); point("q");"#;
    assert_story(&kernel(body), "k{ a{ b{ } p } q }");
}

#[test]
fn a_run_time_number_opens_a_scope_with_a_payload() {
    assert_story(&kernel(r#"enter(unsigned(n) << 30 | 1); point("p"); leave(0u);"#), "k{ numeric=3221225473{ p } }");
}

#[test]
fn a_payload_may_look_like_any_word() {
    assert_story(
        &kernel(r#"data("d", 0); data("d", 1); data("d", 6); data("d", -1);"#),
        "k{ d=0 d=1 d=6 d=4294967295 }",
    );
}

#[test]
fn a_constant_that_fits_no_word_is_an_error() {
    assert_refused(&kernel("\npoint(1u << 30);"), &["test.hip:2"]);
    assert_story(&kernel("point((1u << 30) - 1);"), "k{ 1073741823 }");
}

#[test]
fn the_constant_zero_is_not_lost() {
    for traced in everywhere(&kernel("point(0u); enter(0u); leave(0u);")) {
        assert_eq!(traced.stream().events.len(), 5, "{}: {}", traced.label, traced.story());
    }
}

#[test]
fn loads_and_barriers_stay_in_their_scope() {
    let body = r#"__shared__ int lds[64];
        enter("fetch"); int v = in[t]; leave("fetch");
        enter("share"); lds[t] = v; leave("share");
        enter("wait"); __syncthreads(); leave("wait");
        enter("read"); v = lds[63 - t]; leave("read");
        if (n > 1) { enter("write"); row(0) = v; leave("write"); }"#;
    let homes: [(&[&str], _); 5] = [
        (&["global_load"], "k/fetch"),
        (&["ds_write", "ds_store"], "k/share"),
        (&["s_barrier"], "k/wait"),
        (&["ds_read", "ds_load"], "k/read"),
        (&["global_store"], "k/write"),
    ];
    for traced in everywhere(&kernel(body)) {
        for (parts, home) in homes {
            assert_eq!(traced.scopes_with(parts), [home], "{}: {parts:?}", traced.label);
        }
    }
}

#[test]
fn accesses_through_restrict_pointers_stay_in_their_scope() {
    let source = r#"KERNEL k(int* __restrict__ out, const int* __restrict__ in, int n) {
        enter("fetch"); int a = in[2 * t]; leave("fetch");
        enter("more"); int b = in[2 * t + 1]; leave("more");
        for (int i = 0; i < n; i++) { enter("write"); row(i) = a * i + b; leave("write"); }
    }"#;
    for traced in everywhere(&sqtt_tests::Build::bare(&with_short_names(source))) {
        assert_eq!(traced.scopes_with(&["global_load"]), ["k/fetch", "k/more"], "{}", traced.label);
        assert_eq!(traced.scopes_with(&["global_store"]), ["k/write"], "{}", traced.label);
    }
}

#[test]
fn a_store_that_every_trip_repeats_stays_in_its_scope() {
    let body =
        r#"int v = in[t]; for (int i = 0; i < n; i++) { enter("body"); row(0) = v = v * 77 + 37; leave("body"); }"#;
    assert_stores(&kernel(body), &["0:k/body"]);
}

#[test]
fn the_last_stores_of_two_ways_out_keep_their_own_scopes() {
    let body = r#"int v = in[t]; enter("a");
        if (v & 8) return;
        enter("b"); point("p");
        if (v & 1) { ((volatile int*)out)[t] = v * 75 + in[t + 2]; return; }
        leave("b"); point("q"); leave("a"); ((volatile int*)out)[64 + t] = v * 77 + in[t + 47];"#;
    assert_stores(&kernel(body), &["0:k/a/b", "1:k"]);
}

#[test]
fn lanes_may_leave_a_loop_with_a_scope_open_or_closed() {
    let body = r#"int v = in[t]; enter("a");
        for (int i = 0; i < n; i++) {
            point("p");
            if (v % 8 == i) { row(0) = v; leave("a"); row(1) = v; return; }
            point("q");
            if (n & 2) { row(2) = v; return; }
            point("r");
        }
        leave("a"); row(3) = v;"#;
    assert_stores(&kernel(body), &["0:k/a", "1:k", "2:k/a"]);
}

#[test]
fn a_wave_that_ends_itself_closes_its_scopes_first() {
    assert_story(&kernel(r#"enter("a"); if (n == 3) __builtin_amdgcn_endpgm(); point("late");"#), "k{ a{ } }");
}

#[test]
fn lanes_may_call_different_functions_through_a_pointer() {
    let functions = r#"NOINLINE void left(int* out) { SQTT_SCOPE("left"); row(0) = 1; }
        NOINLINE void right(int* out) { SQTT_SCOPE("right"); row(1) = 1; }
        __device__ void (*sides[2])(int*) = {left, right};"#;
    let body = r#"SQTT_SCOPE("s"); sides[in[t] & 1](out); row(2) = 1;"#;
    assert_stores(&program(functions, body), &["0:k/s/left", "1:k/s/right", "2:k/s"]);
}

#[test]
fn closing_and_reopening_does_not_change_which_lanes_vote_together() {
    let body = r#"for (int i = 0; i < n; i++) {
            SQTT_SCOPE("trip");
            if (in[t] % 4 == i) break;
            row(i) = __builtin_popcountll(__builtin_amdgcn_ballot_w64(true));
        }
        row(4) = __builtin_popcountll(__builtin_amdgcn_ballot_w64(true));"#;
    assert_stores(&kernel(body), &["0:k/trip", "1:k/trip", "2:k/trip", "4:k"]);
}

#[test]
fn one_text_is_a_row_for_each_kind_and_poses_as_no_other_marker() {
    let body = r#"enter("x"); point("x"); data("x", 1); point("x"); leave("x"); point("k"); point("7"); point(7u);
        point("numeric"); point((unsigned)n); point("barrier"); __syncthreads(); point("\xFE"); point("\xFF");"#;
    let traced = traced(&kernel(body).env("SQTT_INSTRUMENT_BARRIERS", "1"));
    let ids: Vec<_> = traced.stream().events.iter().map(|event| event.marker.id).collect();
    assert_eq!((ids.len(), distinct(ids).len()), (16, 13), "{}", traced.story());
}

#[test]
fn a_number_that_becomes_constant_by_inlining_poses_as_no_name() {
    let function = "__device__ void step(unsigned number) { point(number); }";
    for traced in everywhere(&program(function, r#"point("a"); for (unsigned i = 1; i < 3; i++) step(i);"#)) {
        assert_eq!(traced.story().replace("numeric=", ""), "k{ a 1 2 }", "{}", traced.label);
    }
}
