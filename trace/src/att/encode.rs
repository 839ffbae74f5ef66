//! Tokens to bytes.

use super::fields::gfx9;
use super::token::{Row, TokenKind};
use super::{Family, ShaderData};

/// A stream that is being written, nibble by nibble.
pub(super) struct Encoder {
    family: Family,
    /// Indexed by `TokenKind as usize`.
    rows: Vec<Option<&'static Row>>,
    pub bytes: Vec<u8>,
    /// The low half of the next byte.
    half: Option<u8>,
    time: u64,
    has_time_base: bool,
}

impl Encoder {
    /// gfx9 bridges a longer gap with a timestamp.
    const LONGEST_GFX9_RUN: u64 = 1 << 13;

    pub fn new(family: Family) -> Self {
        let mut rows = vec![None; TokenKind::Unassigned as usize + 1];
        for row in family.rows() {
            rows[row.kind as usize].get_or_insert(row);
        }
        Self { family, rows, bytes: Vec::new(), half: None, time: 0, has_time_base: false }
    }

    fn row(&self, kind: TokenKind) -> &'static Row {
        self.rows[kind as usize].expect("the writer uses only the family's own tokens")
    }

    /// Appends the lowest `count` nibbles of `bits`.
    pub fn nibbles(&mut self, bits: u64, count: u32) {
        let (bits, count) = match self.half.take() {
            Some(half) => (u128::from(bits) << 4 | u128::from(half), count as usize + 1),
            None => (u128::from(bits), count as usize),
        };
        let bytes = bits.to_le_bytes();
        self.bytes.extend_from_slice(&bytes[..count / 2]);
        self.half = (count % 2 == 1).then_some(bytes[count / 2] & 15);
    }

    /// Appends a token whose delta field, if `fields` does not set it, is 0.
    pub fn token(&mut self, kind: TokenKind, fields: u64) {
        let row = self.row(kind);
        self.nibbles(fields | u64::from(row.prefix), row.bits / 4);
    }

    /// Appends a token at `time`, or now if that has passed.
    pub fn token_at(&mut self, time: u64, kind: TokenKind, fields: u64) {
        let row = self.row(kind);
        let mut gap = time.saturating_sub(self.time) / row.unit;
        self.time += gap * row.unit;
        if gap > row.delta.mask {
            self.pass(gap * row.unit);
            gap = 0;
        }
        self.token(kind, fields | row.delta.put(gap));
    }

    /// Appends tokens that only take the last `cycles` up to `self.time`.
    fn pass(&mut self, mut cycles: u64) {
        let timestamp = &self.family.fields().timestamp;
        if self.family == Family::Gfx9 && cycles > Self::LONGEST_GFX9_RUN {
            // The first timestamp of a stream only says which value stands for four cycles ago.
            let first = (!std::mem::replace(&mut self.has_time_base, true)).then_some(self.time - cycles);
            for value in first.into_iter().chain([self.time + 4]) {
                self.token(TokenKind::Misc, gfx9::MISC_KIND.put(gfx9::TIME_RESET));
                self.token(TokenKind::Timestamp, timestamp.value.put(value));
            }
            return;
        }
        let misc = self.row(TokenKind::Misc);
        while cycles > 0 {
            let time = self.rows[TokenKind::Time as usize];
            if let Some(time) = time.filter(|time| (time.constant..=time.constant + time.delta.mask).contains(&cycles))
            {
                return self.token(TokenKind::Time, time.delta.put(cycles - time.constant));
            } else if self.family == Family::Gfx9 || cycles <= misc.delta.mask {
                let step = (cycles / misc.unit).min(misc.delta.mask);
                self.token(TokenKind::Misc, misc.delta.put(step));
                cycles -= step * misc.unit;
            } else {
                let step = cycles.min(timestamp.value.mask);
                self.token(TokenKind::Timestamp, timestamp.step | timestamp.value.put(step));
                cycles -= step;
            }
        }
    }

    /// The bytes so far, with a NOP to fill the last.
    pub fn finish(mut self) -> Vec<u8> {
        self.bytes.extend(self.half);
        self.bytes
    }
}

/// The token that carries a word. It is the long form unless the family and the value allow the short one.
pub(super) fn shader_data(family: Family, data: ShaderData) -> (TokenKind, u64) {
    let fields = family.fields();
    let (kind, word) = match data.short && family != Family::Gfx9 && data.value <= u8::MAX.into() {
        true => (TokenKind::ShaderdataShort, &fields.short),
        false => (TokenKind::Shaderdata, &fields.long),
    };
    (kind, fields.data.put(data.location) | word.value.put(data.value.into()))
}
