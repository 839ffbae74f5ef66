//! The device code of a program: from a path to its code objects, their kernels and their ID tables.
//!
//! ```no_run
//! use sqtt_trace::program::{Program, TargetFilter};
//!
//! let program = Program::open("app".as_ref(), &TargetFilter::new(["gfx942"]))?;
//! for code_object in program.code_objects() {
//!     let code_object = code_object?;
//!     println!("{}: {} kernels", code_object.target(), code_object.kernels()?.len());
//! }
//! # Ok::<(), sqtt_trace::program::ProgramError>(())
//! ```

mod bundle;
pub mod code_json;
mod code_object;
mod compressed;
mod container;
pub mod cost;
mod elf;
mod error;
mod fields;
mod kernel;
mod kpack;
mod listing;
mod occupancy;
mod offload_binary;
mod scope_map;
mod target;

use std::collections::BTreeSet;
use std::num::NonZero;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub use code_object::CodeObject;
pub use elf::Section;
pub use error::{Cause, ProgramError};
pub use kernel::{Kernel, Resources};
pub use listing::{ListedTable, Listing};
pub use occupancy::{Limit, Occupancy};
pub(crate) use scope_map::function_at;
pub use scope_map::{Function, Layout, Place, ScopeMap, ScopeRange, ScopeSize};
pub use target::{TargetFilter, processor};

use crate::file::{self, Bytes};
use container::{Part, Search};

/// Each thread can hold a decompression window and a code object, so their number bounds memory.
const MAX_THREADS: usize = 8;
/// With less to read than this, starting threads costs more than it saves.
const MIN_PARALLEL_BYTES: usize = 1 << 20;

/// Where the wanted code objects of a file or folder lie. None is read or unpacked until it is asked for.
#[derive(Debug)]
pub struct Program {
    path: PathBuf,
    filter: TargetFilter,
    parts: Vec<Part>,
    other_targets: BTreeSet<String>,
    holds_bitcode: bool,
}

impl Program {
    /// Opens an executable, library, object, archive, bundle or code object, recognised by content.
    /// Of a folder, such as a capture, it takes the bare code objects in and below it.
    pub fn open(path: &Path, filter: &TargetFilter) -> Result<Self, ProgramError> {
        let unreadable = |error| ProgramError::new(path.display(), error);
        if path.is_dir() {
            Self::from_code_object_files(path, &file::files_under(path).map_err(unreadable)?, filter)
        } else {
            Self::from_bytes(path, Bytes::map(path).map_err(unreadable)?, filter)
        }
    }

    fn from_bytes(path: &Path, bytes: Bytes, filter: &TargetFilter) -> Result<Self, ProgramError> {
        let mut search = Search::new(filter);
        search.file(path, bytes)?;
        Ok(search.finish(path))
    }

    fn from_code_object_files(path: &Path, files: &[PathBuf], filter: &TargetFilter) -> Result<Self, ProgramError> {
        let mut search = Search::new(filter);
        for file in files {
            let bytes = Bytes::map(file).map_err(|error| ProgramError::new(file.display(), error))?;
            if elf::is_code_object(&bytes) {
                search.file(file, bytes)?;
            }
        }
        Ok(search.finish(path))
    }

    /// The code objects in file order, each read when the iterator reaches it.
    pub fn code_objects(&self) -> impl Iterator<Item = Result<CodeObject, ProgramError>> {
        self.parts.iter().flat_map(Part::load)
    }

    /// Applies `read` to every code object, on several threads and in bounded memory. Results keep file order.
    pub fn map<T: Send>(
        &self,
        read: impl Fn(&CodeObject) -> Result<T, ProgramError> + Sync,
    ) -> Result<Vec<T>, ProgramError> {
        let read_batch = |batch: &[Part]| {
            let results = batch.iter().flat_map(Part::load).map(|code_object| read(&code_object?)).collect();
            container::release_files(batch);
            results
        };
        let batches = container::batches(&self.parts);
        let is_large = batches.len() > 1 && self.parts.iter().map(Part::size).sum::<usize>() >= MIN_PARALLEL_BYTES;
        let pool = is_large.then(|| {
            let threads = std::thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS);
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().ok()
        });
        let results: Vec<Result<Vec<T>, _>> = match pool.flatten() {
            Some(pool) => pool.install(|| batches.into_par_iter().map(read_batch).collect()),
            None => batches.into_iter().map(read_batch).collect(),
        };
        Ok(results.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }

    /// Whether some device code is still LLVM bitcode, as in objects built with `-fgpu-rdc`.
    pub fn holds_bitcode(&self) -> bool {
        self.holds_bitcode
    }

    /// Fails, with the reason, if there is no code object to read.
    pub fn require_code(self) -> Result<Self, ProgramError> {
        let cause = match () {
            () if !self.parts.is_empty() => return Ok(self),
            () if !self.other_targets.is_empty() => self.filter.mismatch(self.other_targets),
            () if self.holds_bitcode => Cause::OnlyBitcode,
            () => Cause::NoDeviceCode,
        };
        Err(ProgramError::new(self.path.display(), cause))
    }
}
