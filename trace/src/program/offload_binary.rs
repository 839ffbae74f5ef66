//! LLVM's offload binary, which the new offload driver wraps round each target's image.

use std::ffi::CStr;

use super::Cause;
use super::fields::Fields;
use crate::file::Bytes;

pub(super) const MAGIC: &[u8] = b"\x10\xff\x10\xad";

/// The image of the offload binary that `bytes` start with, if it is for an AMD GPU, and the binary's length.
pub(super) fn split(bytes: &Bytes) -> Result<(Option<Bytes>, u64), Cause> {
    let mut header = Fields::at(bytes, MAGIC.len() as u64);
    let version = header.u32("an offload binary's version")?;
    if version != 1 {
        return Err(Cause::Unsupported(format!("version {version} of LLVM's offload binary format")));
    }
    let size = header.u64("an offload binary's size")?;
    let past_end = || Cause::damaged("an offload binary runs past the end");
    let binary = bytes.part(0, size).ok_or_else(past_end)?;
    let mut entry = Fields::at(&binary, header.u64("an offload binary's entry offset")?);
    // The kinds are of no use: their numbers changed between LLVM releases under the same version.
    entry.array::<8>("an offload entry's kinds")?;
    let mut strings = Fields::at(&binary, entry.u64("an offload entry's string table")?);
    let string_count = entry.u64("an offload entry's string count")?;
    let (image_offset, image_size) = (entry.u64("an image's offset")?, entry.u64("an image's size")?);
    let string = |offset: u64| Some(CStr::from_bytes_until_nul(binary.get(offset as usize..)?).ok()?.to_bytes());
    for _ in 0..string_count {
        let (key, value) = (strings.u64("an offload entry's key")?, strings.u64("an offload entry's value")?);
        if string(key) == Some(b"triple") && string(value).is_some_and(|triple| triple.starts_with(b"amdgcn")) {
            return Ok((Some(binary.part(image_offset, image_size).ok_or_else(past_end)?), size));
        }
    }
    Ok((None, size))
}
