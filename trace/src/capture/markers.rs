//! An ID table in the form in which words are looked up.

use std::collections::HashMap;

use sqtt_format::options::Mode;
use sqtt_format::{ClockLayout, IdTable, Kind, Marker, Options, Word};

use super::address::Layout;

/// One marker with an ID.
pub(super) struct Row {
    pub marker: Marker,
    /// Set for an address trace.
    pub layout: Option<Layout>,
    /// Address traces share names: this counts the earlier ones of its name and location.
    pub site: u32,
}

impl Row {
    pub fn is_scope(&self) -> bool {
        matches!(self.marker.kind, Kind::Kernel | Kind::Function | Kind::Scope)
    }
}

/// The markers of one code object.
pub(super) struct Markers {
    rows: Vec<Row>,
    by_id: HashMap<u32, u32, foldhash::fast::RandomState>,
    /// The rows of kind kernel, with an ID or without.
    pub kernels: Vec<Marker>,
    pub clock: Option<ClockLayout>,
    /// The least ID that stands for more than one marker.
    pub ambiguous_id: Option<u32>,
    /// The build's options; the defaults where the table does not record them.
    pub options: Option<Options>,
}

impl Markers {
    pub fn new(table: IdTable) -> Self {
        let kernels = table.markers.iter().filter(|marker| marker.kind == Kind::Kernel).cloned().collect();
        let (mut rows, mut by_id, mut sites) = (Vec::<Row>::new(), HashMap::default(), HashMap::new());
        let mut ambiguous_ids = table.ambiguous_ids;
        for marker in table.markers {
            let Some(id) = marker.id else { continue };
            let layout = (marker.kind == Kind::Address).then(|| Layout::new(&marker, &table.target)).flatten();
            let site = layout.map_or(0, |_| {
                *sites.entry((marker.name.clone(), marker.location.clone())).and_modify(|n| *n += 1).or_insert(0)
            });
            if by_id.insert(id, rows.len() as u32).is_some_and(|earlier| rows[earlier as usize].marker != marker) {
                ambiguous_ids.insert(id);
            }
            rows.push(Row { marker, layout, site });
        }
        let (ambiguous_id, options) = (ambiguous_ids.pop_first(), Options::from_settings(&table.options).ok());
        Self { rows, by_id, kernels, clock: table.clock, ambiguous_id, options }
    }

    /// The index of an ID's row.
    #[inline]
    pub fn find(&self, id: u32) -> Option<u32> {
        self.by_id.get(&id).copied()
    }

    #[inline]
    pub fn row(&self, index: u32) -> &Row {
        &self.rows[index as usize]
    }

    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    pub fn is_map(&self) -> bool {
        self.options.as_ref().is_some_and(|options| options.mode == Mode::Map)
    }

    /// Whether every word means the same in both.
    pub fn agrees_with(&self, other: &Self) -> bool {
        self.clock == other.clock
            && self.rows.iter().map(|row| &row.marker).eq(other.rows.iter().map(|row| &row.marker))
    }

    /// A long word and its clock. Numeric markers are never packed, so a word with no row is read whole.
    #[inline]
    pub fn unpack(&self, bits: u32) -> Option<(Word, ClockLayout, u32)> {
        let clock = self.clock?;
        let (plain, sample) = clock.split(bits);
        let word = Word::decode(plain);
        word.id().map_or(plain == Word::Exit.encode(), |id| self.find(id).is_some()).then_some((word, clock, sample))
    }
}
