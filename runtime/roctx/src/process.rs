//! What the threads share.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sqtt_launch_log::journal::Header;

use crate::config::CONFIG;
use crate::gate::Gate;
use crate::journal::{Block, Journal};
use crate::misuse::Misuses;
use crate::recorder::Lane;
use crate::thread::Depth;

/// How many open started ranges match the selection.
pub(crate) static SELECTING_STARTED: AtomicUsize = AtomicUsize::new(0);
/// Counts the times that a kernel handle got another name, after which threads must look names up again.
pub(crate) static KERNEL_RENAMES: AtomicU64 = AtomicU64::new(0);

/// A range of `roctxRangeStartA` that is open.
pub(crate) struct Started {
    /// The ID that AMD's library gave it.
    pub(crate) forwarded_id: Option<u64>,
    /// Empty unless logging.
    pub(crate) name: Vec<u8>,
    pub(crate) selects: bool,
    pub(crate) inherited: bool,
}

enum Log {
    NotCreated,
    Open(Journal),
    /// It cannot grow, but its lock and header stay.
    Full(Journal),
    Failed,
}

pub(crate) struct Process {
    pub(crate) gate: Gate,
    pub(crate) misuses: Misuses,
    pub(crate) last_started_id: u64,
    pub(crate) started: BTreeMap<u64, Started>,
    /// The stack depth of each living thread, by thread ID.
    pub(crate) depths: BTreeMap<u32, Arc<Depth>>,
    /// The symbol of each host handle and module function.
    kernels: BTreeMap<usize, Arc<str>>,
    /// How many launches of each symbol the selection has counted.
    pub(crate) launch_counts: BTreeMap<Arc<str>, u32>,
    pub(crate) bypassed: bool,
    log: Log,
    lanes_made: u32,
    /// The lanes of threads that have ended, so that short threads do not cost a block each.
    pub(crate) free_lanes: Vec<Lane>,
}

static PROCESS: Mutex<Process> = Mutex::new(Process {
    gate: Gate::NEW,
    misuses: Misuses::NONE,
    last_started_id: 0,
    started: BTreeMap::new(),
    depths: BTreeMap::new(),
    kernels: BTreeMap::new(),
    launch_counts: BTreeMap::new(),
    bypassed: false,
    log: Log::NotCreated,
    lanes_made: 0,
    free_lanes: Vec::new(),
});

/// Takes the lock. Writing a record may take it too, so nothing is logged while it is held.
pub(crate) fn lock() -> MutexGuard<'static, Process> {
    PROCESS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Process {
    pub(crate) fn name_kernel(&mut self, handle: usize, symbol: Arc<str>) {
        if self.kernels.insert(handle, symbol.clone()).is_some_and(|old| old != symbol) {
            KERNEL_RENAMES.fetch_add(1, Ordering::Release);
        }
    }

    pub(crate) fn kernel_symbol(&self, handle: usize) -> Option<Arc<str>> {
        self.kernels.get(&handle).cloned()
    }

    pub(crate) fn take_lane(&mut self) -> Lane {
        self.free_lanes.pop().unwrap_or_else(|| {
            self.lanes_made += 1;
            Lane::new(self.lanes_made)
        })
    }

    /// A new block. The first creates the journal, so a process that logs nothing leaves no file.
    pub(crate) fn add_block(&mut self, lane: u32) -> Option<Block> {
        let folder = CONFIG.folder.as_ref()?;
        let complain =
            |error| crate::warn(format_args!("cannot write the launch log in {}: {error}", folder.display()));
        if let Log::NotCreated = self.log {
            let (pid, regions, selecting) = (std::process::id(), CONFIG.regions, CONFIG.selecting);
            let header = Header { pid, regions, selecting, bypassed: self.bypassed, ..Header::default() };
            self.log = Journal::create(folder, header).map_err(complain).map_or(Log::Failed, Log::Open);
        }
        let Log::Open(journal) = &mut self.log else { return None };
        let block = journal.add_block(lane).map_err(complain).ok();
        if block.is_none()
            && let Log::Open(mut journal) = std::mem::replace(&mut self.log, Log::Failed)
        {
            journal.update_header(|header| header.records_lost = true);
            self.log = Log::Full(journal);
        }
        block
    }

    pub(crate) fn update_header(&mut self, change: impl FnOnce(&mut Header)) {
        if let Log::Open(journal) | Log::Full(journal) = &mut self.log {
            journal.update_header(change);
        }
    }

    /// Leaves the parent's journal, threads and faults to the parent.
    pub(crate) fn reset_after_fork(&mut self) {
        // Keeping the parent's lock makes `record` wait for this process too, even before it logs anything.
        std::mem::forget(std::mem::replace(&mut self.log, Log::NotCreated));
        self.free_lanes.clear();
        self.depths.clear();
        self.misuses = Misuses::NONE;
        self.started.values_mut().for_each(|range| range.inherited = true);
    }
}
