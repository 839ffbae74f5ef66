//! The scope masks, ordering, the shader clock, raw numbers, and how options are given and refused.

use sqtt_format::ClockLayout;
use sqtt_tests::interpreter::Placement;
use sqtt_tests::{Launch, MAIN_TARGETS, Stream};

use crate::support::*;

const TWO_SCOPES: &str =
    r#"enter("fetch"); int v = in[t]; leave("fetch"); enter("use"); row(0) = v * n; leave("use");"#;

/// Runs a wave at every value of every field, and checks that exactly the admitted ones send.
#[track_caller]
fn assert_admits(options: &str, admits: fn(Placement) -> bool) {
    let function = r#"NOINLINE void apart() { point("p"); }"#;
    let body = r#"__shared__ int lds[256]; lds[t] = t; enter(9u); __syncthreads(); apart(); leave(9u); out[t] = lds[255 - t];"#;
    let cus = "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,0,1,0,1";
    let spread = format!("--grid 20 --block 256 --cu {cus} --wg 0,1,2,3,4,5,15 --simd 0,1,2,3,1 --slot 0,1,9,2,15,3");
    let launch = launch().with(&spread);
    for target in MAIN_TARGETS {
        let object = program(function, body).target(target).marked().options(options).code_object();
        let Traced { run, table, .. } = Traced::new(object, &launch);
        assert!(run.buffers[0].words[..256].iter().copied().eq((0..256).rev()), "{target}");
        assert!(run.waves.iter().any(|wave| admits(wave.placement)));
        for wave in &run.waves {
            let expected = if admits(wave.placement) { "k{ 9{ p } }" } else { "" };
            assert_eq!(Stream::read(wave, &table).to_string(), expected, "{target} {:?}", wave.placement);
        }
    }
}

#[test]
fn the_cu_mask_admits_the_first_two_by_default() {
    assert_admits("", |wave| wave.cu < 2);
    assert_admits("SQTT_SCOPE_CU=0x8024", |wave| [2, 5, 15].contains(&wave.cu));
    assert_admits("SQTT_SCOPE_CU=010", |wave| wave.cu == 3);
    assert_admits("SQTT_SCOPE_CU=-1", |_| true);
}

#[test]
fn the_simd_mask_splits_a_workgroup() {
    assert_admits("SQTT_SCOPE_SIMD=0xA", |wave| wave.cu < 2 && wave.simd % 2 == 1);
}

#[test]
fn the_wave_mask_selects_slots() {
    assert_admits("SQTT_SCOPE_CU=-1 SQTT_SCOPE_WAVE=0x8202", |wave| [1, 9, 15].contains(&wave.slot));
}

#[test]
fn the_workgroup_mask_selects_hardware_slots() {
    assert_admits("SQTT_SCOPE_CU=-1 SQTT_SCOPE_WG=32772", |wave| [2, 15].contains(&wave.workgroup_slot));
}

#[test]
fn all_four_masks_must_admit_a_wave() {
    let options = "SQTT_SCOPE_CU=0xFF SQTT_SCOPE_SIMD=3 SQTT_SCOPE_WAVE=0x6 SQTT_SCOPE_WG=0x19";
    assert_admits(options, |at| {
        at.cu < 8 && at.simd < 2 && [1, 2].contains(&at.slot) && [0, 3, 4].contains(&at.workgroup_slot)
    });
}

#[test]
fn slots_above_fifteen_count_from_gfx10() {
    let build = kernel("").target("gfx1100").marked().options("SQTT_SCOPE_WAVE=0x20000 SQTT_SCOPE_WG=0x80000000");
    let run = launch().with("--grid 2 --slot 1,17 --wg 15,31").run(&build.code_object());
    assert_eq!(run.waves.iter().map(|wave| wave.sent.len()).collect::<Vec<_>>(), [0, 0, 0, 2]);
}

#[test]
fn each_memory_barrier_orders_as_it_says_and_flushes_no_cache() {
    for (value, has_fence) in [("none", false), ("ASM", false), ("fence", true)] {
        let build = kernel(TWO_SCOPES).env("SQTT_MEM_BARRIER", value);
        for traced in everywhere(&build) {
            assert_eq!(traced.scopes_with(&["global_load", "global_store"]), ["k/fetch", "k/use"], "{}", traced.label);
            assert_eq!(traced.steps_with(&["_inv", "_wb"]), [0; 0], "{} {value}", traced.label);
        }
        let listing = build.marked().flags(&["--cuda-device-only", "-S", "-emit-llvm"]).output("test.ll");
        let ir = std::fs::read_to_string(&listing.path).unwrap();
        assert_eq!(ir.contains("fence syncscope(\"workgroup\") acq_rel"), has_fence, "{value}");
        assert!(value != "ASM" || ir.contains("~{memory}"));
    }
}

#[test]
fn the_wait_for_a_load_lands_where_the_value_is_used_unless_exits_drain() {
    for (drain, home) in [("0", "k/use"), ("1", "k/fetch")] {
        for traced in everywhere(&kernel(TWO_SCOPES).env("SQTT_DRAIN", drain)) {
            let load = traced.steps_with(&["global_load"])[0];
            let wait =
                traced.steps_with(&["vmcnt(0)", "s_wait_loadcnt"]).into_iter().find(|&step| step > load).unwrap();
            assert_eq!(traced.stream().scopes_at(wait).join("/"), home, "{}", traced.label);
        }
    }
}

#[test]
fn a_draining_exit_waits_for_stores_too() {
    for traced in everywhere(&kernel(TWO_SCOPES).env("SQTT_DRAIN", "1")) {
        let wait = [("gfx942", "vmcnt(0)"), ("gfx1100", "s_waitcnt_vscnt"), ("gfx1200", "s_wait_storecnt")];
        let wait = wait.iter().find(|(target, _)| *target == traced.table.target).unwrap().1;
        let store = traced.steps_with(&["global_store"])[0];
        let step = traced.steps_with(&[wait]).into_iter().find(|&step| step > store).expect(wait);
        assert_eq!(traced.stream().scopes_at(step), ["k", "use"], "{}", traced.label);
    }
}

#[test]
fn raw_numbers_are_amds_exact_words() {
    let build = kernel("point(unsigned(n) + 20); enter(unsigned(in[t]) + 30); leave(0u);").marked();
    for target in MAIN_TARGETS {
        let object = build.clone().target(target).options("SQTT_NUMERIC=raw SQTT_INSTRUMENT_KERNELS=0").code_object();
        assert_eq!(launch().run(&object).waves[0].words(), [23 << 2, 30 << 2 | 2, 1], "{target}");
        assert_eq!(launch().idle().run(&object).waves[0].words(), [0; 0], "{target}");
    }
}

#[test]
fn on_gfx12_every_word_carries_the_clock() {
    let body = r#"for (int i = 0; i < 40 * n; i++) { SQTT_SCOPE("trip"); row(0) += i; point("p"); }"#;
    for (bits, shift, options) in
        [(12, 4, "SQTT_SHADER_CLOCK_BITS=12"), (6, 1, "SQTT_SHADER_CLOCK_BITS=6 SQTT_SHADER_CLOCK_SHIFT=1")]
    {
        let clock = ClockLayout { bits, shift };
        for traced in everywhere(&kernel(body).options(options)) {
            let has_clock = traced.table.target == "gfx1200";
            assert_eq!((traced.table.clock, traced.stream().visits("trip")), (has_clock.then_some(clock), 120));
            let row = format!("M:shader_clock_bits={bits};shader_clock_shift={shift}\n");
            assert_eq!(traced.object.funcmap().starts_with(&row), has_clock);
            for sent in traced.wave().sent.iter().filter(|_| has_clock) {
                // The interpreter's clock counts instructions, and a word is sent within a few of its reading.
                let behind = (sent.step as u32 >> shift).wrapping_sub(clock.split(sent.word).1) % (1 << bits);
                assert!(behind <= 1 + (12 >> shift), "{}: {sent:?} is {behind} behind", traced.label);
            }
        }
    }
}

#[test]
fn the_clock_refuses_payloads_and_ids_that_do_not_fit_but_only_where_it_applies() {
    let payload = kernel(r#"data("d", n);"#).env("SQTT_SHADER_CLOCK_BITS", "8");
    assert_refused(&payload.clone().target("gfx1200"), &["SQTT_SHADER_CLOCK_BITS"]);
    assert_eq!(traced(&payload).story(), "k{ d=3 }");
    let crowded = kernel(r#"point("a"); point("b");"#).options("SQTT_SHADER_CLOCK_BITS=29 SQTT_SHADER_CLOCK_SHIFT=0");
    assert_refused(&crowded.target("gfx1200"), &["SQTT_SHADER_CLOCK_BITS"]);
}

#[test]
fn a_bad_option_is_an_error_that_names_it_and_what_is_allowed() {
    let bad = [
        ("SQTT_INSTRUMENT_FUNCTIONS", "abc -5 10x cost:"),
        ("SQTT_INSTRUMENT_BARRIERS", "2 enable"),
        ("SQTT_INSTRUMENT_MEMORY", "2 0:1"),
        ("SQTT_TRACE_ADDRESSES", "global"),
        ("SQTT_SCOPE_WAVE", "0"),
        ("SQTT_SCOPE_SIMD", "0x10"),
        ("SQTT_SCOPE_CU", "0 0x10000 0x100000003 zz"),
        ("SQTT_SCOPE_WG", "-2"),
        ("SQTT_MEM_BARRIER", "x"),
        ("SQTT_SHADER_CLOCK_BITS", "30"),
        ("SQTT_SHADER_CLOCK_SHIFT", "32"),
        ("SQTT_EXCLUDE", "("),
    ];
    for (name, values) in bad {
        for value in values.split(' ') {
            assert_refused(&kernel("").target("gfx1200").env(name, value), &[&format!("{name}={value}"), "use "]);
        }
    }
}

#[test]
fn contradictory_options_are_an_error_and_off_is_none() {
    let build = kernel("row(0) = 1;").env("SQTT_TRACE_ADDRESSES", "memory");
    assert_refused(
        &build.clone().env("SQTT_INSTRUMENT_MEMORY", "2:5"),
        &["SQTT_INSTRUMENT_MEMORY", "SQTT_TRACE_ADDRESSES"],
    );
    assert_eq!(
        traced(&build.env("SQTT_INSTRUMENT_MEMORY", "off").env("SQTT_SCOPE_CU", "")).story(),
        "k{ addr_trace_store }"
    );
}

#[test]
fn amds_command_line_options_win_over_the_environment() {
    let rows = [
        ("instrument-functions", "cost:20", "5"),
        ("instrument-barriers", "1", "0"),
        ("instrument-memory", "2:5", "1:1"),
        ("trace-addresses", "off", "lds"),
        ("scope-wave", "0x1", "0x2"),
        ("scope-simd", "0x1", "0x2"),
        ("scope-cu", "0x20", "0x1"),
        ("scope-wg", "0x1", "0x2"),
        ("mem-barrier", "fence", "asm"),
        ("shader-clock-bits", "8", "4"),
        ("shader-clock-shift", "2", "3"),
    ];
    let variable = |option: &str| format!("SQTT_{}", option.to_uppercase().replace('-', "_"));
    let build = rows.iter().fold(kernel("__syncthreads(); row(0) = 1;"), |build, (option, given, overridden)| {
        build
            .flags(&["-Xclang", "-mllvm", "-Xclang", &format!("-sqtt-marker-{option}={given}")])
            .env(&variable(option), overridden)
    });
    let on_cu_five: Launch = launch().idle();
    let traced = Traced::new(build.target("gfx1200").marked().code_object(), &on_cu_five);
    for (option, given, _) in rows {
        assert_eq!(traced.table.options[&variable(option)], given);
    }
    assert_eq!((&*traced.story(), traced.run.waves[1].sent.len()), ("k{ barrier vmem_store }", 0));
}
