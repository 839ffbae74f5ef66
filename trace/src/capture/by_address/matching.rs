//! Finds the code object behind each that a capture loaded, and checks that it is the code that ran.
//!
//! A build in map mode has the instructions of the plain build, but perhaps at other addresses. So either can
//! be captured, and addresses are compared from the start of a function.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use foldhash::HashMap;
use sqtt_format::{TABLE_SECTION, demangle};

use super::encoding::fits;
use super::sheet::{Loaded, Row, Sheet};
use crate::capture::inputs::{Run, folder_of, parse_code_object_name};
use crate::capture::{Error, Options};
use crate::file::Bytes;
use crate::program::{CodeObject, Function, Program, ProgramError, ScopeMap, function_at, processor};

/// A code object that may have run.
pub(super) struct Candidate {
    pub code: CodeObject,
    functions: Vec<Function>,
    /// The addresses of each demangled name, which is free of the hashes that differ from build to build.
    addresses: HashMap<String, Vec<u64>>,
    map: OnceCell<ScopeMap>,
}

impl Candidate {
    fn new(code: CodeObject) -> Result<Rc<Self>, ProgramError> {
        let (functions, mut addresses) = (code.functions()?, HashMap::<_, Vec<_>>::default());
        functions.iter().for_each(|it| addresses.entry(demangle(&it.symbol)).or_default().push(it.address));
        Ok(Rc::new(Self { code, functions, addresses, map: OnceCell::new() }))
    }

    fn read_map(&self) -> Result<&ScopeMap, ProgramError> {
        let read = self.map.get().is_none().then(|| self.code.scope_map()).transpose()?;
        Ok(self.map.get_or_init(|| read.expect("it was read just now")))
    }

    /// The address and bytes of its code. Each call reads the section table.
    pub fn instructions(&self) -> Option<(u64, &[u8])> {
        self.code.section(".text").ok().flatten().and_then(|text| Some((text.address?, text.data)))
    }

    pub fn has_function(&self, name: &str) -> bool {
        self.addresses.contains_key(&demangle(name))
    }

    /// What to add to the capture's addresses, if this has the functions and instructions that it shows.
    fn shift(&self, loaded: &Loaded, rows: &[&Row]) -> Option<u64> {
        let mut known = Vec::new();
        for (symbol, address) in &loaded.symbols {
            let own = self.addresses.get(&demangle(symbol))?;
            known.extend(address.map(|address| (address, own)));
        }
        let (start, code) = self.instructions()?;
        let holds = |row: &&Row, shift: u64| {
            let address = row.pc.map_or(0, |pc| pc.1).wrapping_add(shift);
            match function_at(&self.functions, address).and_then(|_| code.get(address.checked_sub(start)? as usize..)) {
                Some(code) => fits(&row.text, code),
                // A listing goes on through the padding.
                None => row.count == 0,
            }
        };
        let shifts =
            known.first().map_or(vec![0], |(address, own)| own.iter().map(|it| it.wrapping_sub(*address)).collect());
        shifts.into_iter().find(|&shift| {
            known.iter().all(|(address, own)| own.contains(&address.wrapping_add(shift)))
                && rows.iter().all(|row| holds(row, shift))
        })
    }
}

/// A code object that is the one that ran.
#[derive(Clone)]
pub(super) struct Match {
    pub candidate: Rc<Candidate>,
    shift: u64,
}

impl Match {
    fn new(candidate: &Rc<Candidate>, shift: u64) -> Result<Self, ProgramError> {
        candidate.read_map()?;
        Ok(Self { candidate: candidate.clone(), shift })
    }

    pub fn map(&self) -> &ScopeMap {
        self.candidate.map.get().expect("a match has read its map")
    }

    /// The code object's address for one in the capture.
    pub fn address(&self, captured: u64) -> u64 {
        captured.wrapping_add(self.shift)
    }

    fn agrees_with(&self, other: &Self, rows: &[&Row]) -> bool {
        rows.iter().filter_map(|row| row.pc.filter(|_| row.count > 0)).all(|(_, at)| {
            let [own, theirs] =
                [self, other].map(|it| it.map().place(it.address(at), &|_| true).map(|place| place.path));
            own == theirs
        })
    }
}

/// The code behind one sheet.
#[derive(Default)]
pub(super) struct Code {
    /// By the IDs in the capture.
    pub by_id: BTreeMap<u64, Match>,
    /// The program's code objects, for an input without addresses.
    pub program: Vec<Match>,
}

/// The `.out` files in a folder, by their code object IDs.
type Saved = BTreeMap<u64, Vec<(Run, PathBuf)>>;

/// Without a prefix of the user's, rocprofv3 puts them one folder down.
fn saved_in(folder: &Path) -> Saved {
    let entries = |folder: &Path| {
        let entries = fs::read_dir(Path::new(".").join(folder)).into_iter().flatten().flatten();
        BTreeSet::from_iter(entries.map(|entry| folder.join(entry.file_name())))
    };
    let (own, mut saved) = (entries(folder), Saved::new());
    for path in own.iter().cloned().chain(own.iter().flat_map(|below| entries(below))) {
        parse_code_object_name(&path)
            .into_iter()
            .for_each(|(run, id)| saved.entry(id).or_default().push((run, path.clone())));
    }
    saved
}

pub(super) struct Matcher<'a> {
    options: &'a Options<'a>,
    program: Option<Vec<Rc<Candidate>>>,
    saved: HashMap<PathBuf, Saved>,
    files: HashMap<(PathBuf, u64), Option<Rc<Candidate>>>,
    /// The first file whose code is not in the program, until one's is.
    unmatched: Option<Option<PathBuf>>,
    notes: BTreeSet<String>,
}

impl<'a> Matcher<'a> {
    pub fn new(options: &'a Options<'a>) -> Self {
        let (saved, files, notes) = Default::default();
        Self { options, program: None, saved, files, unmatched: None, notes }
    }

    fn program(&mut self) -> Result<Vec<Rc<Candidate>>, ProgramError> {
        if let (Some(path), None) = (self.options.program, &self.program) {
            let program = Program::open(path, &self.options.targets)?.require_code()?;
            self.program = Some(program.code_objects().map(|code| Candidate::new(code?)).collect::<Result<_, _>>()?);
        }
        Ok(self.program.clone().unwrap_or_default())
    }

    /// Whether the program, or else the code that was saved beside a listing, was built in map mode.
    pub fn is_map_mode(&mut self, listing: &Path) -> bool {
        let is_map = |code: &CodeObject| {
            let table = code.section(TABLE_SECTION).ok().flatten().and_then(|_| code.id_table().ok().flatten());
            table.is_some_and(|(table, _)| {
                table.options.get("SQTT_MODE").is_some_and(|it| it.eq_ignore_ascii_case("map"))
            })
        };
        if let Some(path) = self.options.program {
            let modes = Program::open(path, &self.options.targets).and_then(|it| it.map(|code| Ok(is_map(code))));
            return modes.is_ok_and(|modes| modes.contains(&true));
        }
        let folder = if listing.ends_with("code.json") { folder_of(folder_of(listing)) } else { folder_of(listing) };
        saved_in(folder).values().flatten().any(|(_, path)| CodeObject::open(path).is_ok_and(|code| is_map(&code)))
    }

    fn open(&mut self, path: &Path, offset: u64, size: Option<u64>) -> Option<Rc<Candidate>> {
        let read = || {
            let file = Bytes::map(path.is_file().then_some(path)?).ok()?;
            let bytes = size.map_or_else(|| file.rest(offset), |size| file.part(offset, size))?;
            Candidate::new(CodeObject::from_bytes(path.display().to_string(), bytes).ok()?).ok()
        };
        self.files.entry((path.to_owned(), offset)).or_insert_with(read).clone()
    }

    /// The first of these files that holds the code that ran.
    fn among_files(
        &mut self,
        files: Vec<(PathBuf, u64, Option<u64>)>,
        loaded: &Loaded,
        rows: &[&Row],
    ) -> Result<Option<Match>, Error> {
        let mut stale = None;
        for (path, offset, size) in files {
            let candidate = self.open(&path, offset, size);
            match candidate.as_ref().and_then(|it| Some((it, it.shift(loaded, rows).filter(|&shift| shift == 0)?))) {
                Some((candidate, shift)) => return Ok(Some(Match::new(candidate, shift)?)),
                None => stale = stale.or(candidate.and(Some(path))),
            }
        }
        let note =
            |path: PathBuf| format!("{} does not hold the code that ran, so its scopes are not used.", path.display());
        self.notes.extend(stale.map(note));
        Ok(None)
    }

    fn refusal(&self, file: &Path, why: &str) -> Error {
        let program = self.options.program.unwrap_or(Path::new("")).display();
        Error::Unsuitable(format!("{program} does not match the capture {}: {why}", file.display()))
    }

    fn in_program(
        &mut self,
        sheet: &Sheet,
        loaded: &Loaded,
        rows: &[&Row],
        saved: Option<&Match>,
    ) -> Result<Option<Match>, Error> {
        let mut candidates = self.program()?;
        let shared = loaded.symbols.iter().find(|(symbol, _)| candidates.iter().any(|it| it.has_function(symbol)));
        let is_for_gpu = |target: &str| {
            loaded
                .processor
                .as_ref()
                .is_none_or(|ran| processor(ran) == processor(target) || target.contains("generic"))
        };
        candidates.retain(|it| is_for_gpu(it.code.target()));
        let bytes = |candidate: &Candidate| candidate.instructions().map(|text| text.1.to_owned());
        let mut matches = Vec::new();
        for candidate in candidates.iter().filter(|it| saved.is_none_or(|saved| bytes(&saved.candidate) == bytes(it))) {
            matches.extend(candidate.shift(loaded, rows).map(|shift| Match::new(candidate, shift)).transpose()?);
        }
        match (matches.first(), shared, &loaded.processor) {
            (Some(first), ..) if matches.iter().all(|other| first.agrees_with(other, rows)) => Ok(Some(first.clone())),
            (Some(_), ..) => Err(Error::Unsuitable(format!(
                "{}: several of the program's code objects could be the one that ran; choose one with --target",
                sheet.file.display()
            ))),
            (None, Some(_), Some(ran)) if candidates.is_empty() => {
                Err(self.refusal(&sheet.file, &format!("it has no code for {ran}")))
            }
            (None, Some((symbol, _)), _) => {
                let why = format!("its code for {} is not what ran. Pass the same build", demangle(symbol));
                Err(self.refusal(&sheet.file, &why))
            }
            (None, None, _) => Ok(None),
        }
    }

    /// The program comes first, then the capture's `.out` files, then the file that the code was loaded from.
    pub fn code_of(&mut self, sheet: &Sheet) -> Result<Code, Error> {
        let (mut rows_by_id, mut code) = (BTreeMap::<u64, Vec<&Row>>::new(), Code::default());
        for row in &sheet.rows {
            row.pc.inspect(|pc| rows_by_id.entry(pc.0).or_default().push(row));
        }
        let mut is_in_program = false;
        if rows_by_id.is_empty() {
            code.program = self.program()?.iter().map(|it| Match::new(it, 0)).collect::<Result<_, _>>()?;
            is_in_program = super::places::may_be_of(sheet, &code.program);
        }
        let is_listing = sheet.run != super::files::run_of(&sheet.file);
        let folder = if is_listing { &sheet.run } else { folder_of(&sheet.file) };
        for (id, rows) in rows_by_id.into_iter().filter(|(_, rows)| rows.iter().any(|row| row.count > 0)) {
            let loaded = sheet.loaded.get(&id).cloned().unwrap_or_default();
            let beside = self.saved.entry(folder.to_owned()).or_insert_with(|| saved_in(folder)).get(&id);
            let own =
                beside.into_iter().flatten().filter(|(run, _)| is_listing || run.folder.join(&run.prefix) == sheet.run);
            let files = own.map(|(_, path)| (path.clone(), 0, None)).collect();
            let saved = self.among_files(files, &loaded, &rows)?;
            let given = self.in_program(sheet, &loaded, &rows, saved.as_ref())?;
            is_in_program |= given.is_some();
            let found = match given.or(saved) {
                None => self.among_files(loaded.origin.iter().cloned().collect(), &loaded, &rows)?,
                found => found,
            };
            code.by_id.extend(found.map(|found| (id, found)));
        }
        if is_in_program || self.unmatched.is_none() {
            self.unmatched = Some((!is_in_program).then(|| sheet.file.clone()));
        }
        Ok(code)
    }

    /// The notes, unless the program has no part in the capture.
    pub fn finish(self) -> Result<Vec<String>, Error> {
        match self.unmatched.as_ref().and_then(Option::as_ref).filter(|_| self.options.program.is_some()) {
            Some(file) => Err(self.refusal(file, "it has none of the code that ran")),
            None => Ok(self.notes.into_iter().collect()),
        }
    }
}
