//! `SQTT_IDS_FILE`.

use std::path::Path;
use std::{fs, thread};

use sqtt_format::{IdDocument, Kind};
use sqtt_tests::{Build, MAIN_TARGETS, llvm_tool, output, paths};

use crate::support::*;

/// Compiles `file`, whose one point has this name, in `folder`.
fn compile(folder: &Path, file: &str, point: &str, targets: &[&str]) {
    let path = folder.join(file);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let source =
        format!("#include \"markers.hpp\"\n__attribute__((global)) void k() {{ sqtt_marker_point(\"{point}\"); }}");
    fs::write(&path, source).unwrap();
    let mut command = llvm_tool("clang++");
    command.current_dir(path.parent().unwrap()).env("SQTT_IDS_FILE", folder.join("app.json"));
    command.args(["-x", "hip", "-nogpuinc", "-nogpulib", "-O2", "--cuda-device-only", "-c", "-DSQTT_ENABLED=1"]);
    command.arg(format!("-fpass-plugin={}", paths::plugin().display()));
    output(
        command.args(targets.iter().map(|target| format!("--offload-arch={target}"))).arg(path.file_name().unwrap()),
    );
}

/// Each table's point and target, sorted.
fn entries(folder: &Path) -> Vec<String> {
    let tables = IdDocument::parse(&fs::read(folder.join("app.json")).unwrap()).unwrap().code_objects;
    let mut entries: Vec<_> =
        tables.iter().map(|table| format!("{} {}", names(table, Kind::Point).join(","), table.target)).collect();
    entries.sort();
    entries
}

#[test]
fn parallel_compiles_leave_a_complete_file_that_was_never_half_written() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    thread::scope(|scope| {
        let start = |number| {
            scope.spawn(move || compile(folder, &format!("f{number}.hip"), &format!("p{number}"), &MAIN_TARGETS))
        };
        let compiles: Vec<_> = (0..8).map(start).collect();
        while !compiles.iter().all(|compile| compile.is_finished()) {
            if let Ok(bytes) = fs::read(folder.join("app.json")) {
                IdDocument::parse(&bytes).expect("the file is whole at every moment");
            }
            thread::sleep(std::time::Duration::from_millis(1));
        }
    });
    let expected = (0..8).flat_map(|number| MAIN_TARGETS.map(|target| format!("p{number} {target}")));
    assert_eq!(entries(folder), distinct(expected));
}

#[test]
fn compiling_a_file_again_replaces_its_entries_and_no_others() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    compile(folder, "one/same.hip", "old", &["gfx942", "gfx1100"]);
    compile(folder, "two/same.hip", "other", &["gfx942"]);
    compile(folder, "one/same.hip", "new", &["gfx942", "gfx1100"]);
    assert_eq!(entries(folder), ["new gfx1100", "new gfx942", "other gfx942"]);
    compile(folder, "one/same.hip", "newest", &["gfx1200"]);
    assert_eq!(entries(folder), ["newest gfx1200", "other gfx942"]);
}

#[test]
fn the_file_has_the_tables_that_the_program_carries() {
    let build = Build::file(paths::kernel("marker.hip")).marked().flag("-gline-tables-only");
    let program = build.targets(&["gfx90a", "gfx1201"]).env("SQTT_IDS_FILE", "app.json").output("app");
    let mut written = IdDocument::parse(&fs::read(program.folder().join("app.json")).unwrap()).unwrap().code_objects;
    written.sort_by_key(|table| table.target.clone());
    assert_eq!(written, ["gfx1201", "gfx90a"].map(|target| program.code_objects(target)[0].table()));
}

#[test]
fn a_path_that_cannot_be_written_is_an_error_that_names_it() {
    assert_refused(&kernel("").env("SQTT_IDS_FILE", "test.hip/app.json"), &["test.hip/app.json"]);
}

#[test]
fn a_file_that_is_no_id_table_is_not_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("settings.json");
    fs::write(&path, r#"{"precious": true}"#).unwrap();
    assert_refused(&kernel("").env("SQTT_IDS_FILE", path.to_str().unwrap()), &["settings.json"]);
    assert_eq!(fs::read_to_string(&path).unwrap(), r#"{"precious": true}"#);
}
