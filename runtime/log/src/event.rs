//! What a launch log holds. Times are nanoseconds of `CLOCK_BOOTTIME`, the clock of rocprofv3.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Regions;

/// The part of a stack that an event lists, and how many ranges that leaves out.
///
/// A stack of more than 1,024 comes from a missing pop in a loop, and to repeat it in each event would fill the disk.
pub fn listed_ranges(stack: &[String]) -> (Cow<'_, [String]>, usize) {
    const MAX_DEPTH: usize = 1024;
    const LISTED_OF_DEEPER: usize = 16;
    let listed = if stack.len() > MAX_DEPTH { &stack[..LISTED_OF_DEEPER] } else { stack };
    (listed.into(), stack.len() - listed.len())
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// One entry of a launch log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Event<'log> {
    /// A range, given when it closes.
    Range(Range<'log>),
    /// A launch.
    Launch(Launch<'log>),
    /// A mark.
    Mark(Mark<'log>),
}

/// How a range was opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RangeKind {
    /// Pushed on a thread's stack.
    Push,
    /// Started for the whole process.
    Start,
}

/// A named span of host time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Range<'log> {
    /// The program's text.
    #[serde(borrow)]
    pub name: Cow<'log, str>,
    /// How it was opened.
    pub kind: RangeKind,
    /// The thread that opened it.
    pub thread: u32,
    /// When it opened.
    pub start_ns: u64,
    /// When it closed, if it did.
    pub end_ns: Option<u64>,
    /// The pushed ranges round it, outermost first. A started range has none.
    pub parents: Cow<'log, [String]>,
    /// How many inner ranges `parents` leaves out. See [`listed_ranges`].
    #[serde(default, skip_serializing_if = "is_zero")]
    pub unlisted: usize,
}

/// A named instant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark<'log> {
    /// The program's text.
    #[serde(borrow)]
    pub name: Cow<'log, str>,
    /// The thread that made it.
    pub thread: u32,
    /// When.
    pub time_ns: u64,
}

/// What a launch call did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LaunchKind {
    /// It queued one kernel.
    Kernel,
    /// It queued a graph, whose kernels are not known.
    Graph,
    /// It added to a graph under stream capture, and ran nothing.
    Captured,
}

/// Why a launch that a selection asks for was not collected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Skip {
    /// It is a graph, whose kernels cannot be selected.
    Graph,
    /// The program had paused collection.
    Paused,
    /// A stream was being captured, and waiting for the GPU would have broken that capture.
    StreamCapture,
}

/// The size of a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Geometry {
    /// Workgroups in the grid.
    pub grid: [u32; 3],
    /// Threads in a workgroup.
    pub block: [u32; 3],
}

impl Geometry {
    /// From a grid that is counted in threads, as HSA counts it.
    pub fn from_threads(threads: [u32; 3], block: [u32; 3]) -> Self {
        Self { grid: std::array::from_fn(|axis| threads[axis].div_ceil(block[axis].max(1))), block }
    }
}

/// One kernel or graph launch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch<'log> {
    /// The demangled name.
    #[serde(borrow)]
    pub kernel: Cow<'log, str>,
    /// The mangled name.
    #[serde(borrow)]
    pub symbol: Cow<'log, str>,
    /// What the call did.
    pub kind: LaunchKind,
    /// Whether collection was on for it.
    pub collected: bool,
    /// The ranges pushed on its thread, outermost first.
    pub ranges: Cow<'log, [String]>,
    /// How many inner ranges `ranges` leaves out. See [`listed_ranges`].
    #[serde(default, skip_serializing_if = "is_zero")]
    pub unlisted: usize,
    /// The started ranges that were open, oldest first.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub started_ranges: Cow<'log, [String]>,
    /// The calling thread.
    pub thread: u32,
    /// When the call began.
    pub time_ns: u64,
    /// Workgroups in the grid.
    pub grid: [u32; 3],
    /// Threads in a workgroup.
    pub block: [u32; 3],
    /// Dynamic LDS for each workgroup.
    pub shared_bytes: u64,
    /// The stream's handle: 0 is the null stream, and 2 the thread's own.
    pub stream: u64,
    /// Which resume, from 1, opened the window that it was collected in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub window: Option<u32>,
    /// HIP's error code, if the call failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<u32>,
    /// Why a selection that asks for it did not collect it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skipped: Option<Skip>,
    /// Another thread paused or resumed during the call, so `collected` is not certain.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub raced: bool,
}

/// A wrong use of ROCTx.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Misuse {
    /// A range was still open when its thread or process ended.
    UnclosedRange,
    /// A pop found an empty stack.
    SurplusPop,
    /// A pause other than the first control call had no resume to match.
    SurplusPause,
    /// A started range was stopped again.
    DoubleStop,
    /// A stop named an ID that was never given out.
    UnknownStop,
    /// A pause or resume named a thread other than the main one.
    ThreadControl,
}

impl Misuse {
    /// A line for the user about `count` such uses.
    pub fn describe(self, count: u64) -> String {
        let (what, why) = match self {
            Self::UnclosedRange => ("unclosed range", "never popped or stopped"),
            Self::SurplusPop => ("surplus pop", "roctxRangePop on a thread with no open range"),
            Self::SurplusPause => ("surplus pause", "roctxProfilerPause with no resume to match"),
            Self::DoubleStop => ("double stop", "roctxRangeStop on a range that had been stopped"),
            Self::UnknownStop => ("unknown stop", "roctxRangeStop with an ID that no start returned"),
            Self::ThreadControl => ("per-thread control call", "pause and resume act on the whole process; pass 0"),
        };
        format!("{count} {what}{} ({why})", if count == 1 { "" } else { "s" })
    }
}

/// What a log says about its process as a whole.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Process {
    /// The process ID.
    pub pid: u32,
    /// How the program's pauses and resumes counted.
    pub regions: Regions,
    /// Whether the library opened a window for each selected launch.
    pub selecting: bool,
    /// False if it crashed, was killed, called `_exit` or `exec`, or still runs.
    pub exited: bool,
    /// Whether records are missing because the journal could not grow or was cut short.
    pub records_lost: bool,
    /// Whether an unknown library came first for ROCTx or HIP calls, so that some may be missing.
    pub bypassed: bool,
    /// How often each misuse occurred.
    pub misuse: BTreeMap<Misuse, u64>,
    /// The labels of `roctxNameOsThread`, by thread.
    pub thread_names: BTreeMap<u32, String>,
    /// The labels of `roctxNameHipStream`, by handle.
    pub stream_names: BTreeMap<u64, String>,
}

impl Process {
    /// Whether rocprofv3 would have been run with `--selected-regions`.
    pub fn has_windows(&self) -> bool {
        self.selecting || self.regions.selected
    }
}
