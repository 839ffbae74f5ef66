//! Loads, stores, atomics and permutes.

use super::decode::Action;
use super::memory::{Memory, SCRATCH_APERTURE, little_endian, resolve_flat};
use super::opcodes::Opcode;
use super::operand::{Class, Operand, Place, Syntax, Type};
use super::wave::Wave;
use super::{Access, Direction, Result, Space};

/// gfx9's and gfx10's words in mnemonics, and those of gfx11.
const RENAMED: [(&str, &str); 24] = [
    ("read", "load"),
    ("read2", "load_2addr"),
    ("read2st64", "load_2addr_stride64"),
    ("write", "store"),
    ("write2", "store_2addr"),
    ("write2st64", "store_2addr_stride64"),
    ("byte", "b8"),
    ("ubyte", "u8"),
    ("sbyte", "i8"),
    ("short", "b16"),
    ("ushort", "u16"),
    ("sshort", "i16"),
    ("dword", "b32"),
    ("dwordx2", "b64"),
    ("dwordx3", "b96"),
    ("dwordx4", "b128"),
    ("dwordx8", "b256"),
    ("dwordx16", "b512"),
    ("x2", "b64"),
    ("umin", "min"),
    ("umax", "max"),
    ("smin", "min_i32"),
    ("smax", "max_i32"),
    ("wrxchg", "storexchg"),
];
const CACHE_POLICY: [&str; 6] = ["slc", "dlc", "sc1", "nt", "scope", "nv"];

type Addressing = Box<dyn Fn(&Wave, usize) -> (Space, u64)>;
/// What happens to one lane's bytes. The last argument counts the instruction's offsets.
type Effect = Box<dyn Fn(&mut Wave, usize, &mut [u8], usize)>;

fn modern_words(mnemonic: &str) -> Vec<&str> {
    let modern = |word| RENAMED.into_iter().find(|&(old, _)| old == word).map_or(word, |(_, new)| new);
    mnemonic.split('_').flat_map(|word| modern(word).split('_')).collect()
}

fn data_type(words: &[&str]) -> Type {
    let types: Vec<_> = words.iter().filter_map(|word| Type::parse(word)).collect();
    types.first().map_or(Type::U32, |first| Type { bits: types[types.len() - 1].bits, ..*first })
}

pub(super) fn scalar_load(syntax: &mut Syntax) -> Result<Action> {
    let kind = data_type(&modern_words(syntax.mnemonic));
    let offset = syntax.take_number("offset").unwrap_or(0);
    let [destination, base, extra] = syntax.operands[..] else { return Err("it needs three operands".into()) };
    Ok(Action::new(move |wave, memory| {
        let address = (base.read(wave, 0, Type::U64) + extra.read(wave, 0, Type::I32) + offset) as u64;
        let bytes = kind.bits as usize / 8;
        // The compiler widens scalar loads past the end of what they read.
        let mut data =
            memory.global(address & !(bytes.min(4) as u64 - 1))?.iter().copied().take(bytes).collect::<Vec<_>>();
        data.resize(bytes, 0);
        load_registers(wave, 0, destination, kind, &data);
        let (step, lanes) = (wave.step(), vec![(0, address)]);
        wave.record.accesses.push(Access { step, space: Space::Scalar, direction: Direction::Load, bytes, lanes });
        Ok(())
    }))
}

fn load_registers(wave: &mut Wave, lane: usize, destination: Operand, kind: Type, bytes: &[u8]) {
    for (index, word) in bytes.chunks(4).enumerate() {
        let value = Type { bits: kind.bits.min(32), ..kind }.wrap(little_endian(word) as i128);
        destination.word(index).write(wave, lane, 32, value);
    }
}

/// `ds_bpermute_b32` fetches from the lane that the index names; `ds_permute_b32` sends to it.
pub(super) fn permute(syntax: &mut Syntax, generation: u32) -> Result<Action> {
    let (fetches, offset) = (syntax.mnemonic == "ds_bpermute_b32", syntax.take_number("offset").unwrap_or(0));
    let [destination, index, data] = syntax.operands[..] else { return Err("it needs three operands".into()) };
    Ok(Action::infallible(move |wave| {
        let span = if matches!(generation, 10 | 11) { 32 } else { wave.size };
        let partner = |lane| (index.read(wave, lane, Type::U32) + offset) as usize / 4 % span + lane / span * span;
        let (mut offered, mut received) = ([0; 64], [0; 64]);
        wave.active_lanes().for_each(|lane| offered[lane] = data.read(wave, lane, Type::U32));
        for lane in wave.active_lanes() {
            let (from, to) = if fetches { (partner(lane), lane) } else { (lane, partner(lane)) };
            received[to] = offered[from];
        }
        wave.active_lanes().for_each(|lane| destination.write(wave, lane, 32, received[lane]));
    }))
}

/// Takes the operands that make up the address, and leaves the data.
fn addressing(syntax: &mut Syntax, family: &str) -> Option<Addressing> {
    let word = |operand: Operand, wave: &Wave, lane| operand.read(wave, lane, Type::U32) as u64;
    let wide = |operand: Operand, wave: &Wave, lane| operand.read(wave, lane, Type::U64) as u64;
    let vector = syntax.operands.remove(0);
    let scalar = if matches!(family, "ds" | "flat") { Place::Integer(0).into() } else { syntax.operands.pop()? };
    Some(match (family, scalar.place) {
        ("ds", _) => Box::new(move |wave, lane| (Space::Lds, word(vector, wave, lane))),
        ("flat", _) => Box::new(move |wave, lane| resolve_flat(wide(vector, wave, lane))),
        ("scratch", _) => {
            Box::new(move |wave, lane| (Space::Scratch, word(vector, wave, lane) + word(scalar, wave, 0)))
        }
        ("global", Place::Integer(_)) => Box::new(move |wave, lane| (Space::Global, wide(vector, wave, lane))),
        ("global", _) => Box::new(move |wave, lane| (Space::Global, wide(scalar, wave, 0) + word(vector, wave, lane))),
        _ => {
            let descriptor = syntax.operands.pop()?;
            let [indexed, offset] = ["idxen", "offen"].map(|modifier| syntax.take(modifier).is_some());
            Box::new(move |wave, lane| {
                let (resource, common) = (wide(descriptor, wave, 0), word(scalar, wave, 0));
                let (base, stride) = (resource & 0xFFFF_FFFF_FFFF, resource >> 48 & 0x3FFF);
                let own = u64::from(offset) * word(vector.word(indexed.into()), wave, lane)
                    + u64::from(indexed) * word(vector, wave, lane) * stride;
                match base >> 32 {
                    // The scalar offset of a stack counts the bytes of the whole wave.
                    SCRATCH_APERTURE => (Space::Scratch, own + common / wave.size as u64),
                    _ => (Space::Global, base + common + own),
                }
            })
        }
    })
}

fn atomic(words: &[&str], kind: Type, data: &[Operand], old_value: Option<Operand>) -> Option<Effect> {
    let name = *words[1..].iter().find(|&&word| word != "atomic")?;
    let (operand, expected) = match (name, data) {
        ("cmpswap", &[both]) => (both, Some(both.word(kind.bits as usize / 32))),
        ("cmpst", &[expected, new]) | ("cmpstore", &[new, expected]) => (new, Some(expected)),
        _ => (*data.first()?, None),
    };
    let replaces = expected.is_some() || matches!(name, "swap" | "storexchg");
    let opcode = if replaces { None } else { Some(Opcode::find("v", name, kind, kind)?) };
    Some(Box::new(move |wave, lane, bytes, _| {
        let (old, value) = (kind.wrap(little_endian(bytes) as i128), operand.read(wave, lane, kind));
        if expected.is_none_or(|expected| expected.read(wave, lane, kind) == old) {
            let new = opcode.map_or(value, |opcode| opcode.apply([old, value, 0], [kind; 3]));
            bytes.copy_from_slice(&new.to_le_bytes()[..bytes.len()]);
        }
        if let Some(destination) = old_value {
            destination.write(wave, lane, kind.bits, old);
        }
    }))
}

fn locate<'a>(memory: &'a mut Memory, stack: &'a mut [u8], space: Space, address: u64) -> Option<&'a mut [u8]> {
    match space {
        Space::Lds => memory.lds.get_mut(address as usize..),
        Space::Scratch => stack.get_mut(address as usize..),
        Space::Global | Space::Scalar => memory.global(address).ok(),
    }
}

/// An instruction of the families `global`, `flat`, `scratch`, `buffer` and `ds`.
pub(super) fn vector(syntax: &mut Syntax) -> Option<Action> {
    let words = modern_words(syntax.mnemonic);
    let (has, family, kind) = (|word| words.contains(&word), words[0], data_type(&words));
    let direction = match words[1] {
        "load" => Direction::Load,
        "store" => Direction::Store,
        _ => Direction::Atomic,
    };
    CACHE_POLICY.iter().for_each(|modifier| _ = syntax.take(modifier));
    let [glc, sc0, hint] = ["glc", "sc0", "th"].map(|modifier| syntax.take(modifier));
    let asks_old_value = has("rtn") || glc.or(sc0).is_some() || hint.is_some_and(|hint| hint.contains("RETURN"));
    let returns = direction == Direction::Load || (direction == Direction::Atomic && asks_old_value);
    let first = (returns || family == "buffer").then(|| syntax.operands.remove(0));
    let address_of = addressing(syntax, family)?;
    let mut data =
        if family == "buffer" || direction == Direction::Load { vec![first?] } else { syntax.operands.clone() };
    if has("d16") && data[0].part.is_none() {
        data[0].part = Some((if has("hi") { 16 } else { 0 }, 16));
    }

    let bytes = kind.bits as usize / 8;
    let offsets: Vec<i128> = if has("2addr") {
        let unit = bytes as i128 * if has("stride64") { 64 } else { 1 };
        ["offset0", "offset1"].map(|modifier| syntax.take_number(modifier).unwrap_or(0) * unit).into()
    } else {
        vec![syntax.take_number("offset").unwrap_or(0)]
    };
    let effect: Effect = match direction {
        _ if has("format") || has("addtid") || (kind.class != Class::Float && has("pk")) => return None,
        Direction::Load => Box::new(move |wave, lane, from, nth| {
            load_registers(wave, lane, data[0].word(nth * bytes / 4), kind, from);
        }),
        Direction::Store => Box::new(move |wave, lane, to, nth| {
            for (index, word) in to.chunks_mut(4).enumerate() {
                word.copy_from_slice(&data[nth].word(index).read(wave, lane, Type::U32).to_le_bytes()[..word.len()]);
            }
        }),
        Direction::Atomic => atomic(&words, kind, &data, first.filter(|_| returns))?,
    };

    Some(Action::new(move |wave, memory| {
        // A load may overwrite its own address registers.
        let targets: Vec<_> = wave.active_lanes().map(|lane| (lane, address_of(wave, lane))).collect();
        for (nth, &offset) in offsets.iter().enumerate() {
            let (step, earlier) = (wave.step(), wave.record.accesses.len());
            for &(lane, (space, base)) in &targets {
                let address =
                    Type::unsigned(if space == Space::Global { 64 } else { 32 }).wrap(i128::from(base) + offset) as u64;
                let mut stack = std::mem::take(&mut wave.stacks[lane]);
                let target = locate(memory, &mut stack, space, address).and_then(|rest| rest.get_mut(..bytes));
                effect(
                    wave,
                    lane,
                    target.ok_or_else(|| format!("{space:?} address {address:#x} is out of bounds"))?,
                    nth,
                );
                wave.stacks[lane] = stack;
                match wave.record.accesses[earlier..].iter_mut().find(|access| access.space == space) {
                    Some(access) => access.lanes.push((lane, address)),
                    None => wave.record.accesses.push(Access {
                        step,
                        space,
                        direction,
                        bytes,
                        lanes: vec![(lane, address)],
                    }),
                }
            }
        }
        Ok(())
    }))
}
