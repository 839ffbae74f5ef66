//! Any bytes as a program: a bundle, a compressed bundle, a host file or a code object.

#![no_main]

use std::os::unix::fs::FileExt;
use std::sync::LazyLock;

use sqtt_trace::program::{Program, TargetFilter};
use tempfile::NamedTempFile;

static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().expect("a temporary file"));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = FILE.as_file();
    file.write_all_at(bytes, 0).and_then(|()| file.set_len(bytes.len() as u64)).expect("room for the input");
    let Ok(program) = Program::open(FILE.path(), &TargetFilter::default()) else { return };
    for code_object in program.code_objects().flatten() {
        let _ = code_object.id_table();
        for kernel in code_object.kernels().into_iter().flatten() {
            let _ = code_object.bytes_at(kernel.address);
        }
    }
});
