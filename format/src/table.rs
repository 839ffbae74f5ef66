//! The ID table: everything known about the markers of one code object.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::ClockLayout;

/// The code object's section that holds one NUL-terminated [`IdDocument`] for each source file.
/// It is not loaded onto the GPU.
pub const TABLE_SECTION: &str = ".sqtt_ids";

const FORMAT: &str = "sqtt-markers-ids";
const VERSION: u32 = 1;

/// What a marker stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A kernel, and the scope round it if it has an ID.
    Kernel,
    /// The scope round a device function.
    Function,
    /// A scope that the user marked.
    Scope,
    /// An event that the user marked.
    Point,
    /// An event with a value.
    Data,
    /// A workgroup barrier.
    Barrier,
    /// A run of vector memory operations.
    Memory,
    /// One memory operation with each lane's address.
    Address,
}

impl Kind {
    /// Every kind, in the order of the documentation.
    pub const ALL: [Self; 8] = [
        Self::Kernel,
        Self::Function,
        Self::Scope,
        Self::Point,
        Self::Data,
        Self::Barrier,
        Self::Memory,
        Self::Address,
    ];

    /// The name used in JSON, CSV and on the command line.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::Function => "function",
            Self::Scope => "scope",
            Self::Point => "point",
            Self::Data => "data",
            Self::Barrier => "barrier",
            Self::Memory => "memory",
            Self::Address => "address",
        }
    }
}

/// One row of an ID table.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Marker {
    /// The ID in the marker word. Only a kernel without a scope has none.
    pub id: Option<u32>,
    /// What the marker stands for.
    pub kind: Kind,
    /// The user's text, a numeric marker's number, or the demangled symbol.
    pub name: String,
    /// The mangled name of a kernel or function.
    pub symbol: Option<String>,
    /// `file:line`, given debug information. An address trace has its inlining chain, joined by ` -> `.
    pub location: Option<String>,
    /// How many raw words follow the marker's word. A scope has one if its number is a run-time value.
    pub payload_words: u32,
    /// How many bytes each lane of an address trace accesses, where that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub access_bytes: Option<u32>,
}

impl Marker {
    /// A marker with a name and nothing else.
    pub fn named(id: u32, kind: Kind, name: impl Into<String>) -> Self {
        Self {
            id: Some(id),
            kind,
            name: name.into(),
            symbol: None,
            location: None,
            payload_words: 0,
            access_bytes: None,
        }
    }

    /// A kernel or function.
    pub fn for_symbol(id: Option<u32>, kind: Kind, symbol: &str) -> Self {
        Self { id, symbol: Some(symbol.to_owned()), ..Self::named(0, kind, crate::demangle(symbol)) }
    }
}

/// The markers of one code object.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct IdTable {
    /// The processor with its features: `gfx942`, `gfx90a:xnack-`, `gfx11-generic`.
    pub target: String,
    /// The source files that the code object was made from.
    #[serde(default)]
    pub sources: Vec<String>,
    /// The options in force, by variable name (see [`crate::Options::from_settings`]). Empty if unknown.
    #[serde(default)]
    pub options: BTreeMap<String, String>,
    /// The lanes in an address trace, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wave_size: Option<u32>,
    /// Where words carry the shader clock, if they do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clock: Option<ClockLayout>,
    /// The IDs for which a funcmap had different rows, as AMD's plugin gives under `-fgpu-rdc`. The last row is kept.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub ambiguous_ids: BTreeSet<u32>,
    /// The rows, by ascending ID.
    pub markers: Vec<Marker>,
}

/// Why an ID table could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TableError {
    /// The bytes are not the JSON of an ID table.
    #[error("not a valid ID table: {0}")]
    Json(#[from] serde_json::Error),
    /// The JSON belongs to something else.
    #[error("not an ID table: its format is {0:?}, not {FORMAT:?}")]
    Format(String),
    /// A later release wrote it.
    #[error("the ID table has version {0}, and this release reads version {VERSION}: update sqtt-markers")]
    Version(u32),
    /// The clock fields do not fit a word.
    #[error("the ID table's clock layout of {} bits from bit {} does not fit a marker word", .0.bits, .0.shift)]
    Clock(ClockLayout),
}

/// The JSON of `SQTT_IDS_FILE` and of `list-ids --format json`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IdDocument<Entry = IdTable> {
    format: String,
    version: u32,
    /// One table for each code object.
    pub code_objects: Vec<Entry>,
}

impl<Entry: DeserializeOwned> IdDocument<Entry> {
    /// A document of the current version.
    pub fn new(code_objects: Vec<Entry>) -> Self {
        Self { format: FORMAT.to_owned(), version: VERSION, code_objects }
    }

    /// Reads a document whose entries may have more keys than a table, with or without a byte order mark.
    pub fn parse_entries(json: &[u8]) -> Result<Self, TableError> {
        #[derive(Deserialize)]
        struct Header {
            format: String,
            version: u32,
        }
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        let header: Header = serde_json::from_slice(json)?;
        if header.format != FORMAT {
            return Err(TableError::Format(header.format));
        }
        if header.version != VERSION {
            return Err(TableError::Version(header.version));
        }
        Ok(serde_json::from_slice(json)?)
    }
}

impl IdDocument {
    /// Reads a document, with or without a byte order mark.
    pub fn parse(json: &[u8]) -> Result<Self, TableError> {
        let document = Self::parse_entries(json)?;
        match document.code_objects.iter().filter_map(|table| table.clock).find(|clock| !clock.is_valid()) {
            Some(clock) => Err(TableError::Clock(clock)),
            None => Ok(document),
        }
    }
}

impl IdTable {
    /// This table as one source file's part of [`TABLE_SECTION`].
    pub fn to_section(&self) -> Vec<u8> {
        let mut bytes = serde_json::to_vec(&IdDocument::new(vec![self.clone()])).expect("a table is plain data");
        bytes.push(0);
        bytes
    }

    /// Reads [`TABLE_SECTION`]. A marker that several linked files share becomes one row.
    pub fn from_section(section: &[u8]) -> Result<Self, TableError> {
        let mut whole = Self::default();
        let mut seen = HashSet::new();
        for part in section.split(|&byte| byte == 0).filter(|part| !part.is_empty()) {
            for table in IdDocument::parse(part)?.code_objects {
                whole.target = table.target;
                whole.sources.extend(table.sources);
                whole.wave_size = whole.wave_size.or(table.wave_size);
                whole.clock = whole.clock.or(table.clock);
                for (name, value) in table.options {
                    whole.options.entry(name).or_insert(value);
                }
                let is_new = |marker: &Marker| seen.insert((marker.id, marker.symbol.clone()));
                whole.markers.extend(table.markers.into_iter().filter(is_new));
            }
        }
        whole.markers.sort_by_key(|marker| marker.id);
        Ok(whole)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(markers: Vec<Marker>) -> IdTable {
        IdTable { target: "gfx942".into(), markers, ..IdTable::default() }
    }

    #[test]
    fn linked_files_share_one_row_for_a_common_marker() {
        let [shared, a, b] =
            [(5, "nul\0\"shared\""), (9, "a"), (2, "b")].map(|(id, name)| Marker::named(id, Kind::Scope, name));
        let section =
            [table(vec![shared.clone(), a.clone()]).to_section(), table(vec![b.clone(), shared.clone()]).to_section()];
        assert_eq!(IdTable::from_section(&section.concat()).unwrap(), table(vec![b, shared, a]));
    }

    #[test]
    fn a_later_version_is_refused_by_name() {
        let error = IdDocument::parse(br#"{"format":"sqtt-markers-ids","version":2,"tables":[]}"#).unwrap_err();
        assert!(error.to_string().contains("version 2"), "{error}");
    }
}
