//! AMD's own sample programs, unchanged.

use sqtt_format::{IdDocument, Kind};
use sqtt_tests::{Build, Launch, Stream, TARGETS, output, paths, tool};

use crate::support::*;
use crate::workloads::assert_code_matches_table;

fn seed(name: &str) -> Build {
    Build::file(paths::shared(&format!("seeds/{name}.cpp")))
}

#[test]
#[ignore = "needs ../shared"]
fn marker_cpp_works_on_every_target() {
    let program = seed("marker").marked().targets(&TARGETS).env("SQTT_IDS_FILE", "app.json").output("app");
    let listing =
        output(tool(paths::cli()).args(["list-ids", "--format", "json"]).arg(program.folder().join("app.json")));
    let tables = IdDocument::parse(listing.as_bytes()).unwrap().code_objects;
    assert_eq!(distinct(tables.iter().map(|table| &*table.target)), distinct(TARGETS));

    let launch = Launch::new("test_kernel", "--grid 7 --block 32 buf:f32:224 buf:f32:224:rand i32:220");
    for target in TARGETS {
        let object = program.code_objects(target).remove(0);
        assert_code_matches_table(&object);
        let traced = Traced::beside(&launch.run(&seed("marker").target(target).code_object()), object, &launch);
        for (block, wave) in traced.run.waves.iter().enumerate() {
            let phases = "load_phase{ } compute_phase{ inner_step{ } } checkpoint";
            let expected = format!("test_kernel{{ {phases} payload_value={} numeric={block} 10{{ }} }}", 32 * block);
            assert_eq!(Stream::read(wave, &traced.table).to_string(), expected, "{target}");
        }
        let arithmetic = traced.scopes_with(&["_f32"]);
        assert_eq!(arithmetic, ["test_kernel/compute_phase", "test_kernel/compute_phase/inner_step"], "{target}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn auto_cpp_marks_the_kernel_and_its_one_large_function() {
    let launch = Launch::new("compute_kernel", "--block 256 buf:f32:256 buf:f32:256:rand i32:256 i32:10");
    let levels = ["-O0", "-O1", "-O2"].map(|level| ("gfx942", level));
    for (target, level) in TARGETS.map(|target| (target, "-O3")).into_iter().chain(levels) {
        let build = seed("auto").target(target).flags(&[level, "-ffp-contract=off"]);
        let object = build.clone().marked().env("SQTT_INSTRUMENT_FUNCTIONS", "10").code_object();
        let traced = Traced::beside(&launch.run(&build.code_object()), object, &launch);
        assert_eq!(names(&traced.table, Kind::Function), ["heavy_compute(int, float*)"], "{target} {level}");
        assert_eq!(traced.story(), "compute_kernel{ heavy_compute{ } }", "{target} {level}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_other_programs_get_a_scope_for_each_kernel() {
    for (name, kernels) in [("roctx-pause-resume", 5), ("roctx_test", 1), ("pc_sampling", 2)] {
        let object = seed(name).target("gfx1201").marked().code_object();
        assert_eq!(names(&object.table(), Kind::Kernel).len(), kernels, "{name}");
        assert_code_matches_table(&object);
    }
}
