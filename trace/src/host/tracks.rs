//! Host threads and GPU queues as tracks of a timeline.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use sqtt_launch_log::{Event, Launch, Range, RangeKind};

use super::profiler::Dispatch;
use super::tally::{NameId, Names};
use crate::profile::{Clock, Label, NodeId, Slice, Timeline, Track, TrackGroup, Tree};

pub(super) struct Tracks {
    groups: Vec<TrackGroup>,
    is_wanted: bool,
    room: u64,
    omitted: u64,
}

impl Tracks {
    pub fn new(max_slices: u64) -> Self {
        Self { groups: Vec::new(), is_wanted: max_slices > 0, room: max_slices, omitted: 0 }
    }

    /// Begins one group.
    pub fn begin(&mut self) -> Drawing<'_> {
        Drawing { tracks: self, names: Names::default(), labels: Tree::default(), rows: BTreeMap::new(), last_ns: 0 }
    }

    /// The host's groups come before those of the waves.
    pub fn add_to(self, timeline: &mut Timeline) {
        timeline.groups.splice(..0, self.groups);
        timeline.omitted_slices += self.omitted;
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Row {
    Thread(u32),
    Marks(u32),
    Started,
    Queue { agent: u64, queue: u64 },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Shown {
    Range,
    Mark,
    Launch,
    Dispatch,
}

pub(super) struct Drawing<'tracks> {
    tracks: &'tracks mut Tracks,
    names: Names,
    labels: Tree<(NameId, Shown), ()>,
    rows: BTreeMap<Row, Vec<Slice>>,
    last_ns: u64,
}

impl Drawing<'_> {
    pub fn add(&mut self, event: &Event<'_>) {
        match event {
            // Without its whole path, a slice would be drawn at the wrong depth.
            Event::Range(Range { unlisted: 1.., .. }) | Event::Launch(Launch { unlisted: 1.., .. }) => {}
            Event::Range(range) => {
                let row = if range.kind == RangeKind::Push { Row::Thread(range.thread) } else { Row::Started };
                self.slice(row, &range.parents, (&range.name, Shown::Range), (range.start_ns, range.end_ns), 0);
            }
            Event::Launch(launch) => {
                let (row, span) = (Row::Thread(launch.thread), (launch.time_ns, Some(launch.time_ns)));
                self.slice(row, &launch.ranges, (&launch.kernel, Shown::Launch), span, launch.collected.into());
            }
            Event::Mark(mark) => {
                self.slice(
                    Row::Marks(mark.thread),
                    &[],
                    (&mark.name, Shown::Mark),
                    (mark.time_ns, Some(mark.time_ns)),
                    0,
                );
            }
        }
    }

    pub fn add_dispatch(&mut self, dispatch: &Dispatch, kernel: &str) {
        let row = Row::Queue { agent: dispatch.agent, queue: dispatch.queue };
        self.slice(row, &[], (kernel, Shown::Dispatch), (dispatch.start_ns, Some(dispatch.end_ns)), dispatch.id as u32);
    }

    fn slice(&mut self, row: Row, path: &[String], last: (&str, Shown), (start, end): (u64, Option<u64>), value: u32) {
        let Some(room) = self.tracks.room.checked_sub(1) else {
            self.tracks.omitted += u64::from(self.tracks.is_wanted);
            return;
        };
        self.tracks.room = room;
        let mut node = |parent, (name, shown)| self.labels.node(parent, (self.names.id(name), shown));
        let parent = path.iter().fold(None, |parent, name| Some(node(parent, (name, Shown::Range))));
        let NodeId(label) = node(parent, last);
        let slice = Slice { start, end: end.unwrap_or(start).max(start), label, value, unfinished: end.is_none() };
        self.last_ns = self.last_ns.max(slice.end);
        self.rows.entry(row).or_default().push(slice);
    }

    pub fn finish(self, name: String, thread_names: &BTreeMap<u32, String>) {
        let labels = self.labels.nodes().iter().map(|node| Label {
            name: self.names.text(node.key.0).to_owned(),
            parent: node.parent.map(|parent| parent.0),
            is_point: matches!(node.key.1, Shown::Mark | Shown::Launch),
            value_name: match node.key.1 {
                Shown::Launch => Some("collected"),
                Shown::Dispatch => Some("dispatch"),
                Shown::Range | Shown::Mark => None,
            },
        });
        let mut group = TrackGroup { name, clock: Clock::Nanoseconds, labels: labels.collect(), tracks: Vec::new() };
        let depths = group.label_depths();
        let thread = |id| thread_names.get(&id).map_or_else(|| format!("thread {id}"), |name| format!("{name} ({id})"));
        for (row, mut slices) in self.rows {
            slices.iter_mut().filter(|slice| slice.unfinished).for_each(|slice| slice.end = self.last_ns);
            slices.sort_by_key(|slice| (slice.start, depths[slice.label as usize], slice.end));
            let (lane, lists) = match row {
                Row::Thread(id) => (thread(id), vec![slices]),
                Row::Marks(id) => (format!("marks of {}", thread(id)), vec![slices]),
                Row::Started => ("started ranges".to_owned(), without_overlap(slices)),
                Row::Queue { agent, queue } => (format!("GPU {agent}, queue {queue}"), without_overlap(slices)),
            };
            for (number, slices) in (1..).zip(lists) {
                let lane = if number == 1 { lane.clone() } else { format!("{lane} ({number})") };
                group.tracks.push(Track { lane, name: String::new(), slices });
            }
        }
        self.tracks.groups.extend((!group.tracks.is_empty()).then_some(group));
    }
}

/// Deals slices, in order of start, into as few lists as keep them apart.
fn without_overlap(slices: Vec<Slice>) -> Vec<Vec<Slice>> {
    let mut lists = Vec::<Vec<Slice>>::new();
    let (mut busy, mut free) = (BinaryHeap::new(), BinaryHeap::new());
    for slice in slices {
        while let Some(&Reverse((_, list))) = busy.peek().filter(|&&Reverse((end, _))| end <= slice.start) {
            busy.pop();
            free.push(Reverse(list));
        }
        let Reverse(list) = free.pop().unwrap_or_else(|| {
            lists.push(Vec::new());
            Reverse(lists.len() - 1)
        });
        lists[list].push(slice);
        busy.push(Reverse((slice.end, list)));
    }
    lists
}
