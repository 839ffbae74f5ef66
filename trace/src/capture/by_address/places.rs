//! Gives each row of a sheet its kernel, its scopes and its source line.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use sqtt_format::demangle;
use sqtt_format::map::Label;

use super::encoding::fits;
use super::matching::{Code, Match};
use super::sheet::{Row, Sheet};
use crate::program::Place;

/// What is known of a row's scopes.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Scopes<'a> {
    /// There is no map of its code.
    #[default]
    Unmapped,
    Known(Vec<&'a Label>),
    /// The compiler gave it no location, or the sample lacks a part.
    Unattributed,
    /// Its source line is all that is known, and does not settle the scope.
    Unsettled,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Placed<'a> {
    /// A symbol or a demangled name.
    pub kernel: Option<&'a str>,
    pub target: Option<&'a str>,
    pub scopes: Scopes<'a>,
    pub line: Option<String>,
}

/// A line by its file's name alone, since the capture and the program can spell a folder differently.
fn line_key(file: &str, line: u32) -> (&str, u32) {
    (file.rsplit('/').next().unwrap_or(file), line)
}

/// The key of `file:line`.
fn location_key(location: &str) -> Option<(&str, u32)> {
    let (file, line) = location.rsplit_once(':')?;
    Some(line_key(file, line.parse().ok()?))
}

fn row_key(row: &Row) -> Option<(&str, u32)> {
    location_key(row.source.as_ref()?)
}

/// Instructions in a row that have one place.
struct Stretch<'a> {
    place: Place<'a>,
    code: &'a [u8],
}

impl Stretch<'_> {
    fn may_hold(&self, row: &Row) -> bool {
        (0..self.code.len()).step_by(4).any(|start| fits(&row.text, &self.code[start..]))
    }
}

/// A program's instructions, by their source line.
struct Lines<'a>(HashMap<(&'a str, u32), Vec<Stretch<'a>>>);

impl<'a> Lines<'a> {
    fn of(program: &'a [Match]) -> Self {
        let mut lines = HashMap::<_, Vec<Stretch>>::default();
        for found in program {
            let Some((start, text)) = found.candidate.instructions() else { continue };
            let bytes = |range: Range<u64>| {
                text.get(range.start.checked_sub(start)? as usize..range.end.checked_sub(start)? as usize)
            };
            for (range, place) in found.map().places() {
                if let Some(((file, line), code)) = place.line.zip(bytes(range)) {
                    lines.entry(line_key(file, line)).or_default().push(Stretch { place, code });
                }
            }
        }
        Self(lines)
    }

    /// The places on a row's line that have such an instruction.
    fn places(&self, row: &'a Row) -> impl Iterator<Item = &Place<'a>> {
        let stretches = row_key(row).and_then(|key| self.0.get(&key)).into_iter().flatten();
        stretches.filter(|stretch| stretch.may_hold(row)).map(|stretch| &stretch.place)
    }

    fn settle(&self, row: &'a Row, program: &[Match]) -> (Option<&'a str>, Scopes<'a>) {
        let named = row.function.as_deref();
        if named.is_some_and(|name| !program.iter().any(|code| code.candidate.has_function(name))) {
            return (named, Scopes::Unmapped);
        }
        let mut places = Vec::from_iter(self.places(row));
        places.dedup();
        places.retain(|place| named.is_none_or(|name| demangle(place.kernel) == name));
        let Some(first) = places.first().filter(|first| places.iter().all(|other| other.kernel == first.kernel)) else {
            return (named, Scopes::Unsettled);
        };
        let path = first.path.clone().filter(|_| places.iter().all(|other| other.path == first.path));
        (Some(first.kernel), path.map_or(Scopes::Unsettled, Scopes::Known))
    }

    /// The files in which scopes are opened.
    fn files_with_scopes(&self) -> HashSet<&'a str> {
        let labels = self.0.values().flatten().flat_map(|stretch| stretch.place.path.iter().flatten());
        labels.filter_map(|label| Some(location_key(label.location.as_ref()?)?.0)).collect()
    }
}

/// Whether an instruction has the same line with the plugin and without, unlike a copy, a wait or a branch.
fn has_own_line(row: &Row) -> bool {
    let text = row.text.trim_start();
    !["s_", "v_mov", "v_dual_mov", "v_accvgpr"].iter().any(|start| text.starts_with(start))
}

/// Whether samples without addresses can be of this program, by their kernels, lines and instructions.
pub(super) fn may_be_of(sheet: &Sheet, program: &[Match]) -> bool {
    let (lines, has) = (Lines::of(program), |name| program.iter().any(|code| code.candidate.has_function(name)));
    let rows = Vec::from_iter(sheet.rows.iter().filter(|row| row.function.as_deref().is_none_or(has)));
    let files = HashSet::from_iter(lines.0.keys().map(|key| key.0));
    let keys = Vec::from_iter(rows.iter().filter_map(|row| row_key(row)).filter(|_| !files.is_empty()));
    let own = Vec::from_iter(keys.iter().filter(|key| files.contains(key.0)));
    // Other code can share a header with the program, and so have some of its files' lines to itself.
    let has_lines = keys.is_empty() || 2 * own.iter().filter(|key| lines.0.contains_key(key)).count() > own.len();
    // After an edit the lines are still there, but hold other instructions.
    let marked = lines.files_with_scopes();
    let work = rows.iter().filter(|row| has_own_line(row) && row_key(row).is_some_and(|key| marked.contains(key.0)));
    let (found, missing): (Vec<&&Row>, Vec<_>) = work.partition(|row| lines.places(row).next().is_some());
    !rows.is_empty() && has_lines && 3 * missing.len() <= found.len()
}

/// The function that holds an address, by the capture's own symbols. A JSON names only kernels, so what lies
/// past a kernel's start can be another function: there the dispatch decides.
fn by_symbols<'a>(sheet: &'a Sheet, row: &'a Row) -> Option<&'a str> {
    let (id, address) = row.pc?;
    let symbols = &sheet.loaded.get(&id)?.symbols;
    let before = symbols.iter().filter(|(_, start)| start.is_some_and(|start| start <= address));
    before.max_by_key(|(_, start)| *start).or(symbols.first().filter(|_| symbols.len() == 1)).map(|(name, _)| &**name)
}

pub(super) fn of_rows<'a>(sheet: &'a Sheet, code: &'a Code) -> Vec<Placed<'a>> {
    let find = |row: &Row, has_run: &dyn Fn(&str) -> bool| {
        let ((_, address), found) =
            row.pc.filter(|_| row.count > 0).and_then(|pc| Some((pc, code.by_id.get(&pc.0)?)))?;
        Some((found.candidate.code.target(), found.map().place(found.address(address), has_run)?))
    };
    let ran = HashSet::from_iter(sheet.rows.iter().filter_map(|row| Some(find(row, &|_| false)?.1.kernel)));
    let lines = Lines::of(&code.program);
    let has_kernel_trace = sheet.dispatches.iter().flatten().all(|id| sheet.kernel_of_dispatch.contains_key(id));
    let place = |row: &'a Row| {
        let mut placed = Placed { kernel: row.function.as_deref(), line: row.source.clone(), ..Placed::default() };
        if let Some((target, place)) = find(row, &|kernel| ran.contains(kernel)) {
            (placed.kernel, placed.target) = (Some(place.kernel), Some(target));
            placed.scopes = place.path.map_or(Scopes::Unattributed, Scopes::Known);
            placed.line = placed.line.or_else(|| place.line.map(|(file, line)| format!("{file}:{line}")));
        } else if !code.program.is_empty() {
            (placed.kernel, placed.scopes) = lines.settle(row, &code.program);
        } else if placed.kernel.is_none() && row.count > 0 && (row.is_stray || !has_kernel_trace) {
            placed.kernel = by_symbols(sheet, row);
        }
        placed.target = placed.target.or_else(|| sheet.loaded.get(&row.pc?.0)?.processor.as_deref());
        if row.is_stray {
            (placed.scopes, placed.line) = (Scopes::Unattributed, None);
        }
        placed
    };
    sheet.rows.iter().map(place).collect()
}
