//! What every reader gives: figures by instruction, and what the capture says of the code.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use crate::profile::{Basis, Why};

/// An instruction's code object, by its ID in the capture, and its ELF address.
pub(super) type Pc = (u64, u64);

/// The figures of one instruction.
#[derive(Clone, Debug, Default)]
pub(super) struct Row {
    pub pc: Option<Pc>,
    /// Its assembly.
    pub text: String,
    /// `file:line`, as the capture has it.
    pub source: Option<String>,
    /// The symbol or name of its function, if the capture says so beside the instruction.
    pub function: Option<String>,
    /// Whether the samples lack their instruction or their dispatch, so that they go to no scope.
    pub is_stray: bool,
    /// What the waves did there, if the input tells.
    pub why: Option<Why>,
    /// The hits, or the samples.
    pub count: u64,
    /// The cycles of latency, or the samples.
    pub amount: u64,
}

/// Some of a row's samples in one dispatch, or else all of its figures.
#[derive(Clone, Copy, Debug)]
pub(super) struct Part {
    /// An index into [`Sheet::dispatches`].
    pub dispatch: u32,
    /// An index into [`Sheet::rows`].
    pub row: u32,
    pub samples: u32,
}

/// What a capture says of a code object that was loaded.
#[derive(Clone, Debug, Default)]
pub(super) struct Loaded {
    pub processor: Option<String>,
    /// Its functions' symbols, with their ELF addresses if those are known.
    pub symbols: Vec<(String, Option<u64>)>,
    /// The file that it was loaded from, and its offset and size there.
    pub origin: Option<(PathBuf, u64, Option<u64>)>,
}

/// The figures of one file, or of one process in it.
#[derive(Debug, Default)]
pub(super) struct Sheet {
    pub file: PathBuf,
    pub basis: Basis,
    /// The folder and prefix of its capture's files.
    pub run: PathBuf,
    pub agent: Option<u64>,
    pub rows: Vec<Row>,
    /// rocprofv3's IDs, where the input has them.
    pub dispatches: Vec<Option<u64>>,
    pub parts: Vec<Part>,
    pub loaded: BTreeMap<u64, Loaded>,
    /// The symbol or name of each dispatch's kernel, from a kernel trace.
    pub kernel_of_dispatch: HashMap<u64, String>,
}

impl Sheet {
    pub fn new(file: &Path, basis: Basis) -> Self {
        Self { file: file.to_owned(), basis, run: super::files::run_of(file), ..Self::default() }
    }

    /// The count and amount of a part.
    pub fn figures(&self, part: &Part) -> [u64; 2] {
        let row = &self.rows[part.row as usize];
        if part.samples == 0 { [row.count, row.amount] } else { [part.samples.into(); 2] }
    }

    /// Drops the figures of other dispatches. The reasons of a row cover all, and so cannot be kept.
    pub fn keep_dispatches(&mut self, wanted: &[u64]) {
        let wanted = HashSet::from_iter(wanted.iter().copied());
        self.parts.retain(|part| self.dispatches[part.dispatch as usize].is_some_and(|id| wanted.contains(&id)));
        self.kernel_of_dispatch.retain(|id, _| wanted.contains(id));
        let mut kept = vec![[0; 2]; self.rows.len()];
        for part in &self.parts {
            let ([count, amount], sums) = (self.figures(part), &mut kept[part.row as usize]);
            *sums = [sums[0] + count, sums[1] + amount];
        }
        for (row, [count, amount]) in self.rows.iter_mut().zip(kept) {
            row.why.take_if(|_| count != row.count);
            (row.count, row.amount) = (count, amount);
        }
    }
}

/// The innermost `file:line` of one of AMD's comments, unless the line is unknown.
pub(super) fn source_line(comment: &str) -> Option<String> {
    let innermost = comment.split(" -> ").next()?.trim();
    let (file, line) = innermost.rsplit_once(':')?;
    let is_known = line.parse::<u32>().is_ok_and(|line| line > 0) && !file.ends_with(sqtt_format::map::NO_SOURCE);
    is_known.then(|| innermost.to_owned())
}
