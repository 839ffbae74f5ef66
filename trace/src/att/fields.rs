//! Where each family keeps the fields of its tokens. The decoder and the writer share these tables.

use super::Location;

/// A run of bits in a token.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bits {
    pub mask: u64,
    pub shift: u32,
}

impl Bits {
    /// A field that a family lacks. It reads as 0.
    pub const NONE: Self = Self { mask: 0, shift: 0 };

    pub const fn new(high: u32, low: u32) -> Self {
        Self { mask: u64::MAX >> (63 - high + low), shift: low }
    }

    pub const fn bit(bit: u32) -> Self {
        Self::new(bit, bit)
    }

    #[inline]
    pub const fn of(self, token: u64) -> u64 {
        token >> self.shift & self.mask
    }

    #[inline]
    pub const fn put(self, value: u64) -> u64 {
        (value & self.mask) << self.shift
    }
}

/// The fields that name a [`Location`].
#[derive(Clone, Copy)]
pub(super) struct Place {
    array: Bits,
    cu: Bits,
    simd: Bits,
    slot: Bits,
}

impl Place {
    /// From gfx10 on, the shader array, the SIMD and the WGP follow each other.
    const fn rdna(first: u32, wgp_bits: u32, slot: u32) -> Self {
        Self {
            array: Bits::bit(first),
            simd: Bits::new(first + 2, first + 1),
            cu: Bits::new(first + 2 + wgp_bits, first + 3),
            slot: Bits::new(slot + 4, slot),
        }
    }

    #[inline]
    pub const fn of(&self, token: u64) -> Location {
        let cu = self.cu.of(token) | self.array.of(token) << 7;
        Location { cu: cu as u8, simd: self.simd.of(token) as u8, slot: self.slot.of(token) as u8 }
    }

    pub const fn put(&self, location: Location) -> u64 {
        let cu = location.cu as u64;
        self.array.put(cu >> 7)
            | self.cu.put(cu)
            | self.simd.put(location.simd as u64)
            | self.slot.put(location.slot as u64)
    }
}

/// The payload of a shader data token.
pub(super) struct Word {
    pub value: Bits,
    /// Not zero in a lane mask (gfx11) or a word from the trap handler (gfx12).
    pub foreign: Bits,
}

/// A TIMESTAMP token after gfx9: a step in time, or a reading of the real-time counter.
pub(super) struct Timestamp {
    pub value: Bits,
    /// The bits of `mask` equal `step`, `step_after_loss` or `real_time`.
    pub mask: u64,
    pub step: u64,
    pub step_after_loss: Option<u64>,
    pub real_time: u64,
}

/// The fields that differ between families.
pub(super) struct Fields {
    /// In the header, after gfx9.
    pub detail: Place,
    pub start: Place,
    /// The queue pipe of a wave start and of a register write: two bits of pipe, then one of engine.
    pub start_queue: Bits,
    pub register_queue: Bits,
    /// Above 64 in a context switch.
    pub start_count: Bits,
    pub end: Place,
    pub data: Place,
    pub long: Word,
    pub short: Word,
    pub timestamp: Timestamp,
    /// In MISC, after gfx9.
    pub misc_lost: Bits,
    pub inst_slot: Bits,
    pub inst_op: Bits,
    pub slots: u8,
}

pub(super) const REG_COMPUTE: Bits = Bits::bit(15);
pub(super) const REG_ADDRESS: Bits = Bits::new(31, 16);
pub(super) const REG_DATA: Bits = Bits::new(63, 32);
pub(super) const REG_INIT_QUEUE: Bits = Bits::new(16, 14);
pub(super) const REG_INIT_KIND: Bits = Bits::new(19, 18);
pub(super) const REG_INIT_DATA: Bits = Bits::new(51, 20);
pub(super) const REG_INIT_DISPATCH: u64 = 2;
/// In VALU_INST and IMMEDIATE_ONE.
pub(super) const ONE_SLOT: Bits = Bits::new(11, 7);
/// In IMMEDIATE_MASK and WAVE_READY.
pub(super) const SLOT_MASK: Bits = Bits::new(23, 8);
pub(super) const NEW_PC_SLOT: Bits = Bits::new(15, 11);

/// Fields and values that only gfx9 has.
pub(super) mod gfx9 {
    use super::Bits;

    pub const MISC_KIND: Bits = Bits::new(15, 13);
    pub const TIME_RESET: u64 = 1;
    pub const PACKETS_LOST: u64 = 2;
    pub const CONTEXT_SAVE: u64 = 6;
    pub const SHADER_ARRAY: Bits = Bits::bit(5);
    pub const REG_WRITE: Bits = Bits::bit(15);
    pub const REG_CS_ADDRESS: Bits = Bits::new(15, 9);
    pub const REG_CS_DATA: Bits = Bits::new(47, 16);
    /// Register tokens number the two engines the other way round from wave starts.
    pub const OTHER_ENGINE: u64 = 4;
    pub const INST_SIMD: Bits = Bits::new(10, 9);
    pub const ISSUE_SIMD: Bits = Bits::new(6, 5);
    /// Two bits for each slot.
    pub const ISSUE_STATES: Bits = Bits::new(27, 8);
    pub const STALLED: u64 = 1;
    pub const ISSUED: u64 = 2;
    pub const IMMEDIATE: u64 = 3;
}

const GFX9_PLACE: Place =
    Place { array: Bits::NONE, cu: Bits::new(9, 6), simd: Bits::new(15, 14), slot: Bits::new(13, 10) };

pub(super) const GFX9: Fields = Fields {
    start: GFX9_PLACE,
    start_queue: Bits::new(18, 16),
    register_queue: Bits::new(7, 5),
    start_count: Bits::new(28, 22),
    end: GFX9_PLACE,
    data: GFX9_PLACE,
    long: Word { value: Bits::new(47, 16), foreign: Bits::NONE },
    inst_slot: Bits::new(8, 5),
    inst_op: Bits::new(15, 11),
    slots: 10,
    ..GFX10
};

pub(super) const GFX10: Fields = Fields {
    detail: Place { array: Bits::bit(19), cu: Bits::new(17, 15), simd: Bits::new(14, 13), slot: Bits::NONE },
    start: Place::rdna(7, 3, 13),
    start_queue: Bits::new(23, 21),
    register_queue: Bits::new(9, 7),
    start_count: Bits::new(31, 25),
    end: Place::rdna(8, 3, 15),
    data: Place::rdna(8, 3, 15),
    long: Word { value: Bits::new(51, 20), foreign: Bits::NONE },
    short: Word { value: Bits::new(27, 20), foreign: Bits::NONE },
    timestamp: Timestamp {
        value: Bits::new(63, 16),
        mask: 3 << 14,
        step: 1 << 14,
        step_after_loss: None,
        real_time: 2 << 14,
    },
    misc_lost: Bits::bit(16),
    inst_slot: Bits::new(12, 8),
    inst_op: Bits::new(19, 13),
    slots: 32,
};

pub(super) const GFX11: Fields = Fields {
    long: Word { foreign: Bits::bit(14), ..GFX10.long },
    short: Word { foreign: Bits::bit(14), ..GFX10.short },
    timestamp: Timestamp {
        value: Bits::new(47, 12),
        mask: 3 << 8,
        step: 0,
        step_after_loss: Some(1 << 8),
        real_time: 1 << 9,
    },
    misc_lost: Bits::NONE,
    ..GFX10
};

pub(super) const GFX12: Fields = Fields {
    start: Place::rdna(7, 4, 15),
    start_queue: Bits::new(22, 20),
    end: Place::rdna(8, 4, 15),
    data: Place::rdna(10, 4, 17),
    long: Word { value: Bits::new(53, 22), foreign: Bits::new(55, 54) },
    short: Word { value: Bits::new(29, 22), foreign: Bits::new(31, 30) },
    timestamp: Timestamp { value: Bits::new(63, 12), mask: 3 << 7, real_time: 1 << 7, ..GFX11.timestamp },
    inst_slot: Bits::new(11, 7),
    inst_op: Bits::new(19, 12),
    ..GFX11
};

pub(super) const GFX1250: Fields =
    Fields { detail: Place { cu: Bits::new(18, 15), ..GFX10.detail }, end: Place::rdna(10, 4, 17), ..GFX12 };
