//! The test that tells a traced wave from an idle one.

use sqtt_format::options::ScopeMasks;

use crate::llvm::{Emit, Opcode, Value};
use crate::stages::Job;
use crate::target::Field;

/// Each hardware field whose mask leaves out some of its values, with that mask.
fn tested_fields(job: &Job) -> impl Iterator<Item = (Field, u32)> {
    let ScopeMasks { wave, simd, cu, workgroup } = job.options.masks;
    let values = |field: &Field| u32::MAX >> (32 - (1 << field.width));
    let fields = job.target.family.position.into_iter().zip([wave, simd, cu, workgroup]);
    fields.filter(move |(field, mask)| mask & values(field) != values(field))
}

pub(crate) fn is_on(job: &Job) -> bool {
    tested_fields(job).next().is_some()
}

fn read(emit: &Emit, field: Field) -> Value {
    let operand = emit.module.word((field.width - 1) << 11 | field.offset << 6 | field.register);
    let value = emit.intrinsic("llvm.amdgcn.s.getreg", &[], &[operand]);
    // The attribute with no value says that it touches no memory, so uniform loads after it stay scalar.
    value.add_call_attributes(&["memory"]);
    value
}

/// A word that is 0 in a traced wave and in no other; none if every wave is traced.
pub(crate) fn idleness(job: &Job, emit: &Emit) -> Option<Value> {
    let test = |(field, mask): (Field, u32)| {
        let admitted = mask.trailing_ones();
        if admitted.is_power_of_two() && mask.count_ones() == admitted {
            // The values below a power of two are those without higher bits, so reading these is the whole test.
            let low_bits = admitted.ilog2();
            return read(emit, Field { offset: field.offset + low_bits, width: field.width - low_bits, ..field });
        }
        let shifted = emit.binary(Opcode::LShr, job.module.word(!mask), read(emit, field));
        emit.binary(Opcode::And, shifted, job.module.word(1))
    };
    tested_fields(job).map(test).reduce(|one, other| emit.binary(Opcode::Or, one, other))
}
