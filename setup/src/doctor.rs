//! Checks the compiler, the plugin and the headers by building a tiny kernel.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde::Serialize;
use sqtt_format::options::Settings;
use sqtt_trace::program::{Listing, TargetFilter};

use crate::flags::IDS_FILE;
use crate::{Compiler, Error, Flags, Installation, sources};

const SCOPE_NAME: &str = "doctor";
const KERNEL: &str = r#"#include <hip/hip_runtime.h>
#ifdef SQTT_ENABLED
#include "markers.hpp"
#else
#define SQTT_SCOPE(name)
#endif
__global__ void check(int* out) { SQTT_SCOPE("doctor"); out[threadIdx.x] = 1; }
"#;
const MAX_DIAGNOSTIC_LINES: usize = 8;

/// How a check came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// It works.
    Ok,
    /// Builds work, but something else will not.
    Warning,
    /// A build with markers will not work.
    Failed,
}

/// The result of one check.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    /// What was checked.
    pub name: &'static str,
    /// How it came out.
    pub status: Status,
    /// What was found.
    pub detail: String,
    /// What to do about it.
    pub fix: Option<String>,
}

impl Check {
    /// A check that found `result`, and has the status `on_error` if that is an error.
    pub fn new(name: &'static str, on_error: Status, result: Result<String, Error>) -> Self {
        match result {
            Ok(detail) => Self { name, status: Status::Ok, detail, fix: None },
            Err(Error::Fixable { problem, fix }) => Self { name, status: on_error, detail: problem, fix: Some(fix) },
            Err(error) => Self { name, status: on_error, detail: error.to_string(), fix: None },
        }
    }
}

/// Checks each step of a build with markers for `target`, up to the first that fails.
pub fn check_build(compiler: Option<&Path>, target: &str, settings: &Settings) -> Vec<Check> {
    let mut steps = Steps(Vec::new());
    steps.run(compiler, target, settings);
    steps.0
}

struct Steps(Vec<Check>);

impl Steps {
    fn run(&mut self, compiler: Option<&Path>, target: &str, settings: &Settings) -> Option<()> {
        let compiler = self.step("compiler", Compiler::find(compiler), |found| {
            format!("{}: {}", found.command.display(), found.banner)
        })?;
        let fix = "This fails without sqtt-markers too. Install HIP's headers and ROCm's device libraries, \
                   or name a --target that this compiler knows.";
        self.step("HIP", compile(&compiler, target, &[], fix), |_| format!("a plain kernel compiles for {target}"))?;
        let installation = Installation::for_compiler(Some(&compiler.command));
        let installation = self.step("plugin", installation, |found| found.plugin().display().to_string())?;
        let rebuild = format!("Run: {}", compiler.setup_command());
        self.step("headers", check_headers(&installation, &rebuild), |()| installation.headers.display().to_string())?;
        let marked = check_markers(&compiler, target, &installation, settings, &rebuild);
        self.step("markers", marked, |()| "the plugin loads, and a scope reaches the code object's ID table".into())
    }

    fn step<T>(&mut self, name: &'static str, result: Result<T, Error>, describe: impl Fn(&T) -> String) -> Option<T> {
        let (described, found) = match result {
            Ok(found) => (Ok(describe(&found)), Some(found)),
            Err(error) => (Err(error), None),
        };
        self.0.push(Check::new(name, Status::Failed, described));
        found
    }
}

fn check_headers(installation: &Installation, fix: &str) -> Result<(), Error> {
    let is_current =
        |name: &str, content: &[u8]| fs::read(installation.headers.join(name)).is_ok_and(|found| found == content);
    match sources::under(sources::MARKER_HEADERS).find(|(name, content)| !is_current(name, content)) {
        Some((name, _)) => {
            let path = installation.headers.join(name);
            Err(Error::fixable(format!("{} is missing or from another release", path.display()), fix))
        }
        None => Ok(()),
    }
}

fn check_markers(
    compiler: &Compiler,
    target: &str,
    installation: &Installation,
    settings: &Settings,
    fix: &str,
) -> Result<(), Error> {
    let in_environment = |error| Error::fixable(format!("{error}"), "Correct or unset it in the environment.");
    sqtt_format::Options::from_settings(settings).map_err(in_environment)?;
    let folder = compile(compiler, target, &Flags::new(installation, &Settings::new(), false)?.compile, fix)?;
    let listing = Listing::read(&folder.path().join("check.o"), &TargetFilter::default());
    let tables = listing.map_err(|error| Error::fixable(error.cause.to_string(), fix))?.tables;
    let has_scope = tables.iter().flat_map(|listed| &listed.table.markers).any(|marker| marker.name == SCOPE_NAME);
    has_scope.then_some(()).ok_or_else(|| Error::fixable("the plugin ran, but the test's scope has no ID", fix))
}

/// The folder that holds `check.o`.
fn compile(compiler: &Compiler, target: &str, flags: &[String], fix: &str) -> Result<tempfile::TempDir, Error> {
    let folder = tempfile::tempdir().map_err(Error::at(&std::env::temp_dir()))?;
    let source = folder.path().join("check.hip");
    fs::write(&source, KERNEL).map_err(Error::at(&source))?;
    let mut command = Command::new(&compiler.command);
    command.arg(format!("--offload-arch={target}")).args(flags).arg("-c").arg(source);
    command.arg("-o").arg(folder.path().join("check.o"));
    // The user's options could filter the test's kernel out, or add it to their ID file.
    for name in sqtt_format::options::SPECS.iter().map(|spec| spec.name).chain([IDS_FILE]) {
        command.env_remove(name);
    }
    let done = command.output().map_err(Error::at(&compiler.command))?;
    if done.status.success() {
        return Ok(folder);
    }
    let diagnostics = String::from_utf8_lossy(&done.stderr);
    Err(Error::fixable(Vec::from_iter(diagnostics.lines().take(MAX_DIAGNOSTIC_LINES)).join("\n"), fix))
}
