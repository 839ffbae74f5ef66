//! AMD's sqtt-marker plugin (ROCm/llvm-project, commit 02d0ef27), measured on five of the workloads with
//! clang 22.1.8 at `-O3`. Counts are means over the waves of one workgroup.

use std::sync::LazyLock;

use serde::Deserialize;
use serde::de::DeserializeOwned;

/// Default settings.
pub const DEFAULT: &str = "amd-default";
/// No scope filter and no fence, so that every wave is traced.
pub const NO_FILTER: &str = "amd-nofilter";
/// An imitation of a later revision, which tests the filter inside inline assembly.
pub const LATER: &str = "amd-later";

#[derive(Deserialize)]
pub struct Executed {
    plugin: String,
    workload: String,
    target: String,
    pub plain: f64,
    pub traced_added: f64,
    pub idle_added: f64,
    pub traced_words: f64,
    pub occupancy_plain: u32,
    pub occupancy: u32,
}

/// A traced wave under one automatic mode, with the source's markers off.
#[derive(Deserialize)]
pub struct Mode {
    workload: String,
    arch: String,
    mode: String,
    pub added_per_wave: f64,
    pub added_marker: f64,
}

#[derive(Deserialize)]
struct CodeSize {
    workload: String,
    arch: String,
    code_bytes_base: f64,
    code_bytes: f64,
}

fn rows<Row: DeserializeOwned>(text: &str) -> Vec<Row> {
    csv::Reader::from_reader(text.as_bytes())
        .deserialize()
        .collect::<Result<_, _>>()
        .expect("the recorded figures parse")
}

static EXECUTED: LazyLock<Vec<Executed>> = LazyLock::new(|| rows(include_str!("amd/executed.csv")));
static MODES: LazyLock<Vec<Mode>> = LazyLock::new(|| rows(include_str!("amd/modes.csv")));
static CODE_SIZES: LazyLock<Vec<CodeSize>> = LazyLock::new(|| rows(include_str!("amd/code-size.csv")));

pub fn measured(workload: &str) -> bool {
    EXECUTED.iter().any(|row| row.workload == workload)
}

pub fn executed(plugin: &str, workload: &str, target: &str) -> Option<&'static Executed> {
    EXECUTED.iter().find(|row| row.plugin == plugin && row.workload == workload && row.target == target)
}

pub fn mode(mode: &str, workload: &str, target: &str) -> Option<&'static Mode> {
    MODES.iter().find(|row| row.mode == mode && row.workload == workload && row.arch == target)
}

/// The size of the code under default settings, as a multiple of the plain build's.
pub fn code_growth(workload: &str, target: &str) -> Option<f64> {
    let row = CODE_SIZES.iter().find(|row| row.workload == workload && row.arch == target)?;
    Some(row.code_bytes / row.code_bytes_base)
}
