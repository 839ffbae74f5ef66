//! The machine code is that of a build without markers and without the plugin.

use sqtt_tests::{Build, CodeObject, Launch, MAIN_TARGETS, Outcome, TARGETS, assert_has, llvm_tool, output, paths};

use crate::support::*;

const EVERY_KIND: &str = r#"
__device__ void begin(const char* name) { sqtt_marker_enter(name); }
__device__ int twice(const char* name, int x) { SQTT_SCOPE(name); return x * x + 2; }
NOINLINE int apart(int x) { SQTT_SCOPE("apart"); if (x > 9) return x * 7; return x ^ 5; }
__constant__ int table[4] = {3, 1, 4, 1};
KERNEL k(int* out, int n) {
    begin("outer");
    for (int i = 0; i < n; i++) {
        SQTT_SCOPE(i & 1 ? "odd" : "even");
        if (out[i] < 0) break;
        sqtt_marker_enter(7);
        out[i] = twice("a", out[i]) + twice("b", table[i & 3]);
        sqtt_marker_exit(7);
        SQTT_POINT("here");
        SQTT_DATA("value", out[i]);
        sqtt_marker_point(i);
    }
    sqtt_marker_exit("outer");
    out[threadIdx.x] = apart(n);
}"#;

#[track_caller]
fn assert_same_code(plain: &CodeObject, object: &CodeObject, what: &str) {
    assert!(plain.section(".text").unwrap() == object.section(".text").unwrap(), "{what}:\n{}", object.disassembly());
    output(llvm_tool("llvm-dwarfdump").arg("--verify").arg(object.path()));
}

#[test]
fn no_kind_of_marker_changes_the_code_at_any_level() {
    for flags in
        [&["-O3"][..], &["-O3", "-g"], &["-O2", "-gline-tables-only"], &["-O1"], &["-Os"], &["-O0"], &["-O0", "-g"]]
    {
        for (target, options) in [("gfx942", ""), ("gfx1200", "SQTT_INSTRUMENT_FUNCTIONS=1")] {
            let build = Build::bare(EVERY_KIND).target(target).flags(flags);
            let object = mapped(build.clone()).options(options).code_object();
            assert_same_code(&build.code_object(), &object, &format!("{flags:?} {target}"));
            assert!(
                Map::of(&object).0.values().any(|path| path.starts_with("k/outer/7/") && path.ends_with("/a")),
                "{flags:?} {target}"
            );
        }
    }
}

fn check_workload(name: &str, target: &str, flags: &[&str], options: &str) {
    let build = workload(name).target(target);
    let object = mapped(build.clone().flags(flags)).options(options).code_object();
    // LLVM's own code can differ under a full -g.
    let plain = if flags.contains(&"-g") { build.flag("-g") } else { build };
    assert_same_code(&plain.code_object(), &object, &format!("{name} {target}"));
    let launch = if name == "matmul_scopes" { product_launch("matmul_tiled") } else { Launch::workload(name) };
    if MAIN_TARGETS.contains(&target) {
        let counts = Map::of(&object).count(executed(&launch.run(&object)));
        let lost: u64 = counts.iter().filter(|it| it.0.ends_with(UNATTRIBUTED)).map(|it| it.1).sum();
        assert!(100 * lost < 5 * counts.values().sum::<u64>(), "{name} {target}: {counts:?}");
    }
}

fn check_workloads(targets: &[&str], flags: &[&str], options: &str) {
    for name in Launch::workloads().keys().map(String::as_str).chain(["matmul_scopes"]) {
        targets.iter().for_each(|target| check_workload(name, target, flags, options));
    }
}

#[test]
fn workloads_keep_their_code_and_nearly_all_of_it_has_a_scope() {
    check_workloads(&["gfx942"], &[], "");
}

#[test]
fn so_they_do_with_line_tables_and_function_scopes() {
    check_workloads(&["gfx1100"], &["-gline-tables-only"], "SQTT_INSTRUMENT_FUNCTIONS=10");
}

#[test]
fn so_they_do_with_full_debug_information() {
    check_workloads(&["gfx1200"], &["-g"], "");
}

#[test]
#[ignore = "takes minutes"]
fn so_they_do_on_every_target() {
    check_workloads(&TARGETS, &["-gline-tables-only"], "");
}

#[test]
fn the_programs_own_trace_words_stay() {
    let build = Build::bare(r#"KERNEL k(int* out) { SQTT_SCOPE("a"); __builtin_amdgcn_s_ttracedata(8); *out = 1; }"#);
    assert_same_code(&build.code_object(), &mapped(build).code_object(), "the builtin");
}

#[test]
fn a_kernel_may_be_named_like_the_headers_functions() {
    let body = r#"SQTT_SCOPE("a"); out[0] = out[1]; __builtin_amdgcn_sched_barrier(0); __builtin_amdgcn_s_ttracedata(8); out[2] = out[3];"#;
    let build = Build::bare(&format!("KERNEL sqtt_marker_test(int* out) {{ {body} }}"));
    assert_same_code(&build.code_object(), &mapped(build).code_object(), "the name");
}

#[test]
fn linked_files_keep_their_code_and_their_scopes() {
    let head = "#include <hip/hip_runtime.h>\n#include \"markers.hpp\"\n";
    let kernels = r#"__device__ int near(int); __device__ int far(int);
        extern "C" __global__ void bare(int* out) { *out = near(*out); }
        extern "C" __global__ void k(int* out) { SQTT_SCOPE("call"); *out = far(*out); }
        int main() {}"#;
    let functions = r#"__device__ int near(int x) { SQTT_SCOPE("near"); return x ^ 0x1001; }
        __device__ __attribute__((noinline)) int far(int x) { SQTT_SCOPE("far"); return x ^ 0x1002; }"#;
    let build =
        Build::hipcc(&format!("{head}{kernels}")).source("b.hip", &format!("{head}{functions}")).flag("-fgpu-rdc");
    let load = format!("--load-pass-plugin={}", paths::plugin().display());
    let [plain, without, with] =
        [build.clone(), mapped(build.clone()), mapped(build).flags(&["-Xoffload-linker", &load])]
            .map(|it| it.output("app").code_objects("gfx942").remove(0));
    for (object, is_complete) in [(without, false), (with, true)] {
        assert_same_code(&plain, &object, "-fgpu-rdc");
        let map = Map::of(&object);
        assert_eq!(
            [map.places_of(&object, "0x1001"), map.places_of(&object, "0x1002")],
            [["bare/near"], ["k/call/far"]]
        );
        let notes = Outcome::of_success(&mut cli("scopes", object.path())).stderr;
        assert_eq!(notes.contains("flags --device-link"), !is_complete, "{notes}");
    }
}

#[test]
fn a_wrong_marker_is_refused_at_its_line() {
    let source = "KERNEL k() {\nsqtt_marker_enter(\"a\");\nsqtt_marker_exit(\"b\");\n}";
    assert_has(&mapped(Build::bare(source)).flag("-gline-tables-only").error(), &["crossed scopes", "test.hip:3"]);
}

#[test]
#[ignore = "needs ../shared"]
fn amds_sampling_example_builds_unchanged_with_automatic_scopes() {
    let build = Build::file(paths::shared("seeds/pc_sampling.cpp"));
    let [plain, object] = [build.clone(), mapped(build).options("SQTT_INSTRUMENT_FUNCTIONS=1")]
        .map(|it| it.output("app").code_objects("gfx942").remove(0));
    assert_same_code(&plain, &object, "pc_sampling.cpp");
    let map = Map::of(&object);
    let kernels = map.places_of(&object, "v_fmac");
    assert!(kernels.len() == 2 && kernels.iter().all(|name| name.starts_with("matrix_multiply")), "{kernels:?}");
}
