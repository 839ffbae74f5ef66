//! Compiles the C++ shim against the headers of the LLVM that will load the plugin.

use std::process::Command;

const SHIM: [&str; 3] = ["src/llvm/plugin.cpp", "src/llvm/utilities.cpp", "src/llvm/trial.cpp"];

fn main() {
    println!("cargo:rerun-if-env-changed=SQTT_LLVM_PREFIX");
    let config =
        std::env::var("SQTT_LLVM_PREFIX").map_or("llvm-config-22".into(), |prefix| prefix + "/bin/llvm-config");
    let output = Command::new(&config).arg("--includedir").output().unwrap_or_else(|error| panic!("{config}: {error}"));
    let headers = String::from_utf8_lossy(&output.stdout);
    for file in SHIM.iter().chain(&["src/llvm/shim.h"]) {
        println!("cargo:rerun-if-changed={file}");
    }
    cc::Build::new()
        .cpp(true)
        .std("c++17")
        .opt_level(1)
        .flags(["-fno-rtti", "-fno-exceptions", "-fvisibility-inlines-hidden", "-isystem", headers.trim()])
        .files(SHIM)
        .compile("sqttshim");
}
