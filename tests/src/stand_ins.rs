//! The stand-ins for HIP and rocprofv3 in `tests/stand-ins`, each built when it is first asked for.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::{output, paths, tool};

fn source(name: &str) -> PathBuf {
    paths::root().join("tests/stand-ins").join(name)
}

fn folder() -> PathBuf {
    paths::root().join("target/stand-ins")
}

/// Compiles a C++ file to `target/stand-ins`. The file appears whole, as another test binary may be using it.
pub fn compile(source: &Path, name: &str, flags: &[&str]) -> PathBuf {
    let (path, draft) = (folder().join(name), folder().join(format!("{name}.{}", std::process::id())));
    fs::create_dir_all(folder()).expect("target/ is writable");
    let mut command = tool("g++");
    command.args(["-std=c++17", "-Wall", "-Werror", "-pthread", "-I"]).arg(self::source("")).arg(source);
    output(
        command
            .arg("-L")
            .arg(folder())
            .arg(format!("-Wl,-rpath,{}", folder().display()))
            .args(flags)
            .arg("-o")
            .arg(&draft),
    );
    fs::rename(draft, &path).expect("the file is in place");
    path
}

/// The stand-in for `libamdhip64`.
pub static HIP: LazyLock<PathBuf> =
    LazyLock::new(|| compile(&source("stand_in_hip.cpp"), "libamdhip64-stand-in.so", &["-O1", "-shared", "-fPIC"]));

/// The stand-in for AMD's ROCTx library and rocprofv3's tool library.
pub static PROFILER: LazyLock<PathBuf> = LazyLock::new(|| {
    compile(&source("stand_in_profiler.cpp"), "librocprofiler-sdk-roctx-stand-in.so", &["-shared", "-fPIC"])
});

/// The linker's flag for [`HIP`].
pub fn link_hip() -> &'static str {
    LazyLock::force(&HIP);
    "-lamdhip64-stand-in"
}

/// `scripted_program.cpp`, linked to `libsqttroctx.so` and [`HIP`].
pub static SCRIPTED: LazyLock<PathBuf> =
    LazyLock::new(|| compile(&source("scripted_program.cpp"), "scripted", &["-lsqttroctx", link_hip()]));

/// `time_calls.cpp`, linked to [`HIP`] only.
pub static TIME_CALLS: LazyLock<PathBuf> =
    LazyLock::new(|| compile(&source("time_calls.cpp"), "time_calls", &["-O2", link_hip()]));

/// The stand-in for rocprofv3. It needs [`PROFILER`] in the variable `STAND_IN_PROFILER`.
pub fn rocprofv3() -> PathBuf {
    source("stand-in-rocprofv3")
}
