//! The layout of `host-<pid>.journal`, the file that a running process writes through shared mappings.
//!
//! The file is a row of equal blocks. The first holds the [`Header`]. Each other block belongs to one
//! lane, and starts with two little-endian `u32`s: the lane's number, and how many bytes are in use.
//! The used bytes of a lane's blocks form one stream of [`Record`]s, each after the nanoseconds since
//! the one before. One thread at a time writes a lane, so that logging takes no lock.
//!
//! The writer holds `flock` on the file for as long as it, or a child that it forked, lives.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::{Geometry, LaunchKind, LogError, Misuse, Regions, Skip, VERSION};

/// The file's extension.
pub const EXTENSION: &str = "journal";
/// The size of a block: a multiple of every page size.
pub const BLOCK_BYTES: usize = 64 * 1024;
/// The bytes before a block's records.
pub const BLOCK_HEAD_BYTES: usize = 8;
/// How many names a thread can refer to by number.
pub const NAME_SLOTS: usize = 256;

/// The first bytes of the file.
pub const MAGIC: [u8; 16] = *b"sqtt-launch-log\0";

/// The start of the file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Header {
    /// The process ID.
    pub pid: u32,
    /// How the program's pauses and resumes count.
    pub regions: Regions,
    /// See [`crate::Process::selecting`].
    pub selecting: bool,
    /// See [`crate::Process::exited`].
    pub exited: bool,
    /// See [`crate::Process::records_lost`].
    pub records_lost: bool,
    /// See [`crate::Process::bypassed`].
    pub bypassed: bool,
}

impl Header {
    /// The size of the stored form.
    pub const BYTES: usize = 30;

    /// The stored form.
    pub fn to_bytes(self) -> Vec<u8> {
        let Self { pid, regions, selecting, exited, records_lost, bypassed } = self;
        let flags = [regions.selected, regions.ref_count, selecting, exited, records_lost, bypassed].map(u8::from);
        [&MAGIC[..], &VERSION.to_le_bytes(), &pid.to_le_bytes(), &flags].concat()
    }

    pub(crate) fn parse(bytes: &[u8; Self::BYTES]) -> Result<Self, LogError> {
        let word = |at: usize| u32::from_le_bytes(std::array::from_fn(|byte| bytes[at + byte]));
        if !bytes.starts_with(&MAGIC) {
            return Err(LogError::Journal(0));
        }
        if word(16) != VERSION {
            return Err(LogError::Version(word(16)));
        }
        let [selected, ref_count, selecting, exited, records_lost, bypassed] =
            std::array::from_fn(|flag| bytes[24 + flag] != 0);
        Ok(Self { pid: word(20), regions: Regions { selected, ref_count }, selecting, exited, records_lost, bypassed })
    }
}

/// A launch as the journal stores it. See [`crate::Launch`] for the fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the fields are those of Launch")]
pub struct LaunchRecord {
    /// The number that a [`Record::Kernel`] gave.
    pub kernel: u32,
    pub kind: LaunchKind,
    pub geometry: Geometry,
    pub shared_bytes: u64,
    pub stream: u64,
    /// `None` if collection was off; 0 if it had been on from the start.
    pub window: Option<u32>,
    pub skipped: Option<Skip>,
}

/// One record, stored in postcard's encoding: new variants go at the end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Record<'text> {
    /// The lane passes to the thread with this ID.
    Thread(u32),
    /// Puts a text in a name slot.
    Name(u8, Cow<'text, str>),
    /// Pushes a range with the name in a slot.
    Push(u8),
    /// Pops a range.
    Pop,
    /// Pushes a range that the parent process had open at the fork.
    Inherit(u8),
    /// Marks an instant with the name in a slot.
    Mark(u8),
    /// Starts the range with an ID and the name in a slot.
    Start(u64, u8),
    /// Stops the range with an ID.
    Stop(u64),
    /// Gives a number to a kernel's symbol. It is the next unused number, or one to use again.
    Kernel(u32, Cow<'text, str>),
    /// A launch, written before the call so that a crash inside it is seen.
    Launch(LaunchRecord),
    /// Follows a launch that failed or raced.
    Outcome {
        /// HIP's result.
        status: u32,
        /// See [`crate::Launch::raced`].
        raced: bool,
    },
    /// So many wrong uses of ROCTx.
    Misuse(Misuse, u64),
    /// Labels this thread.
    ThreadName(Cow<'text, str>),
    /// Labels a stream.
    StreamName(u64, Cow<'text, str>),
    /// Puts a text in a name slot: the start of another slot's, then a rest. Numbered names differ only at the end.
    NameLike {
        /// The slot to fill.
        slot: u8,
        /// The slot whose text it starts like.
        like: u8,
        /// How many bytes of that.
        shared: usize,
        /// What follows them.
        rest: Cow<'text, str>,
    },
}

impl Record<'_> {
    /// Appends the stored form of a record made `elapsed_ns` after the lane's last.
    #[inline]
    pub fn encode(&self, elapsed_ns: u64, bytes: &mut Vec<u8>) {
        // Only sequences of unknown length can fail, and a record has none.
        let _ = postcard::serialize_with_flavor(&(elapsed_ns, self), Append(bytes));
    }
}

struct Append<'bytes>(&'bytes mut Vec<u8>);

impl postcard::ser_flavors::Flavor for Append<'_> {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        // Most numbers are one byte, for which a call to `memcpy` would be most of the cost.
        match bytes {
            [byte] => self.0.push(*byte),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}
