//! The marker keys of AMD's `code.json`, which copy each loaded code object's `.sqtt_funcmap`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use sqtt_format::{ClockLayout, IdTable, funcmap};

use super::{Cause, ProgramError};
use crate::file::{Bytes, without_bom};

/// Later releases add columns, so rows are taken as they come.
type Rows = Option<Vec<Vec<Value>>>;

/// The marker keys of one `code.json`. Its other keys are passed over.
#[derive(Debug, Default, Deserialize)]
pub struct MarkerKeys {
    sqtt_funcmap: Rows,
    sqtt_funcmap_layout: Rows,
    sqtt_funcmap_payloads: Rows,
}

/// The tables of a `code.json`.
#[derive(Debug, Default)]
pub struct Tables {
    /// The table of each code object, by its ID in the capture. The file names no target.
    pub by_code_object: BTreeMap<u64, IdTable>,
    /// One line for each row that was skipped or overridden.
    pub warnings: Vec<String>,
}

impl MarkerKeys {
    /// Reads them from a file.
    pub fn read(path: &Path) -> Result<Self, ProgramError> {
        let read = || Self::parse(&Bytes::map(path)?);
        read().map_err(|cause| ProgramError::new(path.display(), cause))
    }

    /// Reads them from the text of a file.
    pub fn parse(json: &[u8]) -> Result<Self, Cause> {
        serde_json::from_slice(without_bom(json)).map_err(Cause::damaged)
    }

    /// The ID tables. There are none if the program had no markers, or rocprofv3 is from ROCm 7.2 or earlier.
    pub fn tables(&self) -> Tables {
        type AddRow = fn(&mut funcmap::Builder, &[Value]) -> Option<()>;
        let keys: [(&str, &Rows, AddRow); 3] = [
            ("sqtt_funcmap", &self.sqtt_funcmap, add_marker),
            ("sqtt_funcmap_layout", &self.sqtt_funcmap_layout, add_clock),
            ("sqtt_funcmap_payloads", &self.sqtt_funcmap_payloads, add_payload),
        ];
        let mut builders = BTreeMap::<u64, funcmap::Builder>::new();
        let mut tables = Tables::default();
        for (key, rows, add) in keys {
            for row in rows.iter().flatten() {
                let code_object = row.first().and_then(Value::as_u64);
                if code_object.and_then(|id| add(builders.entry(id).or_default(), &row[1..])).is_none() {
                    tables.warnings.push(format!("the row {} of {key} cannot be read", Value::from(row.clone())));
                }
            }
        }
        for (id, builder) in builders {
            let (table, warnings) = builder.finish();
            tables.warnings.extend(warnings.into_iter().map(|warning| format!("code object {id}: {warning}")));
            if !table.markers.is_empty() {
                tables.by_code_object.insert(id, table);
            }
        }
        tables
    }
}

fn number(row: &[Value], column: usize) -> Option<u32> {
    row.get(column)?.as_u64()?.try_into().ok()
}

fn add_marker(builder: &mut funcmap::Builder, row: &[Value]) -> Option<()> {
    let text = |column: usize| row.get(column)?.as_str();
    let prefix = match text(1)?.to_ascii_lowercase().as_str() {
        "f" | "function" => 'F',
        "k" | "kernel" => 'K',
        "u" | "user" => 'U',
        "p" | "point" => 'P',
        _ => return None,
    };
    let id = if prefix == 'K' { 0 } else { number(row, 0)? };
    builder.marker(prefix, id, text(2)?, text(3));
    Some(())
}

fn add_clock(builder: &mut funcmap::Builder, row: &[Value]) -> Option<()> {
    builder.clock(ClockLayout { bits: number(row, 0)?, shift: number(row, 1)? });
    Some(())
}

fn add_payload(builder: &mut funcmap::Builder, row: &[Value]) -> Option<()> {
    builder.payload(number(row, 0)?, number(row, 1)?);
    Some(())
}
