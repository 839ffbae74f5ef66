//! Ways to run the compiler. Each marks the code exactly once.

use std::fs;

use sqtt_tests::{Build, CodeObject, TARGETS, llvm_tool, output, paths};

use crate::linking::link_and_run;
use crate::support::*;

const FUNCTION: &str = r#"__device__ int work(int v) { SQTT_SCOPE("work"); data("v", v); return v * v + v / 3; }"#;
const BODY: &str = r#"enter("all"); __syncthreads(); row(0) = work(n); point(70u); leave("all");"#;
const STORY: &str = "k{ all{ barrier work{ v=3 } 70 } }";

fn sample() -> Build {
    program(FUNCTION, BODY).env("SQTT_INSTRUMENT_BARRIERS", "1")
}

fn whole_program() -> Build {
    let source = format!(
        "{FUNCTION} __global__ void k(int* out, const int*, int n) {{ {BODY} }}
        int main() {{ SQTT_SCOPE(\"on_the_host\"); point(1u); k<<<1, 64>>>(nullptr, nullptr, 0); }}"
    );
    let source = format!("#include <hip/hip_runtime.h>\n#include \"markers.hpp\"\n{}", with_short_names(&source));
    Build::hipcc(&source).env("SQTT_INSTRUMENT_BARRIERS", "1")
}

#[test]
fn every_target_works_at_every_level() {
    for target in TARGETS {
        for level in ["-O0", "-O1", "-O2", "-O3", "-Os"] {
            assert_eq!(traced(&sample().target(target).flag(level)).story(), STORY, "{target} {level}");
        }
    }
}

#[test]
fn generic_targets_and_target_features_work_and_are_recorded() {
    let generic =
        ["gfx9-generic", "gfx9-4-generic", "gfx10-1-generic", "gfx10-3-generic", "gfx11-generic", "gfx12-generic"];
    for target in generic.into_iter().chain(["gfx908", "gfx90a:xnack-", "gfx942:sramecc+:xnack+", "gfx1151"]) {
        let object = sample().target(target).marked().code_object();
        let traced = Traced::beside(&launch().run(&object), object, &launch());
        assert_eq!((&*traced.story(), &*traced.table.target), (STORY, target));
    }
}

#[test]
fn a_target_without_markers_is_an_error_that_names_it() {
    assert_refused(&sample().target("gfx803"), &["gfx803"]);
}

#[test]
fn full_debug_information_changes_no_word() {
    for level in ["-O0", "-O3"] {
        assert_story(&sample().flags(&["-g", level]), STORY);
    }
}

#[test]
fn the_same_input_gives_the_same_file() {
    let many: String = (0..40).map(|number| format!("point(\"p{number}\");")).collect();
    let build =
        program(FUNCTION, &(many + BODY)).marked().flag("-fuse-cuid=none").env("SQTT_INSTRUMENT_FUNCTIONS", "1");
    let folder = tempfile::tempdir().unwrap();
    let listing = || output(build.command(folder.path()).args(["--cuda-device-only", "-S", "-o", "-"]));
    assert!(listing() == listing() && listing() == listing());
}

#[test]
fn the_table_records_the_options() {
    let options = traced(&sample().env("SQTT_SCOPE_CU", "0x11")).table.options;
    let recorded = ["SQTT_SCOPE_CU", "SQTT_INSTRUMENT_BARRIERS", "SQTT_SCOPE_SIMD"].map(|name| &*options[name]);
    assert_eq!(recorded, ["0x11", "1", "0xF"]);
}

#[test]
fn a_plugin_named_twice_marks_once() {
    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("libsqttpass.so");
    fs::copy(paths::plugin(), &copy).unwrap();
    for level in ["-O0", "-O3"] {
        assert_eq!(traced(&sample().flag(level).plugin()).story(), STORY, "{level}");
        assert_eq!(traced(&sample().flag(level).flag(format!("-fpass-plugin={}", copy.display()))).story(), STORY);
    }
}

#[test]
fn saved_temporaries_the_new_driver_and_lto_mark_once() {
    let ways: [&[&str]; 7] = [
        &["-save-temps"],
        &["-save-temps", "-O0"],
        &["-save-temps", "-fgpu-rdc"],
        &["--offload-new-driver"],
        &["--offload-new-driver", "-O0"],
        &["--offload-new-driver", "-fgpu-rdc", "-O0"],
        &["--offload-new-driver", "-foffload-lto"],
    ];
    for flags in ways {
        assert_eq!(link_and_run(&whole_program().flags(flags), &["gfx1100"])[0].story(), STORY, "{flags:?}");
    }
}

#[test]
fn host_code_is_left_alone() {
    let build = whole_program().flags(&["--cuda-host-only", "-S", "-fuse-cuid=none"]);
    let [plain, marked] = [build.clone(), build.marked()].map(|build| fs::read(&build.output("host.s").path).unwrap());
    assert!(plain == marked);
}

#[test]
fn opt_runs_the_pass_by_name_or_in_a_default_pipeline() {
    let flags = ["-DSQTT_ENABLED=1", "--cuda-device-only", "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"];
    let ir = program(FUNCTION, BODY).flags(&flags).output("test.ll");
    let step = |name: &str, arguments: &[&str]| output(llvm_tool(name).current_dir(ir.folder()).args(arguments));
    let plugin = format!("-load-pass-plugin={}", paths::plugin().display());
    for pipeline in ["sqtt-markers", "default<O2>", "default<O0>", "sqtt-markers,sqtt-markers,default<O3>"] {
        step("opt", &[&plugin, &format!("-passes={pipeline}"), "test.ll", "-o", "marked.bc"]);
        step("llc", &["-mcpu=gfx942", "-filetype=obj", "marked.bc", "-o", "marked.o"]);
        step("ld.lld", &["-shared", "marked.o", "-o", "marked.co"]);
        let traced = Traced::new(CodeObject::read(ir.folder().join("marked.co")), &launch());
        assert_eq!(traced.story(), STORY.replace("barrier ", ""), "{pipeline}");
    }
}

#[test]
fn unusual_code_gives_no_crash() {
    let functions = r#"
        __device__ int tail(int v);
        NOINLINE int jumps(int v) { point("p"); [[clang::musttail]] return tail(v * v + v / 3); }
        NOINLINE int tail(int v) { return v * 3 + v / 7; }
        [[noreturn]] NOINLINE void stop() { enter("last"); __builtin_trap(); }
        KERNEL empty() {}
        KERNEL forever(int* out) { enter("spin"); for (;;) *(volatile int*)out = 1; }
        KERNEL undefined(int* out) { enter("a"); __builtin_unreachable(); }
        __device__ int unused(int v) { SQTT_SCOPE("unused"); return v; }"#;
    let body = r#"SQTT_SCOPE("s"); if (n > 100) stop(); if (in[t] < 0) __builtin_trap(); row(0) = jumps(n);"#;
    for level in ["-O0", "-O3"] {
        let build = program(functions, body).flag(level).env("SQTT_INSTRUMENT_FUNCTIONS", "1");
        assert_stores(&build, &["0:k/s"]);
    }
    Build::bare("").marked().code_object();
}

#[test]
fn printf_assert_lambdas_templates_and_dynamic_lds_compile() {
    let source = r#"#include <hip/hip_runtime.h>
        #include <cassert>
        #include "markers.hpp"
        template <typename Work> static __global__ void each(Work work) { SQTT_SCOPE("each"); work(threadIdx.x); }
        void start(int* out) {
            each<<<1, 64, 256>>>([=] __device__(int i) {
                extern __shared__ int lds[];
                SQTT_SCOPE("lambda");
                assert(out != nullptr);
                lds[i] = i;
                printf("%d", out[i] = lds[63 - i]);
            });
        }"#;
    for options in ["", "SQTT_INSTRUMENT_FUNCTIONS=1 SQTT_TRACE_ADDRESSES=memory,lds"] {
        let table = checked_table(&Build::hipcc(source).marked().options(options).code_object());
        assert_eq!(names(&table, sqtt_format::Kind::Scope), ["each", "lambda"]);
        let functions = names(&table, sqtt_format::Kind::Function);
        assert!(functions.iter().all(|name| name.starts_with("start(int*)::")), "{functions:?}");
    }
}

#[test]
fn hashed_ids_and_older_code_object_versions_tell_the_same_story() {
    let hashed = traced(&sample().env("SQTT_IDS", "hash"));
    assert!(row(&hashed.table, "all").id > Some(1000) && hashed.story() == STORY, "{:?}", hashed.table);
    for version in ["-mcode-object-version=4", "-mcode-object-version=5"] {
        assert_eq!(traced(&sample().flag(version)).story(), STORY, "{version}");
    }
}
