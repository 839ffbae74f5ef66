//! What a code object asks of the GPU.

use object::{Object, ObjectSymbol, SymbolKind};
use sqtt_trace::program::{self, Occupancy};

use crate::CodeObject;

/// The resources of a code object's first kernel, and the size of all its functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint {
    /// Vector registers, accumulation registers included.
    pub vgprs: u32,
    /// Waves a SIMD.
    pub waves: u32,
    /// Scratch bytes a lane.
    pub scratch_bytes: u32,
    /// Spilled registers of both kinds.
    pub spills: u32,
    /// Bytes of machine code, without padding.
    pub code_bytes: u64,
}

impl Footprint {
    /// Reads the metadata and the symbols.
    pub fn of(object: &CodeObject) -> Self {
        let read = program::CodeObject::open(object.path()).expect("the code object is readable");
        let resources = read.kernels().expect("the metadata is readable").remove(0).resources;
        let elf = object.elf();
        Self {
            vgprs: resources.vgprs,
            waves: Occupancy::of(read.target(), &resources).expect("the target is known").waves,
            scratch_bytes: resources.scratch_bytes,
            spills: resources.vgpr_spills + resources.sgpr_spills,
            code_bytes: elf
                .symbols()
                .filter(|symbol| symbol.kind() == SymbolKind::Text)
                .map(|symbol| symbol.size())
                .sum(),
        }
    }

    /// Whether this build spills more than `plain`.
    pub fn spills_more_than(&self, plain: &Self) -> bool {
        self.scratch_bytes > plain.scratch_bytes || self.spills > plain.spills
    }
}
