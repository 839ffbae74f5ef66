//! The settings, read once.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::bytes::Regex;
use sqtt_launch_log::{Dispatches, Regions, Settings};

#[derive(Default)]
pub(crate) struct Config {
    pub(crate) folder: Option<PathBuf>,
    pub(crate) regions: Regions,
    /// Whether this library, and not the program, resumes and pauses the profiler.
    pub(crate) selecting: bool,
    /// Whether the program's own pauses and resumes start and stop a trace of the whole device.
    pub(crate) program_has_windows: bool,
    pub(crate) range: Option<Regex>,
    pub(crate) kernel: Option<Regex>,
    pub(crate) dispatches: Option<Dispatches>,
}

pub(crate) static CONFIG: LazyLock<Config> = LazyLock::new(|| {
    Config::from_env().unwrap_or_else(|error| {
        crate::warn(format_args!("the launch log is off: {error}"));
        Config::default()
    })
});

impl Config {
    fn from_env() -> Result<Self, String> {
        let Settings { folder, regions, selection } = Settings::from_env()?;
        let selecting = !selection.is_empty();
        if selecting && folder.is_none() {
            return Err("selecting launches needs a folder in SQTT_HOST_LOG".to_owned());
        }
        let compile = |text: Option<String>| text.map(|text| Regex::new(&text).map_err(|e| e.to_string())).transpose();
        let (range, kernel) = (compile(selection.range)?, compile(selection.kernel)?);
        let program_has_windows = folder.is_some() && !selecting && Settings::profiler_selects_regions();
        Ok(Self { folder, regions, selecting, program_has_windows, range, kernel, dispatches: selection.dispatches })
    }

    pub(crate) fn logs(&self) -> bool {
        self.folder.is_some()
    }

    /// Whether a range of this name selects the launches inside it.
    pub(crate) fn selects_range(&self, name: &[u8]) -> bool {
        self.range.as_ref().is_some_and(|pattern| pattern.is_match(name))
    }
}
