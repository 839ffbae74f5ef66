//! How fast `list-ids` and `cost` start, and what they need for a library of 1 GB.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use sqtt_tests::containers::{Method, bundle, compressed_bundle};
use sqtt_tests::{Build, TARGETS, Usage, llvm_tool, output, paths, tool};

const LIBRARY_BYTES: usize = 1 << 30;

/// The median of so many runs, in milliseconds.
fn median_time(command: &mut Command, runs: usize) -> f64 {
    let time = |_| {
        let start = Instant::now();
        assert!(command.stdout(Stdio::null()).status().unwrap().success(), "{command:?}");
        start.elapsed().as_secs_f64() * 1e3
    };
    let mut times = Vec::from_iter((0..runs).map(time));
    times.sort_by(f64::total_cmp);
    times[runs / 2]
}

fn measure(label: &str, program: &Path, arguments: &[&str], input: &Path, runs: usize) {
    let milliseconds = median_time(tool(program).args(arguments).arg(input), runs);
    let Usage { peak_kib, .. } = Usage::of(tool(program).args(arguments).arg(input));
    println!("  {label:<44}{milliseconds:>9.1} ms{:>8.0} MiB", peak_kib / 1024.0);
}

/// A code object for each target, with the kernels of a real workload and a block of data that compresses as code does.
fn code_objects(data_bytes: usize) -> Vec<Vec<u8>> {
    let compile = |target| {
        let object = Build::file(paths::kernel("gemm_tiled.hip")).target(target).marked().code_object();
        let (code, mut random) = (object.section(".text").unwrap(), fastrand::Rng::with_seed(1));
        let pieces = Vec::from_iter(code.chunks_exact(16));
        let data = Vec::from_iter((0..data_bytes / 16).flat_map(|_| pieces[random.usize(..pieces.len())]).copied());
        let folder = object.path().parent().unwrap();
        fs::write(folder.join("data"), data).unwrap();
        output(llvm_tool("llvm-objcopy").arg("--add-section=.padding=data").arg(object.path()).current_dir(folder));
        fs::read(object.path()).unwrap()
    };
    TARGETS.map(compile).into()
}

/// A shared library whose `.hip_fatbin` repeats one bundle, as if for so many source files.
fn library(folder: &Path, bundle: &[u8], count: usize) -> PathBuf {
    let mut fatbin = BufWriter::new(File::create(folder.join("fatbin")).unwrap());
    let padding = vec![0; bundle.len().next_multiple_of(4096) - bundle.len()];
    (0..count).for_each(|_| fatbin.write_all(bundle).and_then(|()| fatbin.write_all(&padding)).unwrap());
    drop(fatbin);
    output(
        llvm_tool("llvm-objcopy")
            .args(["--add-section=.hip_fatbin=fatbin", "/bin/true", "library"])
            .current_dir(folder),
    );
    fs::remove_file(folder.join("fatbin")).unwrap();
    folder.join("library")
}

fn main() {
    let cli = paths::cli();
    let app = Build::file(paths::kernel("marker.hip"))
        .targets(&TARGETS)
        .marked()
        .env("SQTT_IDS_FILE", "app.json")
        .output("app");
    println!("A small program for {} targets (median time, peak memory)", TARGETS.len());
    measure("baseline: /bin/true", "/bin/true".as_ref(), &[], &app.path, 201);
    measure("baseline: roc-obj-ls", "roc-obj-ls".as_ref(), &[], &app.path, 11);
    measure("list-ids app", &cli, &["list-ids"], &app.path, 201);
    measure("list-ids app.json", &cli, &["list-ids"], &app.folder().join("app.json"), 201);
    measure("cost app app", &cli, &["cost", app.path.to_str().unwrap()], &app.path, 201);

    let objects = code_objects(128 << 10);
    let plain = bundle(&Vec::from_iter(TARGETS.into_iter().zip(objects.iter().map(Vec::as_slice))));
    let compressed = compressed_bundle(3, Method::Zstd, plain.len(), &Method::Zstd.compress(&plain));
    let (folder, count) = (tempfile::tempdir().unwrap(), LIBRARY_BYTES.div_ceil(plain.len()));
    for (kind, bundle) in [("plain", &plain), ("compressed", &compressed)] {
        let library = library(folder.path(), bundle, count);
        let file_mib = library.metadata().unwrap().len() >> 20;
        println!("1 GiB of device code in {count} {kind} bundles, a file of {file_mib} MiB in the page cache");
        measure("baseline: cat", "cat".as_ref(), &[], &library, 3);
        measure("list-ids", &cli, &["list-ids"], &library, 3);
        measure("list-ids --format json", &cli, &["list-ids", "--format", "json"], &library, 3);
        for (place, target) in [("first", TARGETS[0]), ("last", TARGETS[TARGETS.len() - 1])] {
            measure(
                &format!("list-ids --target, {place} in each bundle"),
                &cli,
                &["list-ids", "-t", target],
                &library,
                3,
            );
        }
        measure("cost", &cli, &["cost"], &library, 3);
    }
}
