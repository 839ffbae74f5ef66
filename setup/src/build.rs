//! Builds the plugin and the ROCTx library for one compiler, from the embedded sources.

use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::{Compiler, Error, install, installation, sources};

/// The libraries for one compiler. A temporary build folder is deleted with this value.
#[derive(Debug)]
pub struct Build {
    _temporary: Option<TempDir>,
    /// The folder of both libraries.
    pub libraries: PathBuf,
}

impl Build {
    /// Runs cargo, whose progress goes to standard error, in `folder` or else in a temporary folder.
    pub fn run(compiler: &Compiler, llvm_config: Option<&Path>, folder: Option<&Path>) -> Result<Self, Error> {
        let llvm = compiler.llvm_prefix(llvm_config)?;
        let (temporary, folder) = match folder {
            Some(folder) => (None, path::absolute(folder).map_err(Error::at(folder))?),
            None => {
                let temporary = temporary_folder()?;
                let path = temporary.path().to_owned();
                (Some(temporary), path)
            }
        };
        let (workspace, target) = (folder.join("sqtt-markers-sources"), folder.join("target"));
        unpack(&workspace)?;
        let major = compiler.major();
        // Not `--locked`: cargo keeps every locked version, but must drop the packages that are left out.
        let status = Command::new("cargo")
            .args(["build", "--release", "--package", "sqtt-pass", "--package", "sqtt-roctx", "--no-default-features"])
            .args(["--features", &format!("sqtt-pass/llvm{major}"), "--target-dir"])
            .arg(&target)
            .current_dir(&workspace)
            .env(format!("LLVM_SYS_{major}1_PREFIX"), &llvm)
            .env("SQTT_LLVM_PREFIX", &llvm)
            .env("CARGO_INCREMENTAL", "0")
            .env_remove("CARGO_BUILD_TARGET")
            .status()
            .map_err(|error| {
                let fix = concat!("Install Rust ", env!("CARGO_PKG_RUST_VERSION"), " or later from https://rustup.rs");
                Error::fixable(format!("cargo, which builds the plugin, does not run: {error}"), fix)
            })?;
        if !status.success() {
            let fix = "The cause is above. The build needs a C++17 compiler, binutils and LLVM's development files.";
            return Err(Error::fixable(format!("the plugin did not build for {}", compiler.banner), fix));
        }
        Ok(Self { _temporary: temporary, libraries: target.join("release") })
    }
}

/// Under the cache folder, since `/tmp` is often small or does not allow running programs.
fn temporary_folder() -> Result<TempDir, Error> {
    let cache = installation::xdg_home("XDG_CACHE_HOME", ".cache")?.join("sqtt-markers");
    fs::create_dir_all(&cache).and_then(|()| TempDir::with_prefix_in("build-", &cache)).map_err(Error::at(&cache))
}

/// Writes a workspace of the embedded packages alone.
fn unpack(workspace: &Path) -> Result<(), Error> {
    let packages = Vec::from_iter(sources::FILES.iter().filter_map(|(name, _)| name.strip_suffix("/Cargo.toml")));
    for &(name, content) in sources::FILES {
        let manifest = (name == "Cargo.toml").then(|| with_members(&String::from_utf8_lossy(content), &packages));
        install::write(&workspace.join(name), 0o644, manifest.as_ref().map_or(content, String::as_bytes))?;
    }
    Ok(())
}

fn with_members(manifest: &str, members: &[&str]) -> String {
    let around =
        manifest.split_once("\nmembers = [").and_then(|(before, rest)| Some((before, rest.split_once(']')?.1)));
    let (before, after) = around.expect("the workspace lists its members");
    format!("{before}\nmembers = {members:?}{after}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_embedded_workspace_is_whole_and_keeps_the_locked_versions() {
        let workspace = TempDir::new().unwrap();
        unpack(workspace.path()).unwrap();
        let lock = || fs::read_to_string(workspace.path().join("Cargo.lock")).unwrap();
        let embedded = lock();
        let mut tree = Command::new("cargo");
        tree.args(["tree", "--package", "sqtt-pass", "--package", "sqtt-roctx", "--no-default-features", "--offline"]);
        let done = tree.current_dir(workspace.path()).output().unwrap();
        assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
        let pruned = lock();
        assert!(pruned.len() < embedded.len());
        assert!(pruned.lines().filter(|line| line.starts_with("checksum")).all(|line| embedded.contains(line)));
    }
}
