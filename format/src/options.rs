//! The build options: their names, what each allows, and their parsed form.

use std::collections::BTreeMap;

use regex::Regex;

use crate::ClockLayout;

/// Option values by variable name. An empty value is the same as none.
pub type Settings = BTreeMap<String, String>;

/// A device global whose name contains this carries options in the source, as `NAME=VALUE` lines.
/// They win over the environment, and the pass removes the global.
pub const EMBEDDED_SYMBOL: &str = "__sqtt_options";

/// One option.
#[derive(Clone, Copy, Debug)]
pub struct Spec {
    /// The environment variable.
    pub name: &'static str,
    /// The value in force when none is given; empty if the option is then off.
    pub default: &'static str,
    /// What it allows, as the end of the sentence "use ...".
    pub allowed: &'static str,
}

const SWITCH: &str = "1, y, yes, true or on; or 0, n, no, false or off";
const WIDE_MASK: &str = "a non-zero mask of up to 32 bits, or -1 for all";

const fn spec(name: &'static str, default: &'static str, allowed: &'static str) -> Spec {
    Spec { name, default, allowed }
}

/// Every option that changes what the pass builds.
pub const SPECS: [Spec; 19] = [
    spec("SQTT_MODE", "trace", "trace or map"),
    spec("SQTT_INSTRUMENT_KERNELS", "1", SWITCH),
    spec("SQTT_INSTRUMENT_FUNCTIONS", "0", "a decimal size N, cost:N, or 0 for off"),
    spec("SQTT_INCLUDE", "", "a regular expression"),
    spec("SQTT_EXCLUDE", "", "a regular expression"),
    spec("SQTT_INSTRUMENT_BARRIERS", "0", SWITCH),
    spec("SQTT_INSTRUMENT_MEMORY", "off", "N:M with N at least 1, or off"),
    spec("SQTT_TRACE_ADDRESSES", "off", "memory, lds, both with a comma, or off"),
    spec("SQTT_SCOPE_WAVE", "-1", WIDE_MASK),
    spec("SQTT_SCOPE_SIMD", "0xF", "a mask from 0x1 to 0xF, or -1 for all"),
    spec("SQTT_SCOPE_CU", "0x3", "a mask from 0x1 to 0xFFFF, or -1 for all"),
    spec("SQTT_SCOPE_WG", "-1", WIDE_MASK),
    spec("SQTT_MEM_BARRIER", "none", "none (off, 0), asm (compiler, clobber, 1) or fence (on, hw, 2)"),
    spec("SQTT_SHADER_CLOCK_BITS", "0", "a decimal number from 0 to 29"),
    spec("SQTT_SHADER_CLOCK_SHIFT", "4", "a decimal number from 0 to 31"),
    spec("SQTT_NUMERIC", "payload", "payload or raw"),
    spec("SQTT_DRAIN", "0", SWITCH),
    spec("SQTT_LOWERING", "auto", "auto, copy or guard"),
    spec("SQTT_IDS", "auto", "auto, short or hash"),
];

/// A bad or contradictory option. The text names it and what is allowed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct OptionError(String);

/// What the pass leaves in the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Marker instructions.
    Trace,
    /// No instruction, only a record of each instruction's scope.
    Map,
}

/// The size above which a device function gets a scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FunctionThreshold {
    /// The size.
    pub above: u64,
    /// Whether memory and matrix instructions count for more than one.
    pub weighted: bool,
}

/// Which vector memory operations a point follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryRuns {
    /// A point follows every so many operations of a run, and its last.
    pub every: u32,
    /// How many other instructions may lie between two operations of one run.
    pub max_gap: u32,
}

/// The waves that send markers: bit N of a mask admits the field value N.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScopeMasks {
    /// The wave slot in its SIMD.
    pub wave: u32,
    /// The SIMD in its CU.
    pub simd: u32,
    /// The CU; from gfx10 the WGP.
    pub cu: u32,
    /// The workgroup's hardware slot.
    pub workgroup: u32,
}

/// Extra memory ordering round each marker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemBarrier {
    /// Only the ordering that every marker has.
    None,
    /// A compiler barrier that clobbers memory.
    Asm,
    /// A workgroup fence on LDS.
    Fence,
}

/// How waves outside the scope masks get past the markers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lowering {
    /// They run a copy of the kernel without markers.
    Copy,
    /// They jump over each run of markers.
    Guard,
}

/// How IDs are given out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IdScheme {
    /// From 1 up, for a file that is a whole device program.
    Short,
    /// From a hash of the name, for files that are linked together.
    Hash,
}

/// The parsed options. `docs/options.md` explains each.
#[derive(Clone, Debug)]
pub struct Options {
    /// `SQTT_MODE`.
    pub mode: Mode,
    /// `SQTT_INSTRUMENT_KERNELS`.
    pub kernels: bool,
    /// `SQTT_INSTRUMENT_FUNCTIONS`.
    pub functions: Option<FunctionThreshold>,
    /// `SQTT_INSTRUMENT_BARRIERS`.
    pub barriers: bool,
    /// `SQTT_INSTRUMENT_MEMORY`.
    pub memory: Option<MemoryRuns>,
    /// `memory` in `SQTT_TRACE_ADDRESSES`.
    pub memory_addresses: bool,
    /// `lds` in `SQTT_TRACE_ADDRESSES`.
    pub lds_addresses: bool,
    /// `SQTT_SCOPE_*`.
    pub masks: ScopeMasks,
    /// `SQTT_MEM_BARRIER`.
    pub mem_barrier: MemBarrier,
    /// `SQTT_SHADER_CLOCK_BITS` and `SQTT_SHADER_CLOCK_SHIFT`.
    pub clock: Option<ClockLayout>,
    /// `SQTT_NUMERIC=raw`.
    pub raw_numerics: bool,
    /// `SQTT_DRAIN`.
    pub drain: bool,
    /// `SQTT_LOWERING`, unless the pass is to choose.
    pub lowering: Option<Lowering>,
    /// `SQTT_IDS`, unless the pass is to choose.
    pub ids: Option<IdScheme>,
    include: Option<Regex>,
    exclude: Option<Regex>,
    in_force: Settings,
}

fn switch(text: &str) -> Option<bool> {
    match text {
        "1" | "y" | "yes" | "true" | "on" => Some(true),
        "0" | "n" | "no" | "false" | "off" => Some(false),
        _ => None,
    }
}

/// A C integer that selects at least one of the values in `full`, and no other.
fn mask(text: &str, full: u32) -> Option<u32> {
    let value = match text.strip_prefix("0x") {
        _ if text == "-1" => u32::MAX,
        Some(hex) => u32::from_str_radix(hex, 16).ok()?,
        None => u32::from_str_radix(text, if text.starts_with('0') { 8 } else { 10 }).ok()?,
    };
    let names_all = value & full == full;
    (names_all || (value != 0 && value & !full == 0)).then_some(value & full)
}

fn function_threshold(text: &str) -> Option<Option<FunctionThreshold>> {
    let size = text.strip_prefix("cost:");
    let above = if text == "off" { 0 } else { size.unwrap_or(text).parse().ok()? };
    Some((above > 0).then_some(FunctionThreshold { above, weighted: size.is_some() }))
}

fn memory_runs(text: &str) -> Option<Option<MemoryRuns>> {
    if matches!(text, "off" | "0") {
        return Some(None);
    }
    let (every, max_gap) = text.split_once(':')?;
    Some(Some(MemoryRuns { every: every.parse().ok().filter(|&every| every > 0)?, max_gap: max_gap.parse().ok()? }))
}

fn address_spaces(text: &str) -> Option<(bool, bool)> {
    if matches!(text, "off" | "0") {
        return Some((false, false));
    }
    text.split(',').try_fold((false, false), |(memory, lds), space| match space.trim() {
        "memory" => Some((true, lds)),
        "lds" => Some((memory, true)),
        _ => None,
    })
}

fn one_of<T: Copy>(choices: &[(&str, T)]) -> impl Fn(&str) -> Option<T> {
    move |text| choices.iter().find(|(names, _)| names.split(' ').any(|name| name == text)).map(|&(_, value)| value)
}

struct Reader<'a>(&'a Settings);

impl Reader<'_> {
    fn refusal(&self, name: &str) -> String {
        let allowed = SPECS.iter().find(|spec| spec.name == name).map_or("", |spec| spec.allowed);
        format!("{name}={} is not allowed: use {allowed}", self.0[name])
    }

    fn get<T>(&self, name: &str, parse: impl Fn(&str) -> Option<T>) -> Result<T, OptionError> {
        parse(&self.0[name].trim().to_ascii_lowercase()).ok_or_else(|| OptionError(self.refusal(name)))
    }

    fn pattern(&self, name: &str) -> Result<Option<Regex>, OptionError> {
        let compile =
            |text: &String| Regex::new(text).map_err(|error| OptionError(format!("{}\n{error}", self.refusal(name))));
        self.0.get(name).map(compile).transpose()
    }
}

impl Options {
    /// Parses and checks the options. Names that are not in [`SPECS`] are ignored.
    pub fn from_settings(given: &Settings) -> Result<Self, OptionError> {
        let value = |spec: &Spec| {
            given.get(spec.name).filter(|text| !text.is_empty()).map_or(spec.default, String::as_str).to_owned()
        };
        let in_force: Settings =
            SPECS.iter().map(|spec| (spec.name.to_owned(), value(spec))).filter(|(_, text)| !text.is_empty()).collect();
        let read = Reader(&in_force);
        let (memory_addresses, lds_addresses) = read.get("SQTT_TRACE_ADDRESSES", address_spaces)?;
        let up_to = |most: u32| move |text: &str| text.parse().ok().filter(|&number| number <= most);
        let clock = ClockLayout {
            bits: read.get("SQTT_SHADER_CLOCK_BITS", up_to(29))?,
            shift: read.get("SQTT_SHADER_CLOCK_SHIFT", up_to(31))?,
        };
        let barriers = [
            ("none off 0", MemBarrier::None),
            ("asm compiler clobber 1", MemBarrier::Asm),
            ("fence on hw 2", MemBarrier::Fence),
        ];
        let lowerings = [("auto", None), ("copy", Some(Lowering::Copy)), ("guard", Some(Lowering::Guard))];
        let schemes = [("auto", None), ("short", Some(IdScheme::Short)), ("hash", Some(IdScheme::Hash))];
        let options = Self {
            mode: read.get("SQTT_MODE", one_of(&[("trace", Mode::Trace), ("map", Mode::Map)]))?,
            kernels: read.get("SQTT_INSTRUMENT_KERNELS", switch)?,
            functions: read.get("SQTT_INSTRUMENT_FUNCTIONS", function_threshold)?,
            barriers: read.get("SQTT_INSTRUMENT_BARRIERS", switch)?,
            memory: read.get("SQTT_INSTRUMENT_MEMORY", memory_runs)?,
            memory_addresses,
            lds_addresses,
            masks: ScopeMasks {
                wave: read.get("SQTT_SCOPE_WAVE", |text| mask(text, u32::MAX))?,
                simd: read.get("SQTT_SCOPE_SIMD", |text| mask(text, 0xF))?,
                cu: read.get("SQTT_SCOPE_CU", |text| mask(text, 0xFFFF))?,
                workgroup: read.get("SQTT_SCOPE_WG", |text| mask(text, u32::MAX))?,
            },
            mem_barrier: read.get("SQTT_MEM_BARRIER", one_of(&barriers))?,
            clock: (clock.bits > 0).then_some(clock),
            raw_numerics: read.get("SQTT_NUMERIC", one_of(&[("payload", false), ("raw", true)]))?,
            drain: read.get("SQTT_DRAIN", switch)?,
            lowering: read.get("SQTT_LOWERING", one_of(&lowerings))?,
            ids: read.get("SQTT_IDS", one_of(&schemes))?,
            include: read.pattern("SQTT_INCLUDE")?,
            exclude: read.pattern("SQTT_EXCLUDE")?,
            in_force,
        };
        options.contradiction().map_or(Ok(options), |text| Err(OptionError(text)))
    }

    fn contradiction(&self) -> Option<String> {
        let needs_instructions = [
            ("SQTT_INSTRUMENT_BARRIERS", self.barriers),
            ("SQTT_INSTRUMENT_MEMORY", self.memory.is_some()),
            ("SQTT_TRACE_ADDRESSES", self.traces_addresses()),
            ("SQTT_SHADER_CLOCK_BITS", self.clock.is_some()),
            ("SQTT_DRAIN", self.drain),
        ];
        if let Some((name, _)) = needs_instructions.iter().find(|(_, on)| *on && self.mode == Mode::Map) {
            return Some(format!("{name} adds instructions, and SQTT_MODE=map adds none: unset one of them"));
        }
        let text = if self.memory.is_some() && self.traces_addresses() {
            "SQTT_INSTRUMENT_MEMORY and SQTT_TRACE_ADDRESSES mark the same operations: set only one of them"
        } else if self.clock.is_some_and(|clock| !clock.is_valid()) {
            "SQTT_SHADER_CLOCK_BITS and SQTT_SHADER_CLOCK_SHIFT may add up to at most 32"
        } else if self.lowering == Some(Lowering::Copy) && self.masks.split_workgroups() {
            "SQTT_LOWERING=copy would let the waves of one workgroup wait at different barriers under \
             SQTT_SCOPE_WAVE or SQTT_SCOPE_SIMD: use auto or guard"
        } else {
            return None;
        };
        Some(text.to_owned())
    }

    /// Whether any address space is traced.
    pub fn traces_addresses(&self) -> bool {
        self.memory_addresses || self.lds_addresses
    }

    /// Whether `SQTT_INCLUDE` and `SQTT_EXCLUDE` admit a demangled kernel or function name.
    pub fn selects(&self, name: &str) -> bool {
        self.include.as_ref().is_none_or(|pattern| pattern.is_match(name))
            && !self.exclude.as_ref().is_some_and(|pattern| pattern.is_match(name))
    }

    /// Every option's value, defaults included, as an ID table records them.
    pub fn in_force(&self) -> &Settings {
        &self.in_force
    }
}

impl ScopeMasks {
    /// Whether some waves of a workgroup can be traced while others are not.
    pub fn split_workgroups(self) -> bool {
        self.wave != u32::MAX || self.simd != 0xF
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(pairs: &[(&str, &str)]) -> Result<Options, OptionError> {
        Options::from_settings(&pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect())
    }

    #[test]
    fn masks_are_c_integers() {
        for (text, value) in [("", 3), ("0x10", 16), ("010", 8), ("10", 10), ("-1", 0xFFFF), ("0XFFFFFFFF", 0xFFFF)] {
            assert_eq!(parse(&[("SQTT_SCOPE_CU", text)]).unwrap().masks.cu, value, "{text}");
        }
    }

    #[test]
    fn a_bad_value_is_refused_with_its_name_and_what_is_allowed() {
        let bad = [
            ("SQTT_INSTRUMENT_FUNCTIONS", "abc -5 10x cost:"),
            ("SQTT_INSTRUMENT_BARRIERS", "2 enable"),
            ("SQTT_SCOPE_CU", "0 0x10000 0x100000003 zz"),
            ("SQTT_SCOPE_SIMD", "0x10"),
            ("SQTT_MEM_BARRIER", "x"),
            ("SQTT_INSTRUMENT_MEMORY", "2 0:1"),
            ("SQTT_TRACE_ADDRESSES", "global memory,"),
            ("SQTT_SHADER_CLOCK_BITS", "30"),
            ("SQTT_INCLUDE", "("),
        ];
        for (name, values) in bad {
            for value in values.split(' ') {
                let error = parse(&[(name, value)]).unwrap_err().to_string();
                assert!(error.starts_with(&format!("{name}={value} is not allowed: use ")), "{error}");
            }
        }
    }

    #[test]
    fn contradictions_name_both_options() {
        let pairs = [
            [("SQTT_INSTRUMENT_MEMORY", "2:5"), ("SQTT_TRACE_ADDRESSES", "lds")],
            [("SQTT_SHADER_CLOCK_BITS", "20"), ("SQTT_SHADER_CLOCK_SHIFT", "13")],
            [("SQTT_MODE", "map"), ("SQTT_DRAIN", "1")],
            [("SQTT_LOWERING", "copy"), ("SQTT_SCOPE_SIMD", "1")],
        ];
        for pair in pairs {
            let error = parse(&pair).unwrap_err().to_string();
            assert!(pair.iter().all(|(name, _)| error.contains(name)), "{error}");
        }
    }
}
