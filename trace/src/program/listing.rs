//! The ID tables of whatever a user passes: a binary, an ID file, or the output of rocprofv3.

use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use sqtt_format::{IdDocument, IdTable};

use super::code_json::MarkerKeys;
use super::{Cause, Program, ProgramError, TargetFilter};
use crate::file::{self, Bytes, without_bom};

/// The target of a table from `code.json`, which names none. Every filter admits it.
const UNKNOWN_TARGET: &str = "unknown";

const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";

const NO_TABLE: &str = "its device code has no ID table. It was built without -fpass-plugin=libsqttpass.so, or a \
    compiler cache or an incremental build kept objects from before. Rebuild it with the flags that \
    `sqtt-markers flags` prints; `sqtt-markers doctor` checks the compiler";
const NO_MARKER_KEYS: &str = "no marker IDs in code.json. The program was built without the plugin, or rocprofv3 is \
    from ROCm 7.2 or earlier and does not copy them there: pass the program, or the folder with the .out files";
const NO_SNAPSHOTS: &str = "a results file of rocprofv3 holds no marker IDs, and this run has no saved code \
    objects, which only `rocprofv3 --att` saves: pass the program instead";
const NO_CAPTURE: &str = "no code object (.out) and no code.json in or below this folder. \
    `rocprofv3 --att` saves them; otherwise pass the program itself";
const EMPTY_ID_FILE: &str = "the ID file lists no code object: no device code was compiled with the plugin";
const OTHER_JSON: &str = "this JSON is not an ID file (SQTT_IDS_FILE), a code.json or a results file of rocprofv3";
const SOME_BITCODE: &str = "some members are LLVM bitcode (-fgpu-rdc), whose markers appear only in linked code";

/// An ID table, and where it was found.
#[derive(Clone, Debug)]
pub struct ListedTable {
    /// The file, and the place in it.
    pub origin: String,
    /// The table.
    pub table: IdTable,
}

/// The ID tables of one input.
#[derive(Debug, Default)]
pub struct Listing {
    /// At least one table.
    pub tables: Vec<ListedTable>,
    /// What was skipped, each line with its file.
    pub warnings: Vec<String>,
}

/// The keys that tell the kinds of JSON apart.
#[derive(Deserialize)]
struct JsonKeys {
    #[serde(default, deserialize_with = "is_present")]
    format: bool,
    #[serde(default, deserialize_with = "is_present")]
    code: bool,
    #[serde(default, deserialize_with = "is_present")]
    sqtt_funcmap: bool,
    #[serde(rename = "rocprofiler-sdk-tool")]
    processes: Option<Vec<Process>>,
}

#[derive(Deserialize)]
struct Process {
    strings: Option<Strings>,
}

#[derive(Deserialize)]
struct Strings {
    code_object_snapshot_filenames: Option<Vec<PathBuf>>,
}

/// Unlike an `Option`, this counts a key whose value is `null`.
fn is_present<'de, D: Deserializer<'de>>(value: D) -> Result<bool, D::Error> {
    IgnoredAny::deserialize(value).map(|_| true)
}

fn missing(path: &Path, why: &str) -> ProgramError {
    ProgramError::new(path.display(), Cause::Missing(why.to_owned()))
}

impl Listing {
    /// Reads a file, recognised by content, or a folder of rocprofv3. An input without a table is an error
    /// that says why that may be.
    pub fn read(path: &Path, filter: &TargetFilter) -> Result<Self, ProgramError> {
        let unreadable = |error| ProgramError::new(path.display(), error);
        if path.is_dir() {
            return Self::of_folder(path, &file::files_under(path).map_err(unreadable)?, filter);
        }
        let bytes = Bytes::map(path).map_err(unreadable)?;
        if without_bom(&bytes).trim_ascii_start().starts_with(b"{") {
            return Self::of_json(path, &bytes, filter);
        }
        if bytes.starts_with(SQLITE_MAGIC) {
            return Self::of_database(path, filter);
        }
        match Program::from_bytes(path, bytes, filter) {
            Err(ProgramError { cause: Cause::Unrecognised, .. }) => {
                Err(missing(path, &format!("{}, nor UTF-8 JSON with marker IDs", Cause::Unrecognised)))
            }
            program => Self::of_program(program?),
        }
    }

    fn of_program(program: Program) -> Result<Self, ProgramError> {
        let program = program.require_code()?;
        let found = program
            .map(|code_object| Ok(code_object.id_table()?.map(|found| (code_object.origin().to_owned(), found))))?;
        let mut listing = Self::default();
        for (origin, (table, warnings)) in found.into_iter().flatten() {
            listing.warnings.extend(warnings.iter().map(|warning| format!("{origin}, {}: {warning}", table.target)));
            listing.tables.push(ListedTable { origin, table });
        }
        if program.holds_bitcode() {
            listing.warnings.push(format!("{}: {SOME_BITCODE}", program.path.display()));
        }
        listing.or_missing(&program.path, NO_TABLE)
    }

    fn or_missing(self, path: &Path, why: &str) -> Result<Self, ProgramError> {
        if self.tables.is_empty() {
            return Err(missing(path, &[&[why.to_owned()], &self.warnings[..]].concat().join("\n")));
        }
        Ok(self)
    }

    /// A capture repeats a table for each GPU that loaded it and for each dispatch.
    fn without_repeats(mut self) -> Self {
        let mut seen = std::collections::HashSet::new();
        self.tables.retain(|listed| seen.insert(listed.table.to_section()));
        self
    }

    fn of_folder(path: &Path, files: &[PathBuf], filter: &TargetFilter) -> Result<Self, ProgramError> {
        let without_table = match Self::of_program(Program::from_code_object_files(path, files, filter)?) {
            Err(ProgramError { cause: Cause::NoDeviceCode, .. }) => None,
            Err(error @ ProgramError { cause: Cause::Missing(_), .. }) => Some(error),
            listing => return listing.map(Self::without_repeats),
        };
        let (mut listing, mut why) = (Self::default(), NO_CAPTURE);
        for file in files.iter().filter(|file| file.ends_with("code.json")) {
            listing.add_code_json(file, &MarkerKeys::read(file)?);
            why = NO_MARKER_KEYS;
        }
        listing.without_repeats().or_missing(path, why).map_err(|error| without_table.unwrap_or(error))
    }

    fn add_code_json(&mut self, path: &Path, keys: &MarkerKeys) {
        let tables = keys.tables();
        self.warnings.extend(tables.warnings.iter().map(|warning| format!("{}: {warning}", path.display())));
        self.tables.extend(tables.by_code_object.into_iter().map(|(id, table)| ListedTable {
            origin: format!("{}, code object {id}", path.display()),
            table: IdTable { target: UNKNOWN_TARGET.to_owned(), ..table },
        }));
    }

    fn of_json(path: &Path, json: &[u8], filter: &TargetFilter) -> Result<Self, ProgramError> {
        let here = |cause| ProgramError::new(path.display(), cause);
        let keys: JsonKeys = serde_json::from_slice(without_bom(json)).map_err(|error| here(Cause::damaged(error)))?;
        if let Some(processes) = keys.processes {
            Self::of_results(path, processes, filter)
        } else if keys.format {
            Self::of_id_file(path, IdDocument::parse(json).map_err(|error| here(error.into()))?, filter)
        } else if keys.code || keys.sqtt_funcmap {
            let mut listing = Self::default();
            listing.add_code_json(path, &MarkerKeys::parse(json).map_err(here)?);
            listing.or_missing(path, NO_MARKER_KEYS)
        } else {
            Err(missing(path, OTHER_JSON))
        }
    }

    fn of_id_file(path: &Path, document: IdDocument, filter: &TargetFilter) -> Result<Self, ProgramError> {
        let (wanted, others): (Vec<_>, Vec<_>) = document
            .code_objects
            .into_iter()
            .partition(|table| table.target == UNKNOWN_TARGET || filter.admits(&table.target));
        if wanted.is_empty() && !others.is_empty() {
            let targets = others.into_iter().map(|table| table.target).collect();
            return Err(ProgramError::new(path.display(), filter.mismatch(targets)));
        }
        let tables = wanted.into_iter().map(|table| ListedTable { origin: path.display().to_string(), table });
        Self { tables: tables.collect(), warnings: Vec::new() }.or_missing(path, EMPTY_ID_FILE)
    }

    /// The database holds no IDs, but its run's code objects lie beside it, under the same prefix.
    fn of_database(path: &Path, filter: &TargetFilter) -> Result<Self, ProgramError> {
        let unreadable = |error| ProgramError::new(path.display(), error);
        let database = std::path::absolute(path).map_err(unreadable)?;
        let name = |file: &Path| file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let prefix = name(&database).trim_end_matches("results.db").to_owned();
        let beside = database.with_file_name("").read_dir().map_err(unreadable)?.flatten().map(|entry| entry.path());
        let mut files = Vec::from_iter(beside.filter(|file| name(file).starts_with(&prefix) && file.is_file()));
        files.sort();
        match Self::of_program(Program::from_code_object_files(path, &files, filter)?) {
            Err(ProgramError { cause: Cause::NoDeviceCode, .. }) => Err(missing(path, NO_SNAPSHOTS)),
            listing => listing.map(Self::without_repeats),
        }
    }

    fn of_results(path: &Path, processes: Vec<Process>, filter: &TargetFilter) -> Result<Self, ProgramError> {
        let names = processes.into_iter().filter_map(|process| process.strings?.code_object_snapshot_filenames);
        let (present, absent): (Vec<_>, Vec<_>) = names
            .flatten()
            .filter_map(|name| Some(path.with_file_name(name.file_name()?)))
            .partition(|file| file.is_file());
        let lost = absent.first().map(|first| {
            let (first, count) = (first.display(), absent.len());
            format!("the IDs are in the code objects that belong beside it, and {count} of them, such as {first}, cannot be found")
        });
        if present.is_empty() {
            return Err(missing(path, lost.as_deref().unwrap_or(NO_SNAPSHOTS)));
        }
        match (Self::of_program(Program::from_code_object_files(path, &present, filter)?), lost) {
            (Err(ProgramError { cause: Cause::Missing(_), .. }), Some(lost)) => Err(missing(path, &lost)),
            (listing, lost) => {
                let mut listing = listing?.without_repeats();
                listing.warnings.extend(lost.map(|lost| format!("{}: {lost}", path.display())));
                Ok(listing)
            }
        }
    }
}
