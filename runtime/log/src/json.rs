//! `host-<pid>.json`: the stored form of a launch log, with one event on each line.

use std::fmt;
use std::io::{self, Write};
use std::marker::PhantomData;

use serde::de::{self, Deserialize, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::{Event, LogError, Process, Replay, VERSION};

/// The value of the `format` key.
pub const FORMAT: &str = "sqtt-markers-host";

const LISTS: [&str; 3] = ["ranges", "launches", "marks"];

fn list_of(event: &Event<'_>) -> usize {
    match event {
        Event::Range(_) => 0,
        Event::Launch(_) => 1,
        Event::Mark(_) => 2,
    }
}

/// Writes a journal as JSON, replaying it once for each list that has entries.
pub fn write(journal: &Replay, out: &mut impl Write) -> Result<(), LogError> {
    write_events(|sink| journal.run(sink), out)
}

/// Writes the log of a process that did nothing to log.
pub fn write_empty(process: &Process, out: &mut impl Write) -> Result<(), LogError> {
    write_events(|_| Ok(process.clone()), out)
}

fn write_events(replay: impl Fn(Sink<'_>) -> Result<Process, LogError>, out: &mut impl Write) -> Result<(), LogError> {
    write!(out, "{{\"format\":\"{FORMAT}\",\"version\":{VERSION}")?;
    let mut process = None;
    let mut has_entries = [false; LISTS.len()];
    for (list, key) in LISTS.iter().enumerate() {
        write!(out, ",\n\"{key}\":[")?;
        if process.is_none() || has_entries[list] {
            let mut separator = &b"\n"[..];
            let mut written = io::Result::Ok(());
            process = Some(replay(&mut |event| {
                has_entries[list_of(event)] = true;
                if list_of(event) == list && written.is_ok() {
                    written = out.write_all(separator).and_then(|()| Ok(serde_json::to_writer(&mut *out, event)?));
                    separator = b",\n";
                }
            })?);
            written?;
        }
        write!(out, "]")?;
    }
    write!(out, ",\n\"process\":")?;
    serde_json::to_writer(&mut *out, &process).map_err(io::Error::from)?;
    Ok(writeln!(out, "}}")?)
}

/// Reads a log, and gives its events in the order of the file.
pub fn read(text: &[u8], mut sink: impl FnMut(&Event<'_>)) -> Result<Process, LogError> {
    let mut json = serde_json::Deserializer::from_slice(text);
    let mut document = Document { sink: &mut sink, format: None, version: None, process: None };
    let parsed = de::Deserializer::deserialize_map(&mut json, &mut document).and_then(|()| json.end());
    // Another version may have another shape, so it is named before any fault in the shape.
    if let Some(version) = document.version.filter(|&version| version != VERSION) {
        return Err(LogError::Version(version));
    }
    parsed?;
    let missing = |key| LogError::Json(de::Error::missing_field(key));
    document.format.ok_or(missing("format"))?;
    document.version.ok_or(missing("version"))?;
    document.process.ok_or(missing("process"))
}

type Sink<'sink> = &'sink mut dyn FnMut(&Event<'_>);

struct Document<'sink> {
    sink: Sink<'sink>,
    format: Option<String>,
    version: Option<u32>,
    process: Option<Process>,
}

impl<'de> Visitor<'de> for &mut Document<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<Map: MapAccess<'de>>(self, mut map: Map) -> Result<(), Map::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "format" => {
                    let format = self.format.insert(map.next_value()?);
                    if format != FORMAT {
                        return Err(de::Error::custom(format_args!("its format is {format:?}, not {FORMAT:?}")));
                    }
                }
                "version" => self.version = Some(map.next_value()?),
                "process" => self.process = Some(map.next_value()?),
                "ranges" => map.next_value_seed(each(|range| (self.sink)(&Event::Range(range))))?,
                "launches" => map.next_value_seed(each(|launch| (self.sink)(&Event::Launch(launch))))?,
                "marks" => map.next_value_seed(each(|mark| (self.sink)(&Event::Mark(mark))))?,
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }
}

/// Reads a list without keeping it.
struct Each<Item, Take>(Take, PhantomData<Item>);

fn each<Item, Take: FnMut(Item)>(take: Take) -> Each<Item, Take> {
    Each(take, PhantomData)
}

impl<'de, Item: Deserialize<'de>, Take: FnMut(Item)> DeserializeSeed<'de> for Each<Item, Take> {
    type Value = ();

    fn deserialize<Json: de::Deserializer<'de>>(self, json: Json) -> Result<(), Json::Error> {
        json.deserialize_seq(self)
    }
}

impl<'de, Item: Deserialize<'de>, Take: FnMut(Item)> Visitor<'de> for Each<Item, Take> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a list")
    }

    fn visit_seq<List: SeqAccess<'de>>(mut self, mut list: List) -> Result<(), List::Error> {
        while let Some(item) = list.next_element()? {
            (self.0)(item);
        }
        Ok(())
    }
}
