//! The memory that waves share: global allocations, and a workgroup's LDS.

use super::{Result, Space};

/// The high words of the flat addresses of LDS and of a lane's stack.
pub(super) const LDS_APERTURE: u64 = 0x1000;
pub(super) const SCRATCH_APERTURE: u64 = 0x2000;
/// Where the code object is loaded: the first allocation.
pub(super) const IMAGE_BASE: u64 = 0x7F00_0000_0000;
/// Allocations lie this far apart, so that a stray access meets none.
const SPACING: u64 = 0x1_0000_1000;
/// Registers, LDS and stacks start as this, so that a read before a write shows.
pub(super) const POISON: u32 = 0xDEAD_5EED;

#[derive(Default)]
pub(super) struct Memory {
    allocations: Vec<Vec<u8>>,
    pub lds: Vec<u8>,
}

impl Memory {
    pub fn allocate(&mut self, content: Vec<u8>) -> u64 {
        self.allocations.push(content);
        IMAGE_BASE + SPACING * (self.allocations.len() as u64 - 1)
    }

    /// The bytes from `address` to the end of its allocation.
    pub fn global(&mut self, address: u64) -> Result<&mut [u8]> {
        let offset = address.wrapping_sub(IMAGE_BASE);
        let allocation = self.allocations.get_mut((offset / SPACING) as usize);
        let rest = allocation.and_then(|bytes| bytes.get_mut((offset % SPACING) as usize..));
        rest.filter(|rest| !rest.is_empty()).ok_or_else(|| format!("{address:#x} is out of bounds"))
    }
}

/// The space that a flat address points into, and the address there.
pub(super) fn resolve_flat(address: u64) -> (Space, u64) {
    match address >> 32 {
        LDS_APERTURE => (Space::Lds, address & 0xFFFF_FFFF),
        SCRATCH_APERTURE => (Space::Scratch, address & 0xFFFF_FFFF),
        _ => (Space::Global, address),
    }
}

pub(super) fn poisoned(bytes: usize) -> Vec<u8> {
    POISON.to_le_bytes().repeat(bytes.div_ceil(4))
}

pub(super) fn little_endian(bytes: &[u8]) -> u128 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u128::from(byte))
}
