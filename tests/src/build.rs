//! One compiler run: sources, targets, flags and `SQTT_*` options in; a file or diagnostics out.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::tools::{Outcome, describe};
use crate::{CodeObject, failure, llvm_tool, output, paths, tool};

const DEVICE_ONLY: [&str; 3] = ["--cuda-device-only", "--no-gpu-bundle-output", "-c"];

#[derive(Clone, Debug)]
enum Source {
    Text { name: String, text: String },
    File(PathBuf),
}

/// What to compile, and how. The defaults are gfx942, `-O3` and no markers.
#[derive(Clone, Debug)]
pub struct Build {
    through_hipcc: bool,
    sources: Vec<Source>,
    targets: Vec<String>,
    flags: Vec<String>,
    environment: Vec<(String, String)>,
}

/// A file that the compiler wrote. It is deleted with this value.
#[derive(Debug)]
pub struct Artifact {
    folder: TempDir,
    /// The file.
    pub path: PathBuf,
    /// The compiler's warnings and remarks.
    pub diagnostics: String,
}

impl Build {
    fn new(through_hipcc: bool) -> Self {
        Self { through_hipcc, sources: vec![], targets: vec!["gfx942".into()], flags: vec![], environment: vec![] }
    }

    /// Source text, saved as `test.hip`, for the real `hipcc`. A compile takes about a second.
    pub fn hipcc(source: &str) -> Self {
        Self::new(true).source("test.hip", source)
    }

    /// A source file for the real `hipcc`.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { sources: vec![Source::File(path.into())], ..Self::new(true) }
    }

    /// Source text, saved as `test.hip`, for clang without HIP's headers and libraries. `bare.h` stands in for
    /// them and includes `markers.hpp`. A compile takes a tenth of a second, and gives device code only.
    pub fn bare(source: &str) -> Self {
        Self::new(false).source("test.hip", source)
    }

    /// Adds a file with this text. A name that ends in `.h` is only saved, for others to include.
    pub fn source(mut self, name: &str, text: &str) -> Self {
        self.sources.push(Source::Text { name: name.to_owned(), text: text.to_owned() });
        self
    }

    /// Compiles for this one target.
    pub fn target(self, target: &str) -> Self {
        self.targets(&[target])
    }

    /// Compiles for these targets.
    pub fn targets(mut self, targets: &[&str]) -> Self {
        self.targets = targets.iter().map(|&target| target.to_owned()).collect();
        self
    }

    /// Adds a compiler flag. It comes after the defaults, so `-O0` wins.
    pub fn flag(mut self, flag: impl Into<String>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// Adds compiler flags.
    pub fn flags(self, flags: &[&str]) -> Self {
        flags.iter().fold(self, |build, &flag| build.flag(flag))
    }

    /// Sets a variable of the compiler's environment.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Sets the variables of `"NAME=VALUE NAME=VALUE"`.
    pub fn options(self, settings: &str) -> Self {
        let pairs = settings.split_whitespace().map(|setting| setting.split_once('=').expect("NAME=VALUE"));
        pairs.fold(self, |build, (name, value)| build.env(name, value))
    }

    /// Loads the pass, and leaves the source's own markers switched off.
    pub fn plugin(self) -> Self {
        self.flag(format!("-fpass-plugin={}", paths::plugin().display()))
    }

    /// Loads the pass and switches the source's markers on.
    pub fn marked(self) -> Self {
        self.plugin().flag("-DSQTT_ENABLED=1")
    }

    /// [`Self::marked`], in map mode.
    pub fn mapped(self) -> Self {
        self.marked().env("SQTT_MODE", "map")
    }

    /// Saves the sources in `folder`, and returns the command that compiles them there, without `-o`.
    pub fn command(&self, folder: &Path) -> Command {
        let mut command = if self.through_hipcc { hipcc() } else { bare_clang() };
        command.current_dir(folder).envs(self.environment.iter().cloned());
        command.args(self.targets.iter().map(|target| format!("--offload-arch={target}"))).args(&self.flags);
        for source in &self.sources {
            match source {
                Source::File(path) => drop(command.arg(path)),
                Source::Text { name, text } => {
                    fs::write(folder.join(name), text).expect("the source is saved");
                    command.args((!name.ends_with(".h")).then_some(name));
                }
            }
        }
        command
    }

    /// Compiles to a file of this name: a linked program, unless the flags ask for something else.
    /// The error has the command and its diagnostics.
    pub fn try_output(&self, name: &str) -> Result<Artifact, String> {
        let folder = TempDir::new().expect("a temporary folder");
        let mut command = self.command(folder.path());
        let Outcome { status, stderr: diagnostics, .. } = Outcome::of(command.args(["-o", name]));
        if !status.success() {
            return Err(format!("{:?} {}\n{diagnostics}", self.environment, describe(&command)));
        }
        Ok(Artifact { path: folder.path().join(name), folder, diagnostics })
    }

    /// Like [`Self::try_output`], for a compile that must succeed.
    #[track_caller]
    pub fn output(&self, name: &str) -> Artifact {
        self.try_output(name).unwrap_or_else(|error| panic!("{error}"))
    }

    /// Compiles one source for one target to a bare code object.
    pub fn try_code_object(&self) -> Result<CodeObject, String> {
        self.clone().flags(&DEVICE_ONLY).try_output("test.co").map(CodeObject::compiled)
    }

    /// Like [`Self::try_code_object`], for a compile that must succeed.
    #[track_caller]
    pub fn code_object(&self) -> CodeObject {
        self.try_code_object().unwrap_or_else(|error| panic!("{error}"))
    }

    /// The diagnostics of a device compile that must fail, without a crash.
    #[track_caller]
    pub fn error(&self) -> String {
        self.clone().flags(&DEVICE_ONLY).link_error()
    }

    /// The diagnostics of a whole build that must fail, without a crash.
    #[track_caller]
    pub fn link_error(&self) -> String {
        let folder = TempDir::new().expect("a temporary folder");
        failure(self.command(folder.path()).args(["-o", "refused"]))
    }
}

fn hipcc() -> Command {
    let mut command = tool("hipcc");
    // Without it, Debian's hipcc inlines every function, which current ones do not.
    command.arg("--hipcc-func-supp");
    command
}

fn bare_clang() -> Command {
    let mut command = llvm_tool("clang++");
    command.args(["-x", "hip", "-nogpuinc", "-nogpulib", "-std=c++17", "-O3", "-include"]);
    command.arg(paths::root().join("tests/src/bare.h"));
    command
}

impl Artifact {
    pub(crate) fn copy_of(original: &Path) -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        let path = folder.path().join("test.co");
        fs::copy(original, &path).unwrap_or_else(|error| panic!("{}: {error}", original.display()));
        Self { folder, path, diagnostics: String::new() }
    }

    /// The folder that the compiler ran in.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The code objects for `target` in a host file, as LLVM's own tool extracts them.
    pub fn code_objects(&self, target: &str) -> Vec<CodeObject> {
        output(llvm_tool("llvm-objdump").arg("--offloading").arg(&self.path).current_dir(self.folder()));
        let prefix = format!("{}.", self.path.display());
        let entries = fs::read_dir(self.folder()).expect("the folder is readable");
        let mut paths: Vec<_> = entries.map(|entry| entry.expect("an entry").path()).collect();
        paths.sort();
        let is_wanted = |name: &str| name.starts_with(&prefix) && name.ends_with(&format!("--{target}"));
        paths.iter().filter(|path| path.to_str().is_some_and(is_wanted)).map(CodeObject::read).collect()
    }
}
