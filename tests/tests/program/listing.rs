//! What `list-ids` prints, and what it says when there is nothing to print.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use sqtt_tests::{Build, assert_has, failure, output, paths};
use tempfile::tempdir;

use crate::support::{cli, json, save, scopes, unit, with_host_side};

fn stored_id_file() -> PathBuf {
    paths::root().join("tests/tests/program/data/ids-version-1.json")
}

#[test]
fn a_program_from_hipcc_lists_what_its_id_file_does() {
    let build = Build::file(paths::kernel("marker.hip")).targets(&["gfx942", "gfx1201"]).marked();
    let app = build.env("SQTT_IDS_FILE", "app.json").output("app");
    let [from_program, from_file] = [app.path.clone(), app.folder().join("app.json")].map(|path| {
        let mut tables = json(&mut cli("list-ids", &path))["code_objects"].as_array().unwrap().clone();
        tables.sort_by_key(|table| table["target"].to_string());
        tables
    });
    assert_eq!((from_program.len(), from_program), (2, from_file));
}

#[test]
fn the_table_and_the_csv_keep_names_as_text() {
    let table = r#"blur.hip for gfx942
built with SQTT_DRAIN=1
ID  Kind    Name            Payload words  Location
 1  scope   load, "tile"                   blur.hip:9
 2  data    =rows\u{1b}[2J              1
 3  kernel  blur(float*)                   blur.hip:7
"#;
    assert_eq!(output(&mut cli("list-ids", &stored_id_file())), table);
    let csv = "target,id,kind,name,symbol,location,payload_words,source
gfx942,1,scope,\"load, \"\"tile\"\"\",,blur.hip:9,0,blur.hip
gfx942,2,data,'=rows\u{1b}[2J,,,1,blur.hip
gfx942,3,kernel,blur(float*),_Z4blurPf,blur.hip:7,0,blur.hip
";
    assert_eq!(output(cli("list-ids", &stored_id_file()).args(["--format", "csv"])), csv);
}

#[test]
fn kinds_and_patterns_filter_the_rows() {
    let ids = |arguments: &[&str]| {
        let csv = output(cli("list-ids", &stored_id_file()).args(["--format", "csv"]).args(arguments));
        String::from_iter(csv.lines().skip(1).map(|row| row.split(',').nth(1).unwrap()))
    };
    assert_eq!(ids(&["--kind", "Data,kernel"]), "23");
    assert_eq!(ids(&["--match", "^_Z4|tile"]), "13");
    assert_eq!(ids(&["--kind", "scope", "--match", "blur"]), "");
}

#[test]
fn an_id_file_saved_on_windows_reads_the_same() {
    let saved = format!("\u{feff}\r\n{}", fs::read_to_string(stored_id_file()).unwrap().replace('\n', "\r\n"));
    assert_eq!(scopes(&save(tempdir().unwrap().path(), "APP.TXT", saved), &[]), "gfx942:load, \"tile\"");
}

#[test]
fn targets_with_the_same_table_share_a_block() {
    let table = output(&mut cli("list-ids", &unit("a").flag("-c").output("a.o").path));
    assert_eq!(table.matches("kernel_a").count(), 1, "{table}");
    assert_has(table.lines().next().unwrap(), &["test.hip", "gfx942", "gfx1100"]);
}

#[test]
fn the_table_of_amds_plugin_is_read_and_its_faults_are_shown() {
    let source = r#"__attribute__((device, used, section(".sqtt_funcmap"))) const char map[] =
        "F:1:_Z5heavyi@a.cpp:3\nK:k\nU:2:phase\nP:3:level\nR:3:extra_payload_count=1\nX:4:odd\n";
        KERNEL k() {}"#;
    let object = with_host_side(source).flag("-c").output("amd.o");
    let done = cli("list-ids", &object.path).output().unwrap();
    let rows = [" -  kernel    k", " 1  function  heavy(int)", "a.cpp:3", " 2  scope     phase", " 3  data      level"];
    assert_has(&String::from_utf8_lossy(&done.stdout), &rows);
    assert_has(&String::from_utf8_lossy(&done.stderr), &["amd.o", "X:4:odd"]);
}

#[test]
fn a_file_without_markers_says_why() {
    let plain = with_host_side("KERNEL k() {}").flag("-c").output("plain.o");
    let folder = tempdir().unwrap();
    let cases = [
        (plain.path.clone(), "-fpass-plugin=libsqttpass.so"),
        (Path::new("/bin/true").to_owned(), "no AMD GPU code"),
        (save(folder.path(), "empty", ""), "empty"),
        (save(folder.path(), "app.cpp", "int main() {}"), "not an executable"),
        (save(folder.path(), "other.json", r#"{"name": 1}"#), "not an ID file"),
        (save(folder.path(), "cut.json", r#"{"format": "sqtt-mark"#), "cut short"),
        (folder.path().join("absent"), "No such file"),
        (folder.path().to_owned(), "rocprofv3 --att"),
    ];
    for (path, reason) in cases {
        assert_has(&failure(&mut cli("list-ids", &path)), &[path.to_str().unwrap(), reason]);
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    for format in ["table", "json", "csv"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = cli("list-ids", &stored_id_file());
        let done = command.args(["--format", format]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((done.status.code(), done.stderr), (Some(0), vec![]), "{format}");
    }
}
