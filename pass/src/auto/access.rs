//! Recognises memory operations, and says what an address trace sends for each.

use crate::llvm::{Analyses, Emit, Module, Opcode, Value};
use crate::stages::Job;
use crate::target::{CONSTANT, FLAT, GLOBAL, LDS};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Direction {
    Load,
    Store,
    Atomic,
}

/// How an operation finds its memory. The numbers are operand indices.
#[derive(Clone, Copy, PartialEq)]
enum Addressing {
    Memory(u32),
    Lds(u32),
    Buffer {
        descriptor: u32,
        has_index: bool,
    },
    /// A buffer load straight into LDS.
    BufferToLds,
    Permute(&'static str),
}

#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub(crate) instruction: Value,
    pub(crate) direction: Direction,
    addressing: Addressing,
}

/// The words of an address trace that follow EXEC.
pub(crate) struct Fields {
    pub(crate) scalars: Vec<Value>,
    /// Each list is sent for lane 0, then for lane 1 and so on, before the next list starts.
    pub(crate) by_lane: Vec<Vec<Value>>,
}

/// A barrier that is one intrinsic, and not a signal and a wait.
pub(crate) fn is_whole_barrier(instruction: Value) -> bool {
    instruction.calls("llvm.amdgcn.s.barrier")
        && instruction.callee().is_some_and(|callee| callee.name() == "llvm.amdgcn.s.barrier")
}

fn through_pointer(instruction: Value, operand: u32, direction: Direction) -> Option<Access> {
    let pointer = instruction.operand(operand);
    // Unoptimised code reaches LDS and the stack through flat pointers.
    let space = pointer
        .address_space()
        .filter(|&space| space != FLAT)
        .or(pointer.underlying_object().address_space())
        .unwrap_or(FLAT);
    let addressing = match space {
        FLAT | GLOBAL | CONSTANT => Addressing::Memory(operand),
        LDS => Addressing::Lds(operand),
        _ => return None,
    };
    Some(Access { instruction, direction, addressing })
}

fn of_intrinsic(instruction: Value, name: &str) -> Option<Access> {
    let has = |part: &str| name.split('.').any(|own| own == part);
    let direction = [("load", Direction::Load), ("store", Direction::Store), ("atomic", Direction::Atomic)]
        .into_iter()
        .find(|(part, _)| has(part));
    let (direction, addressing) = match name.split('.').next()? {
        "ds" if name == "ds.permute" => (Direction::Store, Addressing::Permute("ds_permute")),
        "ds" if name == "ds.bpermute" => (Direction::Load, Addressing::Permute("ds_bpermute")),
        "global" | "flat" if instruction.argument_count() > 0 && instruction.operand(0).address_space().is_some() => {
            return through_pointer(instruction, 0, direction?.1);
        }
        "raw" | "struct" if has("lds") => (Direction::Load, Addressing::BufferToLds),
        // The operands end: descriptor, (index), offset, scalar offset, (format), flags.
        "raw" | "struct" if has("buffer") || has("tbuffer") => {
            let descriptor =
                instruction.argument_count().checked_sub(4 + u32::from(has("struct")) + u32::from(has("tbuffer")))?;
            (direction?.1, Addressing::Buffer { descriptor, has_index: has("struct") })
        }
        _ => return None,
    };
    Some(Access { instruction, direction, addressing })
}

impl Access {
    /// A copy has two accesses, and most instructions none.
    pub(crate) fn all_of(instruction: Value) -> Vec<Self> {
        let pointers: &[(u32, Direction)] = match instruction.opcode() {
            Some(Opcode::Load) => &[(0, Direction::Load)],
            Some(Opcode::Store) => &[(1, Direction::Store)],
            Some(Opcode::AtomicRMW | Opcode::AtomicCmpXchg) => &[(0, Direction::Atomic)],
            _ if instruction.calls("llvm.memcpy") || instruction.calls("llvm.memmove") => {
                &[(1, Direction::Load), (0, Direction::Store)]
            }
            _ if instruction.calls("llvm.memset") => &[(0, Direction::Store)],
            _ => {
                let name = instruction.callee().map(|callee| callee.name()).unwrap_or_default();
                return name
                    .strip_prefix("llvm.amdgcn.")
                    .and_then(|name| of_intrinsic(instruction, name))
                    .into_iter()
                    .collect();
            }
        };
        pointers.iter().filter_map(|&(operand, direction)| through_pointer(instruction, operand, direction)).collect()
    }

    /// The object that the pointer is derived from. Accesses to one object may be merged.
    pub(crate) fn object(self) -> Option<Value> {
        match self.addressing {
            Addressing::Memory(pointer) | Addressing::Lds(pointer) => {
                Some(self.instruction.operand(pointer).underlying_object())
            }
            _ => None,
        }
    }

    pub(crate) fn is_lds(self) -> bool {
        matches!(self.addressing, Addressing::Lds(_) | Addressing::Permute(_))
    }

    pub(crate) fn has_addresses(self) -> bool {
        self.addressing != Addressing::BufferToLds
    }

    pub(crate) fn is_vector_memory(self, job: &Job, analyses: &Analyses) -> bool {
        !self.is_lds() && !self.is_scalar_load(job, analyses)
    }

    /// The back end's rule: one aligned address for all lanes, and memory that cannot have changed.
    fn is_scalar_load(self, job: &Job, analyses: &Analyses) -> bool {
        let load = self.instruction;
        if !load.is(Opcode::Load) || analyses.is_divergent_operand(load, 0) {
            return false;
        }
        let (pointer, bytes) = (load.operand(0), job.module.size_in_bits(load).div_ceil(8));
        let is_aligned =
            u64::from(load.alignment()) >= if job.target.family.has_narrow_scalar_loads { bytes.min(4) } else { 4 };
        match pointer.address_space() {
            // A short field of the launch's own packets is read as the word that holds it.
            Some(CONSTANT) => {
                is_aligned
                    || pointer.underlying_object().calls("llvm.amdgcn.")
                    || pointer.underlying_object().is_argument()
            }
            Some(GLOBAL) => is_aligned && load.is_plain_access() && analyses.is_unchanged_since_launch(load),
            _ => false,
        }
    }

    /// The row's name, after its prefix.
    pub(crate) fn name(self) -> String {
        let space = match self.addressing {
            Addressing::Permute(name) => return name.to_owned(),
            Addressing::Memory(_) => "",
            Addressing::Lds(_) => "lds_",
            Addressing::Buffer { has_index: true, .. } => "struct_buffer_",
            Addressing::Buffer { .. } | Addressing::BufferToLds => "buffer_",
        };
        let direction = match self.direction {
            Direction::Load => "load",
            Direction::Store => "store",
            Direction::Atomic => "atomic",
        };
        format!("{space}{direction}")
    }

    pub(crate) fn payload_words(self, lanes: u32) -> u32 {
        match self.addressing {
            Addressing::Memory(_) => 2 + 2 * lanes,
            Addressing::Buffer { has_index, .. } => 5 + (1 + u32::from(has_index)) * lanes,
            _ => 2 + lanes,
        }
    }

    /// How much each lane reads or writes, unless that is a run-time length.
    pub(crate) fn bytes(self, module: &Module) -> Option<u32> {
        let operation = self.instruction;
        let data = match operation.opcode()? {
            _ if operation.calls("llvm.mem") => return operation.operand(2).as_integer()?.try_into().ok(),
            Opcode::AtomicCmpXchg => operation.operand(1),
            _ if module.size_in_bits(operation) > 0 => operation,
            _ => operation.operand(0),
        };
        module.size_in_bits(data).div_ceil(8).try_into().ok()
    }

    pub(crate) fn fields(self, emit: &Emit) -> Fields {
        let word = |operand, index| emit.word_of(self.instruction.operand(operand), index);
        let (scalars, by_lane) = match self.addressing {
            Addressing::Memory(pointer) => (vec![], vec![vec![word(pointer, 0), word(pointer, 1)]]),
            // The low word of a flat pointer into LDS is the LDS address.
            Addressing::Lds(pointer) => (vec![], vec![vec![word(pointer, 0)]]),
            Addressing::Permute(_) | Addressing::BufferToLds => (vec![], vec![vec![word(0, 0)]]),
            Addressing::Buffer { descriptor, has_index } => {
                let offset = descriptor + 1 + u32::from(has_index);
                let indices = has_index.then(|| vec![word(descriptor + 1, 0)]);
                (
                    vec![word(descriptor, 0), word(descriptor, 1), word(offset + 1, 0)],
                    [vec![word(offset, 0)]].into_iter().chain(indices).collect(),
                )
            }
        };
        Fields { scalars, by_lane }
    }
}
