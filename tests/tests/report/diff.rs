//! `diff` and its gate.

use std::path::Path;

use serde_json::json;
use sqtt_tests::CodeObject;
use sqtt_tests::synthetic::SyntheticCapture;
use tempfile::TempDir;

use crate::support::*;

/// One dispatch for each duration of `inner`, each with `waves` equal waves.
fn dispatches(object: &CodeObject, [outer, inner]: [u32; 2], waves: u8, durations: &[u64]) -> TempDir {
    let folder = TempDir::new().unwrap();
    let capture = SyntheticCapture::new(folder.path(), "10", object);
    for (dispatch, duration) in (1..).zip(durations) {
        let mut writer = capture.writer("k");
        let sent = [(200, outer), (300, inner), (300 + duration, EXIT), (1000, EXIT)];
        (0..waves).for_each(|at| wave(&mut writer, slot(at), (100, 1100), &sent));
        capture.save(0, dispatch, writer);
    }
    folder
}

fn of_inner(durations: &[u64]) -> TempDir {
    dispatches(&OBJECT, [OUTER, INNER], 4, durations)
}

fn diff(before: impl AsRef<Path>, after: impl AsRef<Path>, flags: &str) -> Answer {
    run("diff", &[before.as_ref(), after.as_ref()], flags)
}

#[test]
fn scopes_pair_by_path_and_the_spread_is_over_dispatches() {
    let renumbered = object_with("gfx1100", Some("K:k\nU:2:outer\nU:1:inner\n"));
    let (before, after) = (of_inner(&[97, 100, 103]), dispatches(&renumbered, [INNER, OUTER], 16, &[117, 120, 123]));
    let result = diff(&before, &after, "--format json").json();
    let inner = scope(&result, "k/outer/inner");
    let side = |name: &str| ["dispatches", "mean", "deviation"].map(|key| inner[name][key].as_f64().unwrap());
    assert_eq!((side("before"), side("after")), ([3.0, 100.0, 3.0], [3.0, 120.0, 3.0]));
    assert_eq!((&inner["change"], &scope(&result, "k/outer")["change"]), (&json!(0.2), &json!(0.0)));
    assert!((inner["margin"].as_f64().unwrap() - 0.068).abs() < 1e-4 && inner["within_noise"] == false);
    assert!(result["notes"].to_string().contains("16 waves a dispatch, and had 4"));
    let Answer { status, out, .. } = diff(&before, &after, "");
    assert!(status == 0 && out.contains("3 dispatches before, 3 after") && out.contains("+20.0%      ± 6.8%"), "{out}");
}

#[test]
fn many_waves_of_one_dispatch_give_no_spread() {
    let result = diff(of_inner(&[100]), of_inner(&[90]), "--format json").json();
    let inner = scope(&result, "k/outer/inner");
    assert_eq!(
        [&inner["change"], &inner["margin"], &inner["after"]["deviation"]],
        [&json!(-0.1), &json!(null), &json!(null)]
    );
}

#[test]
fn the_gate_fails_only_above_the_limit() {
    let before = of_inner(&[100, 100]);
    let saved = before.path().join("baseline");
    run("report", &[before.path()], &format!("--format json -o {}", saved.display()));
    for (duration, flags, status) in [(105, "", 0), (106, "", 1), (50, "", 0), (106, "--min-share 20%", 0)] {
        let answer = diff(&saved, of_inner(&[duration; 2]), &format!("--fail-over 5% {flags}"));
        assert_eq!(answer.status, status, "{}", answer.out);
        assert!(
            answer.out.contains(if status == 0 { "Passed" } else { "6.0%, in k > outer > inner" }),
            "{}",
            answer.out
        );
    }
    for limit in ["0.05", "five", "nan%", "-5%"] {
        diff(&saved, &saved, &format!("--fail-over={limit}")).assert_refused("--fail-over");
    }
}

#[test]
fn what_was_not_fully_measured_cannot_pass() {
    let sound = of_inner(&[100]);
    let cut = capture(|writer| {
        nested_wave(writer, slot(0), 100);
        writer.wave_start(500, slot(1));
    });
    let silent = capture(|writer| wave(writer, slot(0), (100, 1100), &[]));
    let empty = capture(|_| {});
    let cases = [
        (&sound, &cut, "later capture is incomplete"),
        (&cut, &sound, "earlier capture is incomplete"),
        (&sound, &silent, "no scopes of k"),
        (&empty, &empty, "no kernel in common"),
    ];
    for (before, after, cause) in cases {
        let answer = diff(before, after, "--fail-over 50% --format json");
        assert!(answer.status == 1 && answer.json()["passed"] == false && answer.err.contains(cause), "{}", answer.err);
        assert_eq!(diff(before, after, "").status, 0);
    }
}

#[test]
fn new_and_removed_scopes_are_shown() {
    let renamed = object_with("gfx1100", Some("K:k\nU:1:outer\nU:2:fresh\n"));
    let (before, after) = (of_inner(&[100]), dispatches(&renamed, [OUTER, INNER], 4, &[100]));
    let Answer { status, out, .. } = diff(&before, &after, "--fail-over 5%");
    let flag = |name: &str| out.lines().find(|line| line.contains(name)).and_then(|line| line.rsplit(' ').next());
    assert_eq!((status, flag("inner"), flag("fresh")), (0, Some("gone"), Some("new")));
    assert!(diff(&before, &after, "--format csv").out.contains("\nk,outer > fresh,,,,1,100,,,,false,false,true\n"));
}
