//! Counts wrong uses of ROCTx, for the report at exit.

use std::collections::BTreeMap;

use sqtt_launch_log::Misuse;

const MAX_NAMES: usize = 8;

pub(crate) struct Misuses {
    counts: BTreeMap<Misuse, u64>,
    /// The first few unclosed ranges. Names are only kept while logging.
    unclosed_names: Vec<String>,
}

impl Misuses {
    pub(crate) const NONE: Self = Self { counts: BTreeMap::new(), unclosed_names: Vec::new() };

    pub(crate) fn add(&mut self, misuse: Misuse, count: u64) {
        *self.counts.entry(misuse).or_default() += count;
    }

    pub(crate) fn name_unclosed<'name>(&mut self, names: impl Iterator<Item = &'name [u8]>) {
        let quoted = names.map(|name| format!("{:?}", String::from_utf8_lossy(name)));
        self.unclosed_names.extend(quoted.take(MAX_NAMES - self.unclosed_names.len()));
    }

    pub(crate) fn report(&self) {
        for (&misuse, &count) in &self.counts {
            let mut line = format!("ROCTx misuse in process {}: {}", std::process::id(), misuse.describe(count));
            if misuse == Misuse::UnclosedRange && !self.unclosed_names.is_empty() {
                let more = if count > self.unclosed_names.len() as u64 { ", ..." } else { "" };
                line = format!("{line}: {}{more}", self.unclosed_names.join(", "));
            }
            crate::warn(line);
        }
    }
}
