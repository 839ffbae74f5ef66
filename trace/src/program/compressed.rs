//! Compressed bundles, and unpacking only as much of a stream as is wanted.

use std::io::{self, Cursor, Read};

use super::Cause;
use super::fields::Fields;
use crate::file::{Bytes, MAX_STREAM_BYTES};

pub(super) const MAGIC: &[u8] = b"CCOB";

/// 2 GiB, zstd's own most. Clang's long-distance matching uses 128 MiB.
const MAX_WINDOW_LOG: u32 = 31;

#[derive(Clone, Copy, Debug)]
pub(super) enum Method {
    Zlib,
    Zstd,
}

/// Compressed bytes.
#[derive(Clone, Debug)]
pub(super) struct Stream {
    pub method: Method,
    pub bytes: Bytes,
}

impl AsRef<[u8]> for Stream {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Stream {
    pub fn reader(&self) -> io::Result<Box<dyn Read>> {
        let input = Cursor::new(self.clone());
        Ok(match self.method {
            Method::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(input)),
            Method::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(input)?;
                decoder.window_log_max(MAX_WINDOW_LOG)?;
                Box::new(decoder)
            }
        })
    }
}

/// Passes over `skip` bytes of a stream and returns the next `size`.
pub(super) fn unpack(reader: &mut impl Read, skip: u64, size: u64) -> Result<Bytes, Cause> {
    if size > MAX_STREAM_BYTES {
        let limit = MAX_STREAM_BYTES >> 30;
        return Err(Cause::Unsupported(format!("a compressed code object of {size} bytes, over {limit} GiB,")));
    }
    let bytes = io::copy(&mut reader.take(skip), &mut io::sink())
        .and_then(|_| Bytes::read(reader.take(size)))
        .map_err(|error| Cause::damaged(format_args!("cannot unpack a code object: {error}")))?;
    (bytes.len() as u64 == size).then_some(bytes).ok_or_else(|| Cause::damaged("a compressed stream ends early"))
}

/// The stream of the compressed bundle that `bytes` start with, and the bundle's length with its header.
pub(super) fn split(bytes: &Bytes) -> Result<(Stream, u64), Cause> {
    let mut fields = Fields::at(bytes, MAGIC.len() as u64);
    let version = fields.u16("a compressed bundle's version")?;
    let method = fields.u16("a compressed bundle's method")?;
    let (header_size, stated_size) = match version {
        1 => (20, None),
        2 => (24, Some(fields.u32("a compressed bundle's size")?.into())),
        3 => (32, Some(fields.u64("a compressed bundle's size")?)),
        _ => return Err(Cause::Unsupported(format!("version {version} of the compressed bundle format"))),
    };
    let method = match method {
        0 => Method::Zlib,
        1 => Method::Zstd,
        _ => return Err(Cause::Unsupported(format!("compression method {method}"))),
    };
    let past_end = || Cause::damaged("a compressed bundle runs past the end");
    let rest = bytes.rest(header_size).ok_or_else(past_end)?;
    let stream_size = match stated_size {
        Some(size) => size.checked_sub(header_size),
        None => measure(method, &rest),
    };
    let bytes = stream_size.and_then(|size| rest.part(0, size)).ok_or_else(past_end)?;
    let size = header_size + bytes.len() as u64;
    Ok((Stream { method, bytes }, size))
}

/// Version 1 states no length, so the stream itself must say where it ends.
fn measure(method: Method, stream: &[u8]) -> Option<u64> {
    match method {
        Method::Zstd => zstd::zstd_safe::find_frame_compressed_size(stream).ok().map(|size| size as u64),
        Method::Zlib => {
            let mut decoder = flate2::bufread::ZlibDecoder::new(stream);
            io::copy(&mut decoder, &mut io::sink()).ok().map(|_| decoder.total_in())
        }
    }
}
