use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use sqtt_tests::json::json;
use sqtt_tests::{Build, paths, tool};

/// What the host side of a kernel needs of HIP.
const LAUNCH: &str = r#"struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);
"#;

pub fn with_host_side(device_source: &str) -> Build {
    Build::bare(&format!("{LAUNCH}{device_source}")).flags(&["-fPIC", "-no-hip-rt"])
}

/// A source file whose one scope is called `name`, for gfx942 and gfx1100.
pub fn unit(name: &str) -> Build {
    let source = format!(r#"KERNEL kernel_{name}(int* out) {{ SQTT_SCOPE("{name}"); out[threadIdx.x] = 1; }}"#);
    with_host_side(&source).targets(&["gfx942", "gfx1100"]).marked()
}

/// The bytes of a bare code object whose one scope is called `name`.
pub fn code_object(name: &str, target: &str) -> Vec<u8> {
    fs::read(unit(name).target(target).code_object().path()).unwrap()
}

pub fn cli(command: &str, path: &Path) -> Command {
    let mut cli = tool(paths::cli());
    cli.arg(command).arg(path);
    cli
}

/// Each scope as `target:name`, sorted and joined by spaces.
pub fn scopes(path: &Path, arguments: &[&str]) -> String {
    let document = json(cli("list-ids", path).args(["--kind", "scope"]).args(arguments));
    let mut scopes = Vec::new();
    for table in document["code_objects"].as_array().unwrap() {
        for marker in table["markers"].as_array().unwrap() {
            scopes.push(format!("{}:{}", table["target"].as_str().unwrap(), marker["name"].as_str().unwrap()));
        }
    }
    scopes.sort();
    scopes.join(" ")
}

pub fn save(folder: &Path, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, content).unwrap();
    path
}
