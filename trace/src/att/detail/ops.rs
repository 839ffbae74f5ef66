//! What the op of an INST token means in each family.

use std::ops::RangeInclusive;

use crate::att::Category::{self, *};
use crate::att::Family;
use crate::att::family::Header;
use crate::att::fields::Bits;

pub(in crate::att) const GFX9_TRAP: u64 = 29;
pub(in crate::att) const GFX9_TRAP_RETURN: u64 = 7;
pub(in crate::att) const TRAP: u64 = 6;
pub(in crate::att) const TRAP_RETURN: u64 = 117;
pub(in crate::att) const BARRIER_WAIT: u64 = 19;
pub(in crate::att) const BARRIER_ARRIVAL: u64 = 122;
/// Ops that no INST token has, for the tokens VALU_INST and IMMEDIATE_ONE.
pub(super) const PLAIN_VALU: u64 = 256;
pub(super) const IMMEDIATE: u64 = 257;

/// On gfx9, ops from [`GFX9_FIRST_REPLAY`] on repeat these ops after a page fault.
pub(super) const GFX9_REPLAYED: [usize; 6] = [0, 16, 2, 3, 4, 14];
pub(super) const GFX9_FIRST_REPLAY: usize = 19;

/// How long the ops of a row take. On gfx9 it is how late their token comes.
#[derive(Clone, Copy)]
enum Takes {
    Cycles(u32),
    /// So many cycles for the first op, and one more for each next.
    Rising(u32),
    /// So many times the header's double-precision rate.
    Double(u32),
    /// That rate times the header's derating factor.
    Derated,
}
use Takes::*;

type Rows = &'static [(Category, RangeInclusive<usize>, Takes)];
const ONE: Takes = Cycles(1);

const GFX9: Rows = &[
    (Smem, 0..=0, Cycles(5)),
    (Salu, 1..=1, Cycles(5)),
    (Vmem, 2..=3, Cycles(0)),
    (Flat, 4..=4, Cycles(0)),
    (Valu, 5..=5, Cycles(2)),
    (Lds, 6..=6, ONE),
    (Salu, 7..=7, Cycles(0)),
    (Jump, 12..=12, ONE),
    (Next, 13..=13, ONE),
    (Flat, 14..=14, Cycles(0)),
    (Message, 15..=15, ONE),
    (Smem, 16..=16, Cycles(5)),
    (Salu, 17..=17, Cycles(5)),
    (Valu, 18..=18, Cycles(2)),
    (Matrix, 28..=28, Cycles(2)),
    (Trap, 29..=29, Cycles(0)),
];

const RDNA: Rows = &[
    (Salu, 0..=0, ONE),
    (Smem, 1..=2, ONE),
    (Jump, 3..=3, ONE),
    (Next, 4..=4, ONE),
    (Salu, 5..=5, ONE),
    (Trap, 6..=6, ONE),
    (Salu, 7..=7, ONE),
    (Trap, 8..=8, ONE),
    (Message, 9..=9, ONE),
    (Valu, 11..=11, Cycles(4)),
    (Valu, 18..=18, ONE),
    (Barrier, 19..=19, ONE),
    (Lds, 41..=41, ONE),
    (Lds, 42..=46, Rising(1)),
    (Vmem, 47..=48, Rising(1)),
    (Vmem, 49..=54, Rising(1)),
    (Vmem, 55..=66, Rising(1)),
    (Vmem, 68..=71, Rising(1)),
    (Vmem, 72..=78, Rising(2)),
    (Bvh, 103..=104, Rising(8)),
    (Bvh, 105..=106, Rising(11)),
    (Lds, 110..=111, ONE),
];

const GFX10: Rows = &[
    (Valu, 10..=10, ONE),
    (Valu, 12..=12, Double(1)),
    (Valu, 13..=13, Double(2)),
    (Valu, 14..=14, Double(4)),
    (Valu, 15..=15, Double(16)),
    (Valu, 16..=17, Double(1)),
    (Flat, 30..=34, Rising(1)),
    (Vmem, 35..=35, ONE),
    (Vmem, 36..=40, Rising(1)),
    (Salu, 112..=113, ONE),
];

const GFX11_GFX12: Rows = &[
    (Valu, 12..=12, ONE),
    (Valu, 13..=13, Cycles(2)),
    (Valu, 14..=14, Cycles(4)),
    (Flat, 28..=32, Rising(2)),
    (Vmem, 33..=34, Rising(1)),
    (Vmem, 35..=40, Rising(1)),
    (Salu, 114..=114, ONE),
    (Valu, 115..=116, Rising(1)),
];

const GFX11: Rows = &[
    (Valu, 10..=10, Double(1)),
    (Valu, 15..=15, Double(1)),
    (Valu, 16..=17, ONE),
    (Salu, 112..=113, ONE),
    (Lds, 118..=118, Cycles(6)),
];

const GFX12: Rows = &[
    (Valu, 10..=10, ONE),
    (Valu, 15..=15, Cycles(16)),
    (Bvh, 118..=118, Cycles(6)),
    (Bvh, 121..=121, Cycles(10)),
    (Barrier, 122..=122, ONE),
    (Salu, 135..=137, ONE),
    (Message, 138..=138, ONE),
    (Matrix, 140..=140, Cycles(8)),
    (Matrix, 141..=141, Cycles(16)),
    (Matrix, 142..=142, Cycles(32)),
    (Matrix, 143..=143, Cycles(64)),
    (Valu, 146..=146, Double(1)),
    (Valu, 147..=147, Derated),
    (Smem, 150..=151, ONE),
    (Salu, 152..=152, Cycles(3)),
    (Valu, 153..=153, ONE),
    (Salu, 155..=155, Cycles(2)),
    (Salu, 156..=156, Cycles(5)),
    (Vmem, 222..=255, Rising(1)),
];

/// The category and cycles of each op. An op without them makes no record.
pub(in crate::att) struct OpTable([Option<(Category, u32)>; IMMEDIATE as usize + 1]);

impl OpTable {
    pub fn new(header: Header) -> Self {
        let (layers, rate): (&[Rows], _) = match header.family {
            Family::Gfx9 => (&[GFX9], Bits::NONE),
            Family::Gfx10 => (&[RDNA, GFX10], Bits::new(31, 28)),
            Family::Gfx11 => (&[RDNA, GFX11_GFX12, GFX11], Bits::new(30, 28)),
            Family::Gfx12 => (&[RDNA, GFX11_GFX12, GFX12], Bits::new(30, 28)),
            Family::Gfx1250 => (&[], Bits::NONE),
        };
        let double = 1 << rate.of(header.bits).saturating_sub(1);
        let mut table = [None; _];
        for (category, ops, takes) in layers.iter().copied().flatten() {
            for (place, op) in (0..).zip(ops.clone()) {
                let cycles = match *takes {
                    Cycles(cycles) => cycles,
                    Rising(first) => first + place,
                    Double(times) => times * double,
                    Derated => double << Bits::new(35, 33).of(header.bits),
                };
                table[op] = Some((*category, cycles));
            }
        }
        table[PLAIN_VALU as usize] = Some((Valu, 1));
        table[IMMEDIATE as usize] = Some((Wait, 1));
        Self(table)
    }

    #[inline]
    pub fn get(&self, op: u64) -> Option<(Category, u32)> {
        *self.0.get(op as usize)?
    }

    /// The lowest op of a category.
    pub fn find(&self, category: Category) -> Option<u64> {
        self.0[..PLAIN_VALU as usize].iter().position(|op| op.is_some_and(|op| op.0 == category)).map(|op| op as u64)
    }
}
