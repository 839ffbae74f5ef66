//! The header of a clang offload bundle.

use std::io::Read;

use super::fields::Fields;
use super::{Cause, target};

pub(super) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";

const MAX_ENTRIES: u64 = 4096;
const MAX_ID_BYTES: u64 = 4096;

/// One AMD GPU payload of a bundle.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub target: String,
    /// From the start of the bundle.
    pub offset: u64,
    pub size: u64,
}

pub(super) struct Header {
    /// The AMD GPU entries, by offset.
    pub entries: Vec<Entry>,
    /// The length of the whole bundle, which no field states.
    pub bundle_size: u64,
}

pub(super) fn read_header(fields: &mut Fields<impl Read>) -> Result<Header, Cause> {
    if fields.array::<24>("the bundle's magic")? != MAGIC {
        return Err(Cause::damaged("the content is no offload bundle"));
    }
    let count = fields.u64("the bundle's entry count")?;
    if count > MAX_ENTRIES {
        return Err(Cause::damaged(format_args!("a bundle claims {count} entries; the limit is {MAX_ENTRIES}")));
    }
    let (mut entries, mut end) = (Vec::new(), 0);
    for _ in 0..count {
        let (offset, size) = (fields.u64("a bundle entry's offset")?, fields.u64("a bundle entry's size")?);
        let id_size = fields.u64("a bundle entry's ID length")?;
        if id_size > MAX_ID_BYTES {
            return Err(Cause::damaged(format_args!("a bundle entry's ID claims {id_size} bytes")));
        }
        let mut id = vec![0; id_size as usize];
        fields.fill(&mut id, "a bundle entry's ID")?;
        end = offset.saturating_add(size).max(end);
        if let Some(target) = target::from_offload_id(&String::from_utf8_lossy(&id)).filter(|_| size > 0) {
            entries.push(Entry { target: target.to_owned(), offset, size });
        }
    }
    entries.sort_by_key(|entry| entry.offset);
    entries
        .iter()
        .try_fold(fields.position(), |free, entry| {
            (entry.offset >= free).then(|| entry.offset.saturating_add(entry.size))
        })
        .ok_or_else(|| Cause::damaged("the entries of a bundle overlap"))?;
    Ok(Header { entries, bundle_size: end.max(fields.position()) })
}
