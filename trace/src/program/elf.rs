//! The parts of an ELF file that host files and code objects share.

use object::LittleEndian as Le;
use object::elf::{self, FileHeader64, SectionHeader64};
use object::read::elf::{FileHeader, SectionHeader, SectionTable};

use super::Cause;

pub(super) const MAGIC: &[u8] = b"\x7fELF";

/// A section that has bytes in the file.
#[derive(Clone, Copy, Debug)]
pub struct Section<'data> {
    /// Its name; empty if that is not UTF-8.
    pub name: &'data str,
    /// Its ELF address, if it is loaded.
    pub address: Option<u64>,
    /// Where it starts in the file.
    pub offset: u64,
    /// Its bytes as they are stored.
    pub data: &'data [u8],
}

/// Whether the bytes start as an ELF file for an AMD GPU does.
pub(super) fn is_code_object(bytes: &[u8]) -> bool {
    const MACHINE_AMDGPU: [u8; 2] = 224u16.to_le_bytes();
    bytes.starts_with(MAGIC) && bytes.get(18..20) == Some(&MACHINE_AMDGPU)
}

pub(super) struct Elf<'data> {
    pub bytes: &'data [u8],
    pub table: SectionTable<'data, FileHeader64<Le>>,
}

impl<'data> Elf<'data> {
    pub fn parse(bytes: &'data [u8]) -> Result<Self, Cause> {
        if bytes.get(4..6).is_some_and(|class_and_order| class_and_order != [2, 1]) {
            return Err(Cause::Unsupported("an ELF file that is not 64-bit and little-endian".into()));
        }
        let header = FileHeader64::<Le>::parse(bytes)?;
        Ok(Self { bytes, table: header.sections(Le, bytes)? })
    }

    pub fn sections(&self) -> Result<Vec<Section<'data>>, Cause> {
        let is_stored = |header: &&SectionHeader64<Le>| header.sh_type(Le) != elf::SHT_NOBITS && header.sh_size(Le) > 0;
        let section = |header: &SectionHeader64<Le>| {
            Ok(Section {
                name: str::from_utf8(self.table.section_name(Le, header)?).unwrap_or_default(),
                address: header.sh_flags(Le).contains(elf::SHF_ALLOC).then(|| header.sh_addr(Le)),
                offset: header.sh_offset(Le),
                data: header.data(Le, self.bytes)?,
            })
        };
        // The first header is reserved, and holds the count when there are very many sections.
        self.table.iter().skip(1).filter(is_stored).map(section).collect()
    }
}
