//! Little-endian fields, read in order from a slice or a decompressing stream.

use std::io::Read;

use super::Cause;

/// A reader whose errors name the field, and which knows how far it has come.
pub(super) struct Fields<R> {
    reader: R,
    position: u64,
}

impl<R: Read> Fields<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, position: 0 }
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn fill(&mut self, buffer: &mut [u8], field: &str) -> Result<(), Cause> {
        self.reader.read_exact(buffer).map_err(|error| Cause::damaged(format_args!("cannot read {field}: {error}")))?;
        self.position += buffer.len() as u64;
        Ok(())
    }

    pub fn array<const N: usize>(&mut self, field: &str) -> Result<[u8; N], Cause> {
        let mut bytes = [0; N];
        self.fill(&mut bytes, field).map(|()| bytes)
    }

    pub fn u16(&mut self, field: &str) -> Result<u16, Cause> {
        self.array(field).map(u16::from_le_bytes)
    }

    pub fn u32(&mut self, field: &str) -> Result<u32, Cause> {
        self.array(field).map(u32::from_le_bytes)
    }

    pub fn u64(&mut self, field: &str) -> Result<u64, Cause> {
        self.array(field).map(u64::from_le_bytes)
    }
}

impl<'data> Fields<&'data [u8]> {
    /// The fields from `offset` on. Past the end, the first read fails.
    pub fn at(bytes: &'data [u8], offset: u64) -> Self {
        let rest = usize::try_from(offset).ok().and_then(|offset| bytes.get(offset..));
        Self { reader: rest.unwrap_or_default(), position: offset }
    }
}
