//! Whole programs: `-fgpu-rdc`, both offload drivers and LTO.

use sqtt_format::Kind;
use sqtt_tests::{Artifact, Build};

use crate::support::*;

pub const DRIVERS: [&str; 2] = ["--no-offload-new-driver", "--offload-new-driver"];
pub const STORY: &str = "k{ in_a{ common{ } in_b=3 common{ } 77 } }";

const COMMON: &str = r#"#include <hip/hip_runtime.h>
#include "markers.hpp"
template <typename T> __device__ T common(T v) { sqtt_marker_enter("common"); v = v * v + 1; sqtt_marker_exit("common"); return v; }
__device__ int from_b(int v);
"#;
const MAIN: &str = "int main() { k<<<1, 64>>>(nullptr, nullptr, 0); }";

fn files(first: &str, second: &str) -> Build {
    let source = |text| format!("#include \"common.h\"\n{}", with_short_names(text));
    Build::hipcc(&(source(first) + MAIN)).source("b.hip", &source(second)).source("common.h", COMMON).flag("-fgpu-rdc")
}

/// A program whose kernel tells [`STORY`].
pub fn two_files() -> Build {
    files(
        r#"__global__ void k(int* out, const int*, int n) { enter("in_a"); row(0) = common(n); row(1) = from_b(n); leave("in_a"); }"#,
        r#"__device__ int from_b(int v) { data("in_b", v); v = common(v); point(77u); return v; }"#,
    )
}

/// Runs the kernel `k` of a linked program. Also checks that idle waves send nothing and compute the same.
#[track_caller]
pub fn run_program(program: &Artifact, target: &str) -> Traced {
    let object = program.code_objects(target).remove(0);
    Traced::beside(&launch().run(&object), object, &launch())
}

#[track_caller]
pub fn link_and_run(build: &Build, targets: &[&str]) -> Vec<Traced> {
    let program = build.clone().targets(targets).marked().output("app");
    targets.iter().map(|target| run_program(&program, target)).collect()
}

#[test]
fn a_template_used_in_two_files_is_one_marker_and_is_marked_once() {
    for level in ["-O0", "-O3"] {
        let build = two_files().flag(level).options("SQTT_INSTRUMENT_FUNCTIONS=1 SQTT_INCLUDE=common|^k");
        let traced = link_and_run(&build, &["gfx1100"]).remove(0);
        assert_eq!(traced.story(), STORY.replace("common{ }", "int common<int>{ common{ } }"), "{level}");
        assert_eq!(names(&traced.table, Kind::Function), ["int common<int>(int)"]);
        assert_eq!(names(&traced.table, Kind::Scope), ["common", "in_a"]);
    }
}

#[test]
fn a_link_that_loads_the_plugin_too_marks_nothing_twice() {
    let plugin = format!("--load-pass-plugin={}", sqtt_tests::paths::plugin().display());
    for driver in DRIVERS {
        let build = two_files().flags(&[driver, "-Xoffload-linker", &plugin]);
        assert_eq!(link_and_run(&build, &["gfx942"])[0].story(), STORY, "{driver}");
    }
}

#[test]
fn a_scope_may_be_opened_and_closed_by_functions_of_another_file() {
    let build = files(
        r#"__device__ void begin(); __device__ void end();
        __global__ void k(int* out, const int*, int) { begin(); row(0) = 1; end(); row(1) = 1; }"#,
        r#"__device__ void begin() { enter("held"); } __device__ void end() { leave("held"); }"#,
    );
    assert_eq!(link_and_run(&build, &["gfx1200"])[0].stores(), ["0:k/held", "1:k"]);
}

#[test]
fn a_number_that_equals_another_files_id_fails_the_link() {
    let first = r#"__global__ void k(int* out, const int*, int n) { point("taken"); row(0) = from_b(n); }"#;
    let with_number =
        |number: u32| files(first, &format!("__device__ int from_b(int v) {{ point({number}u); return v; }}"));
    let id = row(&link_and_run(&with_number(5), &["gfx942"])[0].table, "taken").id.unwrap();
    for driver in DRIVERS {
        let message = with_number(id).marked().flag(driver).link_error();
        assert!(message.contains("sqtt") && message.contains(&id.to_string()), "{driver}: {message}");
    }
}

#[test]
fn a_scope_is_not_closed_both_by_another_file_and_by_the_return() {
    let kernel = r#"__global__ void k(int* out, const int*, int n) { enter("a"); row(0) = from_b(n); }"#;
    let with = |body: &str| files(kernel, &format!("__device__ int from_b(int v) {{ {body} return v; }}"));
    assert_eq!(link_and_run(&with(r#"point("p");"#), &["gfx942"])[0].story(), "k{ a{ p } }");
    let message = with(r#"leave("a");"#).marked().link_error();
    assert!(message.contains("sqtt_scope_a_must_be_closed_in_the_file_that_opens_it"), "{message}");
}

#[test]
fn static_kernels_and_functions_of_one_name_keep_their_own_rows() {
    let shared = r#"static __device__ int helper(int v) { return v * v + OFFSET; }
        static __global__ void same(int* out) { *out = helper(*out); }"#;
    let first = format!(
        "#define OFFSET 1\n{shared} void a() {{ same<<<1, 1>>>(nullptr); }}
        __global__ void k(int* out, const int*, int n) {{ row(0) = helper(n) + from_b(n); }}"
    );
    let second = format!(
        "#define OFFSET 2\n{shared} void b() {{ same<<<1, 1>>>(nullptr); }}
        __device__ int from_b(int v) {{ return helper(v); }}"
    );
    let build = files(&first, &second).options("SQTT_INSTRUMENT_FUNCTIONS=1 SQTT_EXCLUDE=from_b");
    let traced = link_and_run(&build, &["gfx942"]).remove(0);
    assert_eq!(traced.story(), "k{ helper{ } helper{ } }");
    assert_eq!(names(&traced.table, Kind::Kernel), ["k(int*, int const*, int)", "same(int*)", "same(int*)"]);
}

#[test]
fn files_compiled_one_by_one_link_without_the_plugin() {
    let folder = tempfile::tempdir().unwrap();
    let options = "SQTT_INSTRUMENT_BARRIERS=1 SQTT_MEM_BARRIER=fence SQTT_SCOPE_SIMD=1 SQTT_DRAIN=1";
    sqtt_tests::output(&mut two_files().marked().options(options).flag("-c").command(folder.path()));
    let [first, second] = ["test.o", "b.o"].map(|name| folder.path().join(name));
    let program = Build::file(first).flags(&["-fgpu-rdc", "--hip-link", second.to_str().unwrap()]).output("app");
    assert_eq!(run_program(&program, "gfx942").story(), STORY);
}
