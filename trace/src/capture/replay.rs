//! Runs each wave's words through a scope stack, and sums the visits of one file by path.

use std::collections::HashMap;
use std::sync::Arc;

use sqtt_format::{Kind, Word};

use super::address::MAX_WORDS;
use super::clock::Delays;
use super::faults::Faults;
use super::markers::{Markers, Row};
use super::names::Identity;
use super::tally::{DispatchKey, Tally, Waves};
use crate::att::{Cycles, Ending, Entry, Location, Record, WaveEnd, WaveStart};
use crate::profile::{NodeId, Slice, Tree};

/// The deepest nesting, as in AMD's decoder.
pub(super) const MAX_DEPTH: usize = 4096;
/// The most scope paths and points in one file.
pub(super) const MAX_PATHS: usize = 100_000;

/// The size of [`Replay::recent`].
const RECENT_SCOPES: usize = 1 << 9;

/// What a node of one file's tree stands for. Rows are those of its root's ID table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Key {
    /// A root: an index into [`Replay::kernels`].
    Kernel(u32),
    /// The lives of the kernel's waves that sent no marker.
    Silent,
    Row(u32),
    /// A scope whose number is a run-time value.
    Numbered {
        row: u32,
        number: u32,
    },
    UnknownScope(u32),
    /// All points without a row. Raw numeric points can have any number of IDs.
    UnknownPoints,
}

/// The waves of one file that begin at one address.
pub(super) struct EntryPoint {
    pub identity: Identity,
    pub root: NodeId,
    /// The row of the kernel's own scope, once a wave has entered it.
    pub own_scope: Option<u32>,
}

/// One entry point in one dispatch.
pub(super) struct Launch {
    pub kernel: u32,
    pub dispatch: DispatchKey,
    pub waves: Waves,
    first_start: u64,
}

/// The slices of one wave; the first is its life, and each label is a [`NodeId`].
pub(super) struct WaveSlices {
    pub location: Location,
    pub slices: Vec<Slice>,
}

struct Frame {
    /// `None` beyond [`MAX_PATHS`].
    node: Option<NodeId>,
    start: u64,
    slice: Option<u32>,
    /// Whether [`Wave::cycles_at_entry`] has an item for it.
    is_detailed: bool,
}

/// A marker whose payload words are still to come.
struct Payload {
    row: u32,
    missing: u32,
}

/// A live wave.
pub(super) struct Wave {
    launch: u32,
    dispatch: DispatchKey,
    root: NodeId,
    markers: Option<Arc<Markers>>,
    location: Location,
    start: u64,
    /// The time of its latest marker. It never goes back, so that scopes nest.
    now: u64,
    is_marked: bool,
    has_own_scope: bool,
    stack: Vec<Frame>,
    /// The open scopes beyond [`MAX_DEPTH`].
    too_deep: u64,
    cycles_at_entry: Vec<Cycles>,
    payload: Option<Payload>,
    words: Vec<u32>,
    /// Empty if the wave is not on the timeline.
    slices: Vec<Slice>,
}

impl Wave {
    #[inline(always)]
    fn innermost(&self) -> Option<NodeId> {
        self.stack.last().map_or(Some(self.root), |frame| frame.node)
    }

    #[inline(always)]
    fn push(&mut self, node: Option<NodeId>, slice: Option<u32>, cycles: Option<&Cycles>) {
        if let Some(cycles) = cycles {
            self.cycles_at_entry.push(*cycles);
        }
        self.stack.push(Frame { node, start: self.now, slice, is_detailed: cycles.is_some() });
    }
}

/// Names the kernel of the first wave at an entry address, and says whether its waves go on the timeline.
pub(super) type Identify<'a> = &'a dyn Fn(&WaveStart) -> (Identity, bool);

/// The figures of one shader engine's waves.
pub(super) struct Replay<'a> {
    identify: Identify<'a>,
    batch: u32,
    by_entry: HashMap<Entry, (u32, bool), foldhash::fast::RandomState>,
    by_launch: HashMap<(u32, u32), u32, foldhash::fast::RandomState>,
    /// A parent, an ID and their node. A loop enters the same few scopes over and over, and this spares two look-ups.
    recent: Box<[(NodeId, u32, NodeId); RECENT_SCOPES]>,
    slices_left: u64,
    pub kernels: Vec<EntryPoint>,
    pub launches: Vec<Launch>,
    pub tree: Tree<Key, Tally>,
    pub faults: Faults,
    pub delays: Delays,
    pub timeline: Vec<WaveSlices>,
    pub omitted_slices: u64,
}

impl<'a> Replay<'a> {
    /// Has `feed` play the waves, and play them again if their words carry a clock that corrects their times.
    pub fn run<T, E>(
        identify: Identify<'a>,
        batch: u32,
        max_slices: u64,
        mut feed: impl FnMut(&mut Self) -> Result<T, E>,
    ) -> Result<(Self, T), E> {
        let mut delays = Delays::default();
        loop {
            let mut replay = Self {
                identify,
                batch,
                by_entry: HashMap::default(),
                by_launch: HashMap::default(),
                // No scope has the ID 0.
                recent: Box::new([(NodeId(0), 0, NodeId(0)); RECENT_SCOPES]),
                slices_left: max_slices,
                kernels: Vec::new(),
                launches: Vec::new(),
                tree: Tree::default(),
                faults: Faults::default(),
                delays,
                timeline: Vec::new(),
                omitted_slices: 0,
            };
            let fed = feed(&mut replay)?;
            match std::mem::take(&mut replay.delays).for_second_pass() {
                Some(known) => delays = known,
                None => return Ok((replay, fed)),
            }
        }
    }

    pub fn begin(&mut self, start: WaveStart) -> Wave {
        let (kernel, is_on_timeline) = *self.by_entry.entry(start.entry).or_insert_with(|| {
            let (index, (identity, is_on_timeline)) = (self.kernels.len() as u32, (self.identify)(&start));
            self.kernels.push(EntryPoint { identity, root: self.tree.node(None, Key::Kernel(index)), own_scope: None });
            (index, is_on_timeline)
        });
        let dispatch = DispatchKey { batch: self.batch, number: start.dispatch };
        let launch = *self.by_launch.entry((kernel, start.dispatch)).or_insert_with(|| {
            self.launches.push(Launch { kernel, dispatch, waves: Waves::default(), first_start: start.time });
            self.launches.len() as u32 - 1
        });
        let EntryPoint { identity, root, .. } = &self.kernels[kernel as usize];
        let waves = &mut self.launches[launch as usize].waves;
        waves.all += 1;
        waves.admitted += u64::from(identity.admits(start.location));
        let mut wave = Wave {
            launch,
            dispatch,
            root: *root,
            markers: identity.markers.clone(),
            location: start.location,
            start: start.time,
            now: start.time,
            is_marked: false,
            has_own_scope: false,
            stack: Vec::new(),
            too_deep: 0,
            cycles_at_entry: Vec::new(),
            payload: None,
            words: Vec::new(),
            slices: Vec::new(),
        };
        if is_on_timeline {
            let root = wave.root;
            self.add_slice(&mut wave, root, 0);
        }
        wave
    }

    #[inline]
    pub fn record(&mut self, wave: &mut Wave, record: Record<'_>) {
        if let Some(payload) = &mut wave.payload {
            payload.missing -= 1;
            if wave.words.len() < MAX_WORDS as usize {
                wave.words.push(record.value);
            }
            if let Some(payload) = wave.payload.take_if(|payload| payload.missing == 0) {
                self.complete(wave, payload.row);
            }
            return;
        }
        let packed = wave.markers.as_ref().filter(|_| !record.short).and_then(|markers| markers.unpack(record.value));
        let (word, delay) = match packed {
            Some((word, clock, sample)) => (word, self.delays.delay(wave.location, clock, record.time, sample)),
            None => (Word::decode(record.value), 0),
        };
        if word.id() == Some(0) {
            return;
        }
        wave.is_marked = true;
        let issue = record.cycles.map(|cycles| wave.start + cycles.total());
        wave.now = wave.now.max(issue.unwrap_or(record.time.saturating_sub(delay)));
        match word {
            Word::Point(id) => self.point(wave, id),
            Word::Exit => self.exit(wave, record.cycles),
            Word::Enter(id) => self.enter(wave, id, record.cycles),
            Word::ExitEnter(id) => {
                self.exit(wave, record.cycles);
                self.enter(wave, id, record.cycles);
            }
        }
    }

    pub fn finish(&mut self, mut wave: Wave, end: WaveEnd<'_>) {
        let is_finished = end.ending == Ending::Finished;
        self.faults.cut_waves += u64::from(!is_finished);
        self.faults.cut_payloads += u64::from(wave.payload.is_some());
        self.faults.open_scopes += wave.stack.len() as u64 + wave.too_deep;
        // A wave that was lost from sight may have ended at any time after its last marker.
        let cycles = end.cycles.filter(|_| is_finished);
        if is_finished {
            wave.now = wave.now.max(end.time);
        }
        while let Some(frame) = wave.stack.pop() {
            self.close(&mut wave, &frame, cycles, false);
        }

        let Launch { waves, first_start, .. } = &mut self.launches[wave.launch as usize];
        waves.span = waves.span.max(end.time.saturating_sub(*first_start));
        waves.cycles = waves.cycles.saturating_add(if is_finished { end.time - wave.start } else { 0 });
        let life = if wave.is_marked {
            waves.marked += 1;
            waves.marked_detailed += u64::from(end.cycles.is_some());
            (!wave.has_own_scope).then_some(wave.root)
        } else {
            waves.silent += u64::from(is_finished);
            waves.silent_detailed += u64::from(cycles.is_some());
            is_finished.then(|| self.tree.node(Some(wave.root), Key::Silent))
        };
        if let Some(tally) = life.map(|node| &mut self.tree[node].value) {
            tally.visit(wave.dispatch, wave.now - wave.start, is_finished);
            cycles.inspect(|cycles| tally.explain(cycles));
        }
        if let Some(life) = wave.slices.first_mut() {
            (life.end, life.unfinished) = (wave.now.max(end.time), !is_finished);
            wave.slices.shrink_to_fit();
            self.timeline.push(WaveSlices { location: wave.location, slices: wave.slices });
        }
    }

    /// An ID's row, if the word uses it as what it is. A raw numeric marker can collide with any ID.
    #[inline]
    fn look_up<'m>(&mut self, markers: Option<&'m Markers>, id: u32, as_scope: bool) -> Option<(u32, &'m Row)> {
        let Some(markers) = markers else {
            self.faults.without_table += 1;
            return None;
        };
        let found = markers.find(id).map(|index| (index, markers.row(index)));
        let found = found.filter(|(_, row)| row.is_scope() == as_scope);
        if found.is_none() {
            self.faults.unknown_id(id);
        }
        found
    }

    /// The node for `key` under the wave's innermost scope, unless that is beyond the limits.
    #[inline]
    fn node(&mut self, wave: &Wave, key: Key) -> Option<NodeId> {
        let parent = wave.innermost().filter(|_| wave.too_deep == 0);
        let node = parent.and_then(|parent| {
            let has_room = self.tree.nodes().len() < MAX_PATHS;
            self.tree.find(Some(parent), key).or_else(|| has_room.then(|| self.tree.node(Some(parent), key)))
        });
        self.faults.over_limit += u64::from(node.is_none());
        node
    }

    #[inline]
    fn add_slice(&mut self, wave: &mut Wave, node: NodeId, value: u32) -> Option<u32> {
        let Some(left) = self.slices_left.checked_sub(1) else {
            self.omitted_slices += 1;
            return None;
        };
        self.slices_left = left;
        wave.slices.push(Slice { start: wave.now, end: wave.now, label: node.0, value, unfinished: false });
        Some(wave.slices.len() as u32 - 1)
    }

    #[inline(always)]
    fn add_inner_slice(&mut self, wave: &mut Wave, node: NodeId, value: u32) -> Option<u32> {
        if wave.slices.is_empty() { None } else { self.add_slice(wave, node, value) }
    }

    #[inline(always)]
    fn enter(&mut self, wave: &mut Wave, id: u32, cycles: Option<&Cycles>) {
        let parent = wave.innermost().filter(|_| wave.stack.len() < MAX_DEPTH);
        match parent.map(|parent| (parent, *self.recent_slot(parent, id))) {
            Some((parent, (known_parent, known_id, node))) if (known_parent, known_id) == (parent, id) => {
                let slice = self.add_inner_slice(wave, node, 0);
                wave.push(Some(node), slice, cycles);
            }
            _ => self.enter_by_table(wave, id, cycles),
        }
    }

    #[inline(always)]
    fn recent_slot(&mut self, parent: NodeId, id: u32) -> &mut (NodeId, u32, NodeId) {
        &mut self.recent[parent.0.wrapping_mul(37).wrapping_add(id) as usize % RECENT_SCOPES]
    }

    #[inline(never)]
    fn enter_by_table(&mut self, wave: &mut Wave, id: u32, cycles: Option<&Cycles>) {
        let found = self.look_up(wave.markers.as_deref(), id, true);
        let found = found.map(|(index, row)| (index, row.marker.kind, row.marker.payload_words));
        if let Some((row, _, missing @ 1..)) = found {
            wave.words.clear();
            wave.payload = Some(Payload { row, missing });
        }
        if wave.stack.len() == MAX_DEPTH {
            wave.too_deep += 1;
            self.faults.over_limit += 1;
            return;
        }
        let (node, slice) = match found {
            // Its payload will say which scope it is.
            Some((_, _, 1..)) => (None, None),
            Some((row, Kind::Kernel, _)) if wave.stack.is_empty() => {
                wave.has_own_scope = true;
                self.kernels[self.launches[wave.launch as usize].kernel as usize].own_scope.get_or_insert(row);
                (Some(wave.root), None)
            }
            Some((row, kind, _)) => {
                let opened = self.open(wave, Key::Row(row));
                if let Some((parent, node)) = wave.innermost().zip(opened.0).filter(|_| kind != Kind::Kernel) {
                    *self.recent_slot(parent, id) = (parent, id, node);
                }
                opened
            }
            None => self.open(wave, Key::UnknownScope(id)),
        };
        wave.push(node, slice, cycles);
    }

    #[inline]
    fn open(&mut self, wave: &mut Wave, key: Key) -> (Option<NodeId>, Option<u32>) {
        let node = self.node(wave, key);
        (node, node.and_then(|node| self.add_inner_slice(wave, node, 0)))
    }

    #[inline(always)]
    fn exit(&mut self, wave: &mut Wave, cycles: Option<&Cycles>) {
        if wave.too_deep > 0 {
            wave.too_deep -= 1;
        } else if let Some(frame) = wave.stack.pop() {
            self.close(wave, &frame, cycles, true);
        } else {
            self.faults.unmatched_exits += 1;
        }
    }

    #[inline(always)]
    fn close(&mut self, wave: &mut Wave, frame: &Frame, cycles: Option<&Cycles>, is_finished: bool) {
        if frame.is_detailed
            && let (Some(at_entry), Some(at_exit), Some(node)) = (wave.cycles_at_entry.pop(), cycles, frame.node)
        {
            self.tree[node].value.explain(&(at_exit - &at_entry));
        }
        let Some(node) = frame.node else { return };
        self.tree[node].value.visit(wave.dispatch, wave.now - frame.start, is_finished);
        if let Some(slice) = frame.slice.map(|index| &mut wave.slices[index as usize]) {
            (slice.end, slice.unfinished) = (wave.now, !is_finished);
        }
    }

    fn point(&mut self, wave: &mut Wave, id: u32) {
        match self.look_up(wave.markers.as_deref(), id, false).map(|(index, row)| (index, row.marker.payload_words)) {
            Some((row, 0)) => drop(self.event(wave, Key::Row(row), None)),
            Some((row, missing)) => {
                wave.words.clear();
                wave.payload = Some(Payload { row, missing });
            }
            None => drop(self.event(wave, Key::UnknownPoints, Some(id))),
        }
    }

    fn event(&mut self, wave: &mut Wave, key: Key, value: Option<u32>) -> Option<&mut Tally> {
        let node = self.node(wave, key)?;
        self.add_inner_slice(wave, node, value.unwrap_or(0));
        let tally = &mut self.tree[node].value;
        tally.events += 1;
        value.inspect(|&value| tally.values.add(value.into()));
        Some(tally)
    }

    /// The last payload word of a marker has come. The wave's time is still that of the marker's own word.
    fn complete(&mut self, wave: &mut Wave, index: u32) {
        let Some(row) = wave.markers.as_ref().map(|markers| markers.row(index)) else { return };
        let first = wave.words[0];
        if let Some(layout) = &row.layout {
            let (lanes, cost) = (layout.active_lanes(&wave.words), layout.cost(&wave.words));
            if let Some(tally) = self.event(wave, Key::Row(index), Some(cost)) {
                tally.lanes.get_or_insert_default().add(lanes.into());
            }
        } else if !row.is_scope() {
            let value = (row.marker.kind != Kind::Address).then_some(first);
            self.event(wave, Key::Row(index), value);
        } else if wave.too_deep == 0
            && let Some(frame) = wave.stack.pop()
        {
            let (node, slice) = self.open(wave, Key::Numbered { row: index, number: first });
            wave.stack.push(Frame { node, slice, ..frame });
        }
    }
}
