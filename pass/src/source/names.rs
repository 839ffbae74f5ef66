//! Follows a marker's name argument back to the string literals that it can be.

use std::collections::{HashMap, HashSet};

use crate::llvm::{Emit, IntPredicate, Module, Opcode, Value};

/// The most entries that a constant table of names may have.
const MAX_TABLE_ENTRIES: u64 = 1024;
const POINTER_BYTES: u64 = 8;

/// One step from a name towards its literals.
enum Origin {
    Literal(String),
    /// A cast, select or phi of these values.
    OneOf(Vec<Value>),
    /// A load from a constant table: its literals by their byte offsets.
    Table(Vec<(u32, String)>),
    Unknown,
}

/// A literal as text. Bytes that are not UTF-8 become `\xNN`, and a null pointer is empty.
fn literal(pointer: Value) -> Option<String> {
    let bytes = if pointer.is_null() { Vec::new() } else { pointer.constant_text()? };
    Some(bytes.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect())
}

fn table(module: &Module, address: Value) -> Origin {
    if let Some(text) = module.constant_pointer_at(address, 0).and_then(literal) {
        return Origin::Literal(text);
    }
    let start = address.underlying_object();
    let data = start.is_global().then(|| module.initializer(start)).flatten();
    let bytes = data.map_or(0, |data| module.size_in_bits(data) / 8);
    if address.is_constant() || bytes > MAX_TABLE_ENTRIES * POINTER_BYTES {
        return Origin::Unknown;
    }
    let pointers =
        (0..bytes).step_by(POINTER_BYTES as usize).filter_map(|at| Some((at, module.constant_pointer_at(start, at)?)));
    let (nulls, others): (Vec<_>, Vec<_>) = pointers.partition(|(_, pointer)| pointer.is_null());
    let entry = |(offset, pointer): (u64, Value)| Some((offset as u32, literal(pointer)?));
    let mut entries = Vec::from_iter(others.into_iter().filter_map(entry));
    // Any zero reads as a null pointer, so only those count that lie where another row has a name.
    let row = data.and_then(|data| data.operands().next()).map_or(0, |first| module.size_in_bits(first) / 8).max(1);
    let columns: HashSet<u64> = entries.iter().map(|&(offset, _)| u64::from(offset) % row).collect();
    entries.extend(nulls.into_iter().filter(|(offset, _)| columns.contains(&(offset % row))).filter_map(entry));
    if entries.is_empty() { Origin::Unknown } else { Origin::Table(entries) }
}

fn origin(module: &Module, name: Value) -> Origin {
    if let Some(text) = literal(name) {
        return Origin::Literal(text);
    }
    match name.opcode() {
        Some(Opcode::AddrSpaceCast | Opcode::BitCast | Opcode::Freeze) => Origin::OneOf(vec![name.operand(0)]),
        Some(Opcode::Select) => Origin::OneOf(vec![name.operand(1), name.operand(2)]),
        Some(Opcode::Phi) => Origin::OneOf(name.operands().collect()),
        Some(Opcode::Load) => table(module, name.operand(0)),
        // A variable that is unset on some path.
        None if name.is_undefined() => Origin::OneOf(Vec::new()),
        _ => Origin::Unknown,
    }
}

/// The literals that `name` can be, or else the value at which the trail ends.
pub(crate) fn resolve(module: &Module, name: Value) -> Result<Vec<String>, Value> {
    let (mut pending, mut seen, mut literals) = (vec![name], HashSet::new(), Vec::new());
    while let Some(value) = pending.pop() {
        if seen.insert(value) {
            match origin(module, value) {
                Origin::Literal(text) => literals.push(text),
                Origin::OneOf(values) => pending.extend(values.into_iter().rev()),
                Origin::Table(entries) => literals.extend(entries.into_iter().map(|(_, text)| text)),
                Origin::Unknown => return Err(value),
            }
        }
    }
    if literals.is_empty() { Err(name) } else { Ok(literals) }
}

/// Builds the ID of a name that [`resolve`] accepts, by making the same choices among IDs.
pub(crate) fn to_id(module: &Module, name: Value, id_of: &dyn Fn(&str) -> u32) -> Value {
    let mut mirror = Mirror { module, id_of, made: HashMap::new(), unfilled: Vec::new() };
    let id = mirror.id(name);
    while let Some((phi, model)) = mirror.unfilled.pop() {
        for (value, from) in model.incoming() {
            phi.add_incoming(mirror.id(value), from);
        }
    }
    id
}

struct Mirror<'a> {
    module: &'a Module,
    id_of: &'a dyn Fn(&str) -> u32,
    made: HashMap<Value, Value>,
    /// New phis, with the phis of names that they mirror.
    unfilled: Vec<(Value, Value)>,
}

impl Mirror<'_> {
    fn id(&mut self, name: Value) -> Value {
        if let Some(&id) = self.made.get(&name) {
            return id;
        }
        let module = self.module;
        let id = match origin(module, name) {
            Origin::Literal(text) => module.word((self.id_of)(&text)),
            Origin::OneOf(_) if name.is(Opcode::Phi) => {
                let phi = Emit::before(module, name).phi();
                self.unfilled.push((phi, name));
                phi
            }
            Origin::OneOf(values) => match values[..] {
                [only] => self.id(only),
                [yes, no] => Emit::before(module, name).select(name.operand(0), self.id(yes), self.id(no)),
                _ => module.word(0),
            },
            Origin::Table(entries) => {
                let (emit, address) = (Emit::before(module, name), name.operand(0));
                let offset =
                    emit.binary(Opcode::Sub, emit.word_of(address, 0), emit.word_of(address.underlying_object(), 0));
                entries.iter().fold(module.word((self.id_of)(&entries[0].1)), |other, (at, text)| {
                    emit.select(emit.compare(IntPredicate::EQ, offset, *at), module.word((self.id_of)(text)), other)
                })
            }
            Origin::Unknown => unreachable!("the name was resolved before"),
        };
        self.made.insert(name, id);
        id
    }
}
