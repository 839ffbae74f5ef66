//! Runs a workload of `kernels/` on the wave interpreter, and saves a capture of it with made-up times.

use std::path::Path;
use std::process::ExitCode;

use sqtt_tests::synthetic::SyntheticCapture;
use sqtt_tests::{CodeObject, Launch};

const DISPATCHES: u32 = 3;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [code_object, workload, folder, launch @ ..] = &arguments[..] else {
        eprintln!("usage: synthetic-capture CODE_OBJECT WORKLOAD FOLDER [--grid X,Y,Z] [--cu LIST]");
        return ExitCode::from(2);
    };
    let object = CodeObject::read(code_object);
    let run = Launch::workload(workload).with(&launch.join(" ")).run(&object);
    let capture = SyntheticCapture::new(Path::new(folder), "synthetic", &object);
    for dispatch in 1..=DISPATCHES {
        capture.save_run(dispatch, workload, &run);
    }
    ExitCode::SUCCESS
}
