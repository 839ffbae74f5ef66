//! Every form of the report has the same figures, and names stay text in each.

use std::fs;
use std::process::{Command, Stdio};

use sqtt_tests::paths;

use crate::support::*;

#[test]
fn the_table_has_the_tree_the_points_and_the_label() {
    let sent = [(200, OUTER), (300, INNER), (400, EXIT), (500, DATA), (501, 7000), (1000, EXIT)];
    let folder = capture(|writer| wave(writer, slot(0), (100, 1100), &sent));
    let expected = "\
SYNTHETIC capture: a program made up these times. They were not measured on a GPU.

k
gfx1100, 1 dispatch, 1 wave, 1 with markers. Totals are cycles.

Scope      Count  Total  Self   Share  Median    p99  Why        Source
(waves)        1  1,000   200  100.0%   1,000  1,000  no detail  k.hip:7
  outer        1    800   700   80.0%     800    800  no detail
    inner      1    100   100   10.0%     100    100  no detail

Point  In     Count  Median value
level  outer      1         7,000

";
    assert_eq!(run("report", &[folder.path()], "").out, expected);
    assert_eq!(run("report", &[folder.path()], "--format folded").out, "k 200\nk;outer 700\nk;outer;inner 100\n");
}

#[test]
fn awkward_names_stay_text() {
    let (folder, flags) = awkward_capture();
    let text = |format: &str| run("report", &[folder.path()], &format!("{flags} --format {format}")).out;
    assert_eq!(tree(&report(&folder, &flags)), AWKWARD_NAMES.map(|name| format!("k/{name} 1 100 100")));
    assert!(!text("table").contains('\u{1b}') && text("table").contains("line\\nbreak"));

    let csv = text("csv");
    let rows = Vec::from_iter(csv::Reader::from_reader(csv.as_bytes()).into_records().map(Result::unwrap));
    let names = AWKWARD_NAMES.map(|name| name.replace("=a", "'=a"));
    assert_eq!(
        Vec::from_iter(rows[1..].iter().map(|row| (&row[1], &row[3]))),
        names.each_ref().map(|it| (&it[..], "100"))
    );

    let folded = text("folded");
    assert_eq!(
        folded.lines().skip(1).filter(|line| line.matches(';').count() == 1 && line.ends_with(" 100")).count(),
        4
    );
    assert!(folded.contains("größe\u{a0}42 100"), "{folded}");
    assert!(!text("html").contains("<img") && !text("html").contains("<!--"));
}

#[test]
fn a_saved_report_reads_back_as_it_was() {
    let folder = capture(|writer| {
        nested_wave(writer, slot(0), 100);
        wave(writer, slot(1), (100, 900), &[(150, POINT), (200, OUTER), (300, DATA), (301, 9)]);
    });
    let saved = folder.path().join("saved.json");
    run("report", &[folder.path()], &format!("-o {}", saved.display()));
    for format in ["json", "table", "csv", "folded"] {
        let [first, again] =
            [folder.path(), &saved].map(|path| run("report", &[path], &format!("--format {format}")).out);
        assert_eq!(first, again);
    }
    run("report", &[&saved], "--format perfetto").assert_refused("only their sums");
    run("report", &[&saved, folder.path()], "").assert_refused("cannot be added");

    let text = fs::read_to_string(&saved).unwrap();
    let edits = [
        ("\"version\": 1", "\"version\": 2", "update sqtt-markers"),
        ("\"complete\": false", "\"complete\": true", "contradicts"),
        ("\"outer\",", "\"renamed\",", "has no parent"),
        ("\"total_cycles\": 100,", "\"total_cycles\": 110,", "not the sum"),
        ("\"dispatch\": 0", "\"dispatch\": 9", "names a dispatch"),
    ];
    for (from, to, cause) in edits {
        fs::write(&saved, text.replace(from, to)).unwrap();
        run("report", &[&saved], "").assert_refused(cause);
    }
}

#[test]
fn a_report_of_version_1_still_opens() {
    let sample = paths::root().join("tests/tests/report/samples/report-v1.json");
    let stored = serde_json::from_slice(&fs::read(&sample).unwrap()).unwrap();
    let (report, multiply) = (report(&sample, ""), "gemm_tiled/k_loop/multiply");
    assert_eq!((tree(&report), problems(&report)), (tree(&stored), String::new()));
    for key in ["duration", "why", "by_dispatch", "location"] {
        assert!(
            !scope(&report, multiply)[key].is_null() && scope(&report, multiply)[key] == scope(&stored, multiply)[key]
        );
    }
}

#[test]
fn a_timeline_past_its_limit_says_so_and_the_tree_is_whole() {
    let folder = capture(|writer| (0..4).for_each(|at| nested_wave(writer, slot(at), 100)));
    let Answer { out, err, .. } = run("report", &[folder.path()], "--format html --max-slices 6");
    assert!(
        err.contains("--max-slices") && out.contains("\"omitted_slices\":6") && out.contains("\"total_cycles\":3200")
    );
}

#[test]
fn a_terminal_is_not_sent_a_timeline() {
    let folder = capture(|writer| nested_wave(writer, slot(0), 100));
    let command = format!("{} report {} --format perfetto", paths::cli().display(), folder.path().display());
    let done = Command::new("script").args(["-qec", &command, "/dev/null"]).stdin(Stdio::null()).output().unwrap();
    assert!(done.status.code() == Some(2) && String::from_utf8_lossy(&done.stdout).contains("not for a terminal"));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sent = Vec::from_iter((200..).zip([OUTER, EXIT].into_iter().cycle().take(100_000)));
    let folder = capture(|writer| wave(writer, slot(0), (100, 200_000), &sent));
    for format in ["html", "perfetto"] {
        let mut command = Command::new(paths::cli());
        command
            .arg("report")
            .arg(folder.path())
            .args(["--format", format])
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        drop(child.stdout.take());
        assert!(child.wait().unwrap().success(), "{format}");
    }
}
