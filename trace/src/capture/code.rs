//! What a report needs of one code object: where its kernels are, and what its IDs mean.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;
use sqtt_format::{IdTable, Marker};

use super::json::{self, Leading};
use super::markers::Markers;
use crate::program::code_json::MarkerKeys;
use crate::program::{Cause, CodeObject, Listing, Program, ProgramError, TargetFilter};

/// A kernel's place.
pub(super) struct Symbol {
    pub name: String,
    pub address: u64,
    pub size: u64,
}

/// One code object, from its file, an ID file or a `code.json`.
#[derive(Default)]
pub(super) struct Code {
    /// Empty if the source does not say.
    pub target: String,
    /// Empty if the source has no addresses.
    pub symbols: Vec<Symbol>,
    pub markers: Option<Arc<Markers>>,
}

impl Code {
    pub fn read(code_object: &CodeObject) -> Result<Self, ProgramError> {
        let symbols = code_object.kernels()?.into_iter();
        Ok(Self {
            target: code_object.target().to_owned(),
            symbols: symbols.map(|it| Symbol { name: it.symbol, address: it.address, size: it.size }).collect(),
            markers: code_object.id_table()?.map(|(table, _)| Arc::new(Markers::new(table))),
        })
    }

    fn of_table(table: IdTable) -> Self {
        let target = if table.target.starts_with("gfx") { table.target.clone() } else { String::new() };
        Self { target, symbols: Vec::new(), markers: Some(Arc::new(Markers::new(table))) }
    }

    /// The code objects of anything that `list-ids` reads.
    pub fn of_program(path: &Path, filter: &TargetFilter) -> Result<Vec<Self>, ProgramError> {
        match Program::open(path, filter).and_then(Program::require_code) {
            Err(error) if matches!(error.cause, Cause::Unrecognised) || path.is_dir() => {
                Ok(Listing::read(path, filter)?.tables.into_iter().map(|listed| Self::of_table(listed.table)).collect())
            }
            program => program?.map(Self::read),
        }
    }

    /// The code objects that a `ui_output` folder's `code.json` describes, by ID. The file may be absent.
    pub fn of_decoded(folder: &Path) -> Result<Decoded, String> {
        /// The text, then the code object and the address.
        type Row = Leading<(String, IgnoredAny, IgnoredAny, IgnoredAny, u64, u64)>;
        #[derive(Deserialize)]
        struct Rows {
            code: Option<Vec<Row>>,
        }
        let path = folder.join("code.json");
        if !path.exists() {
            return Ok(Decoded::default());
        }
        let rows = json::read::<Rows>(&path)?.code.unwrap_or_default();
        let tables = MarkerKeys::read(&path).map_err(|error| error.to_string())?.tables().by_code_object;
        let mut code: BTreeMap<u64, Self> = tables.into_iter().map(|(id, table)| (id, Self::of_table(table))).collect();
        let mut barriers = Vec::with_capacity(rows.len());
        for Leading((text, _, _, _, id, address)) in rows {
            barriers.push(text.starts_with("s_barrier"));
            let symbols = &mut code.entry(id).or_default().symbols;
            if let Some(name) = text.strip_prefix("; ") {
                symbols.push(Symbol { name: name.to_owned(), address, size: 1 });
            } else if let Some(symbol) = symbols.last_mut() {
                symbol.size = symbol.size.max(address.saturating_sub(symbol.address).saturating_add(1));
            }
        }
        Ok(Decoded { code, barriers })
    }

    /// The kernel that holds an ELF address. One with preloaded arguments is entered past its start.
    pub fn symbol_at(&self, address: u64) -> Option<&Symbol> {
        self.symbols.iter().find(|it| address.checked_sub(it.address).is_some_and(|offset| offset < it.size.max(1)))
    }

    pub fn kernel_row(&self, symbol: &str) -> Option<&Marker> {
        self.markers.as_ref()?.kernels.iter().find(|row| row.symbol.as_deref() == Some(symbol))
    }

    pub fn has_kernel(&self, symbol: &str) -> bool {
        self.symbols.iter().any(|it| it.name == symbol) || self.kernel_row(symbol).is_some()
    }
}

/// What a `code.json` says.
#[derive(Default)]
pub(super) struct Decoded {
    pub code: BTreeMap<u64, Code>,
    /// For each row, whether it is a barrier, which AMD's categories do not tell from a wait or a message.
    pub barriers: Vec<bool>,
}
