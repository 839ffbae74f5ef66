//! Binds an ALU opcode to its operands, and executes it on the scalar unit or on every active lane.

use super::Result;
use super::decode::Action;
use super::opcodes::{Opcode, Scc};
use super::operand::{Class, Operand, Place, Syntax, Type};
use super::wave::{EXEC, VCC, Wave};

/// Words of a mnemonic that name an encoding or a generation's spelling, not the operation.
const SPELLING: [&str; 10] = ["e32", "e64", "sdwa", "dual", "pk", "s", "nc", "co", "num", "saveexec"];

struct Operation {
    opcode: Opcode,
    destination: Option<Operand>,
    sources: Vec<(Operand, Type)>,
    /// Which source is a mask with one bit for each lane.
    mask_source: Option<usize>,
    /// The masks that receive each lane's carry or comparison.
    masks: Vec<Operand>,
    scale: Option<f64>,
    clamps: bool,
    /// The truth table of `v_bitop3`.
    truth_table: Option<i128>,
}

struct Results {
    values: [i128; 64],
    mask: u64,
}

impl Operation {
    fn bind(syntax: &mut Syntax, operands: &[Operand], generation: u32) -> Option<Self> {
        let (unit, rest) = syntax.mnemonic.split_once('_')?;
        let words: Vec<_> = rest.split('_').collect();
        let types: Vec<_> = words.iter().filter_map(|word| Type::parse(word)).collect();
        let name_words = words.iter().filter(|word| Type::parse(word).is_none() && !SPELLING.contains(word));
        let name = name_words.copied().collect::<Vec<_>>().join("_").replace("cmpx", "cmp").replace("bitop3", "or3");
        let opcode = Opcode::find(unit, &name, *types.first()?, *types.last()?)?;
        let (is_vector, compares) = (unit == "v", name.contains("cmp"));

        let mut listed = operands.iter().copied();
        let mut destination = if compares { None } else { Some(listed.next()?) };
        let has_carry = words.contains(&"co") || name == "div_scale" || (name == "mad" && opcode.result.bits == 64);
        let mut masks = vec![];
        masks.extend((is_vector && (has_carry || (compares && operands.len() == 3))).then(|| listed.next()).flatten());
        masks.extend(words.contains(&"cmpx").then_some(Operand::from(Place::Scalar(EXEC))));

        let mut sources = vec![];
        for (index, letter) in opcode.sources.chars().enumerate() {
            let (mut operand, kind) = match letter {
                'c' if is_vector => (listed.next().unwrap_or(Place::Scalar(VCC).into()), Type::U64),
                'c' => (Place::Scc.into(), Type::U32),
                'l' => (Place::LowerLanes.into(), Type::U64),
                'u' => (listed.next()?, Type::U32),
                'i' => (listed.next()?, Type::I32),
                'k' => (listed.next()?, Type { bits: 16, ..opcode.source }),
                'd' => (listed.next()?, opcode.result),
                _ => (listed.next().or(destination)?, opcode.source),
            };
            operand.part = syntax.take(&format!("src{index}_sel")).map_or(operand.part, sdwa_part);
            sources.push((operand, kind));
        }
        if let Some(destination) = &mut destination {
            let keeps_high_half = opcode.result.bits == 16 && generation >= 10;
            destination.part = destination.part.or(keeps_high_half.then_some((0, 16)));
        }
        if operands.iter().any(|operand| operand.part.is_some()) {
            // It repeats what `.l` and `.h` say.
            syntax.take("op_sel");
        }
        let pads = syntax.take("dst_sel").is_none_or(|part| part == "DWORD");
        syntax.take("dst_unused");
        let scale = syntax.take_number("mul").map(|factor| factor as f64);
        (pads && listed.next().is_none()).then(|| Self {
            opcode,
            destination,
            sources,
            mask_source: opcode.sources.find('c').filter(|_| is_vector),
            masks,
            scale: scale.or(syntax.take_number("div").map(|divisor| 1.0 / divisor as f64)),
            clamps: syntax.take("clamp").is_some(),
            truth_table: words.contains(&"bitop3").then(|| syntax.take_number("bitop3").unwrap_or(0)),
        })
    }

    fn read(&self, wave: &Wave, lane: usize) -> ([i128; 3], [Type; 3]) {
        let (mut values, mut types) = ([0; 3], [Type::U32; 3]);
        for (index, &(operand, kind)) in self.sources.iter().enumerate() {
            (values[index], types[index]) = (operand.read(wave, lane, kind), kind);
        }
        if let Some(index) = self.mask_source {
            values[index] = values[index] >> lane & 1;
        }
        (values, types)
    }

    fn exact_result(&self, wave: &Wave, lane: usize) -> i128 {
        let (values, types) = self.read(wave, lane);
        if let Some(table) = self.truth_table {
            let row = |bit: u32| values.iter().fold(0, |row, value| row << 1 | value >> bit & 1);
            return (0..32).map(|bit| (table >> row(bit) & 1) << bit).sum();
        }
        let (value, kind) = (self.opcode.apply(values, types), self.opcode.result);
        match (kind.class, self.clamps, self.scale) {
            (_, false, None) => value,
            (Class::Float, clamps, scale) => {
                let real = kind.to_real(value) * scale.unwrap_or(1.0);
                kind.round(if clamps { 0f64.max(real).min(1.0) } else { real })
            }
            _ => kind.saturate(value),
        }
    }

    fn compute(&self, wave: &Wave) -> Results {
        let mut results = Results { values: [0; 64], mask: 0 };
        for lane in wave.active_lanes() {
            let (value, kind) = (self.exact_result(wave, lane), self.opcode.result);
            let flag = if self.destination.is_some() { kind.wrap(value) != value } else { value != 0 };
            results.values[lane] = Type::unsigned(kind.bits).wrap(value);
            results.mask |= u64::from(flag) << lane;
        }
        results
    }

    fn commit(&self, wave: &mut Wave, results: &Results) {
        if let Some(destination) = self.destination {
            for lane in wave.active_lanes() {
                destination.write(wave, lane, self.opcode.result.bits, results.values[lane]);
            }
        }
        for mask in &self.masks {
            mask.write(wave, 0, wave.size as u32, results.mask.into());
        }
    }

    fn execute_once(&self, wave: &mut Wave) {
        let (value, kind) = (self.exact_result(wave, 0), self.opcode.result);
        wave.scc = match self.opcode.scc {
            Scc::Kept => wave.scc,
            Scc::NonZero => kind.wrap(value) != 0,
            Scc::Overflow => kind.wrap(value) != value,
            Scc::First => value != self.read(wave, 0).0[1],
        };
        if let Some(destination) = self.destination {
            destination.write(wave, 0, kind.bits, value);
        }
    }
}

fn sdwa_part(name: &str) -> Option<(u32, u32)> {
    let (unit, index) = name.split_once('_')?;
    let bits = if unit == "BYTE" { 8 } else { 16 };
    Some((bits * index.parse::<u32>().ok()?, bits))
}

fn bind(syntax: &mut Syntax, operands: &[Operand], generation: u32) -> Result<Operation> {
    Operation::bind(syntax, operands, generation).ok_or_else(|| "the opcode is not supported".to_owned())
}

/// An instruction of the scalar unit, or a vector opcode on scalar operands.
pub(super) fn scalar(syntax: &mut Syntax, generation: u32) -> Result<Action> {
    let operands = syntax.operands.clone();
    if !syntax.mnemonic.contains("_saveexec_") {
        let operation = bind(syntax, &operands, generation)?;
        return Ok(Action::infallible(move |wave| operation.execute_once(wave)));
    }
    let operation = bind(syntax, &[Place::Scalar(EXEC).into(), operands[1]], generation)?;
    Ok(Action::infallible(move |wave| {
        let saved = wave.pair(EXEC);
        operation.execute_once(wave);
        operands[0].write(wave, 0, operation.opcode.result.bits, saved.into());
    }))
}

/// The operands of each operation that one vector instruction stands for.
fn halves(syntax: &mut Syntax) -> Vec<Vec<Operand>> {
    let operands = syntax.operands.clone();
    if syntax.mnemonic == "v_swap_b32" {
        syntax.mnemonic = "v_mov_b32";
        return vec![operands.clone(), vec![operands[1], operands[0]]];
    }
    if !(syntax.mnemonic.starts_with("v_pk_") && syntax.mnemonic.ends_with("32")) {
        return vec![operands];
    }
    let selects = [syntax.take_bits("op_sel", false), syntax.take_bits("op_sel_hi", true)];
    let negates = [syntax.take_bits("neg_lo", false), syntax.take_bits("neg_hi", false)];
    let source = |half: usize, index: usize| {
        let mut operand = operands[1 + index].word(selects[half][index].into());
        operand.negated = negates[half][index];
        operand
    };
    let sources = |half| match syntax.mnemonic {
        "v_pk_mov_b32" => vec![source(0, half)],
        _ => (0..operands.len() - 1).map(|index| source(half, index)).collect(),
    };
    (0..2).map(|half| [vec![operands[0].word(half)], sources(half)].concat()).collect()
}

/// A vector instruction, or a dual-issue pair. All of it reads before any of it writes.
pub(super) fn vector(parts: &mut [Syntax], generation: u32) -> Result<Action> {
    let mut operations = vec![];
    for syntax in parts {
        for operands in halves(syntax) {
            operations.push(bind(syntax, &operands, generation)?);
        }
    }
    Ok(Action::infallible(move |wave| {
        let results: Vec<_> = operations.iter().map(|operation| operation.compute(wave)).collect();
        operations.iter().zip(&results).for_each(|(operation, results)| operation.commit(wave, results));
    }))
}
