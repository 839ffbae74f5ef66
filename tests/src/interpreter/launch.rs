//! A kernel launch, and the text form that `kernels/launches.json` uses.

use std::collections::BTreeMap;
use std::fs;

use sha3::Shake128;
use sha3::digest::ExtendableOutput;

use super::{Placement, Run, dispatch};
use crate::{CodeObject, paths};

#[derive(Clone, Debug)]
pub(super) enum Argument {
    Value(u32),
    Buffer(Vec<u32>),
}

/// A kernel, its geometry, its arguments and where its waves run.
#[derive(Clone, Debug)]
pub struct Launch {
    pub(super) kernel: String,
    pub(super) grid: [u32; 3],
    pub(super) block: [u32; 3],
    pub(super) arguments: Vec<Argument>,
    cus: Vec<u32>,
    simds: Vec<u32>,
    slots: Vec<u32>,
    workgroup_slots: Vec<u32>,
}

impl Launch {
    /// A launch of `kernel` (its symbol, or its name without parameters), described by these words:
    ///
    /// | Word | Meaning |
    /// |---|---|
    /// | `--grid X,Y,Z`, `--block X,Y,Z` | Workgroups, and threads in each; 1 by default |
    /// | `--cu LIST`, `--wg LIST` | Dealt to the workgroups in turn; 0 by default |
    /// | `--simd LIST`, `--slot LIST` | Dealt to a workgroup's waves; by default they fill SIMD 0 to 3 slot by slot |
    /// | `i32:5`, `u32:5`, `f32:0.5` | A value |
    /// | `buf:TYPE:COUNT[:iota\|rand[=LIMIT]\|fill=VALUE]` | A buffer, zero by default |
    pub fn new(kernel: &str, description: &str) -> Self {
        let launch = Self {
            kernel: kernel.to_owned(),
            grid: [1; 3],
            block: [1; 3],
            arguments: vec![],
            cus: vec![0],
            simds: vec![0, 1, 2, 3],
            slots: vec![],
            workgroup_slots: vec![0],
        };
        launch.with(description)
    }

    /// The description of each launch in `kernels/launches.json`, by kernel.
    pub fn workloads() -> BTreeMap<String, String> {
        serde_json::from_slice(&fs::read(paths::kernel("launches.json")).expect("launches.json is readable"))
            .expect("launches.json maps names to text")
    }

    /// The launch of the kernel in `kernels/NAME.hip`.
    pub fn workload(name: &str) -> Self {
        Self::new(name, &Self::workloads()[name])
    }

    /// This launch with more words of description.
    pub fn with(&self, description: &str) -> Self {
        let mut launch = self.clone();
        let mut words = description.split_whitespace();
        while let Some(word) = words.next() {
            if !word.starts_with("--") {
                launch.arguments.push(argument(word, launch.arguments.len()));
                continue;
            }
            let list = words.next().expect("an option has a value").split(',');
            let numbers: Vec<u32> = list.map(|number| number.parse().expect("a number")).collect();
            let triple = [0, 1, 2].map(|axis| numbers.get(axis).copied().unwrap_or(1));
            match word {
                "--grid" => launch.grid = triple,
                "--block" => launch.block = triple,
                "--cu" => launch.cus = numbers,
                "--simd" => launch.simds = numbers,
                "--slot" => launch.slots = numbers,
                "--wg" => launch.workgroup_slots = numbers,
                _ => panic!("a launch has no option {word}"),
            }
        }
        launch
    }

    /// This launch on a CU outside the default scope filter.
    pub fn idle(&self) -> Self {
        self.with("--cu 5")
    }

    /// Appends a buffer argument with this content.
    pub fn buffer(mut self, words: impl IntoIterator<Item = u32>) -> Self {
        self.arguments.push(Argument::Buffer(words.into_iter().collect()));
        self
    }

    /// Runs the kernel. The error names the instruction that faulted or is not supported.
    pub fn try_run(&self, object: &CodeObject) -> Result<Run, String> {
        dispatch::run(self, object)
    }

    /// Like [`Self::try_run`], for a kernel that must run.
    #[track_caller]
    pub fn run(&self, object: &CodeObject) -> Run {
        self.try_run(object).unwrap_or_else(|error| panic!("{}: {error}", self.kernel))
    }

    pub(super) fn placement(&self, workgroup: usize, wave: usize) -> Placement {
        let dealt = |list: &[u32], turn: usize| list[turn % list.len()];
        Placement {
            cu: dealt(&self.cus, workgroup),
            simd: dealt(&self.simds, wave),
            slot: if self.slots.is_empty() { (wave / self.simds.len()) as u32 } else { dealt(&self.slots, wave) },
            workgroup_slot: dealt(&self.workgroup_slots, workgroup),
        }
    }
}

fn argument(word: &str, position: usize) -> Argument {
    let number = |text: &str| text.parse::<f64>().unwrap_or_else(|_| panic!("{word}: {text} is not a number"));
    let encode = |kind: &str, value: f64| match kind {
        "f32" => (value as f32).to_bits(),
        "i32" | "u32" => value as i64 as u32,
        _ => panic!("{word}: the type is f32, i32 or u32"),
    };
    match *word.split([':', '=']).collect::<Vec<_>>() {
        ["buf", kind, count, ref content @ ..] => {
            let count = number(count) as usize;
            let values: Vec<f64> = match *content {
                [] => vec![0.0; count],
                ["fill", value] => vec![number(value); count],
                ["iota"] => (0..count).map(|index| index as f64).collect(),
                ["rand"] => random(position, count, if kind == "f32" { 1.0 } else { 100.0 }),
                ["rand", limit] => random(position, count, number(limit)),
                _ => panic!("{word}: the content is iota, rand, rand=LIMIT or fill=VALUE"),
            };
            Argument::Buffer(values.into_iter().map(|value| encode(kind, value)).collect())
        }
        [kind, value] => Argument::Value(encode(kind, number(value))),
        _ => panic!("{word} is neither a value nor a buffer"),
    }
}

/// The numbers with which AMD's plugin was measured: 24 bits of each word of SHAKE128 of the argument's position.
fn random(position: usize, count: usize, limit: f64) -> Vec<f64> {
    let mut bytes = vec![0; 4 * count];
    Shake128::digest_xof(position.to_string(), &mut bytes);
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|&word| f64::from(u32::from_le_bytes(word) >> 8) / f64::from(1 << 24) * limit)
        .collect()
}
