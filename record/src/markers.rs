//! What a program's ID tables say about how to trace it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use sqtt_format::options::{Mode, ScopeMasks};
use sqtt_format::{IdTable, Kind, Options};
use sqtt_trace::att::Family;
use sqtt_trace::host::base_name;
use sqtt_trace::program::{Cause, Listing, ProgramError, TargetFilter};

use crate::Error;

/// rocprofv3's own choice.
const DEFAULT_CU: u32 = 1;
const ALL_SIMDS: u32 = 0xF;
/// `std::regex`, which rocprofv3 uses, recurses on a long pattern.
const MAX_FILTERED_KERNELS: usize = 200;

/// The ID tables of a program, each with the options that it was built with.
#[derive(Debug, Default)]
pub struct Markers {
    tables: Vec<(IdTable, Options)>,
}

impl Markers {
    /// Reads programs, libraries or ID files that the user named, each of which must have a table.
    pub fn of_named(paths: &[PathBuf], targets: &TargetFilter) -> Result<Self, Error> {
        let mut markers = Self::default();
        for path in paths {
            markers.add(path, Listing::read(path, targets)?)?;
        }
        Ok(markers)
    }

    /// Reads the program that is run. A script, an interpreter or a plain build has no table.
    pub fn of_command(program: &Path, targets: &TargetFilter) -> Result<Self, Error> {
        let mut markers = Self::default();
        match Listing::read(program, targets) {
            Ok(listing) => markers.add(program, listing)?,
            Err(error @ ProgramError { cause: Cause::NoSuchTarget { .. }, .. }) => return Err(error.into()),
            Err(_) => {}
        }
        Ok(markers)
    }

    fn add(&mut self, path: &Path, listing: Listing) -> Result<(), Error> {
        for listed in listing.tables {
            let options = Options::from_settings(&listed.table.options).map_err(Error::in_file(path))?;
            self.tables.push((listed.table, options));
        }
        Ok(())
    }

    /// Whether there is no table.
    pub fn is_empty(&self) -> bool {
        self.tables.is_empty()
    }

    /// Whether no marker is an instruction, and a GPU that can sample its PC is among the targets.
    pub(crate) fn suit_sampling(&self) -> bool {
        self.tables.iter().all(|(_, options)| options.mode == Mode::Map)
            && self.tables.iter().any(|(table, _)| is_gfx9(table))
    }

    /// Each table that sends markers, with its masks.
    fn masks(&self) -> impl Iterator<Item = (&IdTable, ScopeMasks)> + Clone {
        let sending = self.tables.iter().filter(|(_, options)| options.mode == Mode::Trace);
        sending.map(|(table, options)| (table, options.masks))
    }

    /// A CU on which every table's markers are sent.
    pub(crate) fn target_cu(&self) -> Result<u32, Error> {
        let common = self.masks().fold(u32::MAX, |common, (_, masks)| common & masks.cu);
        match common {
            0 => Err(Error::Refused(
                "the program's parts were built with values of SQTT_SCOPE_CU that have no CU in common: \
                 rebuild them alike, or choose with --target-cu"
                    .into(),
            )),
            _ if common >> DEFAULT_CU & 1 == 1 => Ok(DEFAULT_CU),
            _ => Ok(common.trailing_zeros()),
        }
    }

    /// A value for `--att-simd-select`, if some SIMDs send no markers. It is a mask on gfx9, and after that an index.
    pub(crate) fn simd_select(&self) -> Result<Option<u32>, Error> {
        if self.masks().all(|(_, masks)| masks.simd == ALL_SIMDS) {
            return Ok(None);
        }
        let has_gfx9 = self.masks().any(|(table, _)| is_gfx9(table));
        let suits = |&value: &u32| {
            let traced = |table| if is_gfx9(table) { value } else { 1 << (value & 3) };
            self.masks().all(|(table, masks)| traced(table) & masks.simd != 0)
        };
        let common = self.masks().fold(ALL_SIMDS, |common, (_, masks)| common & masks.simd);
        let found = if has_gfx9 { [common].into_iter().chain(1..=ALL_SIMDS).find(suits) } else { (0..4).find(suits) };
        let refusal = "no SIMD that SQTT_SCOPE_SIMD admits can be traced on every target: choose one with --target";
        found.map(Some).ok_or_else(|| Error::Refused(refusal.into()))
    }

    /// Whether the markers send many times the usual number of words.
    pub(crate) fn are_dense(&self) -> bool {
        const USUAL_CUS: u32 = 2;
        let is_dense = |options: &Options| options.traces_addresses() || options.masks.cu.count_ones() > USUAL_CUS;
        self.tables.iter().any(|(_, options)| options.mode == Mode::Trace && is_dense(options))
    }

    /// A pattern that admits at least the kernels with markers, however rocprofv3 spells their parameters.
    pub(crate) fn kernel_filter(&self) -> Option<String> {
        let mut names = BTreeSet::new();
        for (table, options) in &self.tables {
            // SQTT_INCLUDE and SQTT_EXCLUDE do not remove the markers that the source or a called function has.
            let only_selected = table
                .markers
                .iter()
                .all(|it| matches!(it.kind, Kind::Kernel | Kind::Barrier | Kind::Memory | Kind::Address));
            let kernels = table.markers.iter().filter(|marker| marker.kind == Kind::Kernel);
            names
                .extend(kernels.filter(|it| !only_selected || options.selects(&it.name)).map(|it| base_name(&it.name)));
        }
        let is_identifier = |name: &&str| {
            !name.starts_with("_Z")
                && !name.starts_with("_R")
                && name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_')
        };
        let is_safe = (1..=MAX_FILTERED_KERNELS).contains(&names.len()) && names.iter().all(is_identifier);
        is_safe.then(|| format!(r"\b({})\b", Vec::from_iter(names).join("|")))
    }
}

fn is_gfx9(table: &IdTable) -> bool {
    Family::of_target(&table.target) == Some(Family::Gfx9)
}
