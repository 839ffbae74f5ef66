//! Finds the files that have figures for instructions.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::capture::inputs::{folder_of, name_of};
use crate::capture::json;
use crate::file::files_under;
use crate::profile::{Basis, FORMAT};

/// The kinds, those that say most first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// `PREFIX_results.json`.
    Results,
    /// The `code.json` of a `ui_output` folder.
    Listing,
    /// `stats_<that folder>.csv`.
    Stats,
    /// `PREFIX_pc_sampling_<method>.csv`.
    SampleCsv,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct File {
    pub kind: Kind,
    pub path: PathBuf,
    /// Whether the user gave it, and not its folder.
    pub is_named: bool,
}

/// The folder and prefix that the files of one process share.
pub(super) fn run_of(path: &Path) -> PathBuf {
    let name = name_of(path);
    let lower = name.to_ascii_lowercase();
    let end = ["pc_sampling", "results.json"].iter().find_map(|rest| lower.rfind(rest)).unwrap_or(name.len());
    folder_of(path).join(name[..end].trim_end_matches('_'))
}

/// Whether a `ui_output` folder was made from PC samples alone.
fn has_only_samples(folder: &Path) -> bool {
    #[derive(Deserialize)]
    struct Contents {
        pc_sampling: Option<bool>,
        thread_trace: Option<bool>,
    }
    let contents = json::read::<Contents>(&folder.join("filenames.json"));
    contents.is_ok_and(|it| it.pc_sampling == Some(true) && it.thread_trace != Some(true))
}

impl File {
    /// Whether it is another form of the figures that `better` gave.
    pub fn repeats(&self, better: &Path, basis: Basis) -> bool {
        let folder = folder_of(&self.path);
        match (self.kind, basis) {
            (Kind::Listing, Basis::Samples) => {
                !self.is_named && better.starts_with(folder_of(folder)) && has_only_samples(folder)
            }
            (Kind::Stats, Basis::Instructions) => {
                let name = name_of(&self.path.with_extension(""));
                name.strip_prefix("stats_").is_some_and(|listed| folder.join(listed) == folder_of(better))
            }
            (Kind::SampleCsv, Basis::Samples) => {
                let is_listed = better.ends_with("code.json") && folder.starts_with(folder_of(folder_of(better)));
                run_of(&self.path) == run_of(better) || is_listed && !self.is_named
            }
            _ => false,
        }
    }
}

fn by_name(path: &Path) -> Option<Kind> {
    let name = name_of(path).to_ascii_lowercase();
    match name.rsplit_once('.').filter(|_| !name.starts_with("._"))? {
        ("code", "json") => Some(Kind::Listing),
        (stem, "json") if stem.ends_with("_results") => Some(Kind::Results),
        (stem, "csv") if stem.starts_with("stats_") && stem.contains("_dispatch_") => Some(Kind::Stats),
        (stem, "csv") if stem.contains("pc_sampling") => Some(Kind::SampleCsv),
        _ => None,
    }
}

/// The kind of a file that may have been renamed.
fn by_content(path: &Path) -> Option<Kind> {
    let head = crate::file::lowercase_head(path)?;
    let starts_with_key = |key: &str| head.split('"').nth(1) == Some(key) && head.contains('{');
    match () {
        () if head.contains(FORMAT) => None,
        () if starts_with_key("rocprofiler-sdk-tool") => Some(Kind::Results),
        () if starts_with_key("code") || starts_with_key("header") => Some(Kind::Listing),
        () if head.contains("vaddr") && head.contains("hitcount") => Some(Kind::Stats),
        () if head.contains("instruction_comment") => Some(Kind::SampleCsv),
        () => by_name(path).filter(|&kind| kind != Kind::Results),
    }
}

#[derive(Default)]
pub(super) struct Found {
    /// By kind, then by path.
    pub files: Vec<File>,
    /// Whether a folder has the waves of a thread trace.
    pub has_waves: bool,
    /// Whether a path is a saved report, a raw trace, or nothing at all.
    pub has_other_file: bool,
}

impl Found {
    /// Passes over what it cannot open, which the search for traces reports.
    pub fn in_paths(paths: &[PathBuf]) -> Self {
        let mut found = Self::default();
        for path in paths {
            if path.is_dir() {
                for path in files_under(path).unwrap_or_default() {
                    found.has_waves |= path.extension().is_some_and(|it| it.eq_ignore_ascii_case("att"))
                        || path.ends_with("filenames.json") && !has_only_samples(folder_of(&path));
                    found.files.extend(by_name(&path).map(|kind| File { kind, path, is_named: false }));
                }
            } else if let Some(kind) = by_content(path) {
                found.files.push(File { kind, path: path.clone(), is_named: true });
            } else {
                found.has_other_file |= !crate::host::Files::find(std::slice::from_ref(path)).holds(path);
            }
        }
        found.files.sort();
        let mut seen = HashSet::new();
        found.files.retain(|file| seen.insert(fs::canonicalize(&file.path).unwrap_or_else(|_| file.path.clone())));
        found
    }
}
