//! What makes a profile's figures partial.

use serde::{Deserialize, Serialize};

/// One way in which figures are partial, with how often it happened in one file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Problem {
    /// The file or folder.
    pub file: String,
    /// What happened.
    pub kind: ProblemKind,
    /// How often.
    pub count: u64,
    /// The same for a person, without the file.
    pub message: String,
}

impl std::fmt::Display for Problem {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}: {}", self.file, self.message)
    }
}

/// The ways in which figures can be partial.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProblemKind {
    /// A file could not be read at all.
    Unreadable,
    /// A trace buffer holds nothing but zeros.
    EmptyBuffer,
    /// Part of a file is not what the hardware writes.
    Damaged,
    /// The hardware dropped records.
    LostPackets,
    /// A wave's start or end is not in the trace.
    CutWaves,
    /// A scope was entered and not left.
    OpenScopes,
    /// An exit came with no scope open.
    UnmatchedExits,
    /// A marker's payload is cut short.
    CutPayloads,
    /// A marker's ID is not in its code object's table, or there is no table.
    UnknownIds,
    /// The ID table that named the markers may not be that of the code that ran.
    WrongProgram,
    /// A record belongs to no known wave.
    OrphanRecords,
    /// The input is beyond a stated limit.
    OverLimit,
    /// A kind that a later release wrote into a saved report.
    #[serde(other)]
    Other,
}
