//! `list-ids` on the output of rocprofv3.

use std::fs;

use sqtt_tests::{assert_has, failure, paths};
use tempfile::tempdir;

use crate::support::{cli, code_object, json, save, scopes, with_host_side};

const CODE_JSON: &str = r#"{"code": null, "header": "",
    "sqtt_funcmap": [[2, 0, "K", "_Z1kPf", "", 4096], [2, 1, "User", "phase", "", 0], [2, 2, "P", "level"],
                     [5, 1, "U", "other", null, 0, "a later column"]],
    "sqtt_funcmap_layout": [[2, 8, 4]], "sqtt_funcmap_payloads": [[2, 2, 1]]}"#;

#[test]
fn code_json_gives_a_table_for_each_code_object() {
    let folder = tempdir().unwrap();
    let path = save(folder.path(), "ui_output_agent_1_dispatch_1/code.json", CODE_JSON);
    let table = &json(&mut cli("list-ids", &path))["code_objects"][0];
    assert_eq!(table["markers"][0]["name"], "k(float*)");
    assert_eq!((&table["markers"][2]["kind"], &table["clock"]["bits"]), (&"data".into(), &8.into()));
    save(folder.path(), "ui_output_agent_1_dispatch_2/code.json", CODE_JSON);
    assert_eq!(scopes(folder.path(), &[]), "unknown:other unknown:phase");
}

#[test]
fn a_folder_and_its_results_file_lead_to_the_saved_code_objects() {
    let folder = tempdir().unwrap();
    let names = [1, 2, 3].map(|id| format!("7_gfx942_code_object_id_{id}.out"));
    let strings = format!(r#""code_object_snapshot_filenames": ["", "{}"]"#, names.join(r#"", ""#));
    let results = [
        br#"{"rocprofiler-sdk-tool": [{"argument": ""#,
        &b"\xff"[..],
        br#"", "strings": {"#,
        strings.as_bytes(),
        b"}}]}",
    ];
    let results = save(folder.path(), "host/7_results.json", results.concat());
    assert_has(&failure(&mut cli("list-ids", &results)), &[&names[0], "cannot be found"]);

    let (marked, runtimes_own) = (code_object("a", "gfx942"), with_host_side("KERNEL copy() {}").code_object());
    for (name, content) in names.iter().zip([&fs::read(runtimes_own.path()).unwrap(), &marked, &marked]) {
        save(&folder.path().join("host"), name, content);
    }
    save(folder.path(), "ui_output_agent_1_dispatch_1/code.json", CODE_JSON);
    let [database, other_run] =
        [7, 8].map(|run| save(folder.path(), &format!("host/{run}_results.db"), "SQLite format 3\0"));
    assert_eq!([&results, folder.path(), &database].map(|path| scopes(path, &[])), ["gfx942:a"; 3]);
    assert_has(&failure(&mut cli("list-ids", &other_run)), &["8_results.db", "no saved code objects"]);
}

#[test]
#[ignore = "needs ../shared"]
fn real_output_without_markers_says_why() {
    let cases = [
        ("att_results.json", "cannot be found"),
        ("kernel_trace_results.json", "rocprofv3 --att"),
        ("pcsampling_ui_output/code.json", "ROCm 7.2"),
        ("ui_output_agent_4253_dispatch_8781", "ROCm 7.2"),
    ];
    for (name, reason) in cases {
        assert_has(&failure(&mut cli("list-ids", &paths::shared("data/rocprof").join(name))), &[name, reason]);
    }
}
