//! Operands and modifiers as the disassembler prints them, and the types that mnemonics name.

use std::collections::BTreeMap;

use super::Result;
use super::memory::{LDS_APERTURE, SCRATCH_APERTURE};
use super::wave::{AGPR, EXEC, FLAT_SCRATCH, M0, TTMP, VCC, Wave};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Unsigned,
    Signed,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Type {
    pub class: Class,
    pub bits: u32,
}

impl Type {
    pub const U32: Self = Self::unsigned(32);
    pub const U64: Self = Self::unsigned(64);
    pub const I32: Self = Self { class: Class::Signed, bits: 32 };

    pub const fn unsigned(bits: u32) -> Self {
        Self { class: Class::Unsigned, bits }
    }

    /// Reads `b32`, `i24`, `f64` and the like. Half precision is not supported.
    pub fn parse(word: &str) -> Option<Self> {
        let (letter, bits) = word.split_at_checked(1)?;
        let class = match letter {
            "b" | "u" => Class::Unsigned,
            "i" => Class::Signed,
            "f" if bits != "16" => Class::Float,
            _ => return None,
        };
        Some(Self { class, bits: bits.parse().ok()? })
    }

    /// The number that the low bits of `raw` stand for. A float gives its bits.
    pub fn wrap(self, raw: i128) -> i128 {
        match (self.bits, self.class) {
            (0, _) => 0,
            (bits, Class::Signed) => raw << (128 - bits) >> (128 - bits),
            (bits, _) => raw & ((1 << bits) - 1),
        }
    }

    pub fn saturate(self, value: i128) -> i128 {
        let lowest = if self.class == Class::Signed { -1 << (self.bits - 1) } else { 0 };
        value.clamp(lowest, lowest + (1 << self.bits) - 1)
    }

    pub fn to_real(self, value: i128) -> f64 {
        match (self.class, self.bits) {
            (Class::Float, 32) => f32::from_bits(value as u32).into(),
            (Class::Float, _) => f64::from_bits(value as u64),
            _ => value as f64,
        }
    }

    pub fn round(self, real: f64) -> i128 {
        match (self.class, self.bits) {
            (Class::Float, 32) => (real as f32).to_bits().into(),
            (Class::Float, _) => real.to_bits().into(),
            _ => self.saturate(real as i128),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Place {
    Scalar(usize),
    Vector(usize),
    Scc,
    /// Also `null` and `off`, which read as 0 and ignore a write.
    Integer(i128),
    Real(f64),
    /// The lanes below the one that reads it, as a mask.
    LowerLanes,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Operand {
    pub place: Place,
    pub negated: bool,
    absolute: bool,
    sign_extended: bool,
    /// The shift and width of the part of the register that is meant.
    pub part: Option<(u32, u32)>,
}

impl From<Place> for Operand {
    fn from(place: Place) -> Self {
        Self { place, negated: false, absolute: false, sign_extended: false, part: None }
    }
}

fn integer(text: &str) -> Option<i128> {
    match text.split_once("0x") {
        Some((sign, digits)) => i128::from_str_radix(&format!("{sign}{digits}"), 16).ok(),
        None => text.parse().ok(),
    }
}

fn place(text: &str) -> Option<Place> {
    let register = |prefix| text.strip_prefix(prefix)?.trim_start_matches('[').split(':').next()?.parse::<usize>().ok();
    Some(match text {
        "vcc" | "vcc_lo" => Place::Scalar(VCC),
        "vcc_hi" => Place::Scalar(VCC + 1),
        "exec" | "exec_lo" => Place::Scalar(EXEC),
        "exec_hi" => Place::Scalar(EXEC + 1),
        "flat_scratch_lo" => Place::Scalar(FLAT_SCRATCH),
        "flat_scratch_hi" => Place::Scalar(FLAT_SCRATCH + 1),
        "m0" => Place::Scalar(M0),
        "scc" | "src_scc" => Place::Scc,
        "null" | "off" => Place::Integer(0),
        "src_shared_base" => Place::Integer((LDS_APERTURE << 32).into()),
        "src_private_base" => Place::Integer((SCRATCH_APERTURE << 32).into()),
        _ => (register("s").or(register("ttmp").map(|number| TTMP + number)).map(Place::Scalar))
            .or(register("v").or(register("a").map(|number| AGPR + number)).map(Place::Vector))
            .or(integer(text).map(Place::Integer))
            .or(text.parse().ok().map(Place::Real))?,
    })
}

impl Operand {
    fn parse(text: &str) -> Option<Self> {
        let inside = |open: &str, close: &str| Self::parse(text.strip_prefix(open)?.strip_suffix(close)?);
        let half = |suffix, shift| Some(Self { part: Some((shift, 16)), ..place(text.strip_suffix(suffix)?)?.into() });
        (place(text).map(Self::from))
            .or_else(|| Some(Self { negated: true, ..inside("-", "").or_else(|| inside("neg(", ")"))? }))
            .or_else(|| Some(Self { absolute: true, ..inside("|", "|")? }))
            .or_else(|| Some(Self { sign_extended: true, ..inside("sext(", ")")? }))
            .or_else(|| inside("lit(", ")").or(half(".l", 0)).or(half(".h", 16)))
    }

    /// The operand that is `words` words further on in a wide one.
    pub fn word(self, words: usize) -> Self {
        let place = match self.place {
            Place::Scalar(register) => Place::Scalar(register + words),
            Place::Vector(register) => Place::Vector(register + words),
            Place::Integer(value) => Place::Integer(value >> (32 * words)),
            Place::Real(_) if words > 0 => Place::Integer(0),
            other => other,
        };
        Self { place, ..self }
    }

    /// The value as `kind`; see [`Type::wrap`].
    pub fn read(&self, wave: &Wave, lane: usize, kind: Type) -> i128 {
        let mut raw = match self.place {
            Place::Scalar(register) => wave.pair(register).into(),
            Place::Vector(register) if kind.bits <= 32 => wave.vectors[register][lane].into(),
            Place::Vector(register) => {
                i128::from(wave.vectors[register][lane]) | i128::from(wave.vectors[register + 1][lane]) << 32
            }
            Place::Scc => wave.scc.into(),
            // A literal has 32 bits: the high half of a double, and signed only for a signed type.
            Place::Integer(literal @ 65..=0xFFFF_FFFF) if kind.bits == 64 => match kind.class {
                Class::Float => literal << 32,
                class => Type { class, bits: 32 }.wrap(literal),
            },
            Place::Integer(value) => value,
            Place::Real(real) => Type { class: Class::Float, bits: kind.bits.max(32) }.round(real),
            Place::LowerLanes => (1 << lane) - 1,
        };
        if let Some((shift, bits)) = self.part {
            raw = Type { class: if self.sign_extended { Class::Signed } else { Class::Unsigned }, bits }
                .wrap(raw >> shift);
        }
        let sign = 1 << (kind.bits - 1);
        kind.wrap(raw & !(sign * i128::from(self.absolute)) ^ (sign * i128::from(self.negated)))
    }

    /// Stores the low `bits` of `value`. What lies outside the operand's part stays.
    pub fn write(&self, wave: &mut Wave, lane: usize, bits: u32, value: i128) {
        match (self.place, self.part) {
            (Place::Scalar(register), _) => wave.set_scalar(register, bits, value as u64),
            (Place::Vector(register), Some((shift, bits))) => {
                let (word, mask) = (&mut wave.vectors[register][lane], u32::MAX >> (32 - bits) << shift);
                *word = *word & !mask | (value as u32) << shift & mask;
            }
            (Place::Vector(register), None) => {
                for word in 0..bits.div_ceil(32) {
                    wave.vectors[register + word as usize][lane] = (value >> (32 * word)) as u32;
                }
            }
            (Place::Scc, _) => wave.scc = value != 0,
            _ => {}
        }
    }
}

/// An instruction's text, taken apart. Whoever honours a modifier takes it out; one that is left is an error.
pub(super) struct Syntax<'text> {
    pub mnemonic: &'text str,
    pub operands: Vec<Operand>,
    modifiers: BTreeMap<&'text str, &'text str>,
}

impl<'text> Syntax<'text> {
    pub fn parse(text: &'text str) -> Self {
        let mut words = text.split(' ').map(|word| word.trim_end_matches(','));
        let mut syntax =
            Self { mnemonic: words.next().unwrap_or_default(), operands: vec![], modifiers: BTreeMap::new() };
        for word in words {
            match Operand::parse(word) {
                Some(operand) => syntax.operands.push(operand),
                None => syntax.modifiers.extend([word.split_once(':').unwrap_or((word, ""))]),
            }
        }
        syntax
    }

    pub fn take(&mut self, modifier: &str) -> Option<&'text str> {
        self.modifiers.remove(modifier)
    }

    pub fn take_number(&mut self, modifier: &str) -> Option<i128> {
        self.take(modifier).and_then(integer)
    }

    /// A modifier such as `op_sel:[0,1]`, which has one bit for each source.
    pub fn take_bits(&mut self, modifier: &str, default: bool) -> [bool; 3] {
        let list = self.take(modifier).unwrap_or_default().as_bytes();
        [1, 3, 5].map(|at| list.get(at).map_or(default, |&digit| digit == b'1'))
    }

    pub fn finish(&self) -> Result<()> {
        self.modifiers.keys().next().map_or(Ok(()), |word| Err(format!("{word} is not supported")))
    }
}
