//! GPU families, and the header that tells them apart.

use super::fields::{self, Bits, Fields};
use super::token::{self, Row};
use super::{Error, Location};

/// The GPUs that share one token format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Family {
    /// gfx908, gfx90a, gfx942 and gfx950.
    Gfx9,
    /// gfx101x and gfx103x.
    Gfx10,
    /// gfx110x and gfx115x.
    Gfx11,
    /// gfx1200 and gfx1201.
    Gfx12,
    /// gfx1250. Its waves and words are decoded, its instructions are not.
    Gfx1250,
}

impl Family {
    /// Every family, oldest first.
    pub const ALL: [Self; 5] = [Self::Gfx9, Self::Gfx10, Self::Gfx11, Self::Gfx12, Self::Gfx1250];

    /// The name, which is also how the names of its processors begin.
    pub const fn name(self) -> &'static str {
        ["gfx9", "gfx10", "gfx11", "gfx12", "gfx1250"][self as usize]
    }

    /// The family of a target such as `gfx90a:xnack-` or `gfx11-generic`.
    pub fn of_target(target: &str) -> Option<Self> {
        Self::ALL.into_iter().rev().find(|family| target.starts_with(family.name()))
    }

    #[inline]
    pub(super) const fn fields(self) -> &'static Fields {
        [&fields::GFX9, &fields::GFX10, &fields::GFX11, &fields::GFX12, &fields::GFX1250][self as usize]
    }

    /// The rows of the token table. Where prefixes overlap, the first row holds.
    pub(super) fn rows(self) -> impl Iterator<Item = &'static Row> {
        let layers: &[&[Row]] = match self {
            Self::Gfx9 => &[token::GFX9],
            Self::Gfx10 => &[token::GFX10, token::GFX10_GFX11, token::RDNA],
            Self::Gfx11 => &[token::GFX11, token::GFX10_GFX11, token::RDNA],
            Self::Gfx12 => &[token::GFX12, token::GFX12_GFX1250, token::RDNA],
            Self::Gfx1250 => &[token::GFX1250, token::GFX12_GFX1250, token::RDNA],
        };
        layers.iter().copied().flatten()
    }
}

/// The first eight bytes of a trace.
#[derive(Clone, Copy, Debug)]
pub(super) struct Header {
    pub family: Family,
    pub bits: u64,
}

impl Header {
    const TOKEN_PREFIX: u64 = 0x11;
    const VERSION: Bits = Bits::new(12, 7);
    const GFX9_GENERATION: Bits = Bits::new(15, 13);
    const GFX9_SIMD_MASK: Bits = Bits::new(19, 16);
    // The field has a fifth bit, which tinygrad overwrites with the engine's number.
    const GFX9_CU: Bits = Bits::new(23, 20);

    pub fn parse(bits: u64) -> Result<Self, Error> {
        let family = match (bits & 0x7f, Self::VERSION.of(bits)) {
            _ if bits == 0 => return Err(Error::Zeros),
            (0 | Self::TOKEN_PREFIX, 0) if (4..=6).contains(&Self::GFX9_GENERATION.of(bits)) => Family::Gfx9,
            (Self::TOKEN_PREFIX, 1 | 2) => Family::Gfx10,
            (Self::TOKEN_PREFIX, 3) => Family::Gfx11,
            (Self::TOKEN_PREFIX, 4) => Family::Gfx12,
            (Self::TOKEN_PREFIX, 5) => Family::Gfx1250,
            _ => return Err(Error::UnknownHeader(bits)),
        };
        Ok(Self { family, bits })
    }

    /// The header of a trace that follows `detail` in detail: on gfx9, all SIMDs of its CU.
    pub fn new(family: Family, detail: Location) -> Self {
        let bits = match family {
            Family::Gfx9 => {
                Self::GFX9_GENERATION.put(4) | Self::GFX9_SIMD_MASK.put(15) | Self::GFX9_CU.put(detail.cu.into())
            }
            _ => Self::VERSION.put(family as u64 + 1) | family.fields().detail.put(detail),
        };
        Self { family, bits: bits | Self::TOKEN_PREFIX }
    }

    /// Whether the waves at a location can have instruction tokens.
    #[inline]
    pub fn is_detailed(self, location: Location) -> bool {
        match self.family {
            Family::Gfx9 => {
                Self::GFX9_SIMD_MASK.of(self.bits) >> location.simd & 1 == 1
                    && Self::GFX9_CU.of(self.bits) == u64::from(location.cu)
            }
            Family::Gfx1250 => false,
            _ => self.family.fields().detail.of(self.bits) == Location { slot: 0, ..location },
        }
    }

    /// Where the tokens begin. After gfx9 the header is the first of them.
    pub fn token_offset(self) -> u64 {
        if self.family == Family::Gfx9 { 8 } else { 0 }
    }
}
