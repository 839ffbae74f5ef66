//! kpack archives, into which ROCm's split packages move a library's device code.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Cause;
use super::fields::Fields;
use crate::file::Bytes;

pub(super) const MAGIC: &[u8] = b"KPAK";
/// The section of a host file that says where its device code went.
pub(super) const REFERENCE_SECTION: &str = ".rocm_kpack_ref";

#[derive(Deserialize)]
struct Contents {
    toc: BTreeMap<String, BTreeMap<String, Item>>,
    compression_scheme: Option<String>,
    #[serde(default)]
    blobs: Vec<Blob>,
    #[serde(default)]
    zstd_offset: u64,
}

#[derive(Deserialize)]
struct Item {
    ordinal: usize,
    #[serde(default)]
    original_size: u64,
}

#[derive(Deserialize)]
struct Blob {
    offset: u64,
    size: u64,
}

/// One code object of an archive.
pub(super) struct Entry {
    /// The host file's name, then `#` and the index of the bundle in it.
    pub name: String,
    pub target: String,
    pub bytes: Bytes,
    /// The size after unpacking, if `bytes` are a zstd frame.
    pub unpacked_size: Option<u64>,
}

pub(super) fn entries(archive: &Bytes) -> Result<Vec<Entry>, Cause> {
    let mut header = Fields::at(archive, MAGIC.len() as u64);
    let version = header.u32("the kpack version")?;
    if version != 1 {
        return Err(Cause::Unsupported(format!("version {version} of the kpack format")));
    }
    let past_end = || Cause::damaged("a kpack entry lies past the end");
    let contents = archive.rest(header.u64("the offset of the kpack contents")?).ok_or_else(past_end)?;
    let contents: Contents = rmp_serde::from_slice(&contents).map_err(Cause::damaged)?;
    let (blobs, is_compressed) = match contents.compression_scheme.as_deref() {
        None | Some("none") => (contents.blobs, false),
        Some("zstd-per-kernel") => (frames(archive, contents.zstd_offset)?, true),
        Some(scheme) => return Err(Cause::Unsupported(format!("the kpack compression scheme {scheme:?}"))),
    };
    let mut entries = Vec::new();
    for (name, targets) in contents.toc {
        for (target, item) in targets {
            let bytes = blobs.get(item.ordinal).and_then(|blob| archive.part(blob.offset, blob.size));
            let unpacked_size = is_compressed.then_some(item.original_size);
            entries.push(Entry { name: name.clone(), target, bytes: bytes.ok_or_else(past_end)?, unpacked_size });
        }
    }
    Ok(entries)
}

fn frames(archive: &[u8], start: u64) -> Result<Vec<Blob>, Cause> {
    let count = Fields::at(archive, start).u32("the kpack frame count")?;
    let mut next = start + 4;
    let frame = |_| {
        let frame = Blob { size: Fields::at(archive, next).u32("a kpack frame's size")?.into(), offset: next + 4 };
        next = frame.offset + frame.size;
        Ok(frame)
    };
    (0..count).map(frame).collect()
}

/// The content of [`REFERENCE_SECTION`].
#[derive(Deserialize)]
pub(super) struct Reference {
    kernel_name: String,
    kpack_search_paths: Vec<String>,
}

impl Reference {
    pub fn parse(section: &[u8]) -> Result<Self, Cause> {
        rmp_serde::from_slice(section).map_err(|error| Cause::damaged(format_args!("{REFERENCE_SECTION}: {error}")))
    }

    /// Whether an entry belongs to the host file.
    pub fn owns(&self, entry: &Entry) -> bool {
        entry.name.rsplit_once('#').map_or(&*entry.name, |(name, _)| name) == self.kernel_name
    }

    /// The installed archives, for whichever targets. The search paths count from the host file's folder.
    pub fn archives(&self, host_file: &Path) -> Result<Vec<PathBuf>, Cause> {
        let host_file = host_file.canonicalize()?;
        let folder = glob::Pattern::escape(&host_file.parent().unwrap_or(&host_file).to_string_lossy());
        let mut archives = Vec::new();
        for search_path in &self.kpack_search_paths {
            let pattern = Path::new(&folder).join(glob::Pattern::escape(search_path).replace("@GFXARCH@", "*"));
            let matches = glob::glob(&pattern.to_string_lossy()).map_err(Cause::damaged)?;
            archives.extend(matches.flatten().filter_map(|path| path.canonicalize().ok()));
        }
        archives.sort();
        archives.dedup();
        if archives.is_empty() {
            let paths = self.kpack_search_paths.join(", ");
            return Err(Cause::Missing(format!("its device code is in a kpack archive, and none is at {paths}")));
        }
        Ok(archives)
    }
}
