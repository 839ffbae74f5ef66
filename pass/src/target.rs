//! The GPU that a module is for, and what differs between GPU families.

use crate::error::{Error, Result};
use crate::llvm::{Function, Module};

/// A bit field of a hardware register.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub(crate) register: u32,
    pub(crate) offset: u32,
    pub(crate) width: u32,
}

const fn field(register: u32, offset: u32, width: u32) -> Field {
    Field { register, offset, width }
}

/// Where the shader cycle counter is read.
#[derive(Clone, Copy)]
pub(crate) enum ClockSource {
    Register(u32),
    Instruction,
}

pub(crate) struct Family {
    /// The wave slot, SIMD, CU and workgroup slot of the running wave.
    pub(crate) position: [Field; 4],
    /// Whether `s_ttracedata_imm` exists.
    pub(crate) has_immediate_form: bool,
    /// What separates a write to M0 from the `s_ttracedata` that reads it.
    pub(crate) m0_gap: &'static str,
    /// Whether any one instruction is gap enough.
    pub(crate) m0_gap_is_one_instruction: bool,
    /// Waits for all outstanding memory operations.
    pub(crate) drain: &'static str,
    /// What separates a scalar write from an instruction that reads the register.
    pub(crate) scalar_write_gap: &'static str,
    pub(crate) clock: Option<ClockSource>,
    /// Whether bytes and half words can be loaded by the scalar unit.
    pub(crate) has_narrow_scalar_loads: bool,
    pub(crate) default_wave_size: u32,
    /// The vector registers that a wave can have without costing occupancy, on the family's smallest member.
    pub(crate) free_registers: u64,
}

const GFX9: Family = Family {
    position: [field(4, 0, 4), field(4, 4, 2), field(4, 8, 4), field(4, 16, 4)],
    has_immediate_form: false,
    m0_gap: "s_nop 0",
    m0_gap_is_one_instruction: true,
    drain: "s_waitcnt vmcnt(0) lgkmcnt(0)",
    scalar_write_gap: "",
    clock: None,
    has_narrow_scalar_loads: false,
    default_wave_size: 64,
    free_registers: 64,
};

const GFX10: Family = Family {
    position: [field(23, 0, 5), field(23, 8, 2), field(23, 10, 4), field(24, 16, 5)],
    has_immediate_form: true,
    m0_gap: "s_nop 3",
    m0_gap_is_one_instruction: false,
    drain: "s_waitcnt vmcnt(0) lgkmcnt(0)\ns_waitcnt_vscnt null, 0",
    default_wave_size: 32,
    ..GFX9
};

const GFX12: Family = Family {
    drain: "s_wait_loadcnt_dscnt 0\ns_wait_storecnt 0\ns_wait_kmcnt 0",
    scalar_write_gap: "s_wait_alu 0xfffe",
    clock: Some(ClockSource::Register(29)),
    has_narrow_scalar_loads: true,
    ..GFX10
};

/// Each family by how its processors' names start; the first match counts.
const FAMILIES: [(&[&str], Family); 5] = [
    (&["gfx90a", "gfx94", "gfx95", "gfx9-4"], GFX9),
    (&["gfx9"], Family { free_registers: 24, ..GFX9 }),
    (&["gfx10", "gfx11"], GFX10),
    (&["gfx120", "gfx12-generic"], GFX12),
    (&["gfx12"], Family { clock: Some(ClockSource::Instruction), ..GFX12 }),
];

#[derive(Clone)]
pub(crate) struct Target {
    pub(crate) processor: String,
    /// The processor with the features that tell code objects apart.
    pub(crate) name: String,
    pub(crate) family: &'static Family,
}

fn feature(function: Function, name: &str) -> Option<char> {
    let features = function.text_attribute("target-features")?;
    features.rsplit(',').find_map(|entry| entry.strip_suffix(name).filter(|sign| sign.len() == 1)?.chars().next())
}

impl Target {
    /// The target of the module's kernels, or else of its functions. A module without code has none.
    pub(crate) fn of(module: &Module) -> Result<Option<Self>> {
        let Some(function) = module.definitions().into_iter().min_by_key(|function| !function.is_kernel()) else {
            return Ok(None);
        };
        let processor = function.text_attribute("target-cpu").unwrap_or_else(|| "an unnamed GPU".to_owned());
        let matches = |starts: &[&str]| starts.iter().any(|start| processor.starts_with(start));
        let Some((_, family)) = FAMILIES.iter().find(|(starts, _)| matches(starts)) else {
            return Err(Error::new(format!(
                "this code is for {processor}, and markers need gfx9 to gfx12: name the GPU, as in --offload-arch=gfx942"
            )));
        };
        let with_sign = |name| Some(format!(":{name}{}", feature(function, name)?));
        let name = processor.clone() + &["sramecc", "xnack"].into_iter().filter_map(with_sign).collect::<String>();
        Ok(Some(Self { processor, name, family }))
    }

    pub(crate) fn wave_size(&self, function: Function) -> u32 {
        if feature(function, "wavefrontsize64") == Some('+') { 64 } else { self.family.default_wave_size }
    }
}

/// LLVM's address spaces for these GPUs.
pub(crate) const FLAT: u32 = 0;
pub(crate) const GLOBAL: u32 = 1;
pub(crate) const LDS: u32 = 3;
pub(crate) const CONSTANT: u32 = 4;
