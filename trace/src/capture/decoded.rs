//! Reads the waves and marker records of a `ui_output` folder, which is AMD's decoding of one dispatch.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use sqtt_format::Kind;

use super::code::{Code, Decoded};
use super::json::{self, Leading};
use super::names::Clue;
use super::replay::{Replay, Wave};
use super::totals::{Engine, Totals};
use super::{Job, hertz};
use crate::att::{self, Category, Ending, Entry, Instruction, Location, RealTime, Record, WaveEnd, WaveStart};
use crate::profile::ProblemKind;

const SHORT_FLAG: u32 = 1;
const TRAP_FLAG: u32 = 2;

const NO_RECORDS: &str = "A ui_output folder has no shaderdata files. rocprofv3 of ROCm 7.2 and earlier writes none: \
    pass the folder with the .att and .out files, which have the markers.";
const NO_PAYLOAD_COUNTS: &str = "A code.json does not say which points have payloads. If the program has data \
    markers or address traces, name it with --program, or pass the folder with the .att and .out files.";

/// A file's name, and the time at which what it holds begins.
type FileRow = Leading<(PathBuf, u64)>;
/// An empty map is often written as `null`.
type Map<T> = Option<BTreeMap<u64, T>>;

/// `filenames.json`.
#[derive(Deserialize)]
struct Index {
    gfxip: Option<u32>,
    /// By shader engine, SIMD, slot and turn.
    wave_filenames: Map<Map<Map<Map<FileRow>>>>,
    shaderdata_filenames: Map<Option<Vec<FileRow>>>,
}

/// Time, CU, SIMD, slot, whether it is a start, and the kernel.
type WaveRow = Leading<(u64, u8, u8, u8, u8, u64)>;
/// Time, value, CU, SIMD, slot and flags.
type RecordRow = Leading<(u64, u32, u8, u8, u8, u32)>;

/// A file with a key for each shader engine, and one other key that matters.
struct ByEngine<Row, Other> {
    engines: BTreeMap<u64, Vec<Row>>,
    other: Option<Other>,
}

impl<'de, Row: Deserialize<'de>, Other: Deserialize<'de>> Visitor<'de> for ByEngine<Row, Other> {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("rows for each shader engine")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match key.trim_start_matches("SE").parse() {
                Ok(engine) => drop(self.engines.insert(engine, map.next_value::<Option<_>>()?.unwrap_or_default())),
                Err(_) if matches!(key.as_str(), "dispatches" | "metadata") => self.other = map.next_value()?,
                Err(_) => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(self)
    }
}

impl<'de, Row: Deserialize<'de>, Other: Deserialize<'de>> Deserialize<'de> for ByEngine<Row, Other> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self { engines: BTreeMap::new(), other: None })
    }
}

/// `occupancy.json`: the waves, and the kernel's name for each number.
type Occupancy = ByEngine<WaveRow, BTreeMap<u64, String>>;

#[derive(Deserialize)]
struct RealTimeRate {
    frequency: u64,
}

#[derive(Deserialize)]
struct Records {
    records: Option<Vec<RecordRow>>,
    records_count: Option<usize>,
}

#[derive(Deserialize)]
struct WaveFile {
    wave: DetailedWave,
}

/// Time, category, stall, duration and the row of `code.json`.
type InstructionRow = Leading<(u64, u8, u32, u32, i64)>;

#[derive(Deserialize)]
struct DetailedWave {
    cu: u8,
    instructions: Option<Vec<InstructionRow>>,
}

/// The latest wave of a location. It is finished only when the next one starts, because records can come late.
struct Resident {
    wave: Wave,
    start: u64,
    end: Option<u64>,
    /// For a wave traced in detail, whose words wait here until all are known.
    instructions: Vec<Instruction>,
    words: Vec<Record<'static>>,
}

/// Plays one shader engine's rows in order of time.
struct Player<'r, 'a> {
    replay: &'r mut Replay<'a>,
    folder: &'r Folder<'r>,
    /// The files of waves traced in detail, by SIMD, slot and start.
    wave_files: HashMap<(u64, u64, u64), &'r Path>,
    residents: BTreeMap<Location, Resident>,
    bad_files: Vec<String>,
}

struct Folder<'a> {
    path: &'a Path,
    index: Index,
    decoded: Decoded,
    skip_detail: bool,
}

impl Folder<'_> {
    /// A listed file is in the folder, whatever the list says.
    fn file(&self, listed: &Path) -> PathBuf {
        self.path.join(listed.file_name().unwrap_or_default())
    }

    fn instruction(&self, &Leading((time, number, stall, duration, row)): &InstructionRow) -> Instruction {
        use Category::*;
        const BY_NUMBER: [Category; 13] =
            [Salu, Smem, Salu, Vmem, Flat, Lds, Valu, Jump, Next, Wait, Trap, Message, Bvh];
        let is_barrier = self.decoded.barriers.get(row as usize) == Some(&true);
        let category = if is_barrier { Barrier } else { BY_NUMBER.get(usize::from(number)).copied().unwrap_or(Valu) };
        let (time, stall) = (time.min(u64::MAX / 2), stall.min(duration));
        Instruction {
            time,
            issue: time + if is_barrier { 0 } else { u64::from(stall) },
            stall,
            duration,
            category,
            arrival: false,
        }
    }
}

impl Player<'_, '_> {
    fn instructions(&mut self, location: Location, start: u64) -> Option<Vec<Instruction>> {
        let file = self.wave_files.get(&(location.simd.into(), location.slot.into(), start))?;
        let path = Some(self.folder.file(file)).filter(|path| !self.folder.skip_detail && path.exists())?;
        let wave = json::read::<WaveFile>(&path).map_err(|error| self.bad_files.push(error)).ok()?.wave;
        let rows = wave.instructions.filter(|_| wave.cu & 15 == location.cu & 15)?;
        let mut instructions: Vec<_> = rows.iter().map(|row| self.folder.instruction(row)).collect();
        if let Some(last) = instructions.last_mut().filter(|last| last.category == Category::Message) {
            last.category = Category::End;
        }
        Some(instructions)
    }

    fn wave_row(&mut self, &Leading((time, cu, simd, slot, is_start, kernel)): &WaveRow) {
        let location = Location { cu, simd, slot };
        if is_start == 0 {
            match self.residents.get_mut(&location).filter(|resident| resident.end.is_none()) {
                Some(resident) => resident.end = Some(time),
                None => self.replay.faults.cut_waves += 1,
            }
            return;
        }
        if let Some(earlier) = self.residents.remove(&location) {
            self.finish(earlier, time);
        }
        // The folder has no entry addresses, so its number for the kernel stands in for one.
        let entry = Entry { code_object: None, address: kernel };
        let wave = self.replay.begin(WaveStart { time, location, entry, dispatch: 1 });
        let instructions = self.instructions(location, time).unwrap_or_default();
        self.residents.insert(location, Resident { wave, start: time, end: None, instructions, words: Vec::new() });
    }

    fn record_row(&mut self, &Leading((time, value, cu, simd, slot, flags)): &RecordRow) {
        let record = Record { time, value, short: flags & SHORT_FLAG != 0, cycles: None };
        match self.residents.get_mut(&Location { cu, simd, slot }) {
            _ if flags & TRAP_FLAG != 0 => {}
            Some(resident) if resident.instructions.is_empty() => self.replay.record(&mut resident.wave, record),
            Some(resident) => resident.words.push(record),
            None => self.replay.faults.orphan_records += 1,
        }
    }

    fn finish(&mut self, Resident { mut wave, start, end, instructions, words }: Resident, now: u64) {
        let ending = if end.is_some() { Ending::Finished } else { Ending::CutOff };
        let time = end.unwrap_or(now).max(start);
        let mut life = None;
        if !instructions.is_empty() {
            let times: Vec<u64> = words.iter().map(|word| word.time).collect();
            let (at_words, whole) = att::explain(start, time, &instructions, &times);
            for (word, cycles) in words.into_iter().zip(&at_words) {
                self.replay.record(&mut wave, Record { cycles: Some(cycles), ..word });
            }
            life = Some(whole);
        }
        self.replay.finish(wave, WaveEnd { time, ending, cycles: life.as_ref() });
    }
}

/// Plays one shader engine, a file of records at a time, and returns a message for each file that is bad.
fn play(replay: &mut Replay, folder: &Folder, engine: u64, waves: &[WaveRow]) -> Vec<String> {
    fn entries<T>(map: &Map<T>) -> impl Iterator<Item = (u64, &T)> {
        map.iter().flatten().map(|(&key, value)| (key, value))
    }
    let mut wave_files = HashMap::new();
    for (simd, slots) in entries(&folder.index.wave_filenames).filter(|it| it.0 == engine).flat_map(|it| entries(it.1))
    {
        for (slot, turns) in entries(slots) {
            wave_files.extend(entries(turns).map(|(_, Leading((file, start)))| ((simd, slot, *start), file.as_path())));
        }
    }
    let mut player = Player { replay, folder, wave_files, residents: BTreeMap::new(), bad_files: Vec::new() };
    let listed = entries(&folder.index.shaderdata_filenames).filter(|it| it.0 == engine);
    let mut files: Vec<_> = listed.flat_map(|(_, files)| files.iter().flatten()).collect();
    files.sort_by_key(|Leading((_, start))| *start);
    let (mut pending, mut now) = (waves.iter().peekable(), waves.last().map_or(0, |row| row.0.0));
    for Leading((file, _)) in files {
        let path = folder.file(file);
        let Ok(Records { records, records_count }) = json::read(&path).map_err(|it| player.bad_files.push(it)) else {
            continue;
        };
        let mut records = records.unwrap_or_default();
        if let Some(count) = records_count.filter(|&count| count != records.len()) {
            player.bad_files.push(format!("{}: it has {} of its {count} records", path.display(), records.len()));
        }
        records.sort_by_key(|row| row.0.0);
        for record in &records {
            while let Some(row) = pending.next_if(|row| row.0.0 <= record.0.0) {
                player.wave_row(row);
            }
            player.record_row(record);
            now = now.max(record.0.0);
        }
    }
    pending.for_each(|row| player.wave_row(row));
    std::mem::take(&mut player.residents).into_values().for_each(|resident| player.finish(resident, now));
    player.bad_files
}

/// A kernel is a symbol, or `<code object> / 0x<address>` where none starts at its entry.
fn clue(name: &str) -> Clue<'_> {
    let entry = name.split_once(" / 0x").and_then(|(id, address)| {
        let code_object = Some(id.parse().ok()?).filter(|&id| id > 0);
        Some(Entry { code_object, address: u64::from_str_radix(address, 16).ok()? })
    });
    entry.map_or(Clue::Symbol(name), Clue::Entry)
}

/// The symbol that AMD's decoding gives to a wave of the raw trace.
pub(super) fn symbol_of(folder: &Path, engine: u64, wave: &WaveStart) -> Option<String> {
    let Occupancy { engines, other: kernels } = json::read(&folder.join("occupancy.json")).ok()?;
    let is_its_start = |&&Leading((time, cu, simd, slot, is_start, _)): &&WaveRow| {
        (time, Location { cu, simd, slot }, is_start) == (wave.time, wave.location, 1)
    };
    let Leading((.., kernel)) = engines.get(&engine)?.iter().find(is_its_start)?;
    kernels?.remove(kernel).filter(|name| matches!(clue(name), Clue::Symbol(_)))
}

pub(super) fn read(job: &Job, path: &Path) -> Totals {
    let name = path.display().to_string();
    let unreadable = |error: String| {
        let message = error.strip_prefix(&name).map_or(&error[..], |inside| inside.trim_start_matches('/'));
        Totals::of_problem(&name, ProblemKind::Unreadable, message.to_owned())
    };
    read_engines(job, path, &name, &unreadable).unwrap_or_else(unreadable)
}

fn read_engines(job: &Job, path: &Path, name: &str, unreadable: &dyn Fn(String) -> Totals) -> Result<Totals, String> {
    let index: Index = json::read(&path.join("filenames.json"))?;
    let occupancy: Occupancy = json::read(&path.join("occupancy.json"))?;
    let real_time = json::read::<ByEngine<Leading<(u64, u64)>, RealTimeRate>>(&path.join("realtime.json")).ok();
    let mut totals = Totals::default();
    let decoded = Code::of_decoded(path).unwrap_or_else(|error| {
        totals = unreadable(error);
        Decoded::default()
    });
    totals.sources_read = 1;
    let tables = || decoded.code.values().flat_map(|code| &code.markers).flat_map(|markers| markers.rows());
    if index.shaderdata_filenames.is_none() {
        totals.notes.insert(NO_RECORDS.to_owned());
    } else if job.options.program.is_none()
        && tables().any(|row| row.marker.kind == Kind::Point)
        && tables().all(|row| row.marker.payload_words == 0)
    {
        totals.notes.insert(NO_PAYLOAD_COUNTS.to_owned());
    }

    let family = index.gfxip.and_then(|major| att::Family::of_target(&format!("gfx{major}-generic")));
    let folder = Folder { path, index, decoded, skip_detail: job.options.skip_detail };
    let kernels = occupancy.other.unwrap_or_default();
    let identify = |&WaveStart { entry, .. }: &WaveStart| {
        let clue = kernels.get(&entry.address).map_or(Clue::Entry(entry), |name| clue(name));
        job.identify(clue, family, || &folder.decoded)
    };
    let max_slices = job.max_slices.div_ceil(occupancy.engines.len().max(1) as u64);
    for (engine, mut waves) in occupancy.engines {
        waves.sort_by_key(|row| row.0.0);
        let feed = |replay: &mut Replay| Ok::<_, String>(play(replay, &folder, engine, &waves));
        let (replay, bad_files) = Replay::run(&identify, job.batch_index, max_slices, feed)?;
        let hertz = real_time.as_ref().and_then(|real_time| {
            let sample = |&Leading((time, ticks)): &Leading<_>| RealTime { time, ticks };
            let samples = real_time.engines.get(&engine)?;
            hertz(sample(samples.first()?), sample(samples.last()?), real_time.other.as_ref()?.frequency)
        });
        let engine = Engine { file: name, title: job.title(Some(engine)), hertz };
        totals = totals.merge(Totals::of_replay(replay, &engine, job.options));
        totals = bad_files.into_iter().map(unreadable).fold(totals, Totals::merge);
    }
    Ok(totals)
}
