//! Each program in `kernels/`, through hipcc, beside its expected ID table `NAME.ids.json`.
//! `UPDATE_EXPECTED=1` writes those files anew.

use std::fs;

use sqtt_format::{IdDocument, IdTable, Word};
use sqtt_tests::{Build, CodeObject, Footprint, Launch, MAIN_TARGETS, TARGETS, output, paths, tool};

use crate::support::*;

fn workload(name: &str) -> Build {
    Build::file(paths::kernel(&format!("{name}.hip")))
}

/// The IDs in the constants that the machine code sends or puts in M0.
fn ids_in_code(object: &CodeObject) -> Vec<u32> {
    let constant = |text: &str| {
        let starts = ["s_ttracedata_imm ", "s_mov_b32 m0, ", "s_movk_i32 m0, "];
        let operand = starts.iter().find_map(|start| text.strip_prefix(start))?;
        operand.strip_prefix("0x").map_or(operand.parse(), |digits| u32::from_str_radix(digits, 16)).ok()
    };
    distinct(object.disassembly().lines().filter_map(constant).filter_map(|word| Word::decode(word).id()))
}

#[track_caller]
pub fn assert_code_matches_table(object: &CodeObject) {
    let table = checked_table(object);
    assert_eq!(ids_in_code(object), distinct(table.markers.iter().filter_map(|marker| marker.id)), "{}", table.target);
}

#[track_caller]
fn assert_expected_table(name: &str, object: &CodeObject) {
    let (path, IdTable { markers, target, .. }) = (paths::kernel(&format!("{name}.ids.json")), object.table());
    if std::env::var_os("UPDATE_EXPECTED").is_some() && target == "gfx942" {
        let document =
            IdDocument::new(vec![IdTable { markers: markers.clone(), target: target.clone(), ..IdTable::default() }]);
        fs::write(&path, serde_json::to_string_pretty(&document).unwrap() + "\n").unwrap();
    }
    let expected = IdDocument::parse(&fs::read(&path).expect("the expected table exists")).unwrap();
    assert_eq!(markers, expected.code_objects[0].markers, "{name} for {target}");
    assert_code_matches_table(object);
}

fn check_program(name: &str, build: Build, launch: &Launch, story: &str) {
    let program = build.targets(&TARGETS).output(name);
    let mut targets = TARGETS;
    targets.sort_by_key(|&target| target != "gfx942");
    for target in targets {
        let object = program.code_objects(target).remove(0);
        assert_expected_table(name, &object);
        assert_eq!(Traced::beside(&launch.run(&object), object, launch).story(), story, "{target}");
    }
}

#[test]
fn marker() {
    let launch = Launch::new("brighten", "--block 64 buf:f32:64:rand=2 buf:f32:4:fill=1.5 i32:60");
    let story = "brighten{ first_pixel=0 read{ } adjust{ compress_highlights{ } } adjusted numeric=0 40{ } }";
    check_program("marker", workload("marker").marked(), &launch, story);
}

#[test]
fn auto() {
    let build = workload("auto").plugin().env("SQTT_INSTRUMENT_FUNCTIONS", "10");
    check_program(
        "auto",
        build,
        &Launch::new("cool_rings", "--block 256 buf:f32:256:rand i32:3"),
        "cool_rings{ diffuse{ } }",
    );
}

/// Checks the table, that no wave is lost and nothing new spills and, given a launch, the streams and the results.
fn check_kernel(name: &str) {
    let launch = Launch::workloads().get(name).map(|description| Launch::new(name, description));
    for target in MAIN_TARGETS {
        let [plain, marked] = [workload(name), workload(name).marked()].map(|build| build.target(target).code_object());
        assert_expected_table(name, &marked);
        assert!(!Footprint::of(&marked).spills_more_than(&Footprint::of(&plain)), "{target}");
        assert!(Footprint::of(&marked).waves >= Footprint::of(&plain).waves, "{target}: a wave is lost");
        let Some(launch) = &launch else { continue };
        let traced = Traced::beside(&launch.run(&marked), marked, launch);
        assert!(traced.run.is_close_to(&launch.run(&plain)), "{target}: the results differ from the plain build's");
    }
}

macro_rules! kernels {
    ($($name:ident)*) => {
        $(#[test] fn $name() { check_kernel(stringify!($name)); })*

        #[test]
        fn every_program_in_the_folder_is_tested() {
            let entries = fs::read_dir(paths::kernel("")).unwrap().map(|entry| entry.unwrap().file_name());
            let programs = entries.filter_map(|file| Some(file.to_str()?.strip_suffix(".hip")?.to_owned()));
            assert_eq!(distinct(programs), distinct(["marker", "auto", $(stringify!($name)),*]));
        }
    };
}

kernels!(call_tree convolve2d gemm_matrix gemm_tiled matmul_scopes nbody_tiles reduce_block softmax_rows sort_bitonic sparse_product stencil3d);

#[test]
fn the_demo_prints_both_tables() {
    let printed = output(&mut tool(paths::root().join("scripts/demo.sh")));
    for expected in
        ["gfx1201", "compress_highlights", "marker.hip:", "cool_rings(float*, int)", "diffuse(float, float*, int)"]
    {
        assert!(printed.contains(expected), "{expected} is missing from:\n{printed}");
    }
    assert!(!printed.contains("mix("), "{printed}");
}
