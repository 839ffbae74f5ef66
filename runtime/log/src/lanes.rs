//! Splits a journal into its lanes, and reads each as a stream of records.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::FileExt;

use crate::LogError;
use crate::journal::{BLOCK_BYTES, BLOCK_HEAD_BYTES, Header, Record};

/// The used part of a block.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    offset: u64,
    bytes: usize,
}

/// The header, and each lane's blocks as they are now. A writer that still runs only adds to them.
pub(crate) fn index(file: &File) -> Result<(Header, Vec<Vec<Extent>>), LogError> {
    let length = file.metadata()?.len();
    if length < Header::BYTES as u64 {
        return Err(LogError::Journal(0));
    }
    let mut bytes = [0; Header::BYTES];
    file.read_exact_at(&mut bytes, 0)?;
    let mut header = Header::parse(&bytes)?;
    header.records_lost |= length > BLOCK_BYTES as u64 && !length.is_multiple_of(BLOCK_BYTES as u64);

    let mut lanes = BTreeMap::<u32, (Vec<Extent>, bool)>::new();
    let last_head = length - BLOCK_HEAD_BYTES as u64;
    for block in (BLOCK_BYTES as u64..=last_head).step_by(BLOCK_BYTES) {
        let mut head = [[0; 4]; 2];
        file.read_exact_at(head.as_flattened_mut(), block)?;
        let [lane, used] = head.map(u32::from_le_bytes);
        if used as usize > BLOCK_BYTES - BLOCK_HEAD_BYTES {
            return Err(LogError::Journal(block));
        }
        let offset = block + BLOCK_HEAD_BYTES as u64;
        let bytes = u64::from(used).min(length - offset) as usize;
        // A block that is not full ends its lane, even if the writer has moved on since it was read.
        let (extents, ended) = lanes.entry(lane).or_default();
        if bytes > 0 && !*ended {
            extents.push(Extent { offset, bytes });
            *ended = bytes < BLOCK_BYTES - BLOCK_HEAD_BYTES;
        }
    }
    Ok((header, lanes.into_values().map(|(extents, _)| extents).collect()))
}

/// Reads one lane, one record ahead.
pub(crate) struct LaneReader<'file> {
    file: &'file File,
    extents: &'file [Extent],
    block: u64,
    buffer: Vec<u8>,
    at: usize,
    /// The time of `next`, or of the last record once there is no next.
    pub(crate) time_ns: u64,
    pub(crate) next: Option<Record<'static>>,
}

impl<'file> LaneReader<'file> {
    pub(crate) fn new(file: &'file File, extents: &'file [Extent]) -> Result<Self, LogError> {
        let mut lane = Self { file, extents, block: 0, buffer: Vec::new(), at: 0, time_ns: 0, next: None };
        lane.advance()?;
        Ok(lane)
    }

    /// The error for a record that makes no sense.
    pub(crate) fn damaged(&self) -> LogError {
        LogError::Journal(self.block)
    }

    /// Takes the next record.
    pub(crate) fn advance(&mut self) -> Result<Option<Record<'static>>, LogError> {
        let taken = self.next.take();
        loop {
            match postcard::take_from_bytes::<(u64, Record<'static>)>(&self.buffer[self.at..]) {
                Ok(((elapsed_ns, record), rest)) => {
                    self.at = self.buffer.len() - rest.len();
                    self.time_ns = self.time_ns.saturating_add(elapsed_ns);
                    self.next = Some(record);
                    return Ok(taken);
                }
                Err(postcard::Error::DeserializeUnexpectedEnd) => {
                    // Half a record at the very end is where the process died.
                    let Some((extent, later)) = self.extents.split_first() else { return Ok(taken) };
                    self.extents = later;
                    self.load(*extent)?;
                }
                Err(_) => return Err(self.damaged()),
            }
        }
    }

    fn load(&mut self, extent: Extent) -> Result<(), LogError> {
        self.buffer.drain(..std::mem::take(&mut self.at));
        let kept = self.buffer.len();
        self.buffer.resize(kept + extent.bytes, 0);
        self.block = extent.offset - BLOCK_HEAD_BYTES as u64;
        Ok(self.file.read_exact_at(&mut self.buffer[kept..], extent.offset)?)
    }
}
