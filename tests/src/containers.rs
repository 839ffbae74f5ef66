//! Writes the containers of device code that no compiler here makes, and large ones quickly.

use std::io::Write;

/// A plain offload bundle of `(target, payload)` pairs.
pub fn bundle(entries: &[(&str, &[u8])]) -> Vec<u8> {
    const ALIGNMENT: usize = 4096;
    let mut header = b"__CLANG_OFFLOAD_BUNDLE__".to_vec();
    header.extend((entries.len() as u64).to_le_bytes());
    let mut bundle = vec![0; ALIGNMENT];
    for (target, payload) in entries {
        bundle.resize(bundle.len().next_multiple_of(ALIGNMENT), 0);
        let id = format!("hipv4-amdgcn-amd-amdhsa--{target}");
        header.extend([bundle.len(), payload.len(), id.len()].map(|field| (field as u64).to_le_bytes()).concat());
        header.extend(id.bytes());
        bundle.extend(*payload);
    }
    bundle[..header.len()].copy_from_slice(&header);
    bundle
}

/// A compression method, with its number in a compressed bundle.
#[derive(Clone, Copy, Debug)]
pub enum Method {
    /// zlib.
    Zlib = 0,
    /// zstd.
    Zstd = 1,
}

impl Method {
    /// One stream of these bytes.
    pub fn compress(self, bytes: &[u8]) -> Vec<u8> {
        match self {
            Self::Zstd => zstd::bulk::compress(bytes, 3).expect("zstd takes any bytes"),
            Self::Zlib => {
                let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
                encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("zlib takes any bytes")
            }
        }
    }
}

/// A compressed bundle round a stream that unpacks to `plain_size` bytes. Its hash is zero.
pub fn compressed_bundle(version: u16, method: Method, plain_size: usize, stream: &[u8]) -> Vec<u8> {
    let sizes = match version {
        1 => (plain_size as u32).to_le_bytes().to_vec(),
        2 => [stream.len() + 24, plain_size].map(|size| (size as u32).to_le_bytes()).concat(),
        _ => [stream.len() + 32, plain_size].map(|size| (size as u64).to_le_bytes()).concat(),
    };
    [b"CCOB", &version.to_le_bytes()[..], &(method as u16).to_le_bytes(), &sizes, &[0; 8], stream].concat()
}
