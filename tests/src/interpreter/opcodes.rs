//! What each ALU opcode computes. One row serves every type, both units and every generation's spelling.

use std::cmp::Ordering;
use std::f64::consts::TAU;

use self::Scc::{First, Kept, NonZero, Overflow};
use super::operand::{Class, Type};

/// An integer formula works on exact numbers, so carry and overflow are a result that does not fit its type.
/// Its second argument is the type of the sources.
#[derive(Clone, Copy)]
pub(super) enum Formula {
    Integer(fn([i128; 3], Type) -> i128),
    Real(fn([f64; 3], Type) -> f64),
    /// True for these relations of the two sources: `<`, `=`, `>`, and `?` for unordered.
    Relation(&'static str),
}

/// How the scalar form sets SCC.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scc {
    Kept,
    NonZero,
    Overflow,
    /// The result is the first source and not the second.
    First,
}

/// The names, without unit and types unless the units differ; a letter for each source; SCC; the formula.
///
/// | Letter | Source |
/// |---|---|
/// | `s`, `d` | Of the mnemonic's last type; of its first, which is the result's |
/// | `u`, `i`, `k` | 32 bits, unsigned or signed; a 16-bit immediate |
/// | `c` | The carry or condition: SCC, or the lane's bit of a mask |
/// | `l` | The mask of the lower lanes |
///
/// A source that the instruction does not list is its destination.
type Row<Number> = (&'static str, &'static str, Scc, fn([Number; 3], Type) -> Number);

const INTEGER: &[Row<i128>] = &[
    ("mov accvgpr_read accvgpr_write accvgpr_mov sext", "s", Kept, |[a, ..], _| a),
    ("movk", "k", Kept, |[a, ..], _| a),
    ("cselect", "ssc", Kept, |[a, b, c], _| if c == 1 { a } else { b }),
    ("cndmask", "ssc", Kept, |[a, b, c], _| if c == 1 { b } else { a }),
    ("add", "ss", Overflow, |[a, b, _], _| a + b),
    ("addk", "ks", Overflow, |[a, b, _], _| a + b),
    ("addc add_ci", "ssc", Overflow, |[a, b, c], _| a + b + c),
    ("add3", "sss", Kept, |[a, b, c], _| a + b + c),
    ("sub", "ss", Overflow, |[a, b, _], _| a - b),
    ("subb sub_ci", "ssc", Overflow, |[a, b, c], _| a - b - c),
    ("subrev", "ss", Kept, |[a, b, _], _| b - a),
    ("subbrev subrev_ci", "ssc", Kept, |[a, b, c], _| b - a - c),
    ("mul mul_lo", "ss", Kept, |[a, b, _], _| a.wrapping_mul(b)),
    ("mulk", "ks", Kept, |[a, b, _], _| a * b),
    ("mul_hi", "ss", Kept, |[a, b, _], _| (a * b) >> 32),
    ("mad mad_legacy", "ssd", Kept, |[a, b, c], _| a * b + c),
    ("abs", "s", NonZero, |[a, ..], _| a.abs()),
    ("min", "ss", First, |[a, b, _], _| a.min(b)),
    ("max", "ss", First, |[a, b, _], _| a.max(b)),
    ("min3", "sss", Kept, |[a, b, c], _| a.min(b).min(c)),
    ("max3", "sss", Kept, |[a, b, c], _| a.max(b).max(c)),
    ("minmax", "sss", Kept, |[a, b, c], _| a.min(b).max(c)),
    ("maxmin", "sss", Kept, |[a, b, c], _| a.max(b).min(c)),
    ("med3", "sss", Kept, |[a, b, c], _| c.clamp(a.min(b), a.max(b))),
    ("not", "s", NonZero, |[a, ..], _| !a),
    ("and", "ss", NonZero, |[a, b, _], _| a & b),
    ("or", "ss", NonZero, |[a, b, _], _| a | b),
    ("xor", "ss", NonZero, |[a, b, _], _| a ^ b),
    ("nand", "ss", NonZero, |[a, b, _], _| !(a & b)),
    ("nor", "ss", NonZero, |[a, b, _], _| !(a | b)),
    ("xnor", "ss", NonZero, |[a, b, _], _| !(a ^ b)),
    ("andn2 and_not1", "ss", NonZero, |[a, b, _], _| a & !b),
    ("orn2 or_not1", "ss", NonZero, |[a, b, _], _| a | !b),
    ("or3", "sss", Kept, |[a, b, c], _| a | b | c),
    ("xor3", "sss", Kept, |[a, b, c], _| a ^ b ^ c),
    ("and_or", "sss", Kept, |[a, b, c], _| a & b | c),
    ("xad", "sss", Kept, |[a, b, c], _| (a ^ b) + c),
    ("bfi", "sss", Kept, |[a, b, c], _| a & b | !a & c),
    ("lshl", "su", NonZero, |[a, b, _], of| a << count(b, of)),
    ("lshr ashr", "su", NonZero, |[a, b, _], of| a >> count(b, of)),
    ("lshlrev", "us", Kept, |[a, b, _], of| b << count(a, of)),
    ("lshrrev ashrrev", "us", Kept, |[a, b, _], of| b >> count(a, of)),
    ("lshl_add", "sus", Kept, |[a, b, c], of| (a << count(b, of)) + c),
    ("lshl_or", "sus", Kept, |[a, b, c], of| a << count(b, of) | c),
    ("add_lshl", "ssu", Kept, |[a, b, c], of| (a + b) << count(c, of)),
    ("lshl1_add", "ss", Overflow, |[a, b, _], _| 2 * a + b),
    ("lshl2_add", "ss", Overflow, |[a, b, _], _| 4 * a + b),
    ("lshl3_add", "ss", Overflow, |[a, b, _], _| 8 * a + b),
    ("lshl4_add", "ss", Overflow, |[a, b, _], _| 16 * a + b),
    ("alignbit", "sss", Kept, |[a, b, c], of| (a << 32 | b) >> count(c, of)),
    ("s_bfe", "su", NonZero, |[a, b, _], of| Type { bits: (b >> 16 & 127) as u32, ..of }.wrap(a >> count(b, of))),
    ("v_bfe", "suu", Kept, |[a, b, c], of| Type { bits: count(c, of), ..of }.wrap(a >> count(b, of))),
    ("bfm", "uu", Kept, |[a, b, _], of| ((1 << count(a, of)) - 1) << count(b, of)),
    ("bitset0", "us", Kept, |[a, b, _], of| b & !(1 << count(a, of))),
    ("bitset1", "us", Kept, |[a, b, _], of| b | 1 << count(a, of)),
    ("bitcmp0", "su", NonZero, |[a, b, _], of| !a >> count(b, of) & 1),
    ("bitcmp1", "su", NonZero, |[a, b, _], of| a >> count(b, of) & 1),
    ("brev bfrev", "s", Kept, |[a, ..], of| a.reverse_bits() >> (128 - of.bits)),
    ("bcnt1", "s", NonZero, |[a, ..], _| a.count_ones().into()),
    ("bcnt", "ss", Kept, |[a, b, _], _| i128::from(a.count_ones()) + b),
    ("mbcnt_lo", "ssl", Kept, |[a, b, lower], _| i128::from((a & lower).count_ones()) + b),
    ("mbcnt_hi", "ssl", Kept, |[a, b, lower], _| i128::from((a & lower >> 32).count_ones()) + b),
    ("ff1 ffbl ctz", "s", Kept, |[a, ..], _| if a == 0 { -1 } else { a.trailing_zeros().into() }),
    ("flbit ffbh clz", "s", Kept, |[a, ..], of| if a == 0 { -1 } else { (a.leading_zeros() + of.bits - 128).into() }),
    ("pack_ll", "ss", Kept, |[a, b, _], _| a | b << 16),
    ("perm", "sss", Kept, |[a, b, c], _| (0..4).map(|at| pick(a << 32 | b, c >> (8 * at) & 255) << (8 * at)).sum()),
    ("cmp_class", "su", Kept, |[a, b, _], of| b >> float_class(a, of) & 1),
];

/// Division is exact in its last step, so the steps that guard against overflow do nothing.
const REAL: &[Row<f64>] = &[
    ("cvt", "s", Kept, |[a, ..], _| a),
    ("cvt_ubyte0", "u", Kept, |[a, ..], _| (a as u32 & 255).into()),
    ("cvt_ubyte1", "u", Kept, |[a, ..], _| (a as u32 >> 8 & 255).into()),
    ("cvt_ubyte2", "u", Kept, |[a, ..], _| (a as u32 >> 16 & 255).into()),
    ("cvt_ubyte3", "u", Kept, |[a, ..], _| (a as u32 >> 24).into()),
    ("add", "ss", Kept, |[a, b, _], _| a + b),
    ("sub", "ss", Kept, |[a, b, _], _| a - b),
    ("subrev", "ss", Kept, |[a, b, _], _| b - a),
    ("mul", "ss", Kept, |[a, b, _], _| a * b),
    ("mad mac madak madmk", "sss", Kept, |[a, b, c], of| of.to_real(of.round(a * b)) + c),
    ("fma fmac fmaak fmamk div_fmas", "sss", Kept, fused),
    ("div_scale", "sss", Kept, |[a, ..], _| a),
    ("div_fixup", "sss", Kept, |[_, b, c], _| c / b),
    ("min", "ss", Kept, |[a, b, _], _| a.min(b)),
    ("max", "ss", Kept, |[a, b, _], _| a.max(b)),
    ("min3", "sss", Kept, |[a, b, c], _| a.min(b).min(c)),
    ("max3", "sss", Kept, |[a, b, c], _| a.max(b).max(c)),
    ("minmax", "sss", Kept, |[a, b, c], _| a.min(b).max(c)),
    ("maxmin", "sss", Kept, |[a, b, c], _| a.max(b).min(c)),
    ("med3", "sss", Kept, |[a, b, c], _| a.max(b).min(c).max(a.min(b))),
    ("rcp rcp_iflag", "s", Kept, |[a, ..], _| a.recip()),
    ("sqrt", "s", Kept, |[a, ..], _| a.sqrt()),
    ("rsq", "s", Kept, |[a, ..], _| a.sqrt().recip()),
    ("exp", "s", Kept, |[a, ..], _| a.exp2()),
    ("log", "s", Kept, |[a, ..], _| a.log2()),
    ("sin", "s", Kept, |[a, ..], _| (a * TAU).sin()),
    ("cos", "s", Kept, |[a, ..], _| (a * TAU).cos()),
    ("floor cvt_flr cvt_floor", "s", Kept, |[a, ..], _| a.floor()),
    ("ceil", "s", Kept, |[a, ..], _| a.ceil()),
    ("trunc", "s", Kept, |[a, ..], _| a.trunc()),
    ("rndne", "s", Kept, |[a, ..], _| a.round_ties_even()),
    ("ldexp", "si", Kept, |[a, b, _], _| a * b.clamp(-1000.0, 1000.0).exp2()),
];

const RELATIONS: [(&str, &str); 13] = [
    ("lt", "<"),
    ("le", "<="),
    ("eq", "="),
    ("ge", ">="),
    ("gt", ">"),
    ("lg ne", "<>"),
    ("o", "<=>"),
    ("u", "?"),
    ("nlt", ">=?"),
    ("nle", ">?"),
    ("neq", "<>?"),
    ("nge", "<?"),
    ("ngt", "<=?"),
];

fn count(shift: i128, of: Type) -> u32 {
    shift as u32 % of.bits
}

fn fused([a, b, c]: [f64; 3], of: Type) -> f64 {
    if of.bits == 32 { (a as f32).mul_add(b as f32, c as f32).into() } else { a.mul_add(b, c) }
}

fn pick(bytes: i128, selector: i128) -> i128 {
    match selector {
        0..8 => bytes >> (8 * selector) & 255,
        8..12 => (bytes >> (16 * (selector - 8) + 15) & 1) * 255,
        12 => 0,
        _ => 255,
    }
}

/// From 1 for NaN and 2 for minus infinity up to 9 for infinity.
fn float_class(bits: i128, of: Type) -> u32 {
    let value = of.to_real(bits);
    let least_normal = if of.bits == 32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
    let size = [value != 0.0, value.abs() >= least_normal, value.is_infinite()].map(u32::from).iter().sum::<u32>();
    match value {
        _ if value.is_nan() => 1,
        _ if value.is_sign_negative() => 5 - size,
        _ => 6 + size,
    }
}

/// An opcode with its types.
#[derive(Clone, Copy)]
pub(super) struct Opcode {
    pub sources: &'static str,
    pub scc: Scc,
    pub formula: Formula,
    pub result: Type,
    pub source: Type,
}

impl Opcode {
    /// `unit` is `s` or `v`.
    pub fn find(unit: &str, name: &str, result: Type, source: Type) -> Option<Self> {
        let qualified = format!("{unit}_{name}");
        let names = |list: &str, name: &str| list.split(' ').any(|listed| listed == name || listed == qualified);
        let opcode = |sources, scc, formula| Self { sources, scc, formula, result, source };
        if let Some((kind @ ("cmp" | "cmpk"), relation)) = name.split_once('_')
            && let Some((_, holds)) = RELATIONS.iter().find(|(list, _)| names(list, relation))
        {
            return Some(opcode(if kind == "cmp" { "ss" } else { "sk" }, NonZero, Formula::Relation(holds)));
        }
        if [result.class, source.class].contains(&Class::Float) && name != "cmp_class" {
            let &(_, sources, scc, formula) = REAL.iter().find(|row| names(row.0, name))?;
            return Some(opcode(sources, scc, Formula::Real(formula)));
        }
        let &(_, sources, scc, formula) = INTEGER.iter().find(|row| names(row.0, name))?;
        // The 64-bit sums of gfx12 have no carry.
        Some(opcode(sources, if scc == Overflow && result.bits == 64 { Kept } else { scc }, Formula::Integer(formula)))
    }

    /// The exact result, or the bits of a float.
    pub fn apply(&self, values: [i128; 3], types: [Type; 3]) -> i128 {
        let reals = || [0, 1, 2].map(|index| types[index].to_real(values[index]));
        match self.formula {
            Formula::Integer(formula) => formula(values, self.source),
            Formula::Real(formula) => self.result.round(formula(reals(), self.source)),
            Formula::Relation(holds) => {
                let [a, b, _] = reals();
                let order =
                    if self.source.class == Class::Float { a.partial_cmp(&b) } else { Some(values[0].cmp(&values[1])) };
                let symbol = match order {
                    Some(Ordering::Less) => '<',
                    Some(Ordering::Equal) => '=',
                    Some(Ordering::Greater) => '>',
                    None => '?',
                };
                holds.contains(symbol).into()
            }
        }
    }
}
