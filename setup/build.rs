//! Embeds what `sqtt-markers setup` builds and installs, so that the command needs no checkout.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs, io};

const EMBEDDED: [&str; 10] = [
    "Cargo.toml",
    "Cargo.lock",
    "LICENSE",
    "cmake",
    "format",
    "markers-include/include",
    "pass",
    "runtime/include",
    "runtime/log",
    "runtime/roctx",
];

fn collect(root: &Path, name: String, files: &mut Vec<String>) -> io::Result<()> {
    if !root.join(&name).is_dir() {
        files.push(name);
        return Ok(());
    }
    for entry in fs::read_dir(root.join(&name))? {
        let child = entry?.file_name().to_string_lossy().into_owned();
        if !child.starts_with('.') && child != "target" {
            collect(root, format!("{name}/{child}"), files)?;
        }
    }
    Ok(())
}

fn main() -> io::Result<()> {
    let root = Path::new(&env::var_os("CARGO_MANIFEST_DIR").expect("cargo sets it")).join("..");
    let mut files = Vec::new();
    for name in EMBEDDED {
        println!("cargo::rerun-if-changed=../{name}");
        collect(&root, name.to_owned(), &mut files)?;
    }
    files.sort();
    let (mut rows, mut checksum) = (String::new(), crc32fast::Hasher::new());
    for name in &files {
        checksum.update(&fs::read(root.join(name))?);
        let _ = writeln!(rows, "({name:?}, include_bytes!({:?})),", root.join(name));
    }
    println!("cargo::rustc-env=SOURCES_CHECKSUM={:08x}", checksum.finalize());
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("sources.rs"), format!("&[{rows}]"))
}
