//! Inserts instructions.

use inkwell::builder::{Builder, BuilderError};
use inkwell::intrinsics::Intrinsic;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::{LLVMDIBuilderCreateDebugLocation, LLVMDISubprogramGetLine, LLVMGetSubprogram};
use inkwell::types::{BasicMetadataTypeEnum, BasicType, BasicTypeEnum};
use inkwell::values::{AsValueRef, BasicMetadataValueEnum, IntValue};
use inkwell::{AddressSpace, IntPredicate};

use super::{Block, Function, Module, Opcode, Value, shim};

/// The older and the newer name of the tag that limits a fence to some address spaces. LLVM ignores the one
/// that it does not know, so a fence carries both.
const ADDRESS_SPACE_TAGS: [&str; 2] = ["amdgpu-as", "amdgpu-synchronize-as"];

/// One statement of inline assembly with side effects. Every output is 32 bits wide.
pub(crate) struct Asm<'a> {
    pub(crate) text: &'a str,
    pub(crate) constraints: &'a str,
    pub(crate) outputs: usize,
    pub(crate) inputs: &'a [Value],
}

/// Builds instructions before a given one, with its source location.
pub(crate) struct Emit<'m> {
    pub(crate) module: &'m Module,
    builder: Builder<'static>,
    before: Value,
}

fn built(result: Result<impl AsValueRef, BuilderError>) -> Value {
    Value::new(result.expect("the builder has a position and the operands fit"))
}

fn int(value: Value) -> IntValue<'static> {
    value.basic().into_int_value()
}

fn arguments(values: &[Value]) -> Vec<BasicMetadataValueEnum<'static>> {
    values.iter().map(|value| value.basic().into()).collect()
}

impl<'m> Emit<'m> {
    pub(crate) fn before(module: &'m Module, before: Value) -> Self {
        let builder = module.context().create_builder();
        builder.position_before(&before.instruction());
        let function = before.function().0;
        // SAFETY: the location is made only from a subprogram that exists.
        unsafe {
            // A call needs a location wherever its function has debug information.
            let subprogram = LLVMGetSubprogram(function.as_value_ref());
            if !subprogram.is_null() && LLVMGetCurrentDebugLocation2(builder.as_mut_ptr()).is_null() {
                let line = LLVMDISubprogramGetLine(subprogram);
                let at =
                    LLVMDIBuilderCreateDebugLocation(module.context().raw(), line, 0, subprogram, std::ptr::null_mut());
                LLVMSetCurrentDebugLocation2(builder.as_mut_ptr(), at);
            }
        }
        Self { module, builder, before }
    }

    /// A builder for a new block that runs at this place if `condition` holds.
    pub(crate) fn when(self, condition: Value) -> Self {
        // SAFETY: `before` is an instruction, and the condition an integer.
        Self::before(self.module, Value(unsafe { shim::sqtt_insert_if(int(condition).as_value_ref(), self.before.0) }))
    }

    pub(crate) fn call(&self, callee: Function, values: &[Value]) -> Value {
        built(self.builder.build_call(callee.0, &arguments(values), ""))
    }

    fn declare(&self, intrinsic: &str, overloads: &[Value]) -> Function {
        let types: Vec<_> = overloads.iter().map(|value| value.basic().get_type()).collect();
        let declared = Intrinsic::find(intrinsic).and_then(|found| found.get_declaration(&self.module.inner, &types));
        Function(declared.unwrap_or_else(|| panic!("this LLVM lacks {intrinsic}")))
    }

    /// Calls an intrinsic that is overloaded on the types of `overloads`.
    pub(crate) fn intrinsic(&self, name: &str, overloads: &[Value], values: &[Value]) -> Value {
        self.call(self.declare(name, overloads), values)
    }

    fn call_with_bundle(&self, callee: Function, values: &[Value], tag: &str, bundled: &[Value]) -> Value {
        let bundle = inkwell::values::OperandBundle::create(
            tag,
            &bundled.iter().map(|value| value.basic().into()).collect::<Vec<_>>(),
        );
        built(self.builder.build_direct_call_with_operand_bundles(callee.0, &arguments(values), &[bundle], ""))
    }

    /// As [`Self::intrinsic`], but the optimiser must assume that the call also reads memory, even
    /// that behind `__restrict__` arguments.
    pub(crate) fn reading_intrinsic(&self, name: &str, overloads: &[Value], values: &[Value]) -> Value {
        let function = self.before.function();
        self.call_with_bundle(self.declare(name, overloads), values, "deopt", &function.restricted_arguments())
    }

    /// Uses a value at this place in the IR, without any machine instruction.
    pub(crate) fn mention(&self, value: Value) {
        self.call_with_bundle(self.declare("llvm.sideeffect", &[]), &[], super::value::MENTION_TAG, &[value])
            .touch_only_hidden_memory();
    }

    pub(crate) fn asm(&self, asm: &Asm) -> Value {
        let context = self.module.context();
        let word = BasicTypeEnum::from(context.i32_type());
        let inputs: Vec<BasicMetadataTypeEnum> =
            asm.inputs.iter().map(|value| value.basic().get_type().into()).collect();
        let signature = match asm.outputs {
            0 => context.void_type().fn_type(&inputs, false),
            1 => word.fn_type(&inputs, false),
            count => context.struct_type(&vec![word; count], false).fn_type(&inputs, false),
        };
        let code =
            context.create_inline_asm(signature, asm.text.into(), asm.constraints.into(), true, false, None, false);
        built(self.builder.build_indirect_call(signature, code, &arguments(asm.inputs), ""))
    }

    /// The first output of an assembly statement that has `outputs` of them.
    pub(crate) fn first_output(&self, asm: Value, outputs: usize) -> Value {
        if outputs == 1 { asm } else { built(self.builder.build_extract_value(asm.basic().into_struct_value(), 0, "")) }
    }

    /// A workgroup fence that orders LDS only, and so flushes no cache.
    pub(crate) fn lds_fence(&self) {
        let context = self.module.context();
        let tag = |name| context.metadata_node(&[name, "local"].map(|text| context.metadata_string(text).into()));
        let tags = context.metadata_node(&ADDRESS_SPACE_TAGS.map(|name| tag(name).into()));
        // SAFETY: `before` is an instruction, and the tags a node.
        unsafe { shim::sqtt_insert_workgroup_fence(self.before.0, LLVMValueAsMetadata(tags.as_value_ref())) }
    }

    pub(crate) fn binary(&self, opcode: Opcode, left: Value, right: Value) -> Value {
        built(self.builder.build_binop(opcode, left.basic(), right.basic(), ""))
    }

    pub(crate) fn negate_float(&self, value: Value) -> Value {
        assert!(value.is_ieee_float());
        // SAFETY: checked above.
        Value(unsafe { LLVMBuildFNeg(self.builder.as_mut_ptr(), value.0, c"".as_ptr()) })
    }

    pub(crate) fn compare(&self, predicate: IntPredicate, left: Value, right: u32) -> Value {
        built(self.builder.build_int_compare(predicate, int(left), int(self.module.word(right)), ""))
    }

    pub(crate) fn not(&self, condition: Value) -> Value {
        built(self.builder.build_not(int(condition), ""))
    }

    /// Whether a condition is false in every active lane.
    pub(crate) fn no_lane_has(&self, condition: Value, wave_size: u32) -> Value {
        let context = self.module.context();
        let none = if wave_size == 64 { context.i64_type() } else { context.i32_type() }.const_zero();
        let lanes = self.intrinsic("llvm.amdgcn.ballot", &[Value::new(none)], &[condition]);
        built(self.builder.build_int_compare(IntPredicate::EQ, int(lanes), none, ""))
    }

    pub(crate) fn select(&self, condition: Value, yes: Value, no: Value) -> Value {
        built(self.builder.build_select(int(condition), yes.basic(), no.basic(), ""))
    }

    /// A 32-bit phi without incoming values.
    pub(crate) fn phi(&self) -> Value {
        built(self.builder.build_phi(self.module.context().i32_type(), ""))
    }

    /// Bits `32 * index` and up of a pointer, an integer or a vector of words, as one word.
    pub(crate) fn word_of(&self, value: Value, index: u32) -> Value {
        let context = self.module.context();
        let bits = u32::try_from(self.module.size_in_bits(value))
            .ok()
            .and_then(std::num::NonZero::new)
            .expect("a sized value");
        let whole_type = context.custom_width_int_type(bits).expect("an integer width");
        let whole = match value.address_space() {
            Some(_) => built(self.builder.build_ptr_to_int(value.basic().into_pointer_value(), whole_type, "")),
            None => built(self.builder.build_bit_cast(value.basic(), whole_type, "")),
        };
        let distance = Value::new(whole_type.const_int((32 * index).into(), false));
        let shifted = if index == 0 { whole } else { self.binary(Opcode::LShr, whole, distance) };
        built(self.builder.build_int_cast_sign_flag(int(shifted), context.i32_type(), false, ""))
    }

    /// A 32-bit stack variable that starts as 0. Call this at the top of the function.
    pub(crate) fn variable(&self) -> Value {
        let variable = built(self.builder.build_alloca(self.module.context().i32_type(), ""));
        self.store(variable, self.module.word(0));
        variable
    }

    pub(crate) fn load(&self, variable: Value) -> Value {
        built(self.builder.build_load(self.module.context().i32_type(), variable.basic().into_pointer_value(), ""))
    }

    pub(crate) fn store(&self, variable: Value, value: Value) {
        built(self.builder.build_store(variable.basic().into_pointer_value(), value.basic()));
    }

    /// Does the work of a `memcpy` of so many words by one load and one store.
    pub(crate) fn copy_words(&self, memcpy: Value, words: u32) {
        let [to, from] = [0, 1].map(|index| memcpy.operand(index).basic().into_pointer_value());
        let loaded = built(self.builder.build_load(self.module.context().i32_type().vec_type(words), from, ""));
        let stored = built(self.builder.build_store(to, loaded.basic()));
        for (access, argument) in [(stored, 0), (loaded, 1)] {
            access.instruction().set_alignment(memcpy.argument_alignment(argument)).expect("a power of two");
        }
    }

    /// A null pointer in the generic address space.
    pub(crate) fn null(&self) -> Value {
        Value::new(self.module.context().ptr_type(AddressSpace::default()).const_null())
    }

    /// Replaces the terminator at this place by a conditional branch.
    pub(crate) fn branch_instead(self, condition: Value, [yes, no]: [Block; 2], weights: [u32; 2]) {
        let context = self.module.context();
        let [yes_weight, no_weight] = weights.map(|weight| self.module.word(weight).basic().into());
        let profile = context.metadata_node(&[context.metadata_string("branch_weights").into(), yes_weight, no_weight]);
        built(self.builder.build_conditional_branch(int(condition), yes, no)).set_metadata("prof", profile);
        self.before.erase();
    }

    /// Adds a block that only returns from a kernel, before or after all that follows this block.
    pub(crate) fn returning_block(&self, first: bool) -> Block {
        let (context, own) = (self.module.context(), self.before.block());
        let block = match first {
            true => context.insert_basic_block_after(own, ""),
            false => context.append_basic_block(own.get_parent().expect("a block lies in a function"), ""),
        };
        let builder = context.create_builder();
        builder.position_at_end(block);
        built(builder.build_return(None));
        block
    }
}
