//! `.sqtt_funcmap`: the text form of an ID table that AMD's tools read and AMD's plugin writes.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::{ClockLayout, IdTable, Kind, Marker};

/// The name of the code object's section.
pub const SECTION: &str = ".sqtt_funcmap";

/// The point names that stand for barriers, in ID order.
pub const BARRIER_NAMES: [&str; 3] = ["barrier_signal", "barrier_wait", "barrier"];
/// The point names that stand for vector memory operations, in ID order.
pub const MEMORY_NAMES: [&str; 2] = ["vmem_load", "vmem_store"];
/// How the name of every address trace starts.
pub const ADDRESS_PREFIX: &str = "addr_trace_";

/// Text that AMD's reader takes whole, and that no other text maps to. The reader ends a name at
/// `@` or a control character, trims its end and skips an empty one, so those become `%XX`.
fn escape(text: &str) -> String {
    if text.is_empty() {
        return "%00".to_owned();
    }
    let mut escaped = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        let rest = &text.as_bytes()[at + character.len_utf8()..];
        let needs_escape = match character {
            '%' => rest.get(..2).is_some_and(|next| next.iter().all(u8::is_ascii_hexdigit)),
            ' ' => rest.is_empty(),
            _ => character == '@' || character.is_ascii_control(),
        };
        if needs_escape {
            let _ = write!(escaped, "%{:02X}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

fn labelled(marker: &Marker) -> String {
    let name = escape(marker.symbol.as_ref().unwrap_or(&marker.name));
    match (&marker.location, marker.kind) {
        (Some(location), Kind::Kernel | Kind::Function | Kind::Address) => format!("{name}@{}", escape(location)),
        _ => name,
    }
}

/// The rows that define a marker's ID: its own and, with a payload, the `R` row.
pub fn id_rows(marker: &Marker) -> Option<String> {
    let id = marker.id?;
    let prefix = match marker.kind {
        Kind::Kernel | Kind::Function => 'F',
        Kind::Scope => 'U',
        _ => 'P',
    };
    let mut rows = format!("{prefix}:{id}:{}\n", labelled(marker));
    if marker.payload_words > 0 {
        let _ = writeln!(rows, "R:{id}:extra_payload_count={}", marker.payload_words);
    }
    Some(rows)
}

/// The row that names a kernel.
pub fn kernel_row(kernel: &Marker) -> String {
    format!("K:{}\n", labelled(kernel))
}

/// The row that places the clock in the word.
pub fn clock_row(clock: ClockLayout) -> String {
    format!("M:shader_clock_bits={};shader_clock_shift={}\n", clock.bits, clock.shift)
}

/// The row that gives the lanes of an address trace.
pub fn wave_size_row(lanes: u32) -> String {
    format!("W:{lanes}\n")
}

/// The whole text in AMD's row order, without the closing NUL.
pub fn write(table: &IdTable) -> String {
    let of_kinds = |kinds: &'static [Kind]| table.markers.iter().filter(move |marker| kinds.contains(&marker.kind));
    let mut text: String = table.clock.map(clock_row).unwrap_or_default();
    text.extend(of_kinds(&[Kind::Kernel, Kind::Function]).filter_map(id_rows));
    text.extend(of_kinds(&[Kind::Kernel]).map(kernel_row));
    text.extend(of_kinds(&[Kind::Scope, Kind::Point, Kind::Data]).filter_map(id_rows));
    text.extend(of_kinds(&[Kind::Barrier, Kind::Memory]).filter_map(id_rows));
    text.extend(table.wave_size.map(wave_size_row));
    text.extend(of_kinds(&[Kind::Address]).filter_map(id_rows));
    text
}

/// Collects rows, from the section's text or from AMD's JSON copies of it, into a table.
#[derive(Debug, Default)]
pub struct Builder {
    by_id: BTreeMap<u32, Marker>,
    kernels: BTreeMap<String, Option<String>>,
    payloads: BTreeMap<u32, u32>,
    table: IdTable,
    warnings: Vec<String>,
}

impl Builder {
    /// Adds an `F`, `K`, `U` or `P` row. The ID of a `K` row is ignored.
    pub fn marker(&mut self, prefix: char, id: u32, name: &str, location: Option<&str>) {
        let location = location.filter(|location| !location.is_empty()).map(str::to_owned);
        let marker = match prefix {
            _ if name.is_empty() => return self.warnings.push(format!("the {prefix} row of ID {id} has no name")),
            'K' => return drop(self.kernels.insert(name.to_owned(), location)),
            'F' => Marker::for_symbol(Some(id), Kind::Function, name),
            'U' => Marker::named(id, Kind::Scope, name),
            'P' if BARRIER_NAMES.contains(&name) => Marker::named(id, Kind::Barrier, name),
            'P' if MEMORY_NAMES.contains(&name) => Marker::named(id, Kind::Memory, name),
            'P' if name.starts_with(ADDRESS_PREFIX) => Marker::named(id, Kind::Address, name),
            'P' => Marker::named(id, Kind::Point, name),
            _ => return self.warnings.push(format!("the row of {name:?} has the unknown kind {prefix:?}")),
        };
        let marker = Marker { location, ..marker };
        if self.by_id.get(&id).is_some_and(|earlier| *earlier != marker) {
            self.table.ambiguous_ids.insert(id);
        }
        if let Some(earlier) = self.by_id.insert(id, marker) {
            self.warnings.push(format!("ID {id} stands for both {:?} and {name:?}", earlier.name));
        }
    }

    /// Adds an `R` row.
    pub fn payload(&mut self, id: u32, words: u32) {
        self.payloads.insert(id, words);
    }

    /// Adds an `M` row.
    pub fn clock(&mut self, clock: ClockLayout) {
        if clock.is_valid() {
            self.table.clock = Some(clock);
        } else if clock.bits != 0 {
            self.warnings.push(format!("{} clock bits from bit {} do not fit a word", clock.bits, clock.shift));
        }
    }

    fn row(&mut self, row: &str) -> Option<()> {
        let (prefix, rest) = row.split_once(':')?;
        match prefix {
            "W" => self.table.wave_size = Some(rest.parse().ok()?),
            "M" => {
                let (bits, shift) = rest.strip_prefix("shader_clock_bits=")?.split_once(";shader_clock_shift=")?;
                self.clock(ClockLayout { bits: bits.parse().ok()?, shift: shift.parse().ok()? });
            }
            "R" => {
                let (id, words) = rest.split_once(":extra_payload_count=")?;
                self.payload(id.parse().ok()?, words.parse().ok()?);
            }
            "K" | "F" | "U" | "P" => {
                let (id, label) = if prefix == "K" { ("0", rest) } else { rest.split_once(':')? };
                let (name, location) = label.split_once('@').unwrap_or((label, ""));
                self.marker(prefix.chars().next()?, id.parse().ok()?, name, Some(location));
            }
            _ => return None,
        }
        Some(())
    }

    /// The table, without a target, and a warning for each row that was skipped or overridden.
    pub fn finish(mut self) -> (IdTable, Vec<String>) {
        let mut without_scope = self.kernels.clone();
        for (id, mut marker) in self.by_id {
            marker.payload_words = self.payloads.get(&id).copied().unwrap_or(0);
            if marker.kind == Kind::Point && marker.payload_words > 0 {
                marker.kind = Kind::Data;
            }
            if let Some(symbol) = marker.symbol.as_ref().filter(|symbol| self.kernels.contains_key(*symbol)) {
                without_scope.remove(symbol);
                marker.kind = Kind::Kernel;
            }
            self.table.markers.push(marker);
        }
        let kernels = without_scope
            .into_iter()
            .map(|(symbol, location)| Marker { location, ..Marker::for_symbol(None, Kind::Kernel, &symbol) });
        self.table.markers.splice(..0, kernels);
        (self.table, self.warnings)
    }
}

/// Reads the section as AMD's reader does. Returns what [`Builder::finish`] does.
pub fn parse(section: &[u8]) -> (IdTable, Vec<String>) {
    let mut builder = Builder::default();
    for row in String::from_utf8_lossy(section).split(['\n', '\0']) {
        let row = row.trim_end_matches([' ', '\t', '\r']);
        if !row.is_empty() && builder.row(row).is_none() {
            builder.warnings.push(format!("the row {row:?} cannot be read"));
        }
    }
    builder.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_survives_writing_and_reading() {
        let markers = vec![
            Marker::for_symbol(None, Kind::Kernel, "bare"),
            Marker { location: Some("a.hip:3".into()), ..Marker::for_symbol(Some(1), Kind::Kernel, "_Z1kPf") },
            Marker::named(2, Kind::Scope, "50% of: it"),
            Marker { payload_words: 1, ..Marker::named(3, Kind::Data, "level") },
            Marker::named(4, Kind::Barrier, "barrier"),
            Marker { payload_words: 66, ..Marker::named(5, Kind::Address, "addr_trace_load") },
        ];
        let clock = Some(ClockLayout { bits: 8, shift: 4 });
        let table = IdTable { markers, clock, wave_size: Some(32), ..IdTable::default() };
        assert_eq!(parse(write(&table).as_bytes()), (table, vec![]));
    }

    #[test]
    fn awkward_names_stay_one_distinct_row_each() {
        let names = ["a", "a ", "a@b", "a%40b", "a\nU:1:other", "", "%00", "a\t", "größe"];
        let markers = (1..).zip(names).map(|(id, name)| Marker::named(id, Kind::Point, name)).collect();
        let (read, warnings) = parse(write(&IdTable { markers, ..IdTable::default() }).as_bytes());
        let distinct: std::collections::HashSet<_> = read.markers.iter().map(|marker| &marker.name).collect();
        assert_eq!((distinct.len(), warnings), (names.len(), vec![]));
    }

    #[test]
    fn a_repeated_id_and_a_bad_row_are_warnings() {
        let (table, warnings) = parse(b"U:1:a\n\0P:1:b\nX:2:c\nU:x:d\n");
        assert_eq!((table.markers, warnings.len()), (vec![Marker::named(1, Kind::Point, "b")], 3));
        assert_eq!(table.ambiguous_ids, [1].into());
    }
}
