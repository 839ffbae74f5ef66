//! Compiles the C++ shim against the LLVM that will load the plugin, so that one file loads in that
//! LLVM's compilers whether they link it shared or statically, and gets far enough in any other to say so.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const SHIM: &[&str] = &[
    "src/llvm/debug.cpp",
    "src/llvm/machine.cpp",
    "src/llvm/moving.cpp",
    "src/llvm/packing.cpp",
    "src/llvm/pairing.cpp",
    "src/llvm/plugin.cpp",
    "src/llvm/rewriting.cpp",
    "src/llvm/utilities.cpp",
    "src/llvm/trial.cpp",
];

/// A statically linked compiler holds only the parts of LLVM that it uses, and it uses none of these homes
/// of the C API. They are thin wrappers without state, so the plugin can carry its own copies.
const C_API: [(&str, &str); 3] = [
    ("libLLVMCore.a", "Core.cpp.o"),
    ("libLLVMTarget.a", "Target.cpp.o"),
    ("libLLVMExecutionEngine.a", "ExecutionEngineBindings.cpp.o"),
];

fn run(command: &mut Command) -> Result<Vec<u8>, String> {
    match command.output() {
        Ok(done) if done.status.success() => Ok(done.stdout),
        Ok(done) => Err(format!("{command:?} failed: {}", String::from_utf8_lossy(&done.stderr))),
        Err(error) => Err(format!("{command:?} does not run: {error}")),
    }
}

struct LlvmConfig(PathBuf);

impl LlvmConfig {
    /// The LLVM in `SQTT_LLVM_PREFIX`, or else Debian's, of the major version that the features select.
    fn find() -> Result<Self, String> {
        let features = env::var("CARGO_CFG_FEATURE").unwrap_or_default();
        let major = features.split(',').find_map(|feature| feature.strip_prefix("llvm"));
        let major = major.ok_or("enable one of the features llvm19 to llvm23")?;
        println!("cargo::rerun-if-env-changed=SQTT_LLVM_PREFIX");
        let prefix = env::var_os("SQTT_LLVM_PREFIX").map_or(format!("/usr/lib/llvm-{major}").into(), PathBuf::from);
        let config = Self(prefix.join("bin/llvm-config"));
        println!("cargo::rerun-if-changed={}", config.0.display());
        let version = config.ask("--version").map_err(|error| format!("{error}. Build with `make build`."))?;
        if version.split('.').next() != Some(major) {
            return Err(format!("the feature llvm{major} does not suit LLVM {version}. Build with `make build`."));
        }
        Ok(config)
    }

    fn ask(&self, question: &str) -> Result<String, String> {
        run(Command::new(&self.0).arg(question)).map(|answer| String::from_utf8_lossy(&answer).trim().to_owned())
    }
}

fn compile_shim(llvm: &LlvmConfig) -> Result<Vec<PathBuf>, String> {
    let mut build = cc::Build::new();
    build.cpp(true).std("c++17").opt_level(1).flags(["-fno-rtti", "-fno-exceptions", "-fvisibility-inlines-hidden"]);
    build.flags(["-ffunction-sections", "-isystem", &llvm.ask("--includedir")?]);
    // The definitions include the choice of the C++ library's ABI.
    build.flags(llvm.ask("--cxxflags")?.split_whitespace().filter(|flag| flag.starts_with("-D")));
    for file in SHIM.iter().chain(&["src/llvm/shim.h"]) {
        println!("cargo::rerun-if-changed={file}");
    }
    build.files(SHIM).try_compile_intermediates().map_err(|error| error.to_string())
}

fn extract_c_api(llvm: &LlvmConfig, out: &Path) -> Result<Vec<PathBuf>, String> {
    let libraries = PathBuf::from(llvm.ask("--libdir")?);
    let mut objects = Vec::new();
    for (archive, member) in C_API {
        match run(Command::new("ar").arg("p").arg(libraries.join(archive)).arg(member)) {
            Ok(object) if object.starts_with(b"\x7fELF") => {
                fs::write(out.join(member), object).map_err(|error| error.to_string())?;
                objects.push(out.join(member));
            }
            // A shared LLVM has the whole C API.
            _ if llvm.ask("--shared-mode")? == "shared" => return Ok(Vec::new()),
            _ => return Err(format!("{archive} in {} has no machine code for {member}", libraries.display())),
        }
    }
    Ok(objects)
}

fn build() -> Result<(), String> {
    let llvm = LlvmConfig::find()?;
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?);
    for object in compile_shim(&llvm)?.into_iter().chain(extract_c_api(&llvm, &out)?) {
        // With weak imports, the loader does not refuse another LLVM before `pairing.cpp` can explain.
        run(Command::new("objcopy").args(["--wildcard", "--weaken-symbol=_Z*4llvm*"]).arg(&object))?;
        println!("cargo::rustc-cdylib-link-arg={}", object.display());
    }
    println!("cargo::rustc-cdylib-link-arg=-lstdc++");
    Ok(())
}

fn main() {
    if let Err(message) = build() {
        println!("cargo::error={}", message.replace('\n', " "));
    }
}
