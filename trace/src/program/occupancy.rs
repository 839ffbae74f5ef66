//! How many waves of a kernel fit a SIMD, by the compiler's model. No field of a code object states it.

use super::{Resources, processor};

/// What a family of processors has for each SIMD and CU.
struct Family {
    processors: &'static str,
    max_waves: u32,
    /// The vector registers of a SIMD, for waves of 64. Waves of 32 have twice these three.
    vgpr_file: u32,
    vgpr_allocation_unit: u32,
    vgpr_encoding_unit: u32,
    lds_kib_per_cu: u32,
    /// RDNA pairs CUs of two SIMDs into WGPs, and gives every wave all scalar registers.
    is_rdna: bool,
}

const fn family(processors: &'static str, max_waves: u32, vgprs: [u32; 3], lds_kib: u32, is_rdna: bool) -> Family {
    let [vgpr_file, vgpr_allocation_unit, vgpr_encoding_unit] = vgprs;
    Family {
        processors,
        max_waves,
        vgpr_file,
        vgpr_allocation_unit,
        vgpr_encoding_unit,
        lds_kib_per_cu: lds_kib,
        is_rdna,
    }
}

const FAMILIES: [Family; 7] = [
    family("gfx900 gfx902 gfx904 gfx906 gfx908 gfx909 gfx90c gfx9-generic", 10, [256, 4, 4], 64, false),
    family("gfx90a gfx940 gfx941 gfx942 gfx9-4-generic", 8, [512, 8, 8], 64, false),
    family("gfx950", 8, [512, 8, 8], 160, false),
    family("gfx1010 gfx1011 gfx1012 gfx1013 gfx10-1-generic", 20, [512, 4, 4], 64, true),
    family("gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036 gfx10-3-generic", 16, [512, 8, 4], 64, true),
    family("gfx1102 gfx1103 gfx1150 gfx1152 gfx1153 gfx11-generic", 16, [512, 8, 4], 64, true),
    family("gfx1100 gfx1101 gfx1151 gfx1200 gfx1201 gfx12-generic", 16, [768, 12, 4], 64, true),
];

/// What keeps more waves off a SIMD.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// Every wave slot is in use.
    Slots,
    /// Whole workgroups do not fill the slots.
    Workgroup,
    /// The workgroups' LDS.
    Lds,
    /// Vector registers.
    Vgprs,
    /// Scalar registers.
    Sgprs,
}

impl Limit {
    /// The name used in every output.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Slots => "slots",
            Self::Workgroup => "workgroup",
            Self::Lds => "lds",
            Self::Vgprs => "vgprs",
            Self::Sgprs => "sgprs",
        }
    }
}

/// The most waves of a kernel that a SIMD holds at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    /// Waves for each SIMD.
    pub waves: u32,
    /// What stands in the way of one more.
    pub limit: Limit,
}

impl Occupancy {
    /// The occupancy on a target, unless its processor is unknown.
    pub fn of(target: &str, kernel: &Resources) -> Option<Self> {
        let family =
            FAMILIES.iter().find(|family| family.processors.split(' ').any(|name| name == processor(target)))?;
        let scale = match kernel.wave_size {
            32 => 2,
            64 => 1,
            _ => return None,
        };
        let vgprs = kernel.vgpr_blocks.clamp(1, 64) * family.vgpr_encoding_unit * scale;
        let by_sgprs = match kernel.sgprs {
            _ if family.is_rdna => family.max_waves,
            ..=80 => 10,
            81..=88 => 9,
            89..=100 => 8,
            101.. => 7,
        };
        let limits = [
            (family.max_waves, Limit::Slots),
            (family.waves_by_workgroups(kernel, 0), Limit::Workgroup),
            (family.waves_by_workgroups(kernel, kernel.lds_bytes), Limit::Lds),
            (family.vgpr_file * scale / vgprs.next_multiple_of(family.vgpr_allocation_unit * scale), Limit::Vgprs),
            (by_sgprs, Limit::Sgprs),
        ];
        limits.into_iter().min_by_key(|&(waves, _)| waves).map(|(waves, limit)| Self { waves: waves.max(1), limit })
    }
}

impl Family {
    /// Workgroups are resident whole, and each takes LDS and, unless it is one wave, a barrier.
    /// The figure is that of the best of the smallest and the largest launch, as the compiler's is.
    fn waves_by_workgroups(&self, kernel: &Resources, lds_bytes: u32) -> u32 {
        let cus = if self.is_rdna && kernel.wgp_mode { 2 } else { 1 };
        let simds = if self.is_rdna { 2 * cus } else { 4 };
        let slots = self.max_waves * simds;
        let by_lds = (self.lds_kib_per_cu * 1024 * cus / lds_bytes.max(1)).max(1);
        let groups = |waves: u32| if waves == 1 { slots } else { (slots / waves).min(16 * cus) }.min(by_lds);
        let [small, large] = [kernel.min_workgroup_size, kernel.max_workgroup_size]
            .map(|size| size.div_ceil(kernel.wave_size).clamp(1, slots));
        let waves =
            if small * groups(small) >= large * groups(large) { small * groups(small) } else { large * groups(large) };
        waves.div_ceil(simds)
    }
}
