//! A wave's registers, and the record of what it has done.

use super::WaveRun;
use super::memory::{POISON, poisoned};

pub(super) const FLAT_SCRATCH: usize = 102;
pub(super) const VCC: usize = 106;
pub(super) const TTMP: usize = 108;
pub(super) const M0: usize = 124;
pub(super) const EXEC: usize = 126;
/// Accumulation registers follow the vector registers.
pub(super) const AGPR: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Running,
    AtBarrier,
    Ended,
}

pub(super) struct Wave {
    pub state: State,
    /// The ELF address of the next instruction.
    pub pc: u64,
    pub size: usize,
    pub scalars: [u32; 128],
    pub scc: bool,
    pub vectors: Vec<[u32; 64]>,
    pub stacks: Vec<Vec<u8>>,
    /// Wait states since the wave began, and their number just after M0 was last written.
    pub wait_states: u32,
    pub m0_written: u32,
    pub record: WaveRun,
}

impl Wave {
    pub fn new(entry: u64, size: usize, stack_bytes: usize, record: WaveRun) -> Self {
        Self {
            state: State::Running,
            pc: entry,
            size,
            scalars: [POISON; 128],
            scc: false,
            vectors: vec![[POISON; 64]; 2 * AGPR],
            stacks: vec![poisoned(stack_bytes); size],
            wait_states: 0,
            m0_written: 0,
            record,
        }
    }

    /// The step of the instruction that is executing.
    pub fn step(&self) -> usize {
        self.record.path.len() - 1
    }

    pub fn pair(&self, register: usize) -> u64 {
        u64::from(self.scalars[register]) | u64::from(self.scalars.get(register + 1).copied().unwrap_or(0)) << 32
    }

    /// A scalar register, or two, as one bit for each lane.
    pub fn mask(&self, register: usize) -> u64 {
        self.pair(register) & u64::MAX >> (64 - self.size)
    }

    pub fn set_scalar(&mut self, register: usize, bits: u32, value: u64) {
        self.scalars[register] = value as u32;
        if bits > 32 {
            self.scalars[register + 1] = (value >> 32) as u32;
        }
        if register == M0 {
            self.m0_written = self.wait_states;
        }
    }

    pub fn active_lanes(&self) -> impl Iterator<Item = usize> + use<> {
        let exec = self.mask(EXEC);
        (0..self.size).filter(move |lane| exec >> lane & 1 == 1)
    }
}
