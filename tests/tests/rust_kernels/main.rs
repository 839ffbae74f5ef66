//! Rust kernels, through rustc with the plugin and then the wave interpreter.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;

use sqtt_tests::interpreter::Launch;
use sqtt_tests::{CodeObject, Stream, failure, output, paths, tool};
use tempfile::TempDir;

/// Each processor costs a build of `core`.
const TARGETS: [&str; 2] = ["gfx942", "gfx1200"];

fn script(arguments: &[&str]) -> Command {
    let mut command = tool(paths::root().join("scripts/rust-kernel.sh"));
    command.args(arguments).env("CARGO_TARGET_DIR", paths::root().join("target/rust-kernels"));
    command
}

/// Builds for one processor write to the same file, so each is copied before the next begins.
fn build(command: &mut Command) -> CodeObject {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    CodeObject::read(output(command).trim())
}

/// A copy of the kernel's crate with its source changed. Crates that share a target folder need different names.
fn edited(name: &str, edit: impl FnOnce(String) -> String) -> TempDir {
    let (original, copy) = (paths::kernel("rust"), TempDir::new().unwrap());
    let read = |name| fs::read_to_string(original.join(name)).unwrap();
    let manifest = read("Cargo.toml").replace("../..", paths::root().to_str().unwrap());
    let manifest = manifest.replace("polynomial", name);
    fs::create_dir(copy.path().join("src")).unwrap();
    fs::write(copy.path().join("Cargo.toml"), manifest).unwrap();
    fs::write(copy.path().join("src/lib.rs"), edit(read("src/lib.rs"))).unwrap();
    copy
}

fn launch(terms: u32) -> Launch {
    Launch::new("evaluate", &format!("--grid 2 --block 64 buf:f32:128:iota buf:f32:2:fill=3 u32:{terms}"))
}

fn listed(object: &Path) -> Vec<String> {
    let json = output(tool(paths::cli()).args(["list-ids", "--format", "json"]).arg(object));
    let document: serde_json::Value = serde_json::from_str(&json).unwrap();
    let row =
        |marker: &serde_json::Value| ["kind", "name", "location"].map(|key| marker[key].as_str().unwrap()).join(" ");
    document["code_objects"][0]["markers"].as_array().unwrap().iter().map(row).collect()
}

#[test]
#[ignore = "builds Rust's core library for the GPU"]
fn ids_have_rust_names_and_the_lines_of_their_macros() {
    let object = build(script(&["gfx942"]).env("SQTT_INSTRUMENT_FUNCTIONS", "1"));
    let source = fs::read_to_string(paths::kernel("rust/src/lib.rs")).unwrap();
    let rows = listed(object.path());
    for (row, text) in [
        ("kernel evaluate", "fn evaluate"),
        ("function polynomial::horner", "fn horner"),
        ("scope term", "scope!(\"term\")"),
        ("point no terms", "point!("),
        ("data terms", "data!("),
    ] {
        let line = source.lines().position(|line| line.contains(text)).unwrap() + 1;
        assert!(rows.contains(&format!("{row} src/lib.rs:{line}")), "{row} at line {line}: {rows:?}");
    }
    assert!(object.funcmap().contains("K:evaluate"), "AMD's tools need the funcmap");
}

#[test]
#[ignore = "builds Rust's core library for the GPU"]
fn waves_send_the_words_of_the_source_and_compute_the_same() {
    for target in TARGETS {
        let object = build(&mut script(&[target]));
        let table = object.table();
        let expected = [(2, "term{ } term{ }", 3.0), (0, "no terms", 0.0)];
        for (terms, inner, coefficient) in expected {
            let run = launch(terms).run(&object);
            assert!(!run.waves.is_empty());
            for wave in &run.waves {
                let expected = format!("evaluate{{ terms={terms} compute{{ {inner} }} store{{ }} }}");
                assert_eq!(Stream::read(wave, &table).to_string(), expected, "{target}");
            }
            let values: Vec<_> = (0..128u8).map(|x| coefficient * f32::from(x) + coefficient).collect();
            assert_eq!(run.buffers[0].floats(), values);
        }
    }
}

#[test]
#[ignore = "builds Rust's core library for the GPU"]
fn without_the_feature_the_code_is_that_of_a_source_without_markers() {
    let is_marker = |line: &&str| ["scope!(", "point!(", "data!("].iter().any(|name| line.contains(name));
    let bare =
        edited("bare", |source| source.lines().filter(|line| !is_marker(line)).flat_map(|line| [line, "\n"]).collect());
    for target in TARGETS {
        let plain = build(&mut script(&["--plain", target]));
        assert!(plain.disassembly().contains("s_endpgm") && plain.section(sqtt_format::TABLE_SECTION).is_none());
        assert_eq!(plain.disassembly(), build(script(&["--plain", target]).arg(bare.path())).disassembly());
    }
}

#[test]
#[ignore = "builds Rust's core library for the GPU"]
fn scopes_close_on_break_continue_and_early_return() {
    let body = r#"
        let each = |coefficient: &f32| { scope!("closure"); *coefficient };
        for round in 0..4 {
            scope!("round");
            if round == 0 { continue; }
            if each(&coefficients[round - 1]) > 100.0 { break; }
            if coefficients[0] > 10.0 { return x; }
        }
        let mut sum = 0.0;"#;
    let source = edited("jumps", |source| source.replace("let mut sum = 0.0;", body));
    let object = build(script(&["gfx942"]).arg(source.path()));
    let table = object.table();
    let first = "round{ } round{ closure{ } }";
    for (coefficient, inner) in [(200, format!("{first} term{{ }} term{{ }}")), (50, first.to_owned())] {
        let run =
            Launch::new("evaluate", &format!("--block 64 buf:f32:64 buf:f32:2:fill={coefficient} u32:2")).run(&object);
        let expected = format!("evaluate{{ terms=2 compute{{ {inner} }} store{{ }} }}");
        assert_eq!(Stream::read(&run.waves[0], &table).to_string(), expected);
    }
}

#[test]
#[ignore = "builds Rust's core library for the GPU"]
fn markers_without_the_plugin_fail_the_build() {
    let source = edited("always_on", |source| source);
    let manifest = source.path().join("Cargo.toml");
    let always_on = fs::read_to_string(&manifest).unwrap().replace("[features]", "[features]\ndefault = [\"markers\"]");
    fs::write(manifest, always_on).unwrap();
    assert!(failure(script(&["--plain", "gfx942"]).arg(source.path())).contains("__sqtt_named_marker_"));
}
