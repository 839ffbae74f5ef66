//! CPU time of a whole device compile for gfx942, plain and with the pass.

use std::fs;

use sqtt_tests::Build;

use crate::Selection;
use crate::measure::cell;

const COUNTS: [usize; 3] = [100, 1_000, 10_000];
/// Linux reports CPU time to programs in hundredths of a second.
const TICKS_A_SECOND: f64 = 100.0;

struct Shape {
    title: &'static str,
    build: fn(usize) -> Build,
    options: &'static str,
    /// The counts, each with the time of AMD's plugin as a multiple of the plain compile, where it was recorded.
    amd: &'static [Option<f64>],
}

const SHAPES: [Shape; 4] = [
    Shape {
        title: "markers in one kernel, with HIP's headers",
        build: |count| {
            Build::hipcc(&format!("#include <hip/hip_runtime.h>\n#include \"markers.hpp\"\n{}", scopes(1, count)))
        },
        options: "",
        amd: &[None, None, Some(14.0)],
    },
    Shape {
        title: "markers in one kernel",
        build: |count| Build::bare(&scopes(1, count)),
        options: "",
        amd: &[Some(0.19 / 0.11), Some(1.35 / 0.20), Some(67.5 / 1.25)],
    },
    Shape {
        title: "markers, 20 a kernel",
        build: |count| Build::bare(&scopes(count / 20, 20)),
        options: "",
        amd: &[Some(0.20 / 0.11), Some(1.15 / 0.31), Some(12.3 / 2.6)],
    },
    Shape {
        title: "functions, 10 a kernel",
        build: |count| Build::bare(&functions(count / 10)),
        options: "SQTT_INSTRUMENT_FUNCTIONS=10",
        amd: &[Some(0.31 / 0.17), Some(2.4 / 0.95)],
    },
];

fn kernel(number: usize, body: impl Iterator<Item = String>) -> String {
    let body: String = body.collect();
    format!(
        "__global__ void k{number}(float* out, const float* in) {{\nfloat v = *in, *own = out + threadIdx.x;\n{body}}}\n"
    )
}

/// Each scope has its own name, and is an enter, a load and multiply-add, an exit and a store. All use one
/// address: with thousands of addresses in one block, LLVM takes minutes even for the plain build.
fn scopes(kernels: usize, markers_each: usize) -> String {
    let scope = |number: usize, at: usize| {
        let name = format!("\"s{number}_{at}\"");
        format!("sqtt_marker_enter({name}); v = v * *own + {at}.5f; sqtt_marker_exit({name}); *own = v;\n")
    };
    (0..kernels).map(|number| kernel(number, (0..markers_each / 2).map(|at| scope(number, at)))).collect()
}

/// Each function is six multiply-adds.
fn functions(kernels: usize) -> String {
    let define = |name| {
        format!("__device__ float f{name}(float v) {{ {} return v; }}\n", format!("v = v * v + {name}.5f;").repeat(6))
    };
    let call = |name| format!("out[threadIdx.x + {name}] = v = f{name}(v);\n");
    let with_functions = |number: usize| {
        let names = 10 * number..10 * number + 10;
        names.clone().map(define).collect::<String>() + &kernel(number, names.map(call))
    };
    (0..kernels).map(with_functions).collect()
}

fn children_cpu_seconds() -> f64 {
    let status = fs::read_to_string("/proc/self/stat").expect("Linux has this file");
    let after_name = status.rsplit(") ").next().unwrap_or_default();
    after_name.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<f64>().expect("a number")).sum::<f64>()
        / TICKS_A_SECOND
}

/// The best of five compiles.
fn cpu_seconds(build: &Build) -> f64 {
    let once = |_| {
        let before = children_cpu_seconds();
        build.code_object();
        children_cpu_seconds() - before
    };
    (0..5).map(once).fold(f64::INFINITY, f64::min)
}

/// The pass's row in LLVM's timing report, whose last two times are CPU and wall time.
fn pass_seconds(marked: Build) -> Option<f64> {
    let object = marked.flag("-ftime-report").code_object();
    let row = object.diagnostics().lines().find(|line| line.ends_with("SqttMarkersPass"))?;
    row.split_whitespace().filter_map(|word| word.parse().ok()).nth_back(1)
}

pub fn report(selection: &Selection) {
    println!("\nCPU seconds of a device compile for gfx942. AMD's multiples were recorded on another run.");
    println!("{:42}  count   plain  marked  the pass  multiple     AMD", "");
    for shape in &SHAPES {
        for (count, &peer) in COUNTS.into_iter().zip(shape.amd) {
            let build = (shape.build)(count);
            let with_pass = build.clone().marked().options(shape.options).options(&selection.options);
            let (plain, marked) = (cpu_seconds(&build), cpu_seconds(&with_pass));
            let (pass, peer) = (cell(pass_seconds(with_pass), 10, 3), cell(peer, 8, 1));
            println!("{:<42}{count:>7}{plain:>8.2}{marked:>8.2}{pass}{:>10.2}{peer}", shape.title, marked / plain);
        }
    }
}
