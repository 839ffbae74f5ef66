//! The waves of one shader engine as tracks of a timeline.

use super::address::Measure;
use super::replay::WaveSlices;
use super::totals::{Engine, Name};
use crate::att::Location;
use crate::profile::{Clock, Label, NodeId, Track, TrackGroup};

/// The label of a node that has the same number.
pub(super) fn label(name: &Name, parent: Option<NodeId>) -> Label {
    let (text, is_point, value_name) = match name {
        Name::Scope(name) => (name.as_str(), false, None),
        Name::Silent => ("", true, None),
        Name::Point { name, has_value, site, .. } => {
            let value_name = match site.as_ref().map(|site| site.measure) {
                Some(Measure::CacheLines { .. }) => Some("cache lines"),
                Some(Measure::BankConflicts) => Some("bank conflict ways"),
                Some(Measure::Nothing) => None,
                None => has_value.then_some("value"),
            };
            (name.as_str(), true, value_name)
        }
    };
    Label { name: text.to_owned(), parent: parent.map(|parent| parent.0), is_point, value_name }
}

fn lane(Location { cu, simd, slot }: Location) -> String {
    let array = if cu >> 7 == 1 { "SA 1 " } else { "" };
    format!("{array}CU {} SIMD {simd} slot {slot}", cu & 0x7F)
}

/// A track for each wave. `relabel` gives a slice's label in `labels`, or nothing for a kernel that is left out.
pub(super) fn group(
    engine: &Engine,
    labels: Vec<Label>,
    mut waves: Vec<WaveSlices>,
    relabel: impl Fn(u32) -> Option<u32>,
) -> Option<TrackGroup> {
    waves.retain(|wave| relabel(wave.slices[0].label).is_some());
    waves.sort_by_key(|wave| (wave.location, wave.slices[0].start));
    let mut tracks = Vec::with_capacity(waves.len());
    for slot in waves.chunk_by_mut(|a, b| a.location == b.location) {
        for (number, wave) in slot.iter_mut().enumerate() {
            wave.slices.iter_mut().for_each(|slice| slice.label = relabel(slice.label).unwrap_or_default());
            let slices = std::mem::take(&mut wave.slices);
            tracks.push(Track { lane: lane(wave.location), name: format!("wave {number}"), slices });
        }
    }
    let clock = Clock::Cycles { hertz: engine.hertz };
    (!tracks.is_empty()).then(|| TrackGroup { name: engine.title.clone(), clock, labels, tracks })
}
