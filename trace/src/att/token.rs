//! The tokens of each family: prefix, length and the field that advances time.

use TokenKind::*;

use super::fields::Bits;

/// What a token is. The hardware's names are these in upper snake case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs, reason = "the names are the hardware's")]
#[non_exhaustive]
pub enum TokenKind {
    Nop,
    Header,
    Time,
    TimeMedium,
    Timestamp,
    Misc,
    Reg,
    RegCs,
    RegCsPriv,
    RegInit,
    Event,
    EventCs,
    EventGfx1,
    EventSync,
    WaveStart,
    WaveStartExt,
    WaveAlloc,
    WaveEnd,
    Shaderdata,
    ShaderdataShort,
    ExecCount1,
    ExecCount3,
    LdsConfig,
    UtilCounter,
    Perf,
    InstPc,
    NewPc,
    Issue,
    Inst,
    ValuInst,
    ImmediateOne,
    ImmediateMask,
    WaveReady,
    AluExec,
    VmemExec,
    /// A prefix that no token has, so the stream is corrupt.
    Unassigned,
}

impl TokenKind {
    /// Whether it tells of the instructions of a wave that is traced in detail.
    #[inline]
    pub(super) fn is_instruction(self) -> bool {
        matches!(self, NewPc | Issue | Inst | ValuInst | ImmediateOne | ImmediateMask | WaveReady)
    }
}

/// One token of the stream, as [`Trace::tokens`](super::Trace::tokens) gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    /// What it is.
    pub kind: TokenKind,
    /// The stream's time once its delta is added.
    pub time: u64,
    /// The 64 bits from its start, which run on into the next tokens.
    pub bits: u64,
    /// Its start, in 4-bit nibbles from the start of the file.
    pub nibble: u64,
}

/// One row of a family's token table.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub kind: TokenKind,
    /// The token's lowest `prefix_bits` bits.
    pub prefix: u8,
    prefix_bits: u32,
    pub bits: u32,
    /// The token advances time by `delta * unit + constant` cycles.
    pub delta: Bits,
    pub unit: u64,
    pub constant: u64,
}

impl Row {
    pub const UNASSIGNED: Self = row(Unassigned, "", 4, NONE);

    pub fn matches(&self, low_byte: u8) -> bool {
        (low_byte ^ self.prefix).trailing_zeros() >= self.prefix_bits
    }

    const fn plus(self, constant: u64) -> Self {
        Self { constant, ..self }
    }
}

const NONE: Bits = Bits::NONE;

const fn delta(high: u32, low: u32) -> Bits {
    Bits::new(high, low)
}

/// `prefix` is written with its highest bit first.
const fn row(kind: TokenKind, prefix: &str, bits: u32, delta: Bits) -> Row {
    let prefix_bits = prefix.len() as u32;
    let prefix = match u8::from_str_radix(prefix, 2) {
        Ok(prefix) => prefix,
        Err(_) => 0,
    };
    Row { kind, prefix, prefix_bits, bits, delta, unit: 1, constant: 0 }
}

const fn gfx9(kind: TokenKind, prefix: u8, bits: u32) -> Row {
    Row { kind, prefix, prefix_bits: 4, bits, delta: Bits::bit(4), unit: 4, constant: 0 }
}

pub(super) const GFX9: &[Row] = &[
    Row { delta: delta(11, 4), ..gfx9(Misc, 0, 16) },
    gfx9(Timestamp, 1, 64),
    gfx9(Reg, 2, 64),
    gfx9(WaveStart, 3, 32),
    gfx9(WaveAlloc, 4, 16),
    gfx9(RegCs, 5, 48),
    gfx9(WaveEnd, 6, 16),
    gfx9(Event, 7, 16),
    gfx9(EventCs, 8, 16),
    gfx9(EventGfx1, 9, 16),
    gfx9(Inst, 10, 16),
    gfx9(InstPc, 11, 64),
    gfx9(Shaderdata, 12, 48),
    gfx9(Issue, 13, 32),
    gfx9(Perf, 14, 64),
    gfx9(RegCsPriv, 15, 48),
];

/// What gfx10 and later share, unless a family's own rows say otherwise.
pub(super) const RDNA: &[Row] = &[
    // Zeros come in runs, so take two at a time.
    row(Nop, "00000000", 8, NONE),
    row(Nop, "0000", 4, NONE),
    row(Header, "0010001", 64, NONE),
    row(Time, "1000", 8, delta(7, 4)).plus(4),
    row(Timestamp, "0000001", 64, NONE),
    row(Misc, "1010001", 24, delta(15, 7)),
    row(Reg, "1001", 64, delta(6, 4)),
    row(RegInit, "1110001", 64, delta(9, 7)),
    row(Event, "01100001", 24, delta(10, 8)),
    row(EventSync, "11100001", 32, delta(10, 8)),
    row(WaveStart, "01100", 32, delta(6, 5)),
    row(WaveEnd, "10101", 20, delta(7, 5)),
    row(UtilCounter, "0110001", 48, delta(8, 7)),
    row(ValuInst, "011", 12, delta(5, 3)),
    row(ImmediateOne, "1101", 12, delta(6, 4)),
    row(ImmediateMask, "00100", 24, delta(7, 5)),
    row(WaveReady, "10100", 24, delta(7, 5)),
    row(AluExec, "1110", 8, delta(5, 4)),
    row(VmemExec, "1111", 8, delta(5, 4)),
];

pub(super) const GFX10_GFX11: &[Row] = &[
    row(WaveStartExt, "11100", 48, delta(6, 5)),
    row(WaveAlloc, "00101", 20, delta(7, 5)),
    row(Shaderdata, "00110", 52, delta(7, 5)),
    row(ShaderdataShort, "10110", 28, delta(7, 5)),
    row(NewPc, "0100001", 64, delta(10, 8)),
    row(Inst, "010", 20, delta(6, 4)),
];

pub(super) const GFX10: &[Row] = &[row(UtilCounter, "0110001", 64, delta(8, 7))];

pub(super) const GFX11: &[Row] = &[row(Timestamp, "0000001", 48, NONE)];

pub(super) const GFX12_GFX1250: &[Row] = &[
    row(WaveStartExt, "11100", 40, delta(6, 5)),
    row(WaveAlloc, "00101", 24, delta(7, 5)),
    row(Shaderdata, "0000110", 56, delta(9, 7)),
    row(ShaderdataShort, "1000110", 32, delta(9, 7)),
    row(ExecCount1, "1100110", 24, delta(9, 7)),
    row(ExecCount3, "010110", 48, delta(8, 6)),
    row(NewPc, "0100001", 72, delta(10, 8)),
];

pub(super) const GFX12: &[Row] = &[row(Inst, "010", 20, delta(5, 3))];

pub(super) const GFX1250: &[Row] = &[
    row(Nop, "0000", 8, NONE),
    row(Time, "1000", 8, delta(7, 4)).plus(1),
    row(Time, "1110", 8, delta(7, 4)).plus(1),
    row(TimeMedium, "10100110", 16, delta(15, 8)),
    row(Misc, "1010001", 24, delta(9, 7)),
    row(WaveEnd, "1000001", 24, delta(9, 7)),
    row(LdsConfig, "00100110", 24, delta(9, 8)),
    row(Inst, "0010", 24, delta(5, 4)),
    row(Inst, "1010", 24, delta(5, 3)),
    // Bits 7:4 choose both a wave and a delta. Their last two values repeat the deltas 1 and 2.
    row(ValuInst, "11100011", 8, NONE).plus(1),
    row(ValuInst, "11101011", 8, NONE).plus(1),
    row(ValuInst, "11110011", 8, NONE).plus(2),
    row(ValuInst, "11111011", 8, NONE).plus(2),
    row(ValuInst, "011", 8, delta(5, 4)).plus(1),
    row(ImmediateOne, "1101", 16, delta(9, 7)),
    row(Unassigned, "10101", 8, NONE),
    row(Unassigned, "1111", 8, NONE),
];
