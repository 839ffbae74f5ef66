//! Finds the host's files among the paths that a user gives.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use sqtt_launch_log::{journal, json};

use crate::file::{Bytes, files_under};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Results,
    KernelTrace,
    MarkerTrace,
    Log,
    Database,
}

const SUFFIXES: [(&str, Kind); 4] = [
    ("_results.json", Kind::Results),
    ("kernel_trace.csv", Kind::KernelTrace),
    ("marker_api_trace.csv", Kind::MarkerTrace),
    ("_results.db", Kind::Database),
];

/// The kind of a file with the name that its writer gave it, and the part of that name before the suffix.
fn by_name(path: &Path) -> Option<(Kind, &str)> {
    let name = path.file_name()?.to_str().filter(|name| !name.starts_with("._"))?;
    let lower = name.to_ascii_lowercase();
    let is_log = |rest: &str| {
        let (number, extension) = rest.split_once('.').unwrap_or_default();
        number.starts_with(|first: char| first.is_ascii_digit()) && ["json", journal::EXTENSION].contains(&extension)
    };
    if lower.strip_prefix("host-").is_some_and(is_log) {
        return Some((Kind::Log, name));
    }
    let split = |&(suffix, kind): &(&str, Kind)| Some((kind, &name[..lower.strip_suffix(suffix)?.len()]));
    SUFFIXES.iter().find_map(split).map(|(kind, prefix)| (kind, prefix.trim_end_matches('_')))
}

/// The kind of a file that may have been renamed.
fn by_content(path: &Path) -> Option<Kind> {
    const END_BYTES: usize = 1024;
    // What is read from a pipe here would be lost to its real reader.
    let bytes = Bytes::map(path.is_file().then_some(path)?).ok()?;
    let text = |part: &[u8]| String::from_utf8_lossy(part).to_ascii_lowercase();
    let (head, tail) = (text(bytes.chunks(END_BYTES).next()?), text(bytes.rchunks(END_BYTES).next()?));
    // A tool that reorders the keys may have put the format last.
    let format = format!("\"{}\"", json::FORMAT);
    let has = |words: &[&str]| words.iter().all(|word| head.contains(word));
    match () {
        () if head.starts_with("sqlite format 3") => Some(Kind::Database),
        () if bytes.starts_with(&journal::MAGIC) || head.contains(&format) || tail.contains(&format) => Some(Kind::Log),
        () if has(&["\"rocprofiler-sdk-tool\""]) => Some(Kind::Results),
        () if has(&["kernel_name", "dispatch_id", "start_timestamp"]) && !has(&["counter_name"]) => {
            Some(Kind::KernelTrace)
        }
        () if has(&["domain", "function", "start_timestamp", "marker_"]) => Some(Kind::MarkerTrace),
        () => None,
    }
}

/// The launch logs and rocprofv3's host traces of one or more captures.
#[derive(Debug, Default)]
pub struct Files {
    pub(super) logs: BTreeSet<PathBuf>,
    /// rocprofv3's files, by their folder and prefix.
    pub(super) runs: BTreeMap<PathBuf, BTreeMap<Kind, PathBuf>>,
    databases: BTreeSet<PathBuf>,
    named: BTreeSet<PathBuf>,
}

impl Files {
    /// Takes the files in folders by their names, and other paths by their content too. It passes over what it
    /// cannot open, which is for the reader of the device's files to report.
    pub fn find(paths: &[PathBuf]) -> Self {
        let (mut files, mut seen) = (Self::default(), HashSet::new());
        let mut add = |files: &mut Self, path: &Path, (kind, prefix): (Kind, &str)| {
            if seen.insert(fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())) {
                files.add(path, kind, prefix);
            }
        };
        for path in paths {
            if path.is_dir() {
                for file in files_under(path).unwrap_or_default() {
                    by_name(&file).inspect(|&found| add(&mut files, &file, found));
                }
            } else if let Some(found) =
                by_name(path).filter(|_| path.exists()).or_else(|| Some((by_content(path)?, "")))
            {
                add(&mut files, path, found);
                files.named.insert(path.clone());
            }
        }
        // A journal beside its JSON belongs to a process that was still running, and holds more.
        let journals = files.logs.iter().filter(|log| log.extension().is_some_and(|it| it == journal::EXTENSION));
        for json in Vec::from_iter(journals.map(|journal| journal.with_extension("json"))) {
            files.logs.remove(&json);
        }
        files
    }

    fn add(&mut self, path: &Path, kind: Kind, prefix: &str) {
        match kind {
            Kind::Log => drop(self.logs.insert(path.to_owned())),
            Kind::Database => drop(self.databases.insert(path.to_owned())),
            Kind::Results | Kind::KernelTrace | Kind::MarkerTrace => {
                let shared = path.parent().unwrap_or(path).join(prefix);
                let is_taken = self.runs.get(&shared).is_some_and(|run| run.contains_key(&kind));
                let run = self.runs.entry(if is_taken { path.to_owned() } else { shared }).or_default();
                run.insert(kind, path.to_owned());
            }
        }
    }

    /// Whether none was found.
    pub fn is_empty(&self) -> bool {
        self.logs.is_empty() && self.runs.is_empty() && self.databases.is_empty()
    }

    /// Whether one of the paths that were given is itself a host file.
    pub fn holds(&self, path: &Path) -> bool {
        self.named.contains(path)
    }

    /// Why files that were found or named gave nothing.
    pub fn why_empty(&self) -> Option<String> {
        let why = "it has no dispatch and no range. rocprofv3 writes those under --kernel-trace and --marker-trace";
        self.database_advice().or_else(|| Some(format!("{}: {why}", self.named.first()?.display())))
    }

    /// How to make rocprofv3's SQLite file readable, if there is one.
    pub(super) fn database_advice(&self) -> Option<String> {
        let path = self.databases.first()?.display();
        Some(format!(
            "{path} is rocprofv3's SQLite file, which is not read. For host ranges and kernel times, convert it with \
             `rocpd convert -i FILE --output-format csv` and report the folder that this makes, or profile again \
             with `--output-format json`."
        ))
    }
}
