//! Recognises containers by content, and finds the code objects in them without reading those.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::Read;
use std::iter;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use object::read::archive::ArchiveFile;

use super::compressed::{self, Method, Stream};
use super::elf::{self, Elf};
use super::fields::Fields;
use super::{Cause, CodeObject, Program, ProgramError, TargetFilter, bundle, kpack, offload_binary};
use crate::file::Bytes;

/// An archive of objects with bundles of code objects is four deep.
const MAX_DEPTH: usize = 16;
/// A mapped file's pages are let go after so many bytes of it have been passed.
const RELEASE_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Container {
    CodeObject,
    Host,
    Archive,
    Bundles,
    Kpack,
    Bitcode,
}

fn recognise(bytes: &[u8]) -> Option<Container> {
    const MAGICS: [(&[u8], Container); 8] = [
        (elf::MAGIC, Container::Host),
        (b"!<arch>\n", Container::Archive),
        (b"!<thin>\n", Container::Archive),
        (bundle::MAGIC, Container::Bundles),
        (compressed::MAGIC, Container::Bundles),
        (offload_binary::MAGIC, Container::Bundles),
        (kpack::MAGIC, Container::Kpack),
        (b"BC\xc0\xde", Container::Bitcode),
    ];
    if elf::is_code_object(bytes) {
        return Some(Container::CodeObject);
    }
    MAGICS.iter().find(|(magic, _)| bytes.starts_with(magic)).map(|&(_, container)| container)
}

/// A place that yields code objects.
#[derive(Debug)]
pub(super) enum Part {
    Stored(CodeObject),
    /// The wanted entries of a compressed stream, by offset.
    Packed {
        place: String,
        stream: Stream,
        entries: Vec<bundle::Entry>,
    },
}

impl Part {
    /// A stream is unpacked only as far as its last wanted entry.
    pub fn load(&self) -> Box<dyn Iterator<Item = Result<CodeObject, ProgramError>> + '_> {
        let (place, stream, entries) = match self {
            Self::Stored(code_object) => return Box::new(iter::once(Ok(code_object.clone()))),
            Self::Packed { place, stream, entries } => (place, stream, entries),
        };
        let mut reader = match stream.reader() {
            Ok(reader) => reader,
            Err(error) => return Box::new(iter::once(Err(ProgramError::new(place, error)))),
        };
        let mut position = 0;
        Box::new(entries.iter().map(move |entry| {
            let bytes = compressed::unpack(&mut reader, entry.offset - position, entry.size);
            position = entry.offset.saturating_add(entry.size);
            match bytes {
                Ok(bytes) if recognise(&bytes) == Some(Container::Bitcode) => Err(Cause::OnlyBitcode),
                bytes => bytes,
            }
            .map_err(|cause| ProgramError::new(place, cause))
            .and_then(|bytes| CodeObject::from_bytes(place.clone(), bytes))
        }))
    }

    /// Roughly how many bytes loading it goes through.
    pub fn size(&self) -> usize {
        match self {
            Self::Stored(code_object) => code_object.bytes().len(),
            Self::Packed { entries, .. } => {
                entries.last().map_or(0, |last| last.offset.saturating_add(last.size).min(u32::MAX.into()) as usize)
            }
        }
    }

    fn stored_bytes(&self) -> &Bytes {
        match self {
            Self::Stored(code_object) => code_object.bytes(),
            Self::Packed { stream, .. } => &stream.bytes,
        }
    }
}

/// Lets go of the pages of every file that these parts lie in.
pub(super) fn release_files(parts: &[Part]) {
    for of_one_file in parts.chunk_by(|part, next| part.stored_bytes().shares_storage(next.stored_bytes())) {
        of_one_file[0].stored_bytes().release_file();
    }
}

/// Cuts the parts into runs that are worth a thread's while, and small enough to hold in memory.
pub(super) fn batches(parts: &[Part]) -> Vec<&[Part]> {
    // Touching one page can map a whole run of them, so even a tiny part counts for something.
    const LEAST_BYTES: usize = RELEASE_BYTES / 16;
    let mut bytes = 0;
    let ends_batch = |part: &Part| {
        bytes += part.size().max(LEAST_BYTES);
        bytes >= RELEASE_BYTES && std::mem::take(&mut bytes) > 0
    };
    parts.split_inclusive(ends_batch).collect()
}

/// A search through containers.
pub(super) struct Search<'a> {
    filter: &'a TargetFilter,
    parts: Vec<Part>,
    other_targets: BTreeSet<String>,
    holds_bitcode: bool,
    depth: usize,
    unreleased_bytes: usize,
}

impl<'a> Search<'a> {
    pub fn new(filter: &'a TargetFilter) -> Self {
        let other_targets = BTreeSet::new();
        Self { filter, parts: Vec::new(), other_targets, holds_bitcode: false, depth: 0, unreleased_bytes: 0 }
    }

    pub fn finish(self, path: &Path) -> Program {
        let Self { filter, parts, other_targets, holds_bitcode, .. } = self;
        Program { path: path.to_owned(), filter: filter.clone(), parts, other_targets, holds_bitcode }
    }

    /// Searches a whole file, which must be of a known kind.
    pub fn file(&mut self, path: &Path, bytes: Bytes) -> Result<(), ProgramError> {
        if recognise(&bytes).is_none() {
            let cause = if bytes.is_empty() { Cause::Empty } else { Cause::Unrecognised };
            return Err(ProgramError::new(path.display(), cause));
        }
        self.any(path, &path.display().to_string(), &bytes)
    }

    /// Content of no known kind is passed over: archives hold all sorts of members.
    fn any(&mut self, path: &Path, place: &str, bytes: &Bytes) -> Result<(), ProgramError> {
        if self.depth == MAX_DEPTH {
            let cause = Cause::Unsupported(format!("nesting containers more than {MAX_DEPTH} deep"));
            return Err(ProgramError::new(path.display(), cause));
        }
        self.depth += 1;
        match recognise(bytes) {
            Some(Container::CodeObject) => self.code_object(place, bytes)?,
            Some(Container::Host) => self.host(path, place, bytes)?,
            Some(Container::Archive) => self.archive(path, place, bytes)?,
            Some(Container::Bundles) => self.bundles(path, place, bytes)?,
            Some(Container::Kpack) => self.kpack(place, bytes, |_| true)?,
            Some(Container::Bitcode) => self.holds_bitcode = true,
            None => {}
        }
        self.depth -= 1;
        Ok(())
    }

    fn wants(&mut self, target: &str) -> bool {
        let wanted = self.filter.admits(target);
        if !wanted && !self.other_targets.contains(target) {
            self.other_targets.insert(target.to_owned());
        }
        wanted
    }

    fn passed(&mut self, file: &Bytes, bytes: u64) {
        self.unreleased_bytes += bytes as usize;
        if self.unreleased_bytes >= RELEASE_BYTES {
            self.unreleased_bytes = 0;
            file.release_file();
        }
    }

    fn code_object(&mut self, place: &str, bytes: &Bytes) -> Result<(), ProgramError> {
        let code_object = CodeObject::from_bytes(place.to_owned(), bytes.clone())?;
        if self.wants(code_object.target()) {
            self.parts.push(Part::Stored(code_object));
        }
        Ok(())
    }

    fn host(&mut self, path: &Path, place: &str, bytes: &Bytes) -> Result<(), ProgramError> {
        let here = |cause| ProgramError::new(place, cause);
        for section in Elf::parse(bytes).and_then(|elf| elf.sections()).map_err(here)? {
            if section.name == kpack::REFERENCE_SECTION {
                let reference = kpack::Reference::parse(section.data).map_err(here)?;
                for archive in reference.archives(path).map_err(here)? {
                    let bytes = Bytes::map(&archive).map_err(|error| ProgramError::new(archive.display(), error))?;
                    self.kpack(&archive.display().to_string(), &bytes, |entry| reference.owns(entry))?;
                }
            } else if let Some(data) = bytes.part(section.offset, section.data.len() as u64) {
                if matches!(section.name, ".hip_fatbin" | ".llvm.offloading") {
                    self.bundles(path, &format!("{place}, {}", section.name), &data)?;
                } else if section.name.as_bytes().starts_with(bundle::MAGIC) && section.name.contains("amdgcn") {
                    self.any(path, place, &data)?;
                }
            }
        }
        Ok(())
    }

    fn archive(&mut self, path: &Path, place: &str, bytes: &Bytes) -> Result<(), ProgramError> {
        let here = |error: object::Error| ProgramError::new(place, error);
        for member in ArchiveFile::parse(&**bytes).map_err(here)?.members() {
            let member = member.map_err(here)?;
            let name = Path::new(OsStr::from_bytes(member.name()));
            let place = format!("{place}({})", name.display());
            if member.is_thin() {
                let path = path.with_file_name("").join(name);
                self.any(&path, &place, &Bytes::map(&path).map_err(|error| ProgramError::new(&place, error))?)?;
            } else {
                let (offset, size) = member.file_range();
                let past_end = || ProgramError::new(&place, Cause::damaged("the member runs past the end"));
                self.any(path, &place, &bytes.part(offset, size).ok_or_else(past_end)?)?;
                self.passed(bytes, size);
            }
        }
        Ok(())
    }

    /// Walks bundles of any kinds in a row. Each says where it ends: a magic can also occur inside one.
    fn bundles(&mut self, path: &Path, place: &str, bytes: &Bytes) -> Result<(), ProgramError> {
        let mut offset = 0;
        while let Some(padding) = bytes[offset..].iter().position(|&byte| byte != 0) {
            offset += padding;
            let rest = bytes.rest(offset as u64).expect("the offset is inside");
            let place = if offset == 0 { place.to_owned() } else { format!("{place} + {offset:#x}") };
            let (images, size) = self.first_bundle(&place, &rest).map_err(|cause| ProgramError::new(&place, cause))?;
            for image in images {
                if recognise(&image).is_none() {
                    return Err(ProgramError::new(place, Cause::damaged("an entry is no code object or bitcode")));
                }
                self.any(path, &place, &image)?;
            }
            offset += size as usize;
            self.passed(bytes, size);
        }
        Ok(())
    }

    /// The wanted images that the first bundle stores as they are, and its length.
    fn first_bundle(&mut self, place: &str, bytes: &Bytes) -> Result<(Vec<Bytes>, u64), Cause> {
        if bytes.starts_with(offload_binary::MAGIC) {
            return offload_binary::split(bytes).map(|(image, size)| (Vec::from_iter(image), size));
        }
        if bytes.starts_with(compressed::MAGIC) {
            let (stream, size) = compressed::split(bytes)?;
            let entries = self.wanted_entries(stream.reader()?)?.entries;
            if !entries.is_empty() {
                self.parts.push(Part::Packed { place: place.to_owned(), stream, entries });
            }
            return Ok((Vec::new(), size));
        }
        let header = self.wanted_entries(&**bytes)?;
        let bundle = bytes.part(0, header.bundle_size).ok_or_else(|| Cause::damaged("a bundle runs past the end"))?;
        let images = header.entries.iter().filter_map(|entry| bundle.part(entry.offset, entry.size));
        Ok((images.collect(), header.bundle_size))
    }

    fn wanted_entries(&mut self, bundle: impl Read) -> Result<bundle::Header, Cause> {
        let mut header = bundle::read_header(&mut Fields::new(bundle))?;
        header.entries.retain(|entry| self.wants(&entry.target));
        Ok(header)
    }

    fn kpack(&mut self, place: &str, bytes: &Bytes, keep: impl Fn(&kpack::Entry) -> bool) -> Result<(), ProgramError> {
        for entry in kpack::entries(bytes).map_err(|cause| ProgramError::new(place, cause))? {
            if !keep(&entry) || !self.wants(&entry.target) {
                continue;
            }
            let place = format!("{place}({})", entry.name);
            self.passed(bytes, entry.bytes.len() as u64);
            match entry.unpacked_size {
                Some(size) => self.parts.push(Part::Packed {
                    place,
                    stream: Stream { method: Method::Zstd, bytes: entry.bytes },
                    entries: vec![bundle::Entry { target: entry.target, offset: 0, size }],
                }),
                None => self.code_object(&place, &entry.bytes)?,
            }
        }
        Ok(())
    }
}
