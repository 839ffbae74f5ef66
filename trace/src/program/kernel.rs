//! The kernels of a code object: its metadata note, joined with its symbols and kernel descriptors.

use std::collections::HashMap;

use object::LittleEndian as Le;
use object::elf::{SHT_DYNSYM, SHT_SYMTAB};
use object::read::elf::{SectionHeader, Sym};
use object::{SectionIndex, SymbolIndex};
use serde::Deserialize;

use super::elf::Elf;
use super::fields::Fields;
use super::{Cause, target};

const NOTE_OWNER: &[u8] = b"AMDGPU";
const NOTE_TYPE_METADATA: u32 = 32;
const DESCRIPTOR_RSRC1_OFFSET: u64 = 48;

/// A kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    /// The mangled name, without `.kd`.
    pub symbol: String,
    /// The ELF address of its first instruction.
    pub address: u64,
    /// The bytes of its own code, without functions that it calls.
    pub size: u64,
    /// The ELF address of its 64-byte descriptor.
    pub descriptor_address: u64,
    /// What each wave and workgroup needs.
    pub resources: Resources,
}

/// What a kernel needs of the GPU, as the compiler states it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resources {
    /// Vector registers, accumulation registers included.
    pub vgprs: u32,
    /// Accumulation registers.
    pub agprs: u32,
    /// Scalar registers, reserved ones included.
    pub sgprs: u32,
    /// Vector register spills in the kernel's own code.
    pub vgpr_spills: u32,
    /// Scalar register spills in the kernel's own code.
    pub sgpr_spills: u32,
    /// Scratch bytes for each lane.
    pub scratch_bytes: u32,
    /// Whether the stack can outgrow `scratch_bytes`.
    pub dynamic_stack: bool,
    /// Static LDS bytes for each workgroup. A launch can add more.
    pub lds_bytes: u32,
    /// Lanes in a wave.
    pub wave_size: u32,
    /// The fewest work-items that a launch may put in a workgroup.
    pub min_workgroup_size: u32,
    /// The most work-items that a launch may put in a workgroup.
    pub max_workgroup_size: u32,
    /// From gfx10: whether a workgroup can spread over both CUs of a WGP.
    pub wgp_mode: bool,
    /// The blocks of vector registers that the descriptor asks for. `amdgpu_waves_per_eu` can raise it above the use.
    pub vgpr_blocks: u32,
}

#[derive(Deserialize)]
struct Metadata<'data> {
    #[serde(rename = "amdhsa.target")]
    target: Option<&'data str>,
    #[serde(rename = "amdhsa.kernels", default, borrow)]
    kernels: Vec<KernelMetadata<'data>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct KernelMetadata<'data> {
    #[serde(rename = ".symbol")]
    descriptor: &'data str,
    #[serde(rename = ".vgpr_count")]
    vgprs: u32,
    #[serde(rename = ".agpr_count")]
    agprs: u32,
    #[serde(rename = ".sgpr_count")]
    sgprs: u32,
    #[serde(rename = ".vgpr_spill_count")]
    vgpr_spills: u32,
    #[serde(rename = ".sgpr_spill_count")]
    sgpr_spills: u32,
    #[serde(rename = ".private_segment_fixed_size")]
    scratch_bytes: u32,
    #[serde(rename = ".uses_dynamic_stack")]
    dynamic_stack: bool,
    #[serde(rename = ".group_segment_fixed_size")]
    lds_bytes: u32,
    #[serde(rename = ".wavefront_size")]
    wave_size: u32,
    #[serde(rename = ".max_flat_workgroup_size")]
    max_workgroup_size: u32,
    #[serde(rename = ".reqd_workgroup_size")]
    required_workgroup_size: Option<[u32; 3]>,
}

/// Linking objects that are already machine code leaves one note for each.
fn metadata<'data>(elf: &Elf<'data>) -> Result<Vec<Metadata<'data>>, Cause> {
    let mut all = Vec::new();
    for section in elf.table.iter() {
        let Some(mut notes) = section.notes(Le, elf.bytes)? else { continue };
        while let Some(note) = notes.next()? {
            if note.name() == NOTE_OWNER && note.n_type(Le).0 == NOTE_TYPE_METADATA {
                let unreadable = |error| Cause::damaged(format_args!("the kernel metadata: {error}"));
                all.push(rmp_serde::from_slice(note.desc()).map_err(unreadable)?);
            }
        }
    }
    Ok(all)
}

pub(super) fn stated_target(elf: &Elf) -> Result<Option<String>, Cause> {
    Ok(metadata(elf)?.iter().find_map(|metadata| target::from_offload_id(metadata.target?)).map(str::to_owned))
}

pub(super) fn read(elf: &Elf) -> Result<Vec<Kernel>, Cause> {
    let mut symbols = elf.table.symbols(Le, elf.bytes, SHT_SYMTAB)?;
    if symbols.is_empty() {
        symbols = elf.table.symbols(Le, elf.bytes, SHT_DYNSYM)?;
    }
    let by_name: HashMap<&[u8], SymbolIndex> = symbols
        .enumerate()
        .filter_map(|(index, symbol)| Some((symbols.symbol_name(Le, symbol).ok()?, index)))
        .collect();
    let find = |name: &str| {
        let missing = || Cause::damaged(format_args!("the metadata names {name:?}, which is no symbol"));
        let index = *by_name.get(name.as_bytes()).ok_or_else(missing)?;
        let symbol = symbols.symbol(index)?;
        Ok::<_, Cause>((symbol, symbols.symbol_section(Le, symbol, index)?.unwrap_or(SectionIndex(0))))
    };
    let kernel = |stated: KernelMetadata| {
        let name = stated.descriptor.strip_suffix(".kd").unwrap_or(stated.descriptor);
        let ((code, _), (descriptor, section)) = (find(name)?, find(stated.descriptor)?);
        let section = elf.table.section(section)?;
        let offset = descriptor.st_value(Le).wrapping_sub(section.sh_addr(Le)).saturating_add(DESCRIPTOR_RSRC1_OFFSET);
        let rsrc1 = Fields::at(section.data(Le, elf.bytes)?, offset).u32("a kernel descriptor")?;
        let required = stated.required_workgroup_size.map(|sizes| sizes.into_iter().fold(1, u32::saturating_mul));
        let resources = Resources {
            vgprs: stated.vgprs,
            agprs: stated.agprs,
            sgprs: stated.sgprs,
            vgpr_spills: stated.vgpr_spills,
            sgpr_spills: stated.sgpr_spills,
            scratch_bytes: stated.scratch_bytes,
            dynamic_stack: stated.dynamic_stack,
            lds_bytes: stated.lds_bytes,
            wave_size: stated.wave_size,
            min_workgroup_size: required.unwrap_or(1),
            max_workgroup_size: stated.max_workgroup_size,
            wgp_mode: rsrc1 >> 29 & 1 == 1,
            vgpr_blocks: (rsrc1 & 0x3f) + 1,
        };
        let (address, size, descriptor_address) = (code.st_value(Le), code.st_size(Le), descriptor.st_value(Le));
        Ok(Kernel { symbol: name.to_owned(), address, size, descriptor_address, resources })
    };
    let stated = metadata(elf)?.into_iter().flat_map(|metadata| metadata.kernels);
    let mut kernels = stated.map(kernel).collect::<Result<Vec<_>, Cause>>()?;
    kernels.sort_by_key(|kernel| kernel.address);
    Ok(kernels)
}
