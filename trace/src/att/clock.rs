//! Turns the scanner's sums of deltas into times, by applying the timestamps.

use std::io;

use super::fields::{self, gfx9};
use super::source::Source;
use super::token::{self, Token, TokenKind};
use super::{Damage, Error, Family};

/// Two years at 1 GHz. Times stay below it, so no sum of them overflows.
const MAX_TIME: i64 = 1 << 56;

/// Why decoding stops early. It is boxed to keep the result of every token in a register.
pub(super) enum Stop {
    Error(Error),
    Damage(Damage),
}

impl Stop {
    #[cold]
    pub fn damage(nibble: u64, cause: &'static str) -> Box<Self> {
        Box::new(Self::Damage(Damage { offset: nibble / 2, cause }))
    }

    #[cold]
    pub fn error(error: impl Into<Error>) -> Box<Self> {
        Box::new(Self::Error(error.into()))
    }
}

pub(super) struct Clock<'a> {
    family: Family,
    /// Time less the sum of deltas.
    correction: i64,
    /// gfx9: the counter's value at time 0, and where the timestamp lies that a reset has already used.
    base: Option<i64>,
    used_timestamp: u64,
    ahead: Lookahead<'a>,
}

impl<'a> Clock<'a> {
    pub fn new(source: &'a Source<'a>, family: Family) -> Self {
        let ahead = Lookahead { source, offset: 0, block: Vec::new() };
        Self { family, correction: 0, base: None, used_timestamp: 0, ahead }
    }

    #[inline]
    pub fn time(&self, cycles: u64) -> u64 {
        // No correction takes more than the cycles before it.
        cycles.wrapping_add_signed(self.correction)
    }

    /// Applies a TIMESTAMP or MISC token from the scanner.
    #[inline(always)]
    pub fn adjust(&mut self, token: Token) -> Result<(), Box<Stop>> {
        match (self.family, token.kind) {
            (Family::Gfx9, TokenKind::Misc) if gfx9::MISC_KIND.of(token.bits) == gfx9::TIME_RESET => {
                self.reset(token.time, token.nibble).map_err(Stop::error)?;
            }
            (Family::Gfx9, TokenKind::Timestamp) if token.nibble == self.used_timestamp => {
                let row = gfx9_row(token.bits);
                self.correction -= (row.delta.of(token.bits) * row.unit) as i64;
            }
            (Family::Gfx9, _) => {}
            (family, TokenKind::Timestamp) => {
                let layout = &family.fields().timestamp;
                let flags = token.bits & layout.mask;
                if flags == layout.step || Some(flags) == layout.step_after_loss {
                    self.correction += layout.value.of(token.bits) as i64;
                }
            }
            _ => {}
        }
        if self.correction > MAX_TIME {
            return Err(Stop::damage(token.nibble, "a timestamp lies years in the future"));
        }
        Ok(())
    }

    /// A gfx9 reset takes effect at once, with the value of the timestamp that follows it.
    fn reset(&mut self, cycles: u64, nibble: u64) -> io::Result<()> {
        let Some((offset, value)) = self.ahead.timestamp_from(nibble / 2 + 2)? else { return Ok(()) };
        let now = self.time(cycles) as i64;
        let base = *self.base.get_or_insert(value - now + 4);
        if value > base {
            self.correction += ((value - base) & !3) - now;
        }
        self.used_timestamp = 2 * offset;
        Ok(())
    }
}

fn gfx9_row(token: u64) -> &'static token::Row {
    &token::GFX9[token as usize % token::GFX9.len()]
}

/// Reads gfx9 tokens ahead of the scanner.
struct Lookahead<'a> {
    source: &'a Source<'a>,
    offset: u64,
    block: Vec<u8>,
}

impl Lookahead<'_> {
    const BLOCK_BYTES: usize = 1024;

    /// The offset and value of the next timestamp, unless another reset or the end comes first.
    fn timestamp_from(&mut self, mut offset: u64) -> io::Result<Option<(u64, i64)>> {
        loop {
            let bits = self.token_at(offset)?;
            let row = gfx9_row(bits);
            let next = offset + u64::from(row.bits / 8);
            match row.kind {
                _ if next > self.source.size() => return Ok(None),
                TokenKind::Misc if gfx9::MISC_KIND.of(bits) == gfx9::TIME_RESET => return Ok(None),
                TokenKind::Timestamp => return Ok(Some((offset, fields::GFX9.timestamp.value.of(bits) as i64))),
                _ => offset = next,
            }
        }
    }

    fn token_at(&mut self, offset: u64) -> io::Result<u64> {
        loop {
            let rest = offset.checked_sub(self.offset).and_then(|start| self.block.get(start as usize..));
            if let Some(bytes) = rest.and_then(<[u8]>::first_chunk) {
                return Ok(u64::from_le_bytes(*bytes));
            }
            self.offset = offset;
            self.block.resize(Self::BLOCK_BYTES, 0);
            self.source.read(offset, &mut self.block)?;
        }
    }
}
