//! Counts PC samples as they stream past.

use std::hash::Hash;

use foldhash::HashMap;

use super::sheet::{Part, Row, Sheet};
use crate::profile::Why;

/// Why a sampled wave issued nothing, in the order and words of rocprofiler-sdk's enumeration.
const REASONS: [&str; 10] = [
    "none",
    "no_instruction_available",
    "alu_dependency",
    "waitcnt",
    "internal_instruction",
    "barrier_wait",
    "arbiter_not_win",
    "arbiter_win_ex_stall",
    "other_wait",
    "sleep_wait",
];
const UNKNOWN_REASON: &str = "unknown";
/// So many sums by dispatch are open at a time. A closed one takes 12 bytes.
const MAX_OPEN_PARTS: usize = 1 << 18;

/// What a wave did when a stochastic sample was taken.
#[derive(Clone, Copy, Debug)]
pub(super) enum State {
    Issued,
    /// The number of a reason.
    Stalled(usize),
}

impl State {
    pub const STALLED_FOR_UNKNOWN_REASON: Self = Self::Stalled(REASONS.len());

    /// From a name such as `ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_WAITCNT`.
    pub fn stalled_by(reason: &[u8]) -> Self {
        let is_it = |name: &&str| {
            let tail = reason.len().checked_sub(name.len()).map(|start| &reason[start..]);
            tail.is_some_and(|tail| tail.eq_ignore_ascii_case(name.as_bytes()))
        };
        REASONS.iter().position(is_it).map_or(Self::STALLED_FOR_UNKNOWN_REASON, Self::Stalled)
    }
}

/// The states of a row's samples.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct States {
    issued: u64,
    stalled: [u64; REASONS.len() + 1],
}

impl States {
    pub fn add(&mut self, state: State, samples: u64) {
        let sum = match state {
            State::Issued => &mut self.issued,
            State::Stalled(reason) => &mut self.stalled[reason.min(REASONS.len())],
        };
        *sum = sum.saturating_add(samples);
    }

    pub fn why(&self) -> Option<Why> {
        let reasons = REASONS.iter().chain([&UNKNOWN_REASON]).zip(self.stalled).filter(|&(_, samples)| samples > 0);
        let stall = reasons.map(|(&name, samples)| (name.to_owned(), samples)).collect();
        Some(Why { busy: self.issued, stall, ..Why::default() }).filter(|why| why.total() > 0)
    }
}

/// The samples of each `Key`, which stands for an instruction, and of each in each dispatch.
pub(super) struct Counter<Key> {
    row_of: HashMap<Key, u32>,
    rows: Vec<(u64, States)>,
    dispatch_of: HashMap<u64, u32>,
    dispatches: Vec<Option<u64>>,
    open: HashMap<(u32, u32), u32>,
    closed: Vec<Part>,
}

impl<Key> Default for Counter<Key> {
    fn default() -> Self {
        let (row_of, dispatch_of, open) = Default::default();
        Self { row_of, rows: Vec::new(), dispatch_of, dispatches: Vec::new(), open, closed: Vec::new() }
    }
}

impl<Key: Clone + Eq + Hash> Counter<Key> {
    /// Counts one sample. Dispatch 0 is none.
    pub fn add(&mut self, key: &Key, dispatch: u64, state: Option<State>) {
        let row = self.row_of.get(key).copied().unwrap_or_else(|| {
            self.row_of.insert(key.clone(), self.rows.len() as u32);
            self.rows.push(Default::default());
            self.rows.len() as u32 - 1
        });
        let (count, states) = &mut self.rows[row as usize];
        *count += 1;
        state.inspect(|&state| states.add(state, 1));
        let dispatch = *self.dispatch_of.entry(dispatch).or_insert_with(|| {
            self.dispatches.push((dispatch != 0).then_some(dispatch));
            self.dispatches.len() as u32 - 1
        });
        let samples = self.open.entry((dispatch, row)).or_default();
        *samples += 1;
        if *samples == u32::MAX || self.open.len() == MAX_OPEN_PARTS {
            self.close();
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    fn close(&mut self) {
        self.closed.extend(self.open.drain().map(|((dispatch, row), samples)| Part { dispatch, row, samples }));
    }

    /// Fills a sheet. `describe` gives all of a row but its figures.
    pub fn fill(mut self, sheet: &mut Sheet, mut describe: impl FnMut(Key) -> Row) {
        self.close();
        sheet.rows = vec![Row::default(); self.rows.len()];
        for (key, row) in self.row_of {
            let (count, states) = &self.rows[row as usize];
            sheet.rows[row as usize] = Row { count: *count, amount: *count, why: states.why(), ..describe(key) };
        }
        self.closed.sort_unstable_by_key(|part| (self.dispatches[part.dispatch as usize], part.row));
        (sheet.dispatches, sheet.parts) = (self.dispatches, self.closed);
    }
}
