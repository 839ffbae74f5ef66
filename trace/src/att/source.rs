//! The bytes of a trace, read piece by piece so that memory does not grow with the file.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

pub(super) enum Source<'a> {
    Memory(Cow<'a, [u8]>),
    File { file: File, size: u64 },
}

impl Source<'_> {
    /// A pipe cannot be read twice, so it is held in memory, up to this size.
    const MAX_PIPED_BYTES: u64 = 4 << 30;

    /// Opens a file or a pipe. A pipe is read to its end only if `is_trace` accepts its first bytes.
    pub fn open(path: &Path, is_trace: impl Fn(&[u8]) -> bool) -> io::Result<Self> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.is_file() {
            return Ok(Self::File { file, size: metadata.len() });
        }
        let mut bytes = Vec::new();
        (&file).take(8).read_to_end(&mut bytes)?;
        if is_trace(&bytes) && file.take(Self::MAX_PIPED_BYTES).read_to_end(&mut bytes)? as u64 == Self::MAX_PIPED_BYTES
        {
            return Err(io::Error::other("a trace of more than 4 GiB must be a file, not a pipe"));
        }
        Ok(Self::Memory(bytes.into()))
    }

    pub fn size(&self) -> u64 {
        match self {
            Self::Memory(bytes) => bytes.len() as u64,
            Self::File { size, .. } => *size,
        }
    }

    /// Whether one of the patterns, each shorter than 16 bytes, occurs anywhere.
    pub fn contains_any(&self, patterns: [&[u8]; 2]) -> io::Result<bool> {
        const STEP: usize = 1 << 16;
        let (finders, mut block) = (patterns.map(memchr::memmem::Finder::new), vec![0; STEP + 16]);
        for offset in (0..self.size()).step_by(STEP) {
            let length = self.read(offset, &mut block)?;
            if finders.iter().any(|finder| finder.find(&block[..length]).is_some()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Fills `buffer` from `offset`, with zeros past the end. Returns how many bytes are the file's.
    pub fn read(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let offset = offset.min(self.size());
        let length = (self.size() - offset).min(buffer.len() as u64) as usize;
        let (data, padding) = buffer.split_at_mut(length);
        match self {
            Self::Memory(bytes) => data.copy_from_slice(&bytes[offset as usize..][..length]),
            Self::File { file, .. } => file.read_exact_at(data, offset)?,
        }
        padding.fill(0);
        Ok(length)
    }
}
