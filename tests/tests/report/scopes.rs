//! From words to the scope tree, and what is counted when words are missing.

use serde_json::json;
use sqtt_format::Word;
use sqtt_tests::synthetic::DETAIL;
use sqtt_trace::att::{Category, RealTime};

use crate::support::*;

#[test]
fn waves_that_interleave_keep_their_own_stacks() {
    let folder = capture(|writer| {
        [100, 200, 600].into_iter().zip(0..).for_each(|(inner, at)| nested_wave(writer, slot(at), inner));
        wave(writer, slot(9), (100, 9000), &[]);
        writer.real_time(RealTime { time: 0, ticks: 50 });
        writer.real_time(RealTime { time: 20_000, ticks: 1050 });
    });
    let report = report(&folder, "");
    assert_eq!(tree(&report), ["k/outer 3 2400 1500", "k/outer/inner 3 900 900"]);
    let inner = scope(&report, "k/outer/inner");
    assert_eq!(inner["duration"], json!({"min": 100, "median": 200, "p99": 600, "max": 600, "mean": 300.0}));
    assert_eq!((&inner["share"], &inner["why"]), (&json!(0.3), &json!(null)));
    let kernel = &report["kernels"][0];
    assert_eq!([&kernel["waves"], &kernel["measured_waves"], &kernel["wave_cycles"]], [4, 3, 11_900]);
    assert_eq!([&kernel["root"]["total_cycles"], &kernel["root"]["self_cycles"]], [3000, 600]);
    assert_eq!([&kernel["dispatches"][0]["cycles"], &kernel["dispatches"][0]["nanoseconds"]], [8900, 4450]);
    assert_eq!((kernel["root"]["location"].as_str(), problems(&report).as_str()), (Some("/src/k.hip:7"), ""));
}

#[test]
fn a_payload_that_looks_like_a_marker_is_a_value() {
    let sent = [(200, OUTER), (210, DATA), (220, EXIT), (230, DATA), (240, INNER), (250, POINT), (260, 0), (300, EXIT)];
    let report = report(capture(|writer| wave(writer, slot(0), (100, 400), &sent)), "");
    assert_eq!((tree(&report), problems(&report)), (vec!["k/outer 1 100 100".to_owned()], String::new()));
    let [level, tick] = list(&report["points"]) else { panic!("{report}") };
    assert_eq!([&level["count"], &level["values"]["min"], &level["values"]["max"]], [2, EXIT, INNER]);
    assert_eq!((path_of(tick), &tick["count"], &tick["values"]), ("k/outer".to_owned(), &json!(1), &json!(null)));
}

#[test]
fn a_fused_word_ends_one_scope_and_a_late_word_belongs_to_its_wave() {
    let sent = [(200, OUTER), (300, Word::ExitEnter(2).encode()), (450, EXIT)];
    let report = report(capture(|writer| wave(writer, slot(0), (100, 400), &sent)), "");
    assert_eq!(tree(&report), ["k/outer 1 100 100", "k/inner 1 150 150"]);
    assert_eq!(problems(&report), "");
}

#[test]
fn the_packed_clock_takes_the_delay_out_of_a_word() {
    let object = object_with("gfx1200", Some("M:shader_clock_bits=12;shader_clock_shift=4\nK:k\nU:1:outer\n"));
    // The counter runs 60,000 ahead of the trace's time, so it wraps inside the first scope.
    let sent = |time: u64, word: u32, delay: u64| (time + delay, word | (((time + 60_000) >> 4) as u32) << 20);
    let words = [sent(4000, OUTER, 500), sent(8000, EXIT, 0), sent(9600, OUTER, 0), sent(11_200, EXIT, 3000)];
    let report = report(capture_of(&object, |writer| wave(writer, slot(0), (100, 20_000), &words)).0, "");
    // Each late word keeps the 15 cycles that the clock's resolution could explain.
    let duration = &scope(&report, "k/outer")["duration"];
    assert_eq!([&duration["min"], &duration["max"]], [1615, 3985]);
    assert_eq!(problems(&report), "");
}

#[test]
fn a_wave_traced_in_detail_says_why() {
    let folder = capture(|writer| {
        // The words arrive late, and the instructions that sent them give the edges.
        wave(writer, DETAIL, (100, 1000), &[(230, OUTER), (990, EXIT)]);
        writer.instruction(200, DETAIL, Category::Message, 0);
        writer.instruction(260, DETAIL, Category::Lds, 50);
        writer.instruction(561, DETAIL, Category::Wait, 300);
        writer.instruction(700, DETAIL, Category::Barrier, 138);
        writer.instruction(700, DETAIL, Category::Message, 0);
    });
    let why = json!({"busy": 3, "stall": {"lds": 50}, "wait": 300, "barrier": 138, "idle": 9, "end": 0});
    let detailed = report(&folder, "");
    assert_eq!((tree(&detailed), &scope(&detailed, "k/outer")["why"]), (vec!["k/outer 1 500 500".into()], &why));
    assert!(run("report", &[folder.path()], "").out.contains("60% wait, 28% barrier, 10% lds stall"));
    assert!(run("report", &[folder.path()], "--no-detail").out.contains("no detail"));
}

#[test]
fn a_trace_cut_inside_a_scope_and_a_payload_is_partial() {
    let folder = capture(|writer| {
        writer.wave_start(100, slot(0));
        words(writer, slot(0), &[(200, OUTER), (300, INNER), (400, EXIT), (500, DATA)]);
    });
    let report = report(&folder, "");
    assert_eq!(problems(&report), "cut_payloads=1 cut_waves=1 open_scopes=1");
    assert_eq!(tree(&report), ["k/outer 1 300 200", "k/outer/inner 1 100 100"]);
    let outer = scope(&report, "k/outer");
    assert_eq!((&outer["unfinished"], &outer["duration"]), (&json!(1), &json!(null)));
    let table = run("report", &[folder.path()], "").out;
    assert!(["(partial)", "1 (1 open)", "INCOMPLETE"].iter().all(|text| table.contains(text)), "{table}");
}

#[test]
fn a_wave_inherits_nothing_from_the_one_whose_end_was_lost() {
    let folder = capture(|writer| {
        writer.wave_start(20, slot(0));
        words(writer, slot(0), &[(40, INNER), (60, DATA)]);
        nested_wave(writer, slot(0), 100);
    });
    let report = report(&folder, "");
    assert_eq!(tree(&report), ["k/inner 1 20 20", "k/outer 1 800 700", "k/outer/inner 1 100 100"]);
    assert_eq!(problems(&report), "cut_payloads=1 cut_waves=1 open_scopes=1");
}

#[test]
fn lost_packets_void_the_live_waves() {
    let folder = capture(|writer| {
        nested_wave(writer, slot(0), 100);
        writer.packets_lost(350);
    });
    let problems = problems(&report(&folder, ""));
    assert!(problems.contains("lost_packets=1 open_scopes=2 orphan_records=2"), "{problems}");
}

#[test]
fn unknown_ids_and_surplus_exits_are_counted() {
    // The last is a raw numeric scope whose number is a point's ID.
    let unknown = [Word::Enter(77), Word::Point(78), Word::Exit, Word::Exit, Word::Enter(4), Word::Exit];
    let sent = Vec::from_iter((2..).zip(unknown).map(|(step, word)| (step * 100, word.encode())));
    let report = report(capture(|writer| wave(writer, slot(0), (100, 900), &sent)), "");
    assert_eq!(tree(&report), ["k/unknown ID 77 1 200 200", "k/unknown ID 4 1 100 100"]);
    assert_eq!(problems(&report), "unknown_ids=3 unmatched_exits=1");
}

#[test]
fn nesting_past_the_limit_is_counted_and_the_rest_still_adds_up() {
    let deep = std::iter::repeat_n(INNER, 4100).chain(std::iter::repeat_n(EXIT, 4100)).chain([OUTER, EXIT]);
    let folder = capture(|writer| wave(writer, slot(0), (100, 10_000), &Vec::from_iter((200..).zip(deep))));
    let Answer { out, .. } = run("report", &[folder.path()], "");
    assert!(out.contains("[4096] inner") && out.contains("\n  outer ") && out.contains("paths a file: 4"), "{out}");
    assert!(!out.contains("no scope open"));
}
