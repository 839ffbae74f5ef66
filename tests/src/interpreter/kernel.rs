//! What a loader reads from a code object: the image, a kernel's metadata and its descriptor.

use object::{Object, ObjectSegment, ObjectSymbol, ObjectSymbolTable, RelocationTarget};
use serde::Deserialize;

use super::Result;
use super::memory::little_endian;
use crate::CodeObject;

const METADATA_NOTE: u128 = 32;

#[derive(Default, Deserialize)]
struct Metadata {
    #[serde(rename = "amdhsa.target")]
    target: String,
    #[serde(rename = "amdhsa.kernels")]
    kernels: Vec<Signature>,
}

#[derive(Deserialize)]
pub(super) struct Signature {
    #[serde(rename = ".name")]
    name: String,
    #[serde(rename = ".symbol")]
    descriptor: String,
    #[serde(rename = ".kernarg_segment_size")]
    pub bytes: usize,
    #[serde(rename = ".args", default)]
    pub parameters: Vec<Parameter>,
}

#[derive(Deserialize)]
pub(super) struct Parameter {
    #[serde(rename = ".value_kind")]
    pub kind: String,
    #[serde(rename = ".offset")]
    pub offset: usize,
    #[serde(rename = ".size")]
    pub size: usize,
}

pub(super) struct Kernel {
    pub signature: Signature,
    /// 9 to 12.
    pub generation: u32,
    /// Whether `v0` holds all three thread indices.
    pub packs_thread_ids: bool,
    /// The ELF address of the first instruction.
    pub entry: u64,
    pub lds_bytes: usize,
    pub scratch_bytes: usize,
    pub rsrc2: u32,
    pub properties: u32,
}

impl Kernel {
    pub fn find(object: &CodeObject, image: &[u8], name: &str) -> Result<Self> {
        let Metadata { target, kernels } = metadata(object)?;
        let mangled = format!("{}{name}", name.len());
        let signature = (kernels.into_iter().find(|kernel| kernel.name == name || kernel.name.contains(&mangled)))
            .ok_or("the code object has no such kernel")?;
        let at = object.elf().symbol_by_name(&signature.descriptor).ok_or("the descriptor is missing")?.address();
        let field = |offset: usize, size: usize| little_endian(&image[at as usize + offset..][..size]) as u64;
        if field(58, 2) != 0 {
            return Err("preloaded arguments are not supported".into());
        }
        let processor = target.split_once("--gfx").ok_or("the target is not an AMD GPU")?.1;
        let generation = (9..=12).find(|number| processor.starts_with(&number.to_string()));
        let generation = generation.ok_or("only gfx9 to gfx12 are supported")?;
        Ok(Self {
            signature,
            generation,
            packs_thread_ids: generation >= 11
                || ["90a", "94", "95", "9-4"].iter().any(|cdna| processor.starts_with(cdna)),
            entry: at.wrapping_add(field(16, 8)),
            lds_bytes: field(0, 4) as usize,
            scratch_bytes: field(4, 4) as usize,
            rsrc2: field(52, 4) as u32,
            properties: field(56, 2) as u32,
        })
    }

    pub fn wave_size(&self) -> usize {
        if self.properties >> 10 & 1 == 1 { 32 } else { 64 }
    }
}

/// A link that generates code in parts leaves one note for each.
fn metadata(object: &CodeObject) -> Result<Metadata> {
    let (mut notes, mut all) = (object.section(".note").unwrap_or_default(), Metadata::default());
    while notes.len() >= 12 {
        let [name, content] = [0, 4].map(|at| (little_endian(&notes[at..at + 4]) as usize).next_multiple_of(4));
        if little_endian(&notes[8..12]) == METADATA_NOTE {
            let part: Metadata = rmp_serde::from_slice(&notes[12 + name..]).map_err(|error| error.to_string())?;
            all.target = part.target;
            all.kernels.extend(part.kernels);
        }
        notes = &notes[12 + name + content..];
    }
    Ok(all)
}

/// The segments as they lie in memory from `base`, relocated.
pub(super) fn image(object: &CodeObject, base: u64) -> Vec<u8> {
    let elf = object.elf();
    let mut image =
        vec![0; elf.segments().map(|segment| segment.address() + segment.size()).max().unwrap_or(0) as usize];
    for segment in elf.segments() {
        let data = segment.data().expect("the segment lies in the file");
        image[segment.address() as usize..][..data.len()].copy_from_slice(data);
    }
    for (at, relocation) in elf.dynamic_relocations().into_iter().flatten() {
        let symbol = match (relocation.target(), elf.dynamic_symbol_table()) {
            (RelocationTarget::Symbol(index), Some(table)) => table.symbol_by_index(index).expect("a symbol").address(),
            _ => 0,
        };
        let target = (base + symbol).wrapping_add_signed(relocation.addend());
        image[at as usize..][..8].copy_from_slice(&target.to_le_bytes());
    }
    image
}
