//! Counts what is missing from one file, and words it.

use std::collections::BTreeSet;

use super::replay::{MAX_DEPTH, MAX_PATHS};
use crate::profile::{Problem, ProblemKind};

/// What makes one file's figures partial.
#[derive(Debug, Default)]
pub(super) struct Faults {
    pub lost_packets: u64,
    pub cut_waves: u64,
    pub orphan_records: u64,
    pub open_scopes: u64,
    pub unmatched_exits: u64,
    pub cut_payloads: u64,
    /// Markers of a kernel whose ID table was not found.
    pub without_table: u64,
    pub over_limit: u64,
    unknown_ids: u64,
    least_unknown_ids: BTreeSet<u32>,
}

impl Faults {
    const IDS_SHOWN: usize = 5;

    pub fn unknown_id(&mut self, id: u32) {
        self.unknown_ids += 1;
        self.least_unknown_ids.insert(id);
        if self.least_unknown_ids.len() > Self::IDS_SHOWN {
            self.least_unknown_ids.pop_last();
        }
    }

    pub fn problems(&self, file: &str) -> impl Iterator<Item = Problem> {
        use ProblemKind::*;
        let ids: Vec<String> = self.least_unknown_ids.iter().map(u32::to_string).collect();
        let unknown = format!(
            "markers with an ID that the table lacks, such as {}; they are raw numeric markers, or the table is another \
             build's",
            ids.join(", ")
        );
        let over_limit = format!("markers left out, beyond {MAX_DEPTH} scopes deep or {MAX_PATHS} scope paths a file");
        let lost =
            "losses of packets; raise record's --buffer-size (rocprofv3's --att-buffer-size), or send fewer markers";
        let all = [
            (LostPackets, self.lost_packets, lost),
            (CutWaves, self.cut_waves, "waves whose start or end is missing; the buffer was full, or the file is cut"),
            (OrphanRecords, self.orphan_records, "records of no known wave"),
            (OpenScopes, self.open_scopes, "scopes entered and not left"),
            (UnmatchedExits, self.unmatched_exits, "exits with no scope open"),
            (CutPayloads, self.cut_payloads, "markers whose payload is cut short"),
            (UnknownIds, self.unknown_ids, &unknown),
            (UnknownIds, self.without_table, "markers with no ID table; name the program with --program"),
            (OverLimit, self.over_limit, &over_limit),
        ];
        let problems = all.map(|(kind, count, what)| {
            let (what, advice) = what.split_at(what.find(';').unwrap_or(what.len()));
            Problem { file: file.to_owned(), kind, count, message: format!("{what}: {count}{advice}") }
        });
        problems.into_iter().filter(|problem| problem.count > 0)
    }
}
