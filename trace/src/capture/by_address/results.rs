//! The PC samples in rocprofv3's `results.json`, read as a stream.

use std::ffi::OsString;
use std::fmt;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::samples::{Counter, State};
use super::sheet::{Loaded, Pc, Row, Sheet, source_line};
use crate::capture::json::lossy;
use crate::file::{Bytes, without_bom};
use crate::profile::Basis;

/// rocprofv3 often writes an empty list as `null`.
type List<T> = Option<Vec<T>>;

#[derive(Deserialize)]
struct Document {
    #[serde(rename = "rocprofiler-sdk-tool")]
    processes: List<Process>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Process {
    agents: List<Agent>,
    code_objects: List<CodeObject>,
    kernel_symbols: List<Symbol>,
    strings: Strings,
    buffer_records: Records,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
struct Handle {
    handle: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Agent {
    id: Handle,
    name: Text,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CodeObject {
    code_object_id: u64,
    agent_id: Handle,
    uri: Text,
    load_delta: Option<i128>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Symbol {
    kernel_id: u64,
    code_object_id: u64,
    kernel_name: Text,
    kernel_address: Handle,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Strings {
    pc_sample_instructions: List<Text>,
    pc_sample_comments: List<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Records {
    kernel_dispatch: List<DispatchRecord>,
    pc_sample_host_trap: Option<Samples>,
    pc_sample_stochastic: Option<Samples>,
}

#[derive(Deserialize)]
struct DispatchRecord {
    dispatch_info: DispatchInfo,
}

#[derive(Deserialize)]
struct DispatchInfo {
    dispatch_id: u64,
    kernel_id: u64,
}

#[derive(Deserialize)]
struct Sample {
    record: Record,
    inst_index: Option<i64>,
}

#[derive(Deserialize)]
struct Record {
    pc: Address,
    dispatch_id: Option<u64>,
    wave_issued: Option<Scalar<Flag>>,
    snapshot: Option<Snapshot>,
}

#[derive(Deserialize)]
struct Address {
    code_object_id: u64,
    code_object_offset: u64,
}

#[derive(Deserialize)]
struct Snapshot {
    stall_reason: Option<Scalar<State>>,
}

/// A value that one release writes as a number and another as a name or a Boolean.
struct Scalar<T>(T);

trait FromScalar: Sized {
    fn from_number(number: u64) -> Self;
    fn from_name(name: &str) -> Self;
}

struct Flag(bool);

impl FromScalar for Flag {
    fn from_number(number: u64) -> Self {
        Self(number != 0)
    }

    fn from_name(name: &str) -> Self {
        Self(matches!(name, "1" | "true"))
    }
}

impl FromScalar for State {
    fn from_number(number: u64) -> Self {
        Self::Stalled(number as usize)
    }

    fn from_name(name: &str) -> Self {
        Self::stalled_by(name.as_bytes())
    }
}

impl<'de, T: FromScalar> Deserialize<'de> for Scalar<T> {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        struct Any<T>(std::marker::PhantomData<T>);

        impl<T: FromScalar> Visitor<'_> for Any<T> {
            type Value = T;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a number or a name")
            }

            fn visit_bool<E: de::Error>(self, flag: bool) -> Result<T, E> {
                self.visit_u64(flag.into())
            }

            fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
                Ok(T::from_number(number))
            }

            fn visit_str<E: de::Error>(self, name: &str) -> Result<T, E> {
                Ok(T::from_name(name))
            }
        }

        json.deserialize_any(Any(std::marker::PhantomData)).map(Self)
    }
}

#[derive(Default, Deserialize)]
#[serde(transparent)]
struct Text(#[serde(deserialize_with = "lossy")] String);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Instruction { pc: Pc, text: Option<usize>, has_dispatch: bool },
    Unknown { dispatch: u64 },
}

/// A list of samples, counted without being held.
#[derive(Default)]
struct Samples(Counter<Key>);

impl<'de> Visitor<'de> for Samples {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of samples")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(Sample { record, inst_index }) = list.next_element()? {
            let dispatch = record.dispatch_id.unwrap_or(0);
            let key = match (record.pc, inst_index.map(usize::try_from).transpose()) {
                (Address { code_object_id: id @ 1.., code_object_offset }, Ok(text)) => {
                    Key::Instruction { pc: (id, code_object_offset), text, has_dispatch: record.dispatch_id != Some(0) }
                }
                _ => Key::Unknown { dispatch },
            };
            let reason = record.snapshot.and_then(|snapshot| snapshot.stall_reason);
            let state = record.wave_issued.map(|Scalar(Flag(issued))| match issued {
                true => State::Issued,
                false => reason.map_or(State::STALLED_FOR_UNKNOWN_REASON, |reason| reason.0),
            });
            self.0.add(&key, dispatch, state);
        }
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for Samples {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_seq(Self::default())
    }
}

/// The file, offset and size of `file://PATH#offset=N&size=N`. The path has `%XX` for unusual bytes.
fn file_of(uri: &str) -> Option<(PathBuf, u64, Option<u64>)> {
    let place = uri.strip_prefix("file://")?;
    let (path, range) = place.split_once(['#', '?']).unwrap_or((place, ""));
    let number = |key: &str| {
        let text = range.split('&').find_map(|pair| pair.strip_prefix(key))?;
        text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16)).ok()
    };
    let mut pieces = path.split('%');
    let mut bytes = Vec::from(pieces.next()?);
    for piece in pieces {
        bytes.push(u8::from_str_radix(piece.get(..2)?, 16).ok()?);
        bytes.extend(piece[2..].bytes());
    }
    Some((OsString::from_vec(bytes).into(), number("offset=").unwrap_or(0), number("size=")))
}

impl Process {
    fn sheet(&self, path: &Path, samples: Samples) -> Sheet {
        let mut sheet = Sheet::new(path, Basis::Samples);
        let mut deltas = HashMap::default();
        for code in self.code_objects.iter().flatten() {
            let agent = self.agents.iter().flatten().find(|agent| agent.id == code.agent_id);
            let processor = agent.map(|agent| agent.name.0.clone()).filter(|name| name.starts_with("gfx"));
            sheet
                .loaded
                .insert(code.code_object_id, Loaded { processor, symbols: Vec::new(), origin: file_of(&code.uri.0) });
            deltas.extend(code.load_delta.map(|delta| (code.code_object_id, delta)));
        }
        let mut names = HashMap::default();
        for symbol in self.kernel_symbols.iter().flatten().filter(|symbol| !symbol.kernel_name.0.is_empty()) {
            let (name, loaded_at) = (symbol.kernel_name.0.trim_end_matches(".kd"), symbol.kernel_address.handle);
            let delta = deltas.get(&symbol.code_object_id).filter(|_| loaded_at != 0);
            let address = delta.and_then(|&delta| u64::try_from(i128::from(loaded_at).checked_sub(delta)?).ok());
            sheet.loaded.entry(symbol.code_object_id).or_default().symbols.push((name.to_owned(), address));
            names.insert(symbol.kernel_id, name);
        }
        let dispatches = self.buffer_records.kernel_dispatch.iter().flatten().map(|record| &record.dispatch_info);
        sheet.kernel_of_dispatch =
            dispatches.filter_map(|it| Some((it.dispatch_id, names.get(&it.kernel_id)?.to_string()))).collect();
        let string = |list: &List<Text>, index: Option<usize>| Some(list.as_ref()?.get(index?)?.0.clone());
        samples.0.fill(&mut sheet, |key| match key {
            Key::Instruction { pc, text, has_dispatch } => Row {
                pc: Some(pc),
                text: string(&self.strings.pc_sample_instructions, text).unwrap_or_default(),
                source: string(&self.strings.pc_sample_comments, text).as_deref().and_then(source_line),
                is_stray: !has_dispatch,
                ..Row::default()
            },
            Key::Unknown { .. } => Row { is_stray: true, ..Row::default() },
        });
        sheet
    }
}

pub(super) fn read(path: &Path) -> Result<Vec<Sheet>, String> {
    let Ok(bytes) = Bytes::map(path) else { return Ok(Vec::new()) };
    let document = match bytes.stream(|bytes| serde_json::from_slice::<Document>(without_bom(bytes))) {
        Ok(document) => document,
        Err(error) if error.is_data() => return Err(format!("not as rocprofv3 writes it: {error}")),
        // The reader of the host's records reports a file that cannot be opened or is no JSON.
        Err(_) => return Ok(Vec::new()),
    };
    let mut sheets = Vec::new();
    for mut process in document.processes.into_iter().flatten() {
        let records = &mut process.buffer_records;
        let lists = [records.pc_sample_host_trap.take(), records.pc_sample_stochastic.take()];
        let sampled = lists.into_iter().flatten().filter(|samples| !samples.0.is_empty());
        sheets.extend(sampled.map(|samples| process.sheet(path, samples)));
    }
    Ok(sheets)
}

#[cfg(test)]
mod tests {
    use super::file_of;

    #[test]
    fn a_uri_gives_a_part_of_a_file() {
        assert_eq!(file_of("file:///my%20app#offset=0x1000&size=72"), Some(("/my app".into(), 4096, Some(72))));
        assert_eq!(file_of("file:///k.hsaco"), Some(("/k.hsaco".into(), 0, None)));
        assert_eq!(file_of("memory://16#offset=0x10&size=8"), None);
    }
}
