//! Turns a journal's records into events, merging the threads by time.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::fs::File;
use std::path::Path;

use crate::journal::{Header, LaunchRecord, NAME_SLOTS, Record};
use crate::lanes::{self, Extent, LaneReader};
use crate::{Event, Launch, LogError, Mark, Process, Range, RangeKind, listed_ranges};

/// A launch lists at most so many started ranges, the newest.
const MAX_STARTED_NAMES: usize = 16;

/// An open journal.
pub struct Replay {
    file: File,
    header: Header,
    lanes: Vec<Vec<Extent>>,
}

impl Replay {
    /// Opens a journal, whether its process has ended, has crashed or still runs.
    pub fn open(path: &Path) -> Result<Self, LogError> {
        let file = File::open(path)?;
        let (header, lanes) = lanes::index(&file)?;
        Ok(Self { file, header, lanes })
    }

    /// Gives each event in order of time, a range when it closes and the unclosed ranges last.
    pub fn run(&self, mut sink: impl FnMut(&Event<'_>)) -> Result<Process, LogError> {
        let Header { pid, regions, selecting, exited, records_lost, bypassed } = self.header;
        let process = Process { pid, regions, selecting, exited, records_lost, bypassed, ..Process::default() };
        let mut shared = Shared { process, started: BTreeMap::new(), started_names: None, sink: &mut sink };
        let open = |extents| Ok((LaneReader::new(&self.file, extents)?, Thread::default()));
        let mut lanes = self.lanes.iter().map(Vec::as_slice).map(open).collect::<Result<Vec<_>, LogError>>()?;

        // On a coarse clock a stop can have the time of its start, and must still come after it.
        let turn = |lane: &LaneReader<'_>, index: usize| {
            lane.next.as_ref().map(|record| Reverse((lane.time_ns, matches!(record, Record::Stop(_)), index)))
        };
        let mut turns: BinaryHeap<_> = (0..lanes.len()).filter_map(|index| turn(&lanes[index].0, index)).collect();
        while let Some(Reverse((_, _, index))) = turns.pop() {
            let (lane, thread) = &mut lanes[index];
            thread.step(lane, &mut shared)?;
            turns.extend(turn(lane, index));
        }
        for (_, thread) in &mut lanes {
            thread.abandon_ranges(&mut shared);
        }
        for range in std::mem::take(&mut shared.started).into_values() {
            (shared.sink)(&Event::Range(range));
        }
        Ok(shared.process)
    }
}

/// What the threads of a process share.
struct Shared<'sink> {
    process: Process,
    started: BTreeMap<u64, Range<'static>>,
    /// The names of `started`, kept while that does not change.
    started_names: Option<Vec<String>>,
    sink: &'sink mut dyn FnMut(&Event<'_>),
}

struct Kernel {
    name: String,
    symbol: String,
}

#[derive(Default)]
struct Thread {
    id: u32,
    slots: Vec<String>,
    kernels: Vec<Kernel>,
    stack: Vec<String>,
    /// When each range of `stack` opened.
    starts_ns: Vec<u64>,
    /// How many ranges at the bottom of `stack` belong to the parent process.
    inherited: usize,
}

impl Thread {
    fn name(&self, slot: u8) -> &str {
        self.slots.get(usize::from(slot)).map_or("", String::as_str)
    }

    fn step(&mut self, lane: &mut LaneReader<'_>, shared: &mut Shared<'_>) -> Result<(), LogError> {
        let time_ns = lane.time_ns;
        let Some(record) = lane.advance()? else { return Ok(()) };
        match record {
            Record::Thread(id) => {
                self.abandon_ranges(shared);
                *self = Self { id, slots: vec![String::new(); NAME_SLOTS], ..Self::default() };
            }
            Record::Name(slot, text) => *self.slots.get_mut(usize::from(slot)).ok_or(lane.damaged())? = text.into(),
            Record::NameLike { slot, like, shared, rest } => {
                let text = [self.name(like).get(..shared).ok_or(lane.damaged())?, &rest].concat();
                *self.slots.get_mut(usize::from(slot)).ok_or(lane.damaged())? = text;
            }
            Record::Push(slot) | Record::Inherit(slot) => {
                self.inherited += usize::from(matches!(record, Record::Inherit(_)));
                self.stack.push(self.name(slot).to_owned());
                self.starts_ns.push(time_ns);
            }
            Record::Pop => self.pop(Some(time_ns), shared),
            Record::Mark(slot) => {
                (shared.sink)(&Event::Mark(Mark { name: self.name(slot).into(), thread: self.id, time_ns }));
            }
            Record::Start(id, slot) => {
                let (name, parents) = (self.name(slot).to_owned().into(), Cow::default());
                let kind = RangeKind::Start;
                shared.started.insert(
                    id,
                    Range { name, kind, thread: self.id, start_ns: time_ns, end_ns: None, parents, unlisted: 0 },
                );
                shared.started_names = None;
            }
            Record::Stop(id) => {
                if let Some(range) = shared.started.remove(&id) {
                    (shared.sink)(&Event::Range(Range { end_ns: Some(time_ns), ..range }));
                    shared.started_names = None;
                }
            }
            Record::Kernel(number, symbol) => {
                self.kernels.truncate(number as usize);
                self.kernels.push(Kernel { name: sqtt_format::demangle(&symbol), symbol: symbol.into() });
            }
            Record::Launch(launch) => self.launch(launch, time_ns, lane, shared)?,
            Record::Outcome { .. } => {}
            Record::Misuse(misuse, count) => {
                let total = shared.process.misuse.entry(misuse).or_default();
                *total = total.saturating_add(count);
            }
            Record::ThreadName(name) => drop(shared.process.thread_names.insert(self.id, name.into())),
            Record::StreamName(stream, name) => drop(shared.process.stream_names.insert(stream, name.into())),
        }
        Ok(())
    }

    fn pop(&mut self, end_ns: Option<u64>, shared: &mut Shared<'_>) {
        if let Some((name, start_ns)) = self.stack.pop().zip(self.starts_ns.pop()) {
            self.inherited = self.inherited.min(self.stack.len());
            let (kind, thread, (parents, unlisted)) = (RangeKind::Push, self.id, listed_ranges(&self.stack));
            (shared.sink)(&Event::Range(Range {
                name: name.into(),
                kind,
                thread,
                start_ns,
                end_ns,
                parents,
                unlisted,
            }));
        }
    }

    /// Gives the ranges that the thread left open. Those of the parent process are in the parent's log.
    fn abandon_ranges(&mut self, shared: &mut Shared<'_>) {
        while self.stack.len() > self.inherited {
            self.pop(None, shared);
        }
    }

    fn launch(
        &self,
        record: LaunchRecord,
        time_ns: u64,
        lane: &LaneReader<'_>,
        shared: &mut Shared<'_>,
    ) -> Result<(), LogError> {
        let kernel = self.kernels.get(record.kernel as usize).ok_or(lane.damaged())?;
        let (status, raced) = match lane.next {
            Some(Record::Outcome { status, raced }) => (status, raced),
            _ => (0, false),
        };
        let started = shared.started_names.get_or_insert_with(|| {
            let newest = shared.started.values().rev().take(MAX_STARTED_NAMES);
            let mut names: Vec<_> = newest.map(|range| range.name.to_string()).collect();
            names.reverse();
            names
        });
        let (ranges, unlisted) = listed_ranges(&self.stack);
        (shared.sink)(&Event::Launch(Launch {
            kernel: Cow::Borrowed(&kernel.name),
            symbol: Cow::Borrowed(&kernel.symbol),
            kind: record.kind,
            collected: record.window.is_some(),
            ranges,
            unlisted,
            started_ranges: Cow::Borrowed(started),
            thread: self.id,
            time_ns,
            grid: record.geometry.grid,
            block: record.geometry.block,
            shared_bytes: record.shared_bytes,
            stream: record.stream,
            window: record.window.filter(|&window| window > 0),
            error: (status != 0).then_some(status),
            skipped: record.skipped,
            raced,
        }));
        Ok(())
    }
}
