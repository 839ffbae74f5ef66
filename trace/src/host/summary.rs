//! The host's part of a profile.

use serde::{Deserialize, Serialize};

/// Kernels by the host range that launched them, over all processes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Host {
    /// The launch calls in the launch logs.
    pub launches: u64,
    /// Those that ran with collection on.
    pub collected: u64,
    /// The dispatches in rocprofv3's kernel traces.
    pub dispatches: u64,
    /// Those that could not be tied to a range with certainty.
    pub untied_dispatches: u64,
    /// The dispatches with device figures that could not be tied to a range with certainty.
    pub untied_traces: u64,
    /// The tree, each range before those inside it.
    pub ranges: Vec<HostRange>,
}

/// What a row of [`Host::ranges`] stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// The pushed ranges with one path.
    #[default]
    Push,
    /// The started ranges with one name. These overlap others, so their kernels may be listed under those too.
    Start,
    /// The ranges beyond the limits on depth and on different paths.
    Further,
    /// What was launched outside every range.
    Outside,
    /// The kernels that HIP launches by itself, to copy and fill memory.
    Runtime,
    /// What could not be tied to a range with certainty.
    Unknown,
}

/// One path of host ranges.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct HostRange {
    /// What it stands for.
    pub origin: Origin,
    /// The names, outermost first. Empty unless it is a pushed or started range.
    pub path: Vec<String>,
    /// How often it was opened.
    pub count: u64,
    /// How many of those never closed. They add nothing to `total_ns`.
    pub unclosed: u64,
    /// The host time in it.
    pub total_ns: u64,
    /// The kernels launched directly in it, in order of first launch.
    pub kernels: Vec<HostKernel>,
}

/// One kernel under one range.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct HostKernel {
    /// The demangled name.
    pub name: String,
    /// As [`Host::launches`].
    pub launches: u64,
    /// As [`Host::collected`].
    pub collected: u64,
    /// As [`Host::dispatches`].
    pub dispatches: u64,
    /// The GPU time of those dispatches.
    pub gpu_ns: u64,
    /// The device scopes of its traced dispatches, each before its children. The first is the whole kernel.
    pub scopes: Vec<HostScope>,
}

/// One device scope of the dispatches under one range. The figures are as in [`crate::profile::Scope`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct HostScope {
    /// The names below the kernel, outermost first.
    pub path: Vec<String>,
    /// How often it was entered.
    pub count: u64,
    /// The amount with its children's.
    pub total: u64,
    /// The amount without its children's.
    #[serde(rename = "self")]
    pub own: u64,
}
