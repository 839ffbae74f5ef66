//! Real captures, against the figures that come with them.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::Write as _;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use sqtt_trace::att::*;

use crate::collect::{Event, events, waves, word};

/// Each capture's name and bytes, with its entry in `index`.
fn captures(index: &str) -> Vec<(String, Vec<u8>, Value)> {
    let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../shared/data/traces");
    let read = |name: &str| std::fs::read(folder.join(name)).expect("this test needs ../shared beside the checkout");
    let entries: BTreeMap<String, Value> = serde_json::from_slice(&read(index)).unwrap();
    assert!(entries.len() >= 31);
    entries.into_iter().map(|(name, entry)| (name.clone(), read(&name), entry)).collect()
}

fn sha256(text: &str) -> String {
    let mut child = Command::new("sha256sum").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    String::from_utf8_lossy(&child.wait_with_output().unwrap().stdout[..64]).into()
}

fn sums<K: Ord>(items: impl IntoIterator<Item = (K, u64)>) -> BTreeMap<K, u64> {
    let mut sums = BTreeMap::new();
    items.into_iter().filter(|item| item.1 > 0).for_each(|(key, value)| *sums.entry(key).or_default() += value);
    sums
}

fn assert_same(name: &str, found: &Value, expected: &Value) {
    for (key, expected) in expected.as_object().unwrap() {
        assert_eq!(&found[key], expected, "{key} of {name}");
    }
}

fn upper_snake_case(kind: TokenKind) -> String {
    let mut name = String::new();
    for letter in format!("{kind:?}").chars() {
        name.extend((letter.is_uppercase() && !name.is_empty()).then_some('_'));
        name.push(letter.to_ascii_uppercase());
    }
    name
}

#[test]
#[ignore = "needs ../shared"]
fn tokens_waves_and_kernels_equal_the_expected_figures() {
    for (name, bytes, entry) in captures("expected.json") {
        let trace = Trace::from_bytes(&bytes).unwrap();
        assert_eq!(trace.family().name(), entry["family"]);
        let mut tokens = Vec::new();
        trace.tokens(|token| tokens.push(token)).unwrap();
        let ((events, summary), (waves, wave_summary)) = (events(&bytes), waves(&bytes));
        assert!(summary.is_complete() && summary == wave_summary, "{name}: {summary:?}");
        assert!(waves.iter().all(|wave| wave.start.dispatch > 0), "{name}");

        let mut lines = String::new();
        for event in &events {
            if let Event::Start(time, at) | Event::End(time, at) = event {
                let is_start = u8::from(matches!(event, Event::Start(..)));
                writeln!(lines, "{time},{},{},{},{is_start}", at.cu, at.simd, at.slot).unwrap();
            }
        }
        let kernel = |(entry, waves): (Entry, u64)| json!({"code_object_id": entry.code_object.unwrap_or(0), "address": entry.address, "waves": waves});
        let object = |it: &CodeObject| json!({"id": it.id, "load_address": it.load_address, "size": it.size});
        let found = json!({
            "tokens": sums(tokens.iter().map(|token| (token.kind, 1))).into_iter().map(|(kind, count)| (upper_snake_case(kind), count)).collect::<BTreeMap<_, _>>(),
            "waves_started": summary.waves_started,
            "waves_ended": summary.waves_ended,
            "first_wave_start": waves.iter().map(|wave| wave.start.time).min(),
            "last_wave_end": waves.iter().map(|wave| wave.end.unwrap().0).max(),
            "wave_cycles": waves.iter().map(|wave| wave.end.unwrap().0 - wave.start.time).sum::<u64>(),
            "events_sha256": sha256(&lines),
            "last_time": summary.last_time,
            "cut_last_token": summary.cut_last_token,
            "packets_lost": summary.packets_lost,
            "dispatches": summary.dispatches,
            "realtime_samples": events.iter().filter(|event| matches!(event, Event::Clock(_))).count(),
            "kernels": sums(waves.iter().map(|wave| (wave.start.entry, 1))).into_iter().map(kernel).collect::<Value>(),
            "code_objects": summary.code_objects.iter().map(object).collect::<Value>(),
        });
        let mut expected = entry["expected"].clone();
        // The only words in these captures are lane masks, which are tokens but no events.
        let masks = expected.as_object_mut().unwrap().remove("shaderdata").unwrap();
        let mask_times = tokens.iter().filter(|token| token.kind == TokenKind::ShaderdataShort).map(|token| token.time);
        assert!(mask_times.eq(masks.as_array().unwrap().iter().map(|mask| mask["time"].as_u64().unwrap())), "{name}");
        assert_eq!(summary.records, 0);
        assert_same(&name, &found, &expected);
    }
}

fn amd_number(family: Family, record: &Instruction) -> u8 {
    let barrier = if family == Family::Gfx9 || family == Family::Gfx12 && !record.arrival { 9 } else { 11 };
    [1, 2, 3, 4, 5, 6, 6, 7, 8, 9, barrier, 10, 11, 11, 12][record.category as usize]
}

#[test]
#[ignore = "needs ../shared"]
fn instruction_records_equal_the_expected_ones() {
    for (name, bytes, entry) in captures("expected-instructions.json") {
        let family = Trace::from_bytes(&bytes).unwrap().family();
        let (mut waves, _) = waves(&bytes);
        waves.retain(|wave| wave.cycles.is_some());
        waves.sort_by_key(|wave| (wave.start.time, wave.start.location));
        let (mut lines, mut cycles) = (String::new(), Cycles::default());
        for wave in &waves {
            let Location { simd, slot, .. } = wave.start.location;
            for record @ Instruction { time, stall, duration, .. } in &wave.instructions {
                writeln!(lines, "{simd},{slot},{time},{},{stall},{duration}", amd_number(family, record)).unwrap();
            }
            cycles += &wave.cycles.unwrap();
        }
        let records = || waves.iter().flat_map(|wave| &wave.instructions);
        let Cycles { busy, wait, barrier, end, idle, .. } = cycles;
        let parts = ["busy", "wait", "barrier", "end", "idle", "stall"];
        let found = json!({
            "waves": waves.len(),
            "records": records().count(),
            "instructions": sums(records().map(|record| (record.category.name(), 1))),
            "stall": sums(records().map(|record| (record.category.name(), record.stall.into()))),
            "duration": records().map(|record| u64::from(record.duration)).sum::<u64>(),
            "cycles": sums(parts.into_iter().zip([busy, wait, barrier, end, idle, cycles.stalled()])),
            "records_sha256": sha256(&lines),
        });
        assert_same(&name, &found, &entry["expected"]);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn words_spliced_into_captures_reach_their_waves_and_change_nothing_else() {
    for (name, bytes, _) in captures("expected.json") {
        let (before, _) = waves(&bytes);
        let mut words = Vec::new();
        for (number, wave) in (0..).zip(&before) {
            let (start, end, location) = (wave.start.time, wave.end.unwrap().0, wave.start.location);
            words.push(ShaderData { short: true, ..word(start + 1, location, 6) });
            words.push(word(start.midpoint(end), location, 0x8000_0000 | number));
        }
        let (after, summary) = waves(&splice(&bytes, &words).unwrap());
        assert!(summary.is_complete() && after.len() == before.len(), "{name}: {summary:?}");
        for ((number, mut wave), plain) in (0..).zip(after).zip(before) {
            let (times, values): (Vec<_>, Vec<_>) = std::mem::take(&mut wave.words).into_iter().unzip();
            assert_eq!(values, [6, 0x8000_0000 | number], "{name}");
            assert!(times.iter().all(|time| (wave.start.time..=wave.end.unwrap().0).contains(time)));
            let edges: Vec<_> = wave.at_words.drain(..).map(|cycles| wave.start.time + cycles.total()).collect();
            assert_eq!(edges, if wave.cycles.is_some() { times } else { vec![] }, "{name}");
            assert_eq!(wave, plain, "{name}");
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn one_turn_of_a_real_loop_is_explained() {
    let (_, bytes, _) =
        captures("expected.json").into_iter().find(|it| it.0.ends_with("26423_shader_engine_0_6.att")).unwrap();
    let (waves, _) = waves(&bytes);
    let wave = waves.iter().find(|wave| wave.cycles.is_some() && wave.start.location.simd == 0).unwrap();
    let (at, whole) = explain(wave.start.time, wave.end.unwrap().0, &wave.instructions, &[34280, 35384]);
    let turn = &at[1] - &at[0];
    assert_eq!((turn.wait, turn.busy, turn.idle, turn.stall[Category::Flat as usize]), (952, 88, 56, 8));
    assert_eq!((turn.total(), Some(whole)), (1104, wave.cycles));
}
