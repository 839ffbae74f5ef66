//! Says what to change when a capture has less than the user hoped for.

use std::collections::BTreeMap;

use super::names::Identity;
use crate::profile::Kernel;

const NAMES_SHOWN: usize = 3;
const NAME_CHARACTERS: usize = 60;

const NO_WAVE: &str = "The trace holds no wave: none ran on a traced shader engine. Trace more engines with \
    `record --shader-engines 0xF` (rocprofv3's --att-shader-engine-mask), or launch more workgroups.";
const ASSUMED_WIDTH: &str = "The ID table does not give the width of accesses, so cache lines and bank conflicts \
    assume 4 bytes a lane. Wider LDS accesses conflict less than is shown.";

/// Why the waves of a kernel sent no marker. The later ones rest on more knowledge.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Silence {
    NoCode,
    NotInstrumented,
    NoMarkers,
    MapMode,
    /// With the CU mask.
    NotAdmitted(u32),
    NotRecorded,
}

impl Silence {
    pub fn of(identity: &Identity, has_admitted_wave: bool) -> Self {
        let Some(markers) = identity.markers.as_ref().filter(|_| identity.has_code) else {
            return if identity.has_code { Self::NotInstrumented } else { Self::NoCode };
        };
        match &markers.options {
            _ if markers.is_map() => Self::MapMode,
            _ if markers.rows().is_empty() => Self::NoMarkers,
            Some(options) if !has_admitted_wave => Self::NotAdmitted(options.masks.cu),
            _ => Self::NotRecorded,
        }
    }

    fn advice(&self) -> String {
        match self {
            Self::NoCode => "there is no code object to tell why. If the program is not instrumented, rebuild it with \
                the flags that `sqtt-markers flags` prints. If it is, keep the .out files beside the trace or name it \
                with --program"
                .into(),
            Self::NotInstrumented => "not instrumented. Rebuild with the flags that `sqtt-markers flags` prints".into(),
            Self::NoMarkers => "the plugin ran, but the code has none. Build with -DSQTT_ENABLED=1, or set \
                SQTT_INSTRUMENT_FUNCTIONS"
                .into(),
            Self::MapMode => "built with SQTT_MODE=map, which sends none. Its scopes come from the instruction \
                figures of a ui_output folder, or from PC samples"
                .into(),
            Self::NotAdmitted(mask) => format!(
                "no wave ran on a traced CU (SQTT_SCOPE_CU={mask:#x}, and the SIMD and wave masks). Rebuild with \
                 SQTT_SCOPE_CU=-1, or launch more workgroups"
            ),
            Self::NotRecorded => "waves ran on a traced CU, but the trace has no record from them. Check that this \
                kernel has markers (`sqtt-markers list-ids`) and, on gfx11 and later, that --att-target-cu is in \
                SQTT_SCOPE_CU"
                .into(),
        }
    }
}

/// A few of the names, each cut short.
pub(super) fn some_of<'a>(names: impl ExactSizeIterator<Item = &'a String>) -> String {
    let more = names.len().saturating_sub(NAMES_SHOWN);
    let cut = |name: &String| match name.char_indices().nth(NAME_CHARACTERS) {
        Some((end, _)) => format!("{}...", &name[..end]),
        None => name.clone(),
    };
    let shown = names.take(NAMES_SHOWN).map(cut).collect::<Vec<_>>().join(", ");
    if more > 0 { format!("{shown} and {more} more") } else { shown }
}

/// One note for each cause, however many kernels share it.
pub(super) fn notes(silent: Vec<(Silence, String)>, kernels: &[Kernel]) -> Vec<String> {
    let mut by_cause = BTreeMap::<_, Vec<_>>::new();
    silent.into_iter().for_each(|(cause, name)| by_cause.entry(cause).or_default().push(name));
    let note = |(cause, names): (&Silence, &Vec<String>)| {
        format!("No markers from {}: {}.", some_of(names.iter()), cause.advice())
    };
    let mut notes: Vec<String> = by_cause.iter().rev().map(note).collect();
    let points = kernels.iter().flat_map(|kernel| &kernel.scopes).flat_map(|scope| &scope.points);
    let assumes_width = points.flat_map(|point| &point.access).any(|access| access.bytes_per_lane.is_none());
    notes.extend(assumes_width.then(|| ASSUMED_WIDTH.to_owned()));
    notes.extend(kernels.is_empty().then(|| NO_WAVE.to_owned()));
    notes
}
