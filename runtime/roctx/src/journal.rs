//! Writes the journal through shared mappings, so that the kernel keeps each record if the process dies.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU32, Ordering};

use sqtt_launch_log::journal::{BLOCK_BYTES, BLOCK_HEAD_BYTES, EXTENSION, Header};

/// One mapped block of the file.
struct Mapping(NonNull<u8>);

// SAFETY: a mapping is plain memory with one owner.
unsafe impl Send for Mapping {}

impl Mapping {
    fn new(file: &File, offset: u64) -> io::Result<Self> {
        let (access, file) = (libc::PROT_READ | libc::PROT_WRITE, file.as_raw_fd());
        // SAFETY: the kernel chooses the address, so nothing is replaced.
        let address = unsafe { libc::mmap(ptr::null_mut(), BLOCK_BYTES, access, libc::MAP_SHARED, file, offset as _) };
        let address = NonNull::new(address.cast()).filter(|_| address != libc::MAP_FAILED);
        address.map(Self).ok_or_else(io::Error::last_os_error)
    }

    #[inline]
    fn write(&mut self, at: usize, bytes: &[u8]) {
        assert!(at + bytes.len() <= BLOCK_BYTES);
        // SAFETY: the range lies in the mapping, and the file has space for it.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), self.0.as_ptr().add(at), bytes.len()) };
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the only pointer to the mapping.
        unsafe { libc::munmap(self.0.as_ptr().cast(), BLOCK_BYTES) };
    }
}

/// The block that a lane is filling.
pub(crate) struct Block {
    mapping: Mapping,
    used: usize,
}

impl Block {
    /// Appends as much as fits, and returns the rest.
    #[inline]
    pub(crate) fn append<'bytes>(&mut self, bytes: &'bytes [u8]) -> &'bytes [u8] {
        let (fitting, rest) = bytes.split_at(bytes.len().min(BLOCK_BYTES - BLOCK_HEAD_BYTES - self.used));
        self.mapping.write(BLOCK_HEAD_BYTES + self.used, fitting);
        self.used += fitting.len();
        // SAFETY: the count is the second aligned word of the mapping.
        let count = unsafe { AtomicU32::from_ptr(self.mapping.0.as_ptr().cast::<u32>().add(1)) };
        count.store((self.used as u32).to_le(), Ordering::Release);
        rest
    }
}

/// The journal of this process. It keeps no descriptor open, since programs close and reuse those.
pub(crate) struct Journal {
    path: PathBuf,
    header: Header,
    /// The mapping also holds the file's lock, until the process and its children of `fork` have ended.
    first_block: Mapping,
    length: u64,
}

impl Journal {
    pub(crate) fn create(folder: &Path, header: Header) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        check_size_limit(BLOCK_BYTES as u64)?;
        let (path, mut file) = create_unused(folder, header.pid)?;
        // Some network file systems have no locks. Only `record`'s wait for late processes depends on it.
        let _ = file.lock();
        let mapped = file.write_all(&header.to_bytes()).and_then(|()| Mapping::new(&file, 0));
        let first_block = mapped.inspect_err(|_| drop(fs::remove_file(&path)))?;
        Ok(Self { path, header, first_block, length: BLOCK_BYTES as u64 })
    }

    pub(crate) fn update_header(&mut self, change: impl FnOnce(&mut Header)) {
        change(&mut self.header);
        self.first_block.write(0, &self.header.to_bytes());
    }

    pub(crate) fn add_block(&mut self, lane: u32) -> io::Result<Block> {
        check_size_limit(self.length + BLOCK_BYTES as u64)?;
        let file = OpenOptions::new().read(true).write(true).open(&self.path)?;
        // Real zeros, not a hole: a full disk is then an error here, instead of SIGBUS at a later store.
        static ZEROS: [u8; BLOCK_BYTES] = [0; BLOCK_BYTES];
        std::os::unix::fs::FileExt::write_all_at(&file, &ZEROS, self.length)?;
        let mut mapping = Mapping::new(&file, self.length)?;
        self.length += BLOCK_BYTES as u64;
        mapping.write(0, &lane.to_le_bytes());
        Ok(Block { mapping, used: 0 })
    }
}

/// `exec` keeps a process's ID, and IDs are used again, so a name may be taken.
fn create_unused(folder: &Path, pid: u32) -> io::Result<(PathBuf, File)> {
    let mut stem = format!("host-{pid}");
    for attempt in 2.. {
        let path = folder.join(format!("{stem}.{EXTENSION}"));
        if !path.with_extension("json").exists() {
            match File::create_new(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                created => return Ok((path, created?)),
            }
        }
        stem = format!("host-{pid}-{attempt}");
    }
    Err(io::ErrorKind::AlreadyExists.into())
}

/// Writing past `ulimit -f` would kill the program with SIGXFSZ.
fn check_size_limit(length: u64) -> io::Result<()> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` is valid to write.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &raw mut limit) };
    if length > limit.rlim_cur { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(()) }
}
