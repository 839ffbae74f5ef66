//! The 32-bit marker word: `id << 2 | enter << 1 | exit`.

use serde::{Deserialize, Serialize};

/// The largest ID that fits a word without clock bits.
pub const MAX_ID: u32 = (1 << 30) - 1;

/// What one marker word tells a wave's scope stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    /// An event without duration. `Point(0)` is the empty word and means nothing.
    Point(u32),
    /// Leaves the innermost scope.
    Exit,
    /// Enters a scope.
    Enter(u32),
    /// Leaves the innermost scope, then enters another.
    ExitEnter(u32),
}

impl Word {
    /// Reads a word that has no clock bits (see [`ClockLayout::split`]).
    pub const fn decode(bits: u32) -> Self {
        let id = bits >> 2;
        match bits & 3 {
            0 => Self::Point(id),
            1 => Self::Exit,
            2 => Self::Enter(id),
            _ => Self::ExitEnter(id),
        }
    }

    /// The bits that the wave sends.
    pub const fn encode(self) -> u32 {
        match self {
            Self::Point(id) => id << 2,
            Self::Exit => 1,
            Self::Enter(id) => id << 2 | 2,
            Self::ExitEnter(id) => id << 2 | 3,
        }
    }

    /// The marker that the word names; a bare exit names none.
    pub const fn id(self) -> Option<u32> {
        match self {
            Self::Exit => None,
            Self::Point(id) | Self::Enter(id) | Self::ExitEnter(id) => Some(id),
        }
    }
}

/// On gfx12 the top `bits` of a word can hold the shader cycle counter from bit `shift` up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClockLayout {
    /// How many bits of the counter a word carries, 1 to 29.
    pub bits: u32,
    /// The lowest bit of the counter that a word carries.
    pub shift: u32,
}

impl ClockLayout {
    /// Whether the fields fit the word and the counter.
    pub const fn is_valid(self) -> bool {
        self.bits >= 1 && self.bits <= 29 && self.shift <= 32 - self.bits
    }

    /// The largest ID that leaves room for the clock.
    pub const fn max_id(self) -> u32 {
        MAX_ID >> self.bits
    }

    /// Separates a packed word into the plain word and the sampled counter bits.
    pub const fn split(self, packed: u32) -> (u32, u32) {
        (packed & (u32::MAX >> self.bits), packed >> (32 - self.bits))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_have_the_bits_that_other_decoders_expect() {
        let known = [(6, Word::Enter(1)), (11, Word::ExitEnter(2)), (1, Word::Exit), (20, Word::Point(5))];
        for (bits, word) in known {
            assert_eq!((Word::decode(bits), word.encode()), (word, bits));
        }
    }

    #[test]
    fn the_clock_takes_the_top_bits() {
        let clock = ClockLayout { bits: 12, shift: 4 };
        assert_eq!(clock.split(0xABC0_0006), (6, 0xABC));
        assert_eq!(clock.max_id(), 0x3FFFF);
    }
}
