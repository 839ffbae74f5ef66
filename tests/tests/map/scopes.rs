//! Each instruction is in the scope that its source is in.

use sqtt_tests::{Build, MAIN_TARGETS, assert_has, failure, llvm_tool, output};

use crate::support::*;

/// `WORK(n)` leaves an instruction with the constant `0x100n`.
const WORK: &str = "#define WORK(n) out[n] = out[n] ^ 0x100##n\n#define OUT volatile int* out\n";

/// Checks the places of `WORK(1)`, `WORK(2)` and so on, in both modes, with and without debug information.
#[track_caller]
fn assert_places(source: &str, options: &str, expected: &[&[&str]]) {
    let build = Build::bare(&format!("{WORK}{source}")).options(options);
    for build in [mapped(build.clone()), mapped(build.clone()).flag("-g"), build.marked()] {
        let object = build.code_object();
        let map = Map::of(&object);
        let found = Vec::from_iter((1..=expected.len()).map(|n| map.places_of(&object, &format!("0x100{n}"))));
        assert_eq!(found, expected, "{build:?}");
    }
}

#[test]
fn scopes_nest_through_inlined_calls() {
    let source = r#"__device__ void leaf(OUT) { WORK(1); SQTT_SCOPE("leaf"); WORK(2); }
        KERNEL k(OUT) { { SQTT_SCOPE("a"); leaf(out); } WORK(3); sqtt_marker_enter(5); leaf(out); sqtt_marker_exit(5); }"#;
    assert_places(source, "", &[&["k/5", "k/a"], &["k/5/leaf", "k/a/leaf"], &["k"]]);
}

#[test]
fn helpers_open_and_close_their_callers_scopes() {
    let source = r#"__device__ void begin(OUT) { WORK(1); sqtt_marker_enter("a"); WORK(2); }
        __device__ void next(OUT) { WORK(4); sqtt_marker_exit("a"); sqtt_marker_enter("b"); WORK(5); }
        KERNEL k(OUT) { SQTT_SCOPE("all"); begin(out); WORK(3); next(out); WORK(6); sqtt_marker_exit("b"); WORK(7); }"#;
    let (all, a, b): (&[_], &[_], &[_]) = (&["k/all"], &["k/all/a"], &["k/all/b"]);
    assert_places(source, "", &[all, a, a, a, b, b, all]);
}

#[test]
fn a_helper_takes_its_name_from_each_call() {
    let source = r#"__device__ void stage(const char* name, OUT) { SQTT_SCOPE(name); WORK(1); SQTT_SCOPE("in"); WORK(2); }
        template <class F> __device__ void timed(const char* name, OUT, F body) { WORK(3); SQTT_SCOPE(name); body(); }
        KERNEL k(OUT) { stage("a", out); stage("b", out); timed("c", out, [=] { WORK(4); }); }"#;
    assert_places(source, "", &[&["k/a", "k/b"], &["k/a/in", "k/b/in"], &["k"], &["k/c"]]);
}

#[test]
fn a_level_that_is_not_certain_is_left_out() {
    let source = r#"KERNEL k(OUT, int n) { SQTT_SCOPE("all");
        { SQTT_SCOPE(n ? "x" : "y"); WORK(1); SQTT_SCOPE("in"); WORK(2); }
        if (n > 4) { sqtt_marker_enter("some"); WORK(3); } WORK(4); if (out[9]) sqtt_marker_exit("some"); }"#;
    let object = mapped(Build::bare(&format!("{WORK}{source}"))).code_object();
    let map = Map::of(&object);
    let found = [1, 2, 3, 4].map(|n| map.places_of(&object, &format!("0x100{n}")));
    assert_eq!(found, [["k/all"], ["k/all/in"], ["k/all/some"], ["k/all"]]);
}

#[test]
fn a_function_out_of_line_is_in_the_scopes_common_to_its_calls() {
    let source = r#"NOINLINE void once(OUT) { SQTT_SCOPE("own"); WORK(1); }
        NOINLINE void twice(OUT) { WORK(2); }
        extern "C" NOINLINE void shared(OUT) { SQTT_SCOPE("own"); WORK(3); }
        KERNEL k(OUT) { SQTT_SCOPE("a"); { SQTT_SCOPE("b"); once(out); twice(out); } twice(out); shared(out); }
        KERNEL other(OUT) { shared(out); }"#;
    assert_places(source, "", &[&["k/a/b/own"], &["k/a"], &["shared/own"]]);
}

#[test]
fn functions_get_automatic_scopes() {
    let source = r#"extern "C" __device__ void inner(OUT) { WORK(1); }
        extern "C" NOINLINE void outer(OUT) { SQTT_SCOPE("a"); inner(out); WORK(2); }
        KERNEL k(OUT) { outer(out); inner(out); }"#;
    assert_places(source, "SQTT_INSTRUMENT_FUNCTIONS=1", &[&["k/inner", "k/outer/a/inner"], &["k/outer/a"]]);
}

#[test]
fn an_instruction_of_two_scopes_goes_to_their_parent() {
    let source = r#"KERNEL k(int* out, int* in) { SQTT_SCOPE("both"); int x = in[threadIdx.x];
        if (x > 3) { SQTT_SCOPE("left"); __builtin_amdgcn_s_sleep(1); out[threadIdx.x] = x * 9; }
        else { SQTT_SCOPE("right"); __builtin_amdgcn_s_sleep(2); out[threadIdx.x] = x ^ 5; } }"#;
    for flag in ["-g0", "-gline-tables-only", "-g"] {
        let object = mapped(Build::bare(source)).flag(flag).code_object();
        let map = Map::of(&object);
        let found = ["s_sleep 1", "s_sleep 2", "global_store"].map(|part| map.places_of(&object, part));
        assert_eq!(found, [["k/both/left"], ["k/both/right"], ["k/both"]], "{flag}");
    }
}

#[test]
fn the_map_survives_other_forms_of_debug_information() {
    let source = r#"__device__ void inner(OUT) { SQTT_SCOPE("a \"b\""); WORK(1); }
        __device__ int bare(int x) { return x * x; } KERNEL k(OUT) { inner(out); *out = bare(*out); } KERNEL other(OUT) { *out = bare(*out); }"#;
    let forms: [&[&str]; 7] = [
        &["-gdwarf-4"],
        &["-g", "-gz"],
        &["-Rpass=inline"],
        &["-save-temps"],
        &["-g", "-gsplit-dwarf"],
        &["-gline-directives-only"],
        &["-g", "-gno-inline-line-tables"],
    ];
    for flags in forms {
        let object = mapped(Build::bare(&format!("{WORK}{source}"))).flags(flags).code_object();
        assert_eq!(Map::of(&object).places_of(&object, "0x1001"), ["k/a \"b\""], "{flags:?}");
        // The verifier objects to any frame that stays beside split DWARF, as with clang's -fsplit-dwarf-inlining.
        if !flags.contains(&"-gsplit-dwarf") {
            output(llvm_tool("llvm-dwarfdump").arg("--verify").arg(object.path()));
        }
    }
}

#[test]
fn every_multiply_add_of_the_tiled_product_is_in_multiply() {
    let builds = MAIN_TARGETS.map(|target| mapped(workload("gemm_tiled")).target(target));
    for build in builds.into_iter().chain([workload("gemm_tiled").marked()]) {
        let object = build.code_object();
        let map = Map::of(&object);
        assert_eq!(map.places_of(&object, "_fma"), ["gemm_tiled/k_loop/multiply"], "{build:?}");
        // LLVM hoists half of these out of the innermost loop.
        let reads = ["ds_read", "ds_load"].map(|part| map.places_of(&object, part)).concat();
        assert_eq!(reads, ["gemm_tiled/k_loop/multiply"], "{build:?}");
    }
}

#[test]
fn the_table_has_each_scopes_bytes_and_line() {
    let Products { object, map, .. } = &*PRODUCTS;
    let bytes = 4 * map.0.values().filter(|path| *path == "matmul_tiled/tile/multiply").count();
    let source = std::fs::read_to_string(sqtt_tests::paths::kernel("matmul_scopes.hip")).unwrap();
    let line = Vec::from_iter(source.lines()).iter().rposition(|line| line.contains("\"multiply\"")).unwrap() + 1;
    let table = output(cli("scopes", object.path()).args(["--kernel", "tiled"]));
    let row = table.lines().find(|row| row.starts_with("    multiply")).unwrap();
    assert_has(row, &[&format!(" {bytes} "), &format!("matmul_scopes.hip:{line}")]);
    assert!(!table.contains("naive"));
}

#[test]
fn made_up_lines_are_not_shown_and_a_plain_build_is_refused() {
    let build = Build::bare(r#"KERNEL k(int* out) { SQTT_SCOPE("a"); *out = 1; }"#);
    let object = mapped(build.clone()).code_object();
    assert!(list(&json(&mut cli("scopes", object.path()))["scopes"]).iter().all(|row| row["location"].is_null()));
    assert!(object.table().markers.iter().all(|marker| marker.location.is_none()));
    assert_has(&failure(&mut cli("scopes", build.code_object().path())), &["test.co", "without the plugin"]);
}

#[test]
fn damaged_debug_information_is_read_or_refused_without_a_crash() {
    use object::{Object, ObjectSection};
    let object = &PRODUCTS.object;
    let elf = object.elf();
    let sections = elf.sections().filter(|it| it.name().unwrap().starts_with(".debug_"));
    let (ranges, mut random) = (Vec::from_iter(sections.filter_map(|it| it.file_range())), fastrand::Rng::with_seed(6));
    let mut refused = 0;
    for _ in 0..2000 {
        let (mut bytes, (start, size)) = (object.bytes().to_vec(), ranges[random.usize(..ranges.len())]);
        (0..3).for_each(|_| bytes[(start + random.u64(..size)) as usize] = random.u8(..));
        match sqtt_trace::program::CodeObject::from_bytes("damaged".to_owned(), bytes).unwrap().scope_map() {
            Ok(map) => sqtt_trace::program::Layout::default().add("gfx942", &map, |_| true),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 0);
}
