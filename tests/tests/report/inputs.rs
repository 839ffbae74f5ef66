//! Finding captures, and the names that go with each.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use sqtt_tests::Build;
use sqtt_tests::synthetic::SyntheticCapture;
use sqtt_trace::att::{Family, Location, Writer};
use tempfile::TempDir;

use crate::support::*;

const NESTED: [&str; 2] = ["k/outer 1 800 700", "k/outer/inner 1 100 100"];

fn notes(report: &Value) -> String {
    report["notes"].to_string()
}

#[test]
fn ranks_with_their_own_ids_add_up_by_name_on_any_number_of_threads() {
    let swapped = object_with("gfx942", Some("K:k\nU:2:outer\nU:1:inner\n"));
    let folder = TempDir::new().unwrap();
    let ranks = [("a/node_1", "my_run", &*OBJECT, [OUTER, INNER]), ("a/node_1", "11", &swapped, [INNER, OUTER])];
    for (below, prefix, object, [outer, inner]) in ranks {
        let capture = SyntheticCapture::new(&folder.path().join(below), prefix, object);
        for (engine, dispatch) in (0..2).flat_map(|engine| (1..=10).map(move |dispatch| (engine, dispatch))) {
            let mut writer = capture.writer("k");
            let sent = [(200, outer), (300, inner), (300 + 4 * u64::from(dispatch), EXIT), (1000, EXIT)];
            wave(&mut writer, slot(0), (100, 1100), &sent);
            capture.save(engine, dispatch, writer);
        }
    }
    let whole = report(&folder, "--jobs 1");
    assert_eq!(tree(&whole), ["k/outer 40 32000 31120", "k/outer/inner 40 880 880"]);
    let kernel = &whole["kernels"][0];
    assert_eq!((list(&kernel["dispatches"]).len(), &kernel["targets"]), (20, &json!(["gfx1100", "gfx942"])));
    for format in ["json", "html"] {
        let text = |jobs| run("report", &[folder.path()], &format!("--format {format} --jobs {jobs}")).out;
        assert!([2, 7].map(text).iter().all(|other| *other == text(1)), "{format}");
    }
    assert_eq!(tree(&report(&folder, "--dispatch 2,3"))[1], "k/outer/inner 8 80 80");
    let twice = run("report", &[folder.path(), &folder.path().join("a/../a")], "--format json").json();
    assert_eq!(tree(&twice), tree(&whole));
}

#[test]
fn one_file_can_hold_several_dispatches_and_kernels() {
    let folder = TempDir::new().unwrap();
    let capture = SyntheticCapture::new(folder.path(), "10", &OBJECT);
    let mut writer = capture.writer("k");
    nested_wave(&mut writer, slot(0), 100);
    for (time, kernel) in [(2000, "other"), (3000, "k")] {
        writer.dispatch(time, capture.entry(kernel));
        wave(&mut writer, slot(0), (time + 10, time + 90), &[(time + 20, OUTER), (time + 50, EXIT)]);
    }
    capture.save(0, 1, writer);
    let all = report(&folder, "");
    assert_eq!(tree(&all), ["k/outer 2 830 730", "k/outer/inner 1 100 100", "other/outer 1 30 30"]);
    let ordinals = list(&all["kernels"][0]["dispatches"]).iter().map(|dispatch| &dispatch["ordinal"]);
    assert_eq!(Vec::from_iter(ordinals), [0, 2]);
    assert_eq!(tree(&report(&folder, "--kernel ^oth")), ["other/outer 1 30 30"]);
    run("report", &[folder.path()], "--kernel nothing").assert_refused("there are k, other");
}

#[test]
fn a_lone_trace_takes_names_from_its_folder_or_from_the_program() {
    let (folder, trace) = capture_of(&OBJECT, |writer| nested_wave(writer, slot(0), 100));
    assert_eq!(tree(&report(&trace, "")), NESTED);
    remove_code_objects(folder.path());
    let unnamed = report(&trace, "");
    assert!(problems(&unnamed) == "unknown_ids=2" && unnamed["problems"].to_string().contains("--program"));
    let named = report(&trace, &format!("--program {}", OBJECT.path().display()));
    assert_eq!((tree(&named), problems(&named)), (NESTED.map(String::from).into(), String::new()));

    let padded = "__device__ int pad[9000] = {1}; __constant__ int more[9000] = {1};";
    let another = Build::bare(&format!("{padded} KERNEL k() {{ SQTT_SCOPE(\"x\"); }}")).marked();
    for target in ["gfx1100", "gfx942"] {
        let program = another.clone().target(target).code_object();
        let wrong = report(&trace, &format!("--program {}", program.path().display()));
        assert!(problems(&wrong).contains("wrong_program=1"), "{target}: {wrong}");
    }
}

#[test]
fn an_id_with_two_meanings_makes_the_report_incomplete() {
    let colliding = object_with("gfx1100", Some("K:k\nU:1:outer\nU:2:inner\n\0K:other\nU:1:elsewhere\n"));
    let (folder, trace) = capture_of(&colliding, |writer| nested_wave(writer, slot(0), 100));
    assert_eq!(problems(&report(&trace, "")), "wrong_program=1");

    remove_code_objects(folder.path());
    let ids = folder.path().join("ids.json");
    run("list-ids", &[colliding.path()], &format!("-o {}", ids.display()));
    let listed: Value = serde_json::from_slice(&fs::read(&ids).unwrap()).expect("the extension chooses JSON");
    let mut edited = run("list-ids", &[OBJECT.path()], "--format json").json();
    let rows = edited["code_objects"][0]["markers"].as_array_mut().unwrap();
    rows.iter_mut().find(|row| row["name"] == "tick").unwrap()["id"] = json!(1);
    for document in [listed, edited] {
        fs::write(&ids, document.to_string()).unwrap();
        let report = report(&trace, &format!("--program {}", ids.display()));
        assert!(report["problems"].to_string().contains("ID 1 stands for more than one marker"), "{report}");
    }
}

#[test]
fn a_trace_that_announces_no_code_object_is_named_by_the_program() {
    let folder = TempDir::new().unwrap();
    let mut writer = Writer::new(Family::Gfx11, Location::default());
    writer.dispatch(0, SyntheticCapture::new(&folder.path().join("elsewhere"), "1", &OBJECT).entry("k"));
    nested_wave(&mut writer, slot(0), 100);
    let trace = folder.path().join("renamed.bin");
    fs::write(&trace, writer.finish()).unwrap();
    let report = report(&trace, &format!("--program {}", OBJECT.path().display()));
    assert_eq!((tree(&report), problems(&report)), (NESTED.map(String::from).into(), String::new()));
}

#[test]
fn a_capture_without_markers_has_kernels_and_says_what_to_change() {
    let plain = object_with("gfx1100", None);
    let cases = [
        (&plain, 0, "not instrumented"),
        (&*OBJECT, 5, "no wave ran on a traced CU"),
        (&*OBJECT, 0, "--att-target-cu"),
    ];
    for (object, cu, advice) in cases {
        let report =
            report(capture_of(object, |writer| wave(writer, Location { cu, ..slot(0) }, (100, 400), &[])).0, "");
        let kernel = &report["kernels"][0];
        assert_eq!(
            (&kernel["name"], &kernel["waves"], &kernel["root"]["total_cycles"]),
            (&json!("k"), &json!(1), &json!(300))
        );
        assert!(
            tree(&report).is_empty() && problems(&report).is_empty() && notes(&report).contains(advice),
            "{report}"
        );
    }
    assert!(notes(&report(capture(|_| {}), "")).contains("--att-shader-engine-mask"));
}

/// AMD's decoding of one wave in detail, one that is not, and a trap handler's record.
fn write_ui_output(parent: &Path) -> std::path::PathBuf {
    let folder = parent.join("ui_output_agent_7_dispatch_1");
    fs::create_dir_all(&folder).unwrap();
    let record = |time: u64, value: u32, cu: u8, flags: u8| json!([time, value, cu, 2, 0, flags, "a later column"]);
    let early = [record(200, OUTER, 0, 1), record(210, OUTER, 1, 0), record(250, INNER, 0, 2), record(260, DATA, 0, 0)];
    let late = [record(270, EXIT, 0, 0), record(410, EXIT, 1, 0), record(990, EXIT, 0, 1)];
    let files = json!({
        "filenames.json": {
            "gfxip": 11,
            "wave_filenames": {"0": {"2": {"0": {"0": ["wave.json", 100, 500]}}}},
            "shaderdata_filenames": {"0": [["shaderdata_0_1.json", 270, 990], ["shaderdata_0_0.json", 200, 260]]},
        },
        "occupancy.json": {
            "0": [[100, 0, 2, 0, 1, 1], [100, 1, 2, 0, 1, 1], [500, 1, 2, 0, 0, 1], [900, 0, 2, 0, 0, 1]],
            "dispatches": {"0": "0 / 0x0", "1": "_Z1kv"},
            "events": {},
        },
        "code.json": {
            "code": [["; _Z1kv", 0, 0, "k()", 3, 4096, 0, 0, 0, 0], ["s_barrier", 0, 1, "", 3, 4096, 1, 4, 0, 0]],
            "sqtt_funcmap": [
                [2, 0, "K", "_Z1kv", "", 256], [2, 1, "U", "another object's", "", 0],
                [3, 0, "K", "_Z1kv", "", 4096], [3, 1, "U", "outer", "", 0], [3, 4, "P", "level", "", 0],
            ],
            "sqtt_funcmap_payloads": [[3, 4, 1]],
        },
        "wave.json": {"wave": {"cu": 1, "instructions": [
            [200, 11, 0, 4, 0], [204, 9, 96, 96, 0], [300, 9, 100, 100, 1], [400, 11, 0, 4, 0], [404, 11, 0, 96, 0],
        ]}},
        "shaderdata_0_0.json": {"records": early, "records_count": 4},
        "shaderdata_0_1.json": {"records": late, "records_count": 3},
    });
    for (name, content) in files.as_object().unwrap() {
        fs::write(folder.join(name), format!("\u{feff}{content:#}\r\n")).unwrap();
    }
    folder
}

#[test]
fn a_ui_output_folder_gives_scopes_payloads_and_reasons() {
    let parent = TempDir::new().unwrap();
    let folder = write_ui_output(parent.path());
    let whole = report(&parent, "");
    assert_eq!((tree(&whole), problems(&whole)), (vec!["k()/outer 2 990 990".to_owned()], String::new()));
    assert_eq!(whole["points"][0]["values"]["max"], EXIT);
    let why = json!({"busy": 4, "stall": {}, "wait": 96, "barrier": 100, "idle": 0, "end": 0});
    assert_eq!(scope(&whole, "k()/outer")["why"], why);

    fs::write(folder.join("shaderdata_0_1.json"), "{\"records\": [[270, 1").unwrap();
    let cut = run("report", &[&folder], "--format json");
    assert!(cut.status == 1 && cut.err.contains("shaderdata_0_1.json: damaged or cut short"), "{}", cut.err);
    assert_eq!(problems(&cut.json()), "cut_payloads=1 open_scopes=2 unreadable=1");
}

#[test]
fn a_dispatch_that_is_there_raw_and_decoded_counts_once() {
    let folder = TempDir::new().unwrap();
    write_ui_output(folder.path());
    let capture = SyntheticCapture::new(&folder.path().join("host"), "10", &OBJECT);
    let mut writer = capture.writer("k");
    nested_wave(&mut writer, slot(0), 100);
    capture.save(0, 1, writer);
    assert_eq!(tree(&report(&folder, "")), NESTED);
}
