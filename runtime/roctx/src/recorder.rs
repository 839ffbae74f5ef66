//! One thread's part of the journal.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use foldhash::fast::FixedState;
use sqtt_launch_log::journal::{NAME_SLOTS, Record};

use crate::clock::{Clock, now_ns};
use crate::config::CONFIG;
use crate::journal::Block;
use crate::process::{self, KERNEL_RENAMES};

/// A stream of records, which passes from a thread that ends to one that begins.
pub(crate) struct Lane {
    number: u32,
    block: Option<Block>,
    /// Once a record is lost nothing more may follow it.
    broken: bool,
    time_ns: u64,
    /// Encoded records on their way to the block.
    pending: Vec<u8>,
}

impl Lane {
    pub(crate) fn new(number: u32) -> Self {
        Self { number, block: None, broken: false, time_ns: 0, pending: Vec::new() }
    }

    /// Queues a record that needs no time of its own, to be written with the next that does.
    #[inline]
    fn prepare(&mut self, record: &Record<'_>) {
        record.encode(0, &mut self.pending);
    }

    #[inline]
    fn prepare_timed(&mut self, record: &Record<'_>, time_ns: u64) {
        let elapsed_ns = time_ns.saturating_sub(self.time_ns);
        self.time_ns += elapsed_ns;
        record.encode(elapsed_ns, &mut self.pending);
    }

    #[inline]
    fn write(&mut self, record: &Record<'_>, time_ns: u64) {
        self.prepare_timed(record, time_ns);
        let left = self.block.as_mut().map_or(self.pending.len(), |block| block.append(&self.pending).len());
        if left > 0 {
            self.write_to_new_blocks(left);
        }
        self.pending.clear();
    }

    #[cold]
    fn write_to_new_blocks(&mut self, left: usize) {
        let mut rest = &self.pending[self.pending.len() - left..];
        while !rest.is_empty() && !self.broken {
            let block = process::lock().add_block(self.number);
            self.broken = block.is_none();
            self.block = block;
            rest = self.block.as_mut().map_or(rest, |block| block.append(rest));
        }
    }
}

/// A name that the lane's reader knows by its slot.
#[derive(Clone, Default)]
struct Slot {
    text: Vec<u8>,
    selects: Option<bool>,
}

/// A kernel that the lane's reader knows by number.
#[derive(Clone)]
pub(crate) struct Kernel {
    pub(crate) number: u32,
    /// The symbol, if the selection admits this kernel.
    pub(crate) selected_symbol: Option<Arc<str>>,
}

struct Frame {
    /// Where the name starts in `Recorder::names`.
    name_at: usize,
    /// Whether this range or one round it matches the selection.
    selects: bool,
}

pub(crate) struct Recorder {
    lane: Lane,
    clock: Clock,
    slots: Box<[Slot; NAME_SLOTS]>,
    last_filled: u8,
    stack: Vec<Frame>,
    names: Vec<u8>,
    kernels: HashMap<usize, Kernel, FixedState>,
    kernel_renames: u64,
}

impl Recorder {
    pub(crate) fn new(mut lane: Lane, thread: u32) -> Self {
        lane.prepare(&Record::Thread(thread));
        let slots = Box::new(std::array::from_fn(|_| Slot::default()));
        let (clock, stack, names, kernels) = Default::default();
        Self { lane, clock, slots, last_filled: 0, stack, names, kernels, kernel_renames: 0 }
    }

    /// The recorder of the same thread in a child of `fork`. It creates no journal until the child logs.
    pub(crate) fn after_fork(self, lane: Lane, thread: u32) -> Self {
        let mut child = Self::new(lane, thread);
        for name in self.open_names() {
            let slot = child.open(name);
            child.lane.prepare_timed(&Record::Inherit(slot), now_ns());
        }
        child
    }

    pub(crate) fn into_lane(self) -> Lane {
        self.lane
    }

    #[inline]
    pub(crate) fn write(&mut self, record: &Record<'_>) {
        self.lane.write(record, now_ns());
    }

    /// The slot that holds a name, so that a name which recurs is written once.
    #[inline]
    pub(crate) fn slot(&mut self, name: &[u8]) -> u8 {
        let index = FixedState::default().hash_one(name) as u8;
        if self.slots[usize::from(index)].text != name {
            self.fill_slot(index, name);
        }
        index
    }

    fn fill_slot(&mut self, slot: u8, name: &[u8]) {
        let like = std::mem::replace(&mut self.last_filled, slot);
        // Whole words of ASCII only, which are the same bytes in the reader's copy whatever follows them.
        let words = name.as_chunks::<8>().0.iter().zip(self.slots[usize::from(like)].text.as_chunks().0);
        let shared = 8 * words.take_while(|(new, old)| new == old && new.is_ascii()).count();
        let rest =
            str::from_utf8(&name[shared..]).map_or_else(|_| String::from_utf8_lossy(&name[shared..]), Into::into);
        self.lane.prepare(&if shared > 0 {
            Record::NameLike { slot, like, shared, rest }
        } else {
            Record::Name(slot, rest)
        });
        let filled = &mut self.slots[usize::from(slot)];
        name.clone_into(&mut filled.text);
        filled.selects = None;
    }

    #[inline]
    fn open(&mut self, name: &[u8]) -> u8 {
        let slot = self.slot(name);
        let selects = self.is_in_selected_range()
            || *self.slots[usize::from(slot)].selects.get_or_insert_with(|| CONFIG.selects_range(name));
        self.stack.push(Frame { name_at: self.names.len(), selects });
        self.names.extend_from_slice(name);
        slot
    }

    #[inline]
    pub(crate) fn push(&mut self, name: &[u8]) {
        let slot = self.open(name);
        self.lane.write(&Record::Push(slot), self.clock.quick_ns());
    }

    #[inline]
    pub(crate) fn pop(&mut self) {
        if let Some(frame) = self.stack.pop() {
            self.names.truncate(frame.name_at);
            self.lane.write(&Record::Pop, self.clock.quick_ns());
        }
    }

    #[inline]
    pub(crate) fn is_in_selected_range(&self) -> bool {
        self.stack.last().is_some_and(|frame| frame.selects)
    }

    /// The pushed names, outermost first.
    pub(crate) fn open_names(&self) -> impl Iterator<Item = &[u8]> {
        let ends = self.stack.iter().skip(1).map(|frame| frame.name_at).chain([self.names.len()]);
        self.stack.iter().zip(ends).map(|(frame, end)| &self.names[frame.name_at..end])
    }

    /// The kernel with this handle, if this thread has launched it before.
    #[inline]
    pub(crate) fn known_kernel(&mut self, handle: usize) -> Option<Kernel> {
        let renames = KERNEL_RENAMES.load(Ordering::Acquire);
        if std::mem::replace(&mut self.kernel_renames, renames) != renames {
            self.kernels.clear();
        }
        self.kernels.get(&handle).cloned()
    }

    pub(crate) fn add_kernel(&mut self, handle: usize, symbol: Arc<str>) -> Kernel {
        let number = self.kernels.len() as u32;
        self.lane.prepare(&Record::Kernel(number, (*symbol).into()));
        let kernel = Kernel { number, selected_symbol: crate::select::admits_kernel(&symbol).then_some(symbol) };
        self.kernels.insert(handle, kernel.clone());
        kernel
    }
}
