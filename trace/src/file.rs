//! Files: reading one as shared bytes, replacing one in a single step, and listing a folder's.

use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::ops::{Deref, Range};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use memmap2::{Mmap, UncheckedAdvice};

/// The most that is read from a pipe or unpacked into one piece.
pub const MAX_STREAM_BYTES: u64 = 4 << 30;
/// A longer stream goes to a temporary file, so that memory stays bounded.
const MAX_HEAP_BYTES: u64 = 64 << 20;
/// In this time a parser passes some megabytes.
const RELEASE_INTERVAL: Duration = Duration::from_millis(4);

enum Storage {
    Mapped(Mmap),
    Heap(Vec<u8>),
}

/// Bytes that are cheap to clone and to cut: a part of a mapped file or of a buffer.
#[derive(Clone)]
pub struct Bytes {
    storage: Arc<Storage>,
    range: Range<usize>,
}

impl Bytes {
    /// The content of a file or a pipe. A file is mapped, so only the parts that are used are read.
    pub fn map(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        match file.metadata()?.file_type() {
            kind if kind.is_file() => Self::map_file(&file),
            kind if kind.is_fifo() => Self::read(file),
            kind if kind.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            _ => Err(io::Error::other("it is neither a file nor a pipe")),
        }
    }

    /// The rest of a stream, up to [`MAX_STREAM_BYTES`].
    pub fn read(mut stream: impl Read) -> io::Result<Self> {
        let mut start = Vec::new();
        if (stream.by_ref().take(MAX_HEAP_BYTES).read_to_end(&mut start)? as u64) < MAX_HEAP_BYTES {
            return Ok(start.into());
        }
        let mut file = tempfile::tempfile()?;
        if io::copy(&mut start.chain(stream).take(MAX_STREAM_BYTES + 1), &mut file)? > MAX_STREAM_BYTES {
            return Err(io::Error::other(format!("it is longer than the limit of {} GiB", MAX_STREAM_BYTES >> 30)));
        }
        Self::map_file(&file)
    }

    fn map_file(file: &File) -> io::Result<Self> {
        // SAFETY: the mapping is read-only. Like every tool that maps its input, we rely on nobody
        // rewriting the file in place meanwhile; compilers and linkers replace their output.
        let map = unsafe { Mmap::map(file)? };
        Ok(Self { range: 0..map.len(), storage: Arc::new(Storage::Mapped(map)) })
    }

    /// The `size` bytes at `offset`, if they are all there.
    pub fn part(&self, offset: u64, size: u64) -> Option<Self> {
        let end = offset.checked_add(size).filter(|&end| end <= self.len() as u64)?;
        let range = self.range.start + offset as usize..self.range.start + end as usize;
        Some(Self { storage: self.storage.clone(), range })
    }

    /// The bytes from `offset` on, if it is not past the end.
    pub fn rest(&self, offset: u64) -> Option<Self> {
        self.part(offset, (self.len() as u64).checked_sub(offset)?)
    }

    /// Whether both are parts of one file or buffer.
    pub fn shares_storage(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage)
    }

    /// Runs `read`, which goes through the bytes once, and lets go of the pages behind it. Memory then stays
    /// bounded however large the file is, with a parser that takes a slice.
    pub fn stream<T>(&self, read: impl FnOnce(&[u8]) -> T) -> T {
        if self.len() as u64 <= MAX_HEAP_BYTES {
            return read(self);
        }
        std::thread::scope(|scope| {
            let (_reading, is_done) = mpsc::channel::<()>();
            scope.spawn(move || {
                while is_done.recv_timeout(RELEASE_INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
                    self.release_file();
                }
                self.release_file();
            });
            read(self)
        })
    }

    /// Lets go of the mapped file's pages in memory. They are read again if they are used again.
    pub fn release_file(&self) {
        if let Storage::Mapped(map) = &*self.storage {
            // SAFETY: the mapping is shared and read-only, so the same bytes come back from the file.
            let _ = unsafe { map.unchecked_advise(UncheckedAdvice::DontNeed) };
        }
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self { range: 0..bytes.len(), storage: Arc::new(Storage::Heap(bytes)) }
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &*self.storage {
            Storage::Mapped(map) => &map[self.range.clone()],
            Storage::Heap(bytes) => &bytes[self.range.clone()],
        }
    }
}

impl std::fmt::Debug for Bytes {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{} bytes", self.len())
    }
}

/// Writes a file that appears only once it is complete. A new file gets `mode`, less the umask; an existing
/// one keeps its own.
pub fn replace(path: &Path, mode: u32, write: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // A device or a pipe, such as /dev/stdout, must not be renamed over.
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return write(&File::create(path)?);
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    let draft = tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    write(draft.as_file())?;
    draft.persist(&path).map(drop).map_err(|failure| failure.error)
}

/// Every file in and below a folder, sorted by path. Links to files count; links to folders are not followed.
pub fn files_under(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let (mut files, mut folders) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(folder) = folders.pop() {
        let named = |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", folder.display()));
        for entry in fs::read_dir(&folder).map_err(named)? {
            let entry = entry?;
            match entry.file_type()? {
                kind if kind.is_dir() => folders.push(entry.path()),
                kind if kind.is_file() || entry.path().is_file() => files.push(entry.path()),
                _ => {}
            }
        }
    }
    files.sort();
    Ok(files)
}

/// The start of a file in lower case, to tell its kind by. What is read from a pipe here would be lost to its
/// real reader, so a pipe has none.
pub(crate) fn lowercase_head(path: &Path) -> Option<String> {
    const HEAD_BYTES: u64 = 1024;
    let mut head = Vec::new();
    File::open(path.is_file().then_some(path)?).ok()?.take(HEAD_BYTES).read_to_end(&mut head).ok()?;
    Some(String::from_utf8_lossy(&head).to_ascii_lowercase())
}

/// Text without the byte order mark that some editors put first.
pub fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}
