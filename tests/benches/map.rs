//! Map mode: how much of the executed code has no scope, and how fast `report` reads PC samples.
//! The words `attribution` and `samples` choose a part, and a number sets how many samples.

use std::fs;
use std::path::Path;

use rayon::prelude::*;
use sqtt_tests::sampling::SampledRun;
use sqtt_tests::{Build, CodeObject, Launch, MAIN_TARGETS, measure, paths};

const DISPATCHES: u64 = 2000;

fn plain(name: &str, target: &str) -> Build {
    Build::file(paths::kernel(&format!("{name}.hip"))).target(target).flag("-gline-tables-only")
}

fn mapped(name: &str, target: &str) -> Build {
    plain(name, target).mapped()
}

fn executed(name: &str, object: &CodeObject) -> Vec<u64> {
    Launch::workload(name).run(object).addresses().collect()
}

/// The percentage of the executed instructions that are unattributed.
fn unattributed(name: &str, build: &Build) -> f64 {
    let object = build.code_object();
    let code = sqtt_trace::program::CodeObject::open(object.path()).expect("a code object");
    let (map, executed) = (code.scope_map().expect("a map"), executed(name, &object));
    let is_lost = |&&address: &&u64| map.place(address, &|_| true).is_none_or(|place| place.path.is_none());
    100.0 * executed.iter().filter(is_lost).count() as f64 / executed.len() as f64
}

fn attribution() {
    println!("Unattributed executed instructions, in %: map mode; with -g; without a location in the plain build");
    println!("{:16}{}", "", MAIN_TARGETS.map(|target| format!("{target:>21}")).concat());
    for name in Launch::workloads().keys() {
        let cell = |target: &&str| {
            let plain = plain(name, target).flags(&["-mllvm", "-use-unknown-locations=Enable"]);
            let builds = [mapped(name, target), mapped(name, target).flag("-g"), plain];
            builds.map(|build| format!("{:7.2}", unattributed(name, &build))).concat()
        };
        println!("{name:16}{}", MAIN_TARGETS.par_iter().map(cell).collect::<String>());
    }
}

fn samples(count: u64) {
    let object = mapped("gemm_tiled", "gfx942").code_object();
    let (executed, mut random) = (executed("gemm_tiled", &object), fastrand::Rng::with_seed(1));
    let folder = tempfile::tempdir().expect("a temporary folder");
    let file = folder.path().join("7_results.json");
    let text = |path: &Path| path.display().to_string();
    println!("{:32}{:>9}{:>12}{:>12}{:>11}", "", "MB", "MB/s, CPU", "MB/s, wall", "Memory, MB");
    // A stochastic sample is more than twice as long.
    for (method, stochastic, count) in [("host-trap", false, count), ("stochastic", true, count / 4)] {
        let taken = (0..count).map(|number| (1 + number * DISPATCHES / count, random.choice(&executed).copied()));
        SampledRun { stochastic, ..SampledRun::new(&object) }.write(&file, taken);
        let megabytes = fs::metadata(&file).expect("the file was written").len() as f64 / 1e6;
        let report = measure(1, paths::cli(), &["report", &text(&file), "--program", &text(object.path())]);
        let rows =
            [(format!("report, {count} {method}"), report), ("md5sum".into(), measure(1, "md5sum", &[&text(&file)]))];
        for (label, [cpu, wall, memory]) in rows {
            println!("{label:32}{megabytes:9.0}{:12.0}{:12.0}{memory:11.0}", megabytes / cpu, megabytes / wall);
        }
    }
}

fn main() {
    let words = Vec::from_iter(std::env::args().skip(1));
    let has = |part: &str| words.iter().any(|word| word == part);
    if has("attribution") || !has("samples") {
        attribution();
    }
    if has("samples") || !has("attribution") {
        samples(words.iter().find_map(|word| word.parse().ok()).unwrap_or(10_000_000));
    }
}
