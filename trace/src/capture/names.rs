//! From the place where a wave began to its kernel's name and ID table.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use sqtt_format::{Marker, demangle};

use super::code::{Code, Decoded};
use super::inputs::Run;
use super::markers::Markers;
use crate::att::{Entry, Family, Location};
use crate::program::CodeObject;

/// A kernel with preloaded arguments is entered so far past its symbol.
const PRELOAD_BYTES: u64 = 256;
/// Code objects are loaded at whole pages, so these bits of an address are the same in the file.
const PAGE_MASK: u64 = 0xFFF;

const AMBIGUOUS: &str = "several code objects with different IDs could hold the kernel; choose one with --target, or \
    pass the capture's .out files";
const MISMATCH: &str = "the program has no kernel where these waves began, so it is probably another build than the \
    one that ran, and the names may be wrong";
const OTHER_GPU: &str = "the program has no code for the GPU that made this trace";

/// How a trace tells which kernel a wave runs.
#[derive(Clone, Copy)]
pub(super) enum Clue<'a> {
    Entry(Entry),
    Symbol(&'a str),
}

/// What is known of a kernel.
#[derive(Default)]
pub(super) struct Identity {
    /// Its symbol, if the capture or the program settles it.
    pub symbol: Option<String>,
    /// The only kernel that fits, if the waves turn out to send the table's markers.
    likely_symbol: Option<String>,
    /// What to call it otherwise.
    place: String,
    pub target: String,
    /// Whether its code object was seen, so that a missing table means a build without markers.
    pub has_code: bool,
    pub markers: Option<Arc<Markers>>,
    /// Why its markers may have wrong names, or none.
    pub doubt: Option<String>,
}

impl Identity {
    /// Whether the build's scope masks let a wave there send markers.
    pub fn admits(&self, location: Location) -> bool {
        let masks = self.markers.as_ref().and_then(|markers| markers.options.as_ref()).map(|options| options.masks);
        let has = |mask: u32, bit: u8| mask >> (bit & 31) & 1 == 1;
        masks.is_some_and(|it| {
            has(it.cu, location.cu & 15) && has(it.simd, location.simd) && has(it.wave, location.slot)
        })
    }

    /// The name and source line, given whether its waves sent markers and which kernel scope they entered.
    pub fn settle(&mut self, is_marked: bool, own_scope: Option<&Marker>) -> (String, Option<String>) {
        let entered = own_scope.and_then(|row| row.symbol.as_ref());
        if self.symbol.as_ref().zip(entered).is_some_and(|(placed, entered)| demangle(placed) != demangle(entered)) {
            self.doubt = Some(MISMATCH.to_owned());
        }
        let Some(symbol) = self.symbol.as_ref().or(entered).or(self.likely_symbol.as_ref().filter(|_| is_marked))
        else {
            return (self.place.clone(), None);
        };
        let mut rows = self.markers.iter().flat_map(|markers| &markers.kernels);
        (demangle(symbol), rows.find(|row| row.symbol.as_ref() == Some(symbol)).and_then(|row| row.location.clone()))
    }

    /// Takes the table of code objects that could each be the one, if it makes no difference which.
    fn take_table(&mut self, candidates: &[&Code]) {
        let Some((first, others)) = candidates.split_first() else { return };
        let agrees = |other: &&Code| match (&first.markers, &other.markers) {
            (Some(first), Some(other)) => first.agrees_with(other),
            (first, other) => first.is_none() && other.is_none(),
        };
        if !others.iter().all(agrees) {
            self.doubt = Some(AMBIGUOUS.to_owned());
            return;
        }
        if let Some(id) = candidates.iter().find_map(|code| code.markers.as_ref()?.ambiguous_id) {
            self.doubt = Some(format!(
                "ID {id} stands for more than one marker in its table, so the names may be wrong. AMD's plugin repeats \
                 IDs under -fgpu-rdc: rebuild with the flags that `sqtt-markers flags` prints"
            ));
        }
        (self.has_code, self.markers) = (!first.target.is_empty() || first.markers.is_some(), first.markers.clone());
        if others.iter().all(|other| other.target == first.target) {
            self.target = first.target.clone();
        }
    }

    /// Looks for the kernel by its address among code objects whose IDs in the trace are not known.
    fn search(&mut self, entry: Entry, all: &[&Code]) {
        let mask = if entry.code_object.is_some() { u64::MAX } else { PAGE_MASK };
        let starting_at = |address: u64| -> (Vec<&Code>, Vec<&String>) {
            let symbols = all.iter().flat_map(|&code| code.symbols.iter().map(move |symbol| (code, symbol)));
            let there = symbols.filter(|(_, symbol)| (symbol.address ^ address) & mask == 0);
            there.map(|(code, symbol)| (code, &symbol.name)).unzip()
        };
        let (mut holders, mut symbols) = starting_at(entry.address);
        if holders.is_empty() {
            (holders, symbols) = starting_at(entry.address.wrapping_sub(PRELOAD_BYTES));
        }
        let is_placed = entry.code_object.is_some() && !holders.is_empty();
        if !is_placed {
            // Only a code object with a table can have sent markers.
            holders.retain(|code| code.markers.is_some());
        }
        if holders.is_empty() {
            holders = all.iter().copied().filter(|code| code.markers.is_some()).collect();
            let rows = holders.iter().flat_map(|code| &code.markers).flat_map(|markers| &markers.kernels);
            symbols = rows.flat_map(|row| &row.symbol).collect();
            if entry.code_object.is_some() && all.iter().any(|code| !code.symbols.is_empty()) {
                self.doubt = Some(MISMATCH.to_owned());
            }
        }
        self.take_table(&holders);
        let only = symbols.first().filter(|first| symbols.iter().all(|other| other == *first));
        *(if is_placed { &mut self.symbol } else { &mut self.likely_symbol }) = only.map(|&name| name.clone());
        self.has_code &= is_placed;
    }
}

/// A `.out` file, read when a wave first needs it. A capture holds every code object that the process loaded.
struct Saved {
    path: PathBuf,
    code: OnceLock<Result<Code, String>>,
}

impl Saved {
    fn code(&self) -> &Result<Code, String> {
        let read = || Code::read(&CodeObject::open(&self.path)?);
        self.code.get_or_init(|| read().map_err(|error| error.to_string()))
    }
}

/// The code objects of all runs, and of the program that the user named.
pub(super) struct Names {
    saved: HashMap<Run, BTreeMap<u64, Saved>>,
    program: Vec<Code>,
}

/// Where a wave was recorded.
#[derive(Clone, Copy)]
pub(super) struct Origin<'a> {
    pub run: &'a Run,
    pub family: Option<Family>,
}

impl Names {
    pub fn new(files: &BTreeMap<Run, BTreeMap<u64, PathBuf>>, program: Vec<Code>) -> Self {
        let unread = |(&id, path): (&u64, &PathBuf)| (id, Saved { path: path.clone(), code: OnceLock::new() });
        Self {
            saved: files.iter().map(|(run, ids)| (run.clone(), ids.iter().map(unread).collect())).collect(),
            program,
        }
    }

    /// The capture's own code objects come first, then the program, then the copies in `code.json`.
    pub fn identify<'d>(&self, clue: Clue, origin: Origin, decoded: impl FnOnce() -> &'d Decoded) -> Identity {
        let mut identity = Identity::default();
        let saved = self.saved.get(origin.run);
        let announced = match clue {
            Clue::Entry(Entry { code_object: Some(id), address }) => Some((id, address)),
            _ => None,
        };
        match clue {
            Clue::Symbol(symbol) => identity.symbol = Some(symbol.trim_end_matches(".kd").to_owned()),
            Clue::Entry(Entry { code_object: None, address }) => identity.place = format!("kernel at {address:#x}"),
            Clue::Entry(Entry { code_object: Some(id), address }) => {
                identity.place = format!("kernel at {address:#x} of code object {id}");
                match saved.and_then(|saved| saved.get(&id)).map(Saved::code) {
                    Some(Ok(code)) => {
                        identity.symbol = code.symbol_at(address).map(|symbol| symbol.name.clone());
                        identity.take_table(&[code]);
                        return identity;
                    }
                    Some(Err(error)) if self.program.is_empty() => identity.doubt = Some(error.clone()),
                    _ => {}
                }
            }
        }

        let decoded = decoded();
        let copy = announced.and_then(|(id, _)| decoded.code.get(&id));
        if let Some(symbol) = copy.zip(announced).and_then(|(code, (_, address))| code.symbol_at(address)) {
            identity.symbol = Some(symbol.name.clone());
        }
        let mut known: Vec<&Code> = self.program.iter().collect();
        if known.is_empty() && announced.is_none() {
            known.extend(saved.into_iter().flat_map(BTreeMap::values).flat_map(Saved::code));
        }
        let had_code = !known.is_empty();
        let family_of = |code: &Code| Family::of_target(&code.target);
        known.retain(|code| origin.family.zip(family_of(code)).is_none_or(|(traced, built)| traced == built));
        match (clue, identity.symbol.clone()) {
            (_, Some(symbol)) => {
                known.retain(|code| code.has_kernel(&symbol));
                identity.take_table(&known);
                if known.is_empty() && copy.is_none() {
                    let mut copies: Vec<_> = decoded.code.values().filter(|code| code.has_kernel(&symbol)).collect();
                    // Two code objects can have a kernel of one name; only the one that ran has instructions there.
                    if copies.iter().any(|code| code.symbols.iter().any(|it| it.name == symbol)) {
                        copies.retain(|code| code.symbols.iter().any(|it| it.name == symbol));
                    }
                    identity.take_table(&copies);
                }
            }
            (Clue::Entry(_), None) if had_code && known.is_empty() => identity.doubt = Some(OTHER_GPU.to_owned()),
            (Clue::Entry(entry), None) => identity.search(entry, &known),
            (Clue::Symbol(_), None) => {}
        }
        if known.is_empty() {
            identity.take_table(copy.as_slice());
        }
        identity
    }
}
