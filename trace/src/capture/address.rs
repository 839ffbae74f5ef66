//! From the lanes' addresses of one memory operation to the cache lines or LDS banks that it uses.

use sqtt_format::{Marker, funcmap};

const MAX_LANES: usize = 64;
/// The longest payload: a structured buffer access of 64 lanes.
pub(super) const MAX_WORDS: u32 = 5 + 2 * MAX_LANES as u32;
/// The width of an LDS bank, and of an access whose table does not give one.
const WORD_BYTES: u32 = 4;

/// The memory system of one processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Memory {
    /// The line of the first-level vector cache.
    line_bytes: u32,
    banks: u32,
    /// A 16-byte read serves lanes in fours. This gives each four of 32 lanes its phase.
    wide_read_phases: [u8; 8],
}

const CDNA3: Memory = Memory { line_bytes: 128, banks: 32, wide_read_phases: [0, 1, 2, 3, 1, 0, 3, 2] };

/// By the start of the target's name; the first match counts.
const MEMORIES: [(&str, Memory); 5] = [
    ("gfx90", Memory { line_bytes: 64, ..CDNA3 }),
    ("gfx9-g", Memory { line_bytes: 64, ..CDNA3 }),
    ("gfx95", Memory { banks: 64, wide_read_phases: [0, 1, 1, 0, 1, 0, 0, 1], ..CDNA3 }),
    ("gfx12", Memory { wide_read_phases: [0, 0, 1, 1, 2, 2, 3, 3], ..CDNA3 }),
    ("", CDNA3),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Space {
    Global,
    Buffer,
    StructuredBuffer,
    Lds {
        is_read: bool,
    },
    /// The lanes' values are other lanes' numbers, and no memory is touched.
    Permute,
}

/// How to read the payload of one address trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Layout {
    space: Space,
    lanes: usize,
    memory: Memory,
    /// The bytes that a lane reads or writes, if the table says.
    pub access_bytes: Option<u32>,
}

/// What [`Layout::cost`] counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Measure {
    CacheLines { line_bytes: u32 },
    BankConflicts,
    Nothing,
}

impl Layout {
    /// `None` if the marker's name and payload length fit no known layout.
    pub fn new(marker: &Marker, target: &str) -> Option<Self> {
        let operation = marker.name.strip_prefix(funcmap::ADDRESS_PREFIX)?;
        let (space, fixed_words, lane_words) = match operation.rsplit_once('_') {
            None => (Space::Global, 2, 2),
            Some(("lds", kind)) => (Space::Lds { is_read: kind == "load" }, 2, 1),
            Some(("ds", _)) => (Space::Permute, 2, 1),
            Some(("buffer", _)) => (Space::Buffer, 5, 1),
            Some(("struct_buffer", _)) => (Space::StructuredBuffer, 5, 2),
            Some(_) => return None,
        };
        let lanes = [32, 64].into_iter().find(|lanes| fixed_words + lane_words * lanes == marker.payload_words)?;
        let memory = MEMORIES.iter().find(|(start, _)| target.starts_with(start))?.1;
        let access_bytes = marker.access_bytes.filter(|bytes| (1..=1024).contains(bytes));
        Some(Self { space, lanes: lanes as usize, memory, access_bytes })
    }

    pub fn measure(&self) -> Measure {
        match self.space {
            Space::Lds { .. } => Measure::BankConflicts,
            Space::Permute => Measure::Nothing,
            _ => Measure::CacheLines { line_bytes: self.memory.line_bytes },
        }
    }

    fn active<'a>(&self, payload: &'a [u32]) -> impl Iterator<Item = usize> + use<'a> {
        (0..self.lanes).filter(|lane| payload[lane / 32] >> (lane % 32) & 1 == 1)
    }

    /// The lanes that took part.
    pub fn active_lanes(&self, payload: &[u32]) -> u32 {
        self.active(payload).count() as u32
    }

    fn address(&self, payload: &[u32], lane: usize) -> u64 {
        let word = |index: usize| u64::from(payload[index]);
        // A buffer's descriptor has a 48-bit base and then a 14-bit stride.
        let in_buffer = || (word(2) | (word(3) & 0xFFFF) << 32) + word(4) + word(5 + lane);
        match self.space {
            Space::Global => word(2 + 2 * lane) | word(3 + 2 * lane) << 32,
            Space::Buffer => in_buffer(),
            Space::StructuredBuffer => in_buffer() + (word(3) >> 16 & 0x3FFF) * word(5 + self.lanes + lane),
            Space::Lds { .. } | Space::Permute => word(2 + lane),
        }
    }

    /// The cache lines that a whole payload touches, or its worst bank conflict.
    pub fn cost(&self, payload: &[u32]) -> u32 {
        let bytes = self.access_bytes.unwrap_or(WORD_BYTES);
        let blocks = |lane: usize, block_bytes: u32| {
            let first = self.address(payload, lane);
            first >> block_bytes.ilog2()..=first.saturating_add(u64::from(bytes) - 1) >> block_bytes.ilog2()
        };
        let distinct = |mut all: Vec<u64>| {
            all.sort_unstable();
            all.dedup();
            all
        };
        let mut all = Vec::with_capacity(2 * MAX_LANES);
        match self.space {
            Space::Permute => 0,
            Space::Lds { is_read } => {
                // The compiler splits a wider access into parts of 16 bytes, which conflict alike.
                let words_a_lane = bytes.div_ceil(WORD_BYTES).min(4);
                let phase = |lane: usize| match words_a_lane {
                    3.. if is_read => lane / 32 * 4 + usize::from(self.memory.wide_read_phases[lane % 32 / 4]),
                    _ => lane / (self.memory.banks / words_a_lane.next_power_of_two()) as usize,
                };
                for lane in self.active(payload) {
                    let words = blocks(lane, WORD_BYTES).take(words_a_lane as usize);
                    let bank = |word: u64| word % u64::from(self.memory.banks);
                    all.extend(words.map(|word| (phase(lane) as u64) << 48 | bank(word) << 40 | word));
                }
                let words = distinct(all);
                words.chunk_by(|a, b| a >> 40 == b >> 40).map(<[u64]>::len).max().unwrap_or(0) as u32
            }
            _ => {
                self.active(payload).for_each(|lane| all.extend(blocks(lane, self.memory.line_bytes)));
                distinct(all).len() as u32
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use sqtt_format::Kind;

    use super::*;

    fn cost(target: &str, operation: &str, bytes: u32, fixed: &[u32], lanes: impl Iterator<Item = u32>) -> u32 {
        let payload: Vec<u32> = fixed.iter().copied().chain(lanes).collect();
        let named = Marker::named(1, Kind::Address, format!("addr_trace_{operation}"));
        let marker = Marker { payload_words: payload.len() as u32, access_bytes: Some(bytes), ..named };
        Layout::new(&marker, target).unwrap().cost(&payload)
    }

    const ALL: [u32; 2] = [u32::MAX; 2];

    #[test]
    fn cache_lines_follow_the_processor_the_width_and_the_active_lanes() {
        let strided = |start: u32, stride: u32| (0..64).flat_map(move |lane| [start + lane * stride, 7]);
        assert_eq!(cost("gfx942", "load", 4, &ALL, strided(0, 4)), 2);
        assert_eq!(cost("gfx90a:xnack-", "load", 4, &ALL, strided(0, 4)), 4);
        assert_eq!(cost("gfx942", "store", 16, &ALL, strided(8, 16)), 9);
        assert_eq!(cost("gfx942", "load", 4, &[0b101, 1], strided(0, 4096)), 3);
    }

    #[test]
    fn a_buffer_address_has_the_base_the_offsets_and_the_stride() {
        assert_eq!(cost("gfx1100", "buffer_load", 4, &[!0, 0, 64, 1, 32], (0..32).map(|lane| lane * 4)), 2);
        let indexed = std::iter::repeat_n(0, 32).chain(0..32);
        assert_eq!(cost("gfx1100", "struct_buffer_load", 4, &[!0, 0, 0, 64 << 16, 0], indexed), 16);
    }

    #[test]
    fn only_different_words_of_one_bank_in_one_phase_conflict() {
        let lds =
            |target, operation, bytes, stride: u32| cost(target, operation, bytes, &ALL, (0..64).map(|n| n * stride));
        let of_stride = [(0, 1), (4, 1), (8, 2), (128, 32), (132, 1)];
        assert_eq!(of_stride.map(|(stride, _)| (stride, lds("gfx942", "lds_load", 4, stride))), of_stride);
        assert_eq!(lds("gfx950", "lds_load", 4, 256), 64);
        for target in ["gfx942", "gfx950", "gfx1200"] {
            assert_eq!([lds(target, "lds_load", 16, 16), lds(target, "lds_store", 16, 16)], [1, 1], "{target}");
        }
        assert_eq!(lds("gfx942", "lds_store", 16, 128), 8);
    }
}
