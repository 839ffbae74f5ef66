//! Ranges from rocprofv3's marker trace, for a process that has no launch log.
//!
//! Correlation IDs count up in the order of the host's calls. From ROCm 7, unless HIP's calls are traced too, a
//! dispatch even has the ID of the innermost range on its thread.

use std::cmp::Reverse;

use foldhash::HashMap;
use sqtt_launch_log::{Event, Mark, Range, RangeKind, listed_ranges};

use super::Origin;
use super::profiler::{Dispatch, Marker, MarkerKind, Run};
use super::tally::Tally;
use super::tracks::Drawing;
use crate::profile::NodeId;

/// A marker row in its thread's order.
struct Entry {
    correlation: u64,
    start_ns: u64,
    end_ns: u64,
    /// Its node, if it is a pushed range.
    pushed: Option<NodeId>,
    /// The index of the pushed range round it.
    parent: Option<usize>,
}

pub(super) struct Ranges {
    threads: HashMap<u32, Vec<Entry>>,
    /// By thread and correlation ID.
    by_correlation: HashMap<(u32, u64), NodeId>,
    /// Whether dispatches take their range's ID, so that one with an ID of its own was in none.
    lends_ids: bool,
}

impl Ranges {
    pub fn read(run: &Run, tally: &mut Tally, drawing: &mut Drawing<'_>) -> Self {
        let mut markers = Vec::from_iter(&run.markers);
        markers.sort_by_key(|marker| (marker.thread, marker.start_ns, Reverse(marker.end_ns)));
        let mut ranges = Self { threads: HashMap::default(), by_correlation: HashMap::default(), lends_ids: false };
        for thread in markers.chunk_by(|one, other| one.thread == other.thread) {
            let entries = ranges.nest(thread, tally, drawing);
            ranges.threads.insert(thread[0].thread, entries);
        }
        ranges.lends_ids =
            run.dispatches.iter().any(|it| ranges.by_correlation.contains_key(&(it.thread, it.correlation)));
        ranges
    }

    fn nest(&mut self, markers: &[&Marker], tally: &mut Tally, drawing: &mut Drawing<'_>) -> Vec<Entry> {
        let (mut entries, mut open, mut path) = (Vec::<Entry>::new(), Vec::<usize>::new(), Vec::new());
        for &&Marker { ref name, kind, thread, correlation, start_ns, end_ns } in markers {
            while open.pop_if(|&mut top| entries[top].end_ns <= start_ns).is_some() {
                path.pop();
            }
            let parent = open.last().copied();
            let mut entry = Entry { correlation, start_ns, end_ns, pushed: None, parent };
            if kind == MarkerKind::Mark {
                drawing.add(&Event::Mark(Mark { name: name.into(), thread, time_ns: start_ns }));
            } else {
                // CSV does not say how a range was opened, but one that outlasts its parent was not pushed.
                let is_pushed =
                    kind == MarkerKind::Range && parent.is_none_or(|parent| end_ns <= entries[parent].end_ns);
                let (kind, depth) = if is_pushed { (RangeKind::Push, path.len()) } else { (RangeKind::Start, 0) };
                let (parents, unlisted) = listed_ranges(&path[..depth]);
                let range =
                    Range { name: name.into(), kind, thread, start_ns, end_ns: Some(end_ns), parents, unlisted };
                let node = tally.add_range(&range);
                drawing.add(&Event::Range(range));
                self.by_correlation.extend((correlation > 0).then_some(((thread, correlation), node)));
                if is_pushed {
                    entry.pushed = Some(node);
                    open.push(entries.len());
                    path.push(name.clone());
                }
            }
            entries.push(entry);
        }
        entries
    }

    /// The innermost range that launched a dispatch, if that is certain.
    pub fn launcher(&self, dispatch: &Dispatch, tally: &mut Tally) -> Option<NodeId> {
        if let Some(&node) = self.by_correlation.get(&(dispatch.thread, dispatch.correlation)) {
            return Some(node);
        }
        if self.threads.is_empty() || self.lends_ids {
            return Some(tally.root(Origin::Outside));
        }
        if dispatch.correlation == 0 || dispatch.thread == 0 {
            return None;
        }
        // The launch came after its thread's last call with a lower ID, and before both the next and the kernel.
        let entries = self.threads.get(&dispatch.thread).map_or(&[][..], Vec::as_slice);
        let next = entries.partition_point(|entry| entry.correlation < dispatch.correlation);
        let latest_ns = entries.get(next).map_or(u64::MAX, |entry| entry.start_ns).min(dispatch.start_ns);
        let mut candidate = next.checked_sub(1);
        let earliest_ns = candidate.map_or(0, |last| entries[last].start_ns);
        while let Some(entry) = candidate.map(|index| &entries[index]) {
            if entry.pushed.is_some() && entry.end_ns > earliest_ns {
                return entry.pushed.filter(|_| entry.end_ns >= latest_ns);
            }
            candidate = entry.parent;
        }
        Some(tally.root(Origin::Outside))
    }
}
