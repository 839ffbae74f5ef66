//! One AMD GPU code object.

use std::path::Path;

use object::LittleEndian as Le;
use object::read::elf::FileHeader;
use sqtt_format::{IdTable, TABLE_SECTION, funcmap};

use super::elf::{self, Elf};
use super::{Cause, Kernel, ProgramError, Section, kernel, target};
use crate::file::Bytes;

/// An ELF file of machine code for one target. A clone shares its bytes.
#[derive(Clone, Debug)]
pub struct CodeObject {
    origin: String,
    target: String,
    bytes: Bytes,
}

impl CodeObject {
    /// Opens a bare code object, such as a `.out` file of rocprofv3.
    pub fn open(path: &Path) -> Result<Self, ProgramError> {
        let bytes = Bytes::map(path).map_err(|error| ProgramError::new(path.display(), error))?;
        Self::from_bytes(path.display().to_string(), bytes)
    }

    /// Takes the bytes of a bare code object. `origin` says in messages where they came from.
    pub fn from_bytes(origin: String, bytes: impl Into<Bytes>) -> Result<Self, ProgramError> {
        let bytes = bytes.into();
        match read_target(&bytes) {
            Ok(target) => Ok(Self { origin, target, bytes }),
            Err(cause) => Err(ProgramError::new(origin, cause)),
        }
    }

    /// The file, and the place in it.
    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// The processor with its features: `gfx942`, `gfx90a:xnack-`, `gfx11-generic`.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// The whole ELF file.
    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    fn read<'a, T>(&'a self, read: impl FnOnce(Elf<'a>) -> Result<T, Cause>) -> Result<T, ProgramError> {
        Elf::parse(&self.bytes)
            .and_then(read)
            .map_err(|cause| ProgramError::new(format_args!("{}, code object for {}", self.origin, self.target), cause))
    }

    /// The sections that have bytes.
    pub fn sections(&self) -> Result<Vec<Section<'_>>, ProgramError> {
        self.read(|elf| elf.sections())
    }

    /// The first section of that name.
    pub fn section(&self, name: &str) -> Result<Option<Section<'_>>, ProgramError> {
        Ok(self.sections()?.into_iter().find(|section| section.name == name))
    }

    /// The loaded bytes from an ELF address to the end of its section.
    pub fn bytes_at(&self, address: u64) -> Result<Option<&[u8]>, ProgramError> {
        Ok(self.sections()?.into_iter().find_map(|section| {
            section.data.get(address.checked_sub(section.address?)? as usize..).filter(|rest| !rest.is_empty())
        }))
    }

    /// The kernels, by ascending address.
    pub fn kernels(&self) -> Result<Vec<Kernel>, ProgramError> {
        self.read(|elf| kernel::read(&elf))
    }

    /// The ID table, ours or else that of AMD's plugin, with a warning for each row of AMD's that was skipped.
    /// A code object that was built without either plugin has none.
    pub fn id_table(&self) -> Result<Option<(IdTable, Vec<String>)>, ProgramError> {
        self.read(|elf| {
            let sections = elf.sections()?;
            let named = |name| sections.iter().find(|section| section.name == name);
            let (table, warnings) = match (named(TABLE_SECTION), named(funcmap::SECTION)) {
                (Some(ours), _) => (IdTable::from_section(ours.data)?, Vec::new()),
                (None, Some(amd)) => funcmap::parse(amd.data),
                (None, None) => return Ok(None),
            };
            Ok(Some((IdTable { target: self.target.clone(), ..table }, warnings)))
        })
    }
}

fn read_target(bytes: &[u8]) -> Result<String, Cause> {
    /// The ELF ABI version of code object version 4, from which the flags have today's meaning.
    const FIRST_ABI_VERSION: u8 = 2;
    if !elf::is_code_object(bytes) {
        return Err(Cause::damaged("it is no AMD GPU code object"));
    }
    let header = object::elf::FileHeader64::<Le>::parse(bytes)?;
    let flags = header.e_flags(Le).0;
    let flags = if header.e_ident.abi_version < FIRST_ABI_VERSION { flags & 0xff } else { flags };
    match target::from_flags(flags) {
        Some(target) => Ok(target),
        // A processor that is newer than this release still names itself in the metadata.
        None => Ok(kernel::stated_target(&Elf::parse(bytes)?)?.unwrap_or(format!("unknown-{:#x}", flags & 0xff))),
    }
}
