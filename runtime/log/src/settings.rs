//! What `libsqttroctx.so` is to do, as environment variables.

use std::env;
use std::ffi::OsString;
use std::fmt;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const FOLDER: &str = "SQTT_HOST_LOG";
const SELECTED: &str = "SQTT_HOST_SELECTED_REGIONS";
const REF_COUNT: &str = "SQTT_HOST_REF_COUNT";
const RANGE: &str = "SQTT_HOST_RANGE";
const KERNEL: &str = "SQTT_HOST_KERNEL";
const DISPATCH: &str = "SQTT_HOST_DISPATCH";
const PROFILER_SELECTED: &str = "ROCPROF_SELECTED_REGIONS";

/// How the program's pauses and resumes count, after rocprofv3's options of the same names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Regions {
    /// Collection is off until the first resume.
    pub selected: bool,
    /// Resumes and pauses nest. Otherwise the last call wins.
    pub ref_count: bool,
}

/// Which launches of each kernel to take, counted from 1: `3`, `2-5` or `1,4-6`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dispatches(Vec<RangeInclusive<u32>>);

impl Dispatches {
    /// rocprofv3 expands a range into a set of numbers.
    const MAX: u32 = 10_000_000;

    /// Whether the launch with this number is taken.
    pub fn contains(&self, number: u32) -> bool {
        self.0.iter().any(|range| range.contains(&number))
    }
}

impl FromStr for Dispatches {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = |text: &str| text.trim().parse().ok().filter(|number| (1..=Self::MAX).contains(number));
        let range = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            Some(number(first)?..=number(last)?).filter(|range| !range.is_empty())
        };
        let ranges: Option<_> = text.split(',').map(range).collect();
        ranges.map(Self).ok_or_else(|| format!("use numbers from 1 to {}, as in 3, 2-5 or 1,4-6", Self::MAX))
    }
}

impl fmt::Display for Dispatches {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = |range: &RangeInclusive<u32>| match range.clone().into_inner() {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        };
        out.write_str(&self.0.iter().map(part).collect::<Vec<_>>().join(","))
    }
}

/// The launches round which the library itself resumes and pauses collection.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// A regular expression for the name of a range that the launch is inside.
    pub range: Option<String>,
    /// A regular expression for the kernel's demangled name.
    pub kernel: Option<String>,
    /// Which of each kernel's remaining launches.
    pub dispatches: Option<Dispatches>,
}

impl Selection {
    /// Whether the library leaves the choice to the program and the profiler.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// Everything that the library reads from the environment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    /// Where journals go. Without it nothing is logged.
    pub folder: Option<PathBuf>,
    /// How the program's pauses and resumes count.
    pub regions: Regions,
    /// Which launches to collect.
    pub selection: Selection,
}

impl Settings {
    /// Reads this process's environment. An empty value is the same as none.
    pub fn from_env() -> Result<Self, String> {
        let text = |name| env::var(name).ok().filter(|text| !text.is_empty());
        let dispatches = text(DISPATCH).map(|text| text.parse().map_err(|error| format!("{DISPATCH}={text}: {error}")));
        let selection = Selection { range: text(RANGE), kernel: text(KERNEL), dispatches: dispatches.transpose()? };
        // With a selection, rocprofv3's variables describe the library's windows and not the program's.
        let switch = |ours, rocprofv3s| match text(ours).or_else(|| text(rocprofv3s).filter(|_| selection.is_empty())) {
            None => Ok(false),
            Some(text) if text == "0" || text == "1" => Ok(text == "1"),
            Some(text) => Err(format!("{ours}={text}: use 0 or 1")),
        };
        let regions = Regions {
            selected: switch(SELECTED, PROFILER_SELECTED)?,
            ref_count: switch(REF_COUNT, "ROCPROF_SELECTED_REGIONS_REF_COUNT")?,
        };
        let folder = env::var_os(FOLDER).and_then(|folder| std::path::absolute(folder).ok());
        Ok(Self { folder, regions, selection })
    }

    /// Whether this process runs under `rocprofv3 --selected-regions`.
    pub fn profiler_selects_regions() -> bool {
        env::var_os(PROFILER_SELECTED).is_some_and(|value| value == "1")
    }

    /// Each variable with its value, or with `None` if it must be unset.
    pub fn to_env(&self) -> [(&'static str, Option<OsString>); 6] {
        let switch = |on: bool| on.then(|| "1".into());
        [
            (FOLDER, self.folder.clone().map(Into::into)),
            (SELECTED, switch(self.regions.selected)),
            (REF_COUNT, switch(self.regions.ref_count)),
            (RANGE, self.selection.range.clone().map(Into::into)),
            (KERNEL, self.selection.kernel.clone().map(Into::into)),
            (DISPATCH, self.selection.dispatches.as_ref().map(|list| list.to_string().into())),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::Dispatches;

    #[test]
    fn dispatches_are_numbers_and_ranges_from_one() {
        let list: Dispatches = "1, 4-6".parse().unwrap();
        assert_eq!((0..8).filter(|&number| list.contains(number)).collect::<Vec<_>>(), [1, 4, 5, 6]);
        assert_eq!(list.to_string(), "1,4-6");
        for bad in ["", "0", "5-2", "1-", "a", "1,,2", "1-4294967295"] {
            assert!(bad.parse::<Dispatches>().is_err(), "{bad}");
        }
    }
}
