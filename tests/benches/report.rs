//! The time and memory of `report` and `diff`, in every format, beside `md5sum` of the same capture.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use sqtt_format::Word;
use sqtt_tests::synthetic::{SyntheticCapture, random_instructions};
use sqtt_tests::{Build, CodeObject, measure, paths};
use sqtt_trace::att::{Category, Location, ShaderData};
use tempfile::TempDir;

const HEADER_BYTES: usize = 8;
const GIGABYTE: u64 = 1_000_000_000;
const RUNS: usize = 3;

/// 64 waves on two CUs that visit 5,120 scopes in all, with some instructions between their words.
fn round(capture: &SyntheticCapture, object: &CodeObject, instructions_a_word: u32) -> Vec<u8> {
    use Category::*;
    let table = object.table();
    let enter =
        |name: &str| Word::Enter(table.markers.iter().find(|it| it.name == name).and_then(|it| it.id).expect(name));
    let inner = ["load_tiles", "wait_tiles", "multiply"].map(|name| [enter(name), Word::Exit]).concat().repeat(26);
    let words = [&[enter("gemm_tiled"), enter("k_loop")], &inner[..], &[Word::Exit; 2]].concat();
    let (mut random, mut writer) = (Rng::with_seed(1), capture.writer("gemm_tiled"));
    for seat in 0..64 {
        let (location, mut time) = (Location { cu: seat / 32, simd: seat / 8 % 4, slot: seat % 8 }, 100);
        writer.wave_start(time, location);
        for word in &words {
            time = random_instructions(&mut writer, &mut random, location, time, instructions_a_word);
            time += random.u64(8..400);
            if instructions_a_word > 0 {
                writer.instruction(time, location, Message, 0);
            }
            writer.shader_data(ShaderData { time, location, value: word.encode(), short: true });
        }
        writer.instruction(time + 20, location, End, 0);
        writer.wave_end(time + 100, location);
    }
    writer.finish()
}

/// A capture of `files` files, each with so many rounds as `rounds` gives for the bytes of one.
fn capture(target: &str, instructions_a_word: u32, files: u32, rounds: impl Fn(u64) -> u64) -> (TempDir, Vec<PathBuf>) {
    let object = Build::file(paths::kernel("gemm_tiled.hip")).target(target).marked().code_object();
    let folder = TempDir::new().expect("a temporary folder");
    let capture = SyntheticCapture::new(folder.path(), "10", &object);
    let round = round(&capture, &object, instructions_a_word);
    let traces = Vec::from_iter((1..=files).map(|dispatch| capture.trace_path(0, dispatch)));
    let mut file = File::create(&traces[0]).expect("the trace is made");
    for index in 0..rounds(round.len() as u64) {
        file.write_all(&round[if index == 0 { 0 } else { HEADER_BYTES }..]).expect("room for the trace");
    }
    traces[1..].iter().for_each(|trace| fs::hard_link(&traces[0], trace).expect("the trace is linked"));
    (folder, traces)
}

fn show(title: &str, runs: usize, (folder, traces): (TempDir, Vec<PathBuf>), commands: &[&str]) {
    let megabytes = |file: &Path| fs::metadata(file).map_or(0.0, |metadata| metadata.len() as f64 / 1e6);
    let size: f64 = traces.iter().map(|trace| megabytes(trace)).sum();
    println!("\n{title}: {size:.0} MB in {} file(s)", traces.len());
    println!("{:<34}{:>8}{:>8}{:>10}{:>11}{:>11}", "", "CPU s", "wall s", "MB/CPU s", "memory MB", "output MB");
    let (path, result) = (folder.path().to_string_lossy(), folder.path().join("result"));
    let row = |name: &str, [cpu, wall, memory]: [f64; 3]| {
        let (rate, written) = (size / cpu.max(0.01), megabytes(&result));
        println!("{name:<34}{cpu:>8.2}{wall:>8.2}{rate:>10.0}{memory:>11.0}{written:>11.2}");
    };
    row("md5sum", measure(runs, "md5sum", &Vec::from_iter(traces.iter().filter_map(|trace| trace.to_str()))));
    for command in commands {
        let mut arguments = Vec::from_iter(command.split(' '));
        arguments.extend(std::iter::repeat_n(&*path, if arguments[0] == "diff" { 2 } else { 1 }));
        arguments.extend(["-o", result.to_str().expect("a plain path")]);
        row(command, measure(runs, paths::cli(), &arguments));
    }
}

fn main() {
    let only = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    println!("report and diff on synthetic captures. diff reads the capture twice. Goal: 1 GB in under 256 MB.");
    let formats = ["table", "json", "csv", "folded", "perfetto", "html"].map(|it| format!("report --format {it}"));
    let every_output = Vec::from_iter(formats.iter().map(String::as_str).chain(["report --no-detail", "diff"]));
    for (name, rounds) in [("usual, 102,400 scopes", 5), ("tenfold, 1,024,000 scopes", 50)] {
        if name.contains(&only) {
            show(&format!("gfx942, {name}"), RUNS, capture("gfx942", 8, 4, |_| rounds), &every_output);
        }
    }
    let large = [("large, mixed", "gfx942", 8, 1), ("large, words only", "gfx1100", 0, 100)];
    for (name, target, instructions_a_word, files) in large.into_iter().filter(|case| case.0.contains(&only)) {
        let capture = capture(target, instructions_a_word, files, |bytes| GIGABYTE.div_ceil(bytes * u64::from(files)));
        show(&format!("{target}, {name}"), 1, capture, &every_output[..2]);
    }
}
