//! What a trace says, wave by wave.

use super::{Cycles, Instruction, WaveStart};

/// One word that a wave sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record<'a> {
    /// When the word reached the trace, which can be after its wave ended.
    pub time: u64,
    /// A marker word or a payload word.
    pub value: u32,
    /// Whether it is the 8-bit form, which never carries a clock.
    pub short: bool,
    /// For a wave with instruction records: where its cycles went from its start to the issue of the
    /// instruction that sent this word. So `start + cycles.total()` is a better time than `time`. No
    /// part ever decreases, and the total never passes the wave's end.
    pub cycles: Option<&'a Cycles>,
}

/// Why no more is known of a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It ran to its end.
    Finished,
    /// The trace stopped, or another wave took its place, before its end was seen.
    CutOff,
    /// The hardware dropped tokens while it ran.
    PacketsLost,
}

/// The last that is known of a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaveEnd<'a> {
    /// When it ended or was lost from sight. Never before its start.
    pub time: u64,
    /// Which of these.
    pub ending: Ending,
    /// For a wave with instruction records: where the cycles of its whole life went.
    pub cycles: Option<&'a Cycles>,
}

/// Receives the waves of [`Trace::waves`](super::Trace::waves).
///
/// Each wave gets one `begin`, its records and instructions in order, and one `finish`. That comes
/// after its last record, even one that arrived late. Calls for different waves interleave.
#[expect(unused_variables, reason = "the default methods ignore their arguments")]
pub trait WaveSink {
    /// What the sink keeps for one live wave.
    type Wave;

    /// Whether to decode instruction tokens. Without them no wave has [`Cycles`].
    const DETAIL: bool;

    /// A wave begins. Its entry is resolved even if its code object is announced later.
    fn begin(&mut self, start: WaveStart) -> Self::Wave;
    /// The wave sent a word.
    fn record(&mut self, wave: &mut Self::Wave, record: Record<'_>) {}
    /// The wave's next instructions.
    fn instructions(&mut self, wave: &mut Self::Wave, instructions: &[Instruction]) {}
    /// Nothing more comes for this wave.
    fn finish(&mut self, wave: Self::Wave, end: WaveEnd<'_>);
    /// `bytes` more of the file have been decoded. The calls add up to its length.
    fn progress(&mut self, bytes: u64) {}
}

/// Ignores every wave.
impl WaveSink for () {
    type Wave = ();
    const DETAIL: bool = false;

    fn begin(&mut self, _: WaveStart) {}
    fn finish(&mut self, (): (), _: WaveEnd<'_>) {}
}
