//! What is known of a trace once it has been read to its end.

use std::fmt;

use super::{CodeObject, RealTime};

/// Totals of one trace file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// Wave starts, without context switches.
    pub waves_started: u64,
    /// Wave ends, without context switches.
    pub waves_ended: u64,
    /// Waves that started and were lost from sight before their end.
    pub waves_cut_off: u64,
    /// Waves that ended and whose start is missing. Their kernel is unknown.
    pub waves_without_start: u64,
    /// Words that waves sent.
    pub records: u64,
    /// Words whose wave is unknown: it began before the trace, or lived through a loss of packets.
    pub records_without_wave: u64,
    /// How often the hardware dropped tokens.
    pub packets_lost: u64,
    /// Dispatches that began.
    pub dispatches: u32,
    /// The time of the last whole token.
    pub last_time: u64,
    /// Whether the file ends inside a token. One sound file in five does.
    pub cut_last_token: bool,
    /// The code objects that were announced, by ID and without repeats.
    pub code_objects: Vec<CodeObject>,
    /// The first and the last reading of the real-time counter.
    pub real_time: Option<[RealTime; 2]>,
    /// The rate of that counter, if the profiler announced it.
    pub real_time_hz: Option<u64>,
    /// Set if the stream is corrupt. Decoding stopped there; the totals cover what came before.
    pub damage: Option<Damage>,
}

impl Summary {
    /// Whether every wave and every word in the trace is accounted for.
    pub fn is_complete(&self) -> bool {
        let missing = [self.waves_cut_off, self.waves_without_start, self.records_without_wave, self.packets_lost];
        missing == [0; 4] && self.damage.is_none()
    }
}

/// Something that no GPU writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Damage {
    /// The byte of the file at which it was found.
    pub offset: u64,
    /// What it is.
    pub cause: &'static str,
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the trace is corrupt at byte {}: {}", self.offset, self.cause)
    }
}

/// Why a file cannot be decoded at all. The caller adds its name.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Reading failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// There is not even a header.
    #[error("the trace is empty or cut short: it has {0} bytes, and the header alone takes 8")]
    TooShort(u64),
    /// The header is zero, as in a buffer that the GPU never wrote.
    #[error("the trace starts with zeros: the GPU wrote nothing to this buffer, so record it again")]
    Zeros,
    /// The header is that of no known GPU.
    #[error("not a thread trace of gfx9 to gfx12: its header is {0:#018x}")]
    UnknownHeader(u64),
}
