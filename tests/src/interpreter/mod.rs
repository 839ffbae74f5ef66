//! Runs final machine code of gfx9 to gfx12 on the CPU, for tests and benchmarks.
//!
//! It knows what instructions compute and nothing of time: the clock is the wave's instruction count. Workgroups
//! run one after another, and a wave runs until its next barrier. An opcode, operand or modifier that it lacks
//! fails the run, and so does an access out of bounds.

mod alu;
mod decode;
mod dispatch;
mod kernel;
mod launch;
mod memory;
mod opcodes;
mod operand;
mod transfer;
mod wave;

use std::collections::BTreeMap;

pub use launch::Launch;

type Result<T> = std::result::Result<T, String>;

/// What a launch did.
#[derive(Clone, Debug)]
pub struct Run {
    /// The buffer arguments, in order, after the launch.
    pub buffers: Vec<Buffer>,
    /// The waves of the first workgroup, then those of the next.
    pub waves: Vec<WaveRun>,
    /// 32 or 64.
    pub wave_size: u32,
}

/// A buffer argument.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// Where the kernel saw it. It depends only on the launch's arguments.
    pub address: u64,
    /// Its content.
    pub words: Vec<u32>,
}

/// What `s_getreg` tells a wave about where it runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    /// The CU; from gfx10 the WGP.
    pub cu: u32,
    /// The SIMD in the CU.
    pub simd: u32,
    /// The wave slot in the SIMD.
    pub slot: u32,
    /// The workgroup's hardware slot.
    pub workgroup_slot: u32,
}

/// What one wave did. A step is an index into `path`.
#[derive(Clone, Debug, Default)]
pub struct WaveRun {
    /// `blockIdx`.
    pub workgroup: [u32; 3],
    /// Its place among the waves of its workgroup.
    pub index: u32,
    /// Where it ran.
    pub placement: Placement,
    /// The ELF address of each executed instruction, in order. A dual-issue pair counts once.
    pub path: Vec<u64>,
    /// Its marker words, in order.
    pub sent: Vec<Sent>,
    /// Its memory operations, in order.
    pub accesses: Vec<Access>,
}

/// One marker word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sent {
    /// M0, or the low 8 bits of the immediate.
    pub word: u32,
    /// How many instructions the wave had executed before it.
    pub step: usize,
    /// The lanes that were active.
    pub exec: u64,
    /// The wait states since M0 was written; none for `s_ttracedata_imm`.
    pub m0_gap: Option<u32>,
}

/// Where an access went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// Global memory, through the vector unit.
    Global,
    /// Global memory, through the scalar unit. The address is given as lane 0's.
    Scalar,
    /// The workgroup's LDS.
    Lds,
    /// The lane's stack.
    Scratch,
}

/// What an access did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// It read.
    Load,
    /// It wrote.
    Store,
    /// It did both.
    Atomic,
}

/// One memory instruction's work in one space. An LDS instruction with two offsets gives two.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    /// How many instructions the wave had executed before it.
    pub step: usize,
    /// Where it went.
    pub space: Space,
    /// What it did.
    pub direction: Direction,
    /// The size for each lane.
    pub bytes: usize,
    /// Each active lane and its address.
    pub lanes: Vec<(usize, u64)>,
}

impl Buffer {
    /// The content as `float`.
    pub fn floats(&self) -> Vec<f32> {
        self.words.iter().copied().map(f32::from_bits).collect()
    }
}

impl WaveRun {
    /// The marker words alone.
    pub fn words(&self) -> Vec<u32> {
        self.sent.iter().map(|sent| sent.word).collect()
    }
}

impl Run {
    /// The instructions that all waves executed.
    pub fn executed(&self) -> usize {
        self.waves.iter().map(|wave| wave.path.len()).sum()
    }

    /// The address of each executed instruction, wave after wave.
    pub fn addresses(&self) -> impl Iterator<Item = u64> {
        self.waves.iter().flat_map(|wave| wave.path.iter().copied())
    }

    /// Whether the buffers equal those of `other`, but for the rounding that other fused multiply-adds cause.
    pub fn is_close_to(&self, other: &Self) -> bool {
        let floats = |run: &Self| run.buffers.iter().flat_map(Buffer::floats).collect::<Vec<_>>();
        let close = |a: f32, b: f32| a.is_normal() && (a - b).abs() <= 1e-4 * a.abs().max(1.0);
        floats(self).into_iter().zip(floats(other)).all(|(a, b)| a.to_bits() == b.to_bits() || close(a, b))
    }

    /// How often each ELF address was executed, over all waves.
    pub fn histogram(&self) -> BTreeMap<u64, u64> {
        let mut counts = BTreeMap::new();
        for address in self.addresses() {
            *counts.entry(address).or_default() += 1;
        }
        counts
    }
}
