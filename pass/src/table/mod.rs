//! Writes the ID table: into the code object, and into `SQTT_IDS_FILE`.

pub(crate) mod embed;
pub(crate) mod ids_file;

/// A hash that every build and release computes alike: FNV-1a, with its high half folded in.
pub(crate) fn stable_hash(bytes: &[u8]) -> u64 {
    let hash = bytes
        .iter()
        .fold(0xCBF2_9CE4_8422_2325_u64, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3));
    hash ^ hash >> 32
}
