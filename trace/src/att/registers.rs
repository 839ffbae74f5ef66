//! What register writes say: each queue's kernel, and the profiler's announcements.

use std::collections::{BTreeMap, HashSet};

use super::fields::Bits;
use super::{CodeObject, Entry};

pub(super) const DISPATCH_INITIATOR: u64 = 0x00;
pub(super) const PROGRAM_LOW: u64 = 0x0c;
pub(super) const PROGRAM_HIGH: u64 = 0x0d;
/// The program registers hold the entry address without its low bits.
pub(super) const PROGRAM_SHIFT: u32 = 8;

/// The profiler's messages: [`MAGIC`] once, then header words, each followed by its payload.
pub(super) const MESSAGES: u64 = 0xc342;
pub(super) const MAGIC: u32 = u32::from_le_bytes(*b"\0ROC");
/// On gfx9, [`REAL_TIME_HEADER`] here announces a low word, a high word and a fresher low word.
pub(super) const REAL_TIME: u64 = 0xc343;
pub(super) const REAL_TIME_HEADER: u32 = 5;

/// The header word of a message.
pub(super) mod message {
    use super::Bits;

    pub const OPCODE: Bits = Bits::new(7, 0);
    pub const TYPE: Bits = Bits::new(11, 8);
    pub const DATA: Bits = Bits::new(31, 12);
    pub const CODE_OBJECT: u64 = 4;
    pub const CLOCK_RATE: u64 = 6;
    /// The types of a code object's fields, low half and high half.
    pub const SIZE: [usize; 2] = [1, 4];
    pub const ADDRESS: [usize; 2] = [2, 3];
    pub const ID: [usize; 2] = [5, 6];
    pub const COMMIT: usize = 0;
    pub const COMMIT_UNLOAD: Bits = Bits::bit(0);
    pub const COMMIT_PRELOADED: Bits = Bits::bit(1);
    pub const COMMIT_ID: Bits = Bits::new(31, 2);
}

/// The code objects that are loaded, by address.
#[derive(Default)]
pub(super) struct AddressMap(BTreeMap<u64, CodeObject>);

impl AddressMap {
    #[inline]
    pub fn resolve(&self, address: u64) -> Entry {
        match self.0.range(..=address).next_back() {
            Some((start, object)) if address - start < object.size => {
                Entry { code_object: Some(object.id), address: address - start }
            }
            _ => Entry { code_object: None, address },
        }
    }
}

impl FromIterator<CodeObject> for AddressMap {
    fn from_iter<T: IntoIterator<Item = CodeObject>>(objects: T) -> Self {
        Self(objects.into_iter().map(|object| (object.load_address, object)).collect())
    }
}

#[derive(Clone, Copy, Default)]
struct Queue {
    program: [u32; 2],
    dispatch: u32,
    /// The fields of the code object that is being announced, by message type.
    announcement: [u32; 16],
    /// The program registers, resolved.
    entry: Option<Entry>,
}

#[derive(Default)]
pub(super) struct Registers {
    queues: [Queue; 8],
    seen_magic: bool,
    awaited_field: Option<usize>,
    real_time_words: Option<Vec<u32>>,
    loaded: AddressMap,
    load_addresses: BTreeMap<u64, u64>,
    known: HashSet<(u64, u64)>,
    pub announced: Vec<CodeObject>,
    pub dispatches: u32,
    pub real_time_hz: Option<u64>,
}

#[inline]
fn join([low, high]: [u32; 2]) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

impl Registers {
    /// The entry and dispatch of a wave that starts from `queue` now.
    #[inline]
    pub fn launch(&mut self, queue: u64) -> (Entry, u32) {
        let queue = &mut self.queues[queue as usize % 8];
        let address = join(queue.program) << PROGRAM_SHIFT & ((1 << 48) - 1);
        (*queue.entry.get_or_insert_with(|| self.loaded.resolve(address)), queue.dispatch)
    }

    pub fn initiate(&mut self, queue: u64, initiator: u32) {
        if initiator & 1 == 1 {
            self.dispatches = self.dispatches.saturating_add(1);
            self.queues[queue as usize].dispatch = self.dispatches;
        }
    }

    #[inline]
    pub fn write_compute(&mut self, queue: u64, address: u64, data: u32) {
        if let PROGRAM_LOW | PROGRAM_HIGH = address {
            let queue = &mut self.queues[queue as usize];
            queue.program[(address - PROGRAM_LOW) as usize] = data;
            queue.entry = None;
        }
    }

    pub fn write_message(&mut self, queue: u64, data: u32) {
        if !self.seen_magic {
            self.seen_magic = data == MAGIC;
        } else if let Some(field) = self.awaited_field.take() {
            self.queues[queue as usize].announcement[field] = data;
            if field == message::COMMIT {
                self.commit(self.queues[queue as usize].announcement);
            }
        } else {
            let header = u64::from(data);
            match (message::OPCODE.of(header), message::TYPE.of(header), message::DATA.of(header)) {
                (message::CODE_OBJECT, field, 0) => self.awaited_field = Some(field as usize),
                (message::CLOCK_RATE, 0, kilohertz @ 1..) => self.real_time_hz = Some(kilohertz * 1000),
                _ => {}
            }
        }
    }

    fn commit(&mut self, fields: [u32; 16]) {
        let field = |halves: [usize; 2]| join(halves.map(|half| fields[half]));
        let commit = u64::from(fields[message::COMMIT]);
        let id = match message::COMMIT_ID.of(commit) {
            0 => field(message::ID),
            id => id,
        };
        if message::COMMIT_UNLOAD.of(commit) == 1 {
            let address = self.load_addresses.remove(&id);
            if let Some(address) = address.filter(|&address| self.loaded.resolve(address).code_object == Some(id)) {
                self.loaded.0.remove(&address);
            }
        } else {
            let preloaded = message::COMMIT_PRELOADED.of(commit) == 1;
            let object =
                CodeObject { id, load_address: field(message::ADDRESS), size: field(message::SIZE), preloaded };
            self.loaded.0.insert(object.load_address, object);
            self.load_addresses.insert(id, object.load_address);
            if self.known.insert((id, object.load_address)) {
                self.announced.push(object);
            }
        }
        self.queues.iter_mut().for_each(|queue| queue.entry = None);
    }

    /// Returns the counter once its last word has arrived.
    pub fn write_real_time(&mut self, data: u32) -> Option<u64> {
        let Some(words) = &mut self.real_time_words else {
            self.real_time_words = (self.seen_magic && data == REAL_TIME_HEADER).then(Vec::new);
            return None;
        };
        words.push(data);
        let [low, high, fresh] = words[..] else { return None };
        self.real_time_words = None;
        Some(join([fresh, high.wrapping_add((fresh < low).into())]))
    }
}
