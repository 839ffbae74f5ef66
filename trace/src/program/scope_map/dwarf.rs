//! The scope frames and the line table in a code object's DWARF.

use std::borrow::Cow;
use std::io::Read;

use foldhash::HashMap;
use gimli::{AttributeValue, ColumnType, EndianSlice, LittleEndian, UnitRef};
use object::{CompressionFormat, Object, ObjectSection};
use sqtt_format::map::{LOCATED_SECTION, Label, NO_SOURCE, RESTART_FRAME, UNATTRIBUTED_FRAME};

use crate::file::MAX_STREAM_BYTES;
use crate::profile::{NodeId, Tree};
use crate::program::Cause;

/// Far more than a program has, and few enough that work on whole paths stays cheap.
const MAX_DEPTH: usize = 4096;

type Slice<'data> = EndianSlice<'data, LittleEndian>;
type Entry<'data> = gimli::DebuggingInformationEntry<Slice<'data>>;

/// What the line table says of the instructions from one address on.
#[derive(Clone, Copy, Debug)]
struct Row {
    file: u32,
    line: u32,
    lacks_location: bool,
}

/// Values that each hold from their address to the next one's.
#[derive(Debug)]
struct Steps<T>(Vec<(u64, Option<T>)>);

impl<T: Copy> Steps<T> {
    fn at(&self, address: u64) -> Option<T> {
        self.0[..self.0.partition_point(|step| step.0 <= address)].last()?.1
    }
}

/// What one of the pass's frames says of its code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Within {
    Scope(NodeId),
    NoScope,
    Unknown,
}

/// Some of one frame's code.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Span {
    start: u64,
    depth: usize,
    end: u64,
    within: Within,
}

#[derive(Debug)]
pub(super) struct Debug {
    /// The scope paths within functions.
    pub scopes: Tree<Label, ()>,
    /// Whether the pass has put every machine instruction in its own frames.
    pub is_located: bool,
    innermost: Steps<Within>,
    rows: Steps<Row>,
    files: Vec<String>,
}

fn section<'data>(file: &object::File<'data>, name: &str) -> Result<Cow<'data, [u8]>, Cause> {
    let Some(stored) = file.section_by_name(name).map(|section| section.compressed_data()).transpose()? else {
        return Ok(Cow::default());
    };
    let unpacker: Box<dyn Read> = match stored.format {
        CompressionFormat::None => return Ok(stored.data.into()),
        CompressionFormat::Zlib => Box::new(flate2::read::ZlibDecoder::new(stored.data)),
        CompressionFormat::Zstandard => Box::new(zstd::Decoder::new(stored.data)?),
        _ => return Err(Cause::Unsupported(format!("the compression of {name}"))),
    };
    let mut bytes = Vec::new();
    unpacker.take(stored.uncompressed_size.min(MAX_STREAM_BYTES)).read_to_end(&mut bytes)?;
    Ok(bytes.into())
}

/// The innermost scope at each address, given spans that nest.
fn flatten(mut spans: Vec<Span>) -> Steps<Within> {
    spans.sort_unstable();
    let (mut steps, mut open) = (Vec::new(), Vec::<(u64, Within)>::new());
    for span in spans.iter().map(Some).chain([None]) {
        while let Some((end, _)) = open.pop_if(|(end, _)| span.is_none_or(|span| *end <= span.start)) {
            steps.push((end, open.last().map(|outer| outer.1)));
        }
        if let Some(span) = span {
            open.push((open.last().map_or(span.end, |outer| outer.0.min(span.end)), span.within));
            steps.push((span.start, Some(span.within)));
        }
    }
    Steps(steps)
}

struct Reader<'units, 'data> {
    dwarf: &'units gimli::Dwarf<Slice<'data>>,
    units: &'units [gimli::Unit<Slice<'data>>],
    found: Debug,
    spans: Vec<Span>,
}

impl<'data> Reader<'_, 'data> {
    /// The name of an inlined function. A link can leave it in another unit.
    fn name(&self, unit: UnitRef<Slice<'data>>, entry: &Entry<'data>) -> gimli::Result<Option<Cow<'data, str>>> {
        let home = match entry.attr_value(gimli::DW_AT_abstract_origin) {
            Some(AttributeValue::UnitRef(offset)) => Some((unit.unit, offset)),
            Some(AttributeValue::DebugInfoRef(offset)) => {
                self.units.iter().find_map(|unit| Some((unit, offset.to_unit_offset(&unit.header)?)))
            }
            _ => None,
        };
        let Some((home, offset)) = home else { return Ok(None) };
        let name = home.entry(offset)?.attr_value(gimli::DW_AT_name);
        let name = name.map(|name| self.dwarf.attr_string(home, name)).transpose()?;
        Ok(name.map(|name| name.to_string_lossy()))
    }

    fn frames(&mut self, unit: UnitRef<Slice<'data>>) -> gimli::Result<()> {
        let (mut open, mut is_dropped) = (Vec::<(isize, Within)>::new(), false);
        let mut entries = unit.entries();
        while let Some(entry) = entries.next_dfs()? {
            open.truncate(open.partition_point(|&(depth, _)| depth < entry.depth()));
            if let (gimli::DW_TAG_subprogram, Some(start)) = (entry.tag(), entry.attr_value(gimli::DW_AT_low_pc)) {
                // The linker puts the functions that it drops at address 0.
                is_dropped = unit.attr_address(start)? == Some(0);
            }
            if entry.tag() != gimli::DW_TAG_inlined_subroutine || is_dropped || open.len() == MAX_DEPTH {
                continue;
            }
            let outer = if let Some(&(_, Within::Scope(outer))) = open.last() { Some(outer) } else { None };
            let within = match self.name(unit, entry)?.as_deref() {
                Some(RESTART_FRAME) => Within::NoScope,
                Some(UNATTRIBUTED_FRAME) => Within::Unknown,
                name => match name.and_then(Label::parse) {
                    Some(label) => Within::Scope(self.found.scopes.node(outer, label)),
                    None => continue,
                },
            };
            open.push((entry.depth(), within));
            let mut ranges = unit.die_ranges(entry)?;
            while let Some(gimli::Range { begin, end }) = ranges.next()? {
                self.spans.extend((begin < end).then_some(Span { start: begin, depth: open.len(), end, within }));
            }
        }
        Ok(())
    }

    fn lines(&mut self, unit: UnitRef<Slice<'data>>) -> gimli::Result<()> {
        let Some(mut rows) = unit.line_program.clone().map(|program| program.rows()) else { return Ok(()) };
        let (mut files, mut sequence_start) = (HashMap::default(), None);
        while let Some((header, row)) = rows.next_row()? {
            let is_dropped = *sequence_start.get_or_insert(row.address()) == 0;
            sequence_start.take_if(|_| row.end_sequence());
            if is_dropped {
                continue;
            }
            let file = *files.entry(row.file_index()).or_insert_with(|| {
                let text = |value| Some(unit.attr_string(value).ok()?.to_string_lossy().into_owned());
                let parts = row.file(header).map(|file| [file.directory(header), Some(file.path_name())]);
                let path = std::path::PathBuf::from_iter(parts.into_iter().flatten().flatten().filter_map(text));
                self.found.files.push(path.display().to_string());
                self.found.files.len() as u32 - 1
            });
            let line = row.line().map_or(0, |line| line.get() as u32);
            // LLVM gives line 0 to an instruction of several lines, and to one without a location. Only the
            // second keeps the column of the row before it.
            let lacks_location = line == 0 && row.column() != ColumnType::LeftEdge;
            self.found
                .rows
                .0
                .push((row.address(), (!row.end_sequence()).then_some(Row { file, line, lacks_location })));
        }
        Ok(())
    }
}

impl Debug {
    pub fn read(file: &object::File) -> Result<Self, Cause> {
        let sections = gimli::DwarfSections::load(|id| section(file, id.name()))?;
        let dwarf = sections.borrow(|bytes| EndianSlice::new(bytes, LittleEndian));
        Self::parse(&dwarf, file.section_by_name(LOCATED_SECTION).is_some())
            .map_err(|error| Cause::damaged(format_args!("its debug information: {error}")))
    }

    fn parse(dwarf: &gimli::Dwarf<Slice>, is_located: bool) -> gimli::Result<Self> {
        let (mut units, mut headers) = (Vec::new(), dwarf.units());
        while let Some(header) = headers.next()? {
            units.push(dwarf.unit(header)?);
        }
        let found = Self {
            scopes: Tree::default(),
            is_located,
            innermost: Steps(Vec::new()),
            rows: Steps(Vec::new()),
            files: Vec::new(),
        };
        let (mut reader, mut line_tables) =
            (Reader { dwarf, units: &units, found, spans: Vec::new() }, foldhash::HashSet::default());
        for unit in &units {
            reader.frames(unit.unit_ref(dwarf))?;
            // Units that went through an assembler share one line table.
            if line_tables.insert(unit.line_program.as_ref().map(|program| program.header().offset().0)) {
                reader.lines(unit.unit_ref(dwarf))?;
            }
        }
        // One sequence can start where another ends.
        reader.found.rows.0.sort_by_key(|&(address, row)| (address, row.is_some()));
        Ok(Self { innermost: flatten(reader.spans), ..reader.found })
    }

    /// An instruction's scopes, innermost first, unless it has no location.
    pub fn path_at(&self, address: u64) -> Option<Vec<NodeId>> {
        let innermost = match self.innermost.at(address) {
            _ if !self.is_located && self.rows.at(address).is_some_and(|row| row.lacks_location) => return None,
            Some(Within::Unknown) => return None,
            Some(Within::Scope(scope)) => Some(scope),
            Some(Within::NoScope) | None => None,
        };
        Some(std::iter::successors(innermost, |&scope| self.scopes[scope].parent).collect())
    }

    pub fn line_at(&self, address: u64) -> Option<(&str, u32)> {
        let row = self.rows.at(address)?;
        let file = &self.files[row.file as usize];
        (row.line != 0 && !file.ends_with(NO_SOURCE)).then_some((file, row.line))
    }

    /// The addresses at which the scope or the line can change.
    pub fn edges(&self) -> Vec<u64> {
        self.innermost.0.iter().map(|step| step.0).chain(self.rows.0.iter().map(|step| step.0)).collect()
    }
}
