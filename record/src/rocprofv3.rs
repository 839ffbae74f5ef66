//! The installed rocprofv3, and the options that it has.

use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::{Error, find_program};

/// What to do about an option that a release lacks.
const REMEDIES: [(&str, &str); 6] = [
    ("--att-no-detail", "leave out --no-detail"),
    ("--selected-regions-ref-count", "leave it out, or use a later ROCm"),
    ("--selected-regions", "--range and --selected-regions need a later ROCm"),
    ("--att", "the thread trace needs ROCm 7 or later"),
    ("--pc-sampling", "PC sampling needs a later ROCm"),
    ("--", "use a later ROCm"),
];

/// AMD's profiler.
#[derive(Debug)]
pub struct Rocprofv3 {
    /// Its program.
    pub path: PathBuf,
    options: HashSet<String>,
}

impl Rocprofv3 {
    /// The program's name.
    pub const NAME: &str = "rocprofv3";

    /// Where it is: on `PATH`, under `ROCM_PATH` or in `/opt/rocm`.
    pub fn locate() -> Result<PathBuf, Error> {
        let roots = env::var_os("ROCM_PATH").map(PathBuf::from).into_iter().chain(["/opt/rocm".into()]);
        let mut places = [Self::NAME.into()].into_iter().chain(roots.map(|root| root.join("bin").join(Self::NAME)));
        places.find_map(|place: PathBuf| find_program(&place).ok()).ok_or_else(|| {
            Error::Refused(
                "rocprofv3 is not on PATH, under ROCM_PATH or in /opt/rocm. Install AMD's package rocprofiler-sdk, \
                 name it with --rocprofv3, or log only the host's side with --host-only"
                    .into(),
            )
        })
    }

    /// Asks the program which options it has.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let help = Command::new(path).arg("--help").env("NO_COLOR", "1").stdin(Stdio::null()).output();
        let help = help.map_err(Error::in_file(path))?;
        if !help.status.success() {
            let said = String::from_utf8_lossy(&help.stderr);
            return Err(Error::Refused(format!(
                "`{} --help` failed ({}): {}",
                path.display(),
                help.status,
                said.trim()
            )));
        }
        let text = String::from_utf8_lossy(&help.stdout);
        let words = text.split(|character: char| character != '-' && !character.is_ascii_alphanumeric());
        Ok(Self {
            path: path.to_owned(),
            options: words.filter(|word| word.starts_with("--")).map(String::from).collect(),
        })
    }

    /// Fails, with the remedy, unless it has all these options.
    pub fn require<'flag>(&self, options: impl IntoIterator<Item = &'flag str>) -> Result<(), Error> {
        let missing = Vec::from_iter(options.into_iter().filter(|&option| !self.options.contains(option)));
        let Some(first) = missing.first() else { return Ok(()) };
        let remedy = REMEDIES.iter().find(|(start, _)| first.starts_with(start)).map_or("", |(_, remedy)| remedy);
        Err(Error::Refused(format!("{} has no {}: {remedy}", self.path.display(), missing.join(", "))))
    }
}
