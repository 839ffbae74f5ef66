//! One untyped handle for instructions, constants and arguments.
//!
//! The pass mostly inspects operands of any kind, and inkwell's typed values panic on some of those.

use std::iter::successors;

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::{LLVMTypeRef, LLVMUseRef, LLVMValueRef};
use inkwell::llvm_sys::{LLVMFastMathAllowContract, LLVMFastMathAllowReassoc, LLVMTailCallKind, LLVMTypeKind};
use inkwell::values::{AsValueRef, BasicValueEnum, CallSiteValue, InstructionValue, MetadataValue, PhiValue};

use super::shim::{self, Text};
use super::{Block, Function, Opcode};

pub(super) const MENTION_TAG: &str = "sqtt.mention";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Value(pub(super) LLVMValueRef);

macro_rules! kind_tests {
    ($($method:ident => $test:ident),* $(,)?) => {$(
        pub(crate) fn $method(self) -> bool {
            // SAFETY: these tests take any value.
            unsafe { !$test(self.0).is_null() }
        }
    )*};
}

/// What kind of value it is, and its type.
impl Value {
    pub(super) fn new(value: impl AsValueRef) -> Self {
        Self(value.as_value_ref())
    }

    pub(super) fn nullable(raw: LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw))
    }

    kind_tests! {
        is_instruction => LLVMIsAInstruction,
        is_call => LLVMIsACallInst,
        is_argument => LLVMIsAArgument,
        is_constant => LLVMIsAConstant,
        is_global => LLVMIsAGlobalVariable,
        is_null => LLVMIsAConstantPointerNull,
        is_undefined => LLVMIsAUndefValue,
        is_integer => LLVMIsAConstantInt,
        is_expression => LLVMIsAConstantExpr,
        is_inline_asm => LLVMIsAInlineAsm,
    }

    pub(super) fn basic(self) -> BasicValueEnum<'static> {
        // SAFETY: inkwell checks the type.
        unsafe { BasicValueEnum::new(self.0) }
    }

    pub(super) fn instruction(self) -> InstructionValue<'static> {
        assert!(self.is_instruction(), "not an instruction");
        // SAFETY: checked above.
        unsafe { InstructionValue::new(self.0) }
    }

    pub(super) fn raw_type(self) -> LLVMTypeRef {
        // SAFETY: every value has a type.
        unsafe { LLVMTypeOf(self.0) }
    }

    pub(crate) fn as_function(self) -> Option<Function> {
        // SAFETY: the cast takes any value, and gives null for anything but a function.
        unsafe { inkwell::values::FunctionValue::new(LLVMIsAFunction(self.0)).map(Function) }
    }

    pub(crate) fn as_integer(self) -> Option<u64> {
        self.is_integer().then(|| self.basic().into_int_value().get_zero_extended_constant()).flatten()
    }

    pub(crate) fn name(self) -> String {
        // SAFETY: every value has a name, if only an empty one.
        Text::read(|size| unsafe { LLVMGetValueName2(self.0, size) })
    }

    /// The address space, if this is a pointer.
    pub(crate) fn address_space(self) -> Option<u32> {
        // SAFETY: the space is read only from a pointer type.
        unsafe {
            let is_pointer = LLVMGetTypeKind(self.raw_type()) == LLVMTypeKind::LLVMPointerTypeKind;
            is_pointer.then(|| LLVMGetPointerAddressSpace(self.raw_type()))
        }
    }

    /// Whether this is a half, float or double, or a vector of them.
    pub(crate) fn is_ieee_float(self) -> bool {
        use LLVMTypeKind::*;
        // SAFETY: the element type is read only from a vector type.
        let kind = unsafe {
            let own = LLVMGetTypeKind(self.raw_type());
            if own == LLVMVectorTypeKind { LLVMGetTypeKind(LLVMGetElementType(self.raw_type())) } else { own }
        };
        matches!(kind, LLVMHalfTypeKind | LLVMFloatTypeKind | LLVMDoubleTypeKind)
    }

    /// The bytes before the first NUL, if this points into constant text.
    pub(crate) fn constant_text(self) -> Option<Vec<u8>> {
        let mut text = Text::new("");
        // SAFETY: the shim takes any value, and the text is copied at once.
        unsafe { shim::sqtt_constant_text(self.0, &mut text) }.then(|| text.bytes().to_vec())
    }

    /// The variable, argument or allocation that a pointer was derived from.
    pub(crate) fn underlying_object(self) -> Self {
        // SAFETY: LLVM returns the value itself if it is no pointer.
        Self(unsafe { shim::sqtt_underlying_object(self.0) })
    }

    pub(crate) fn is_writable_global(self) -> bool {
        // SAFETY: the flag is read only from a global variable.
        self.is_global() && unsafe { LLVMIsGlobalConstant(self.0) == 0 }
    }
}

/// Operands and users.
impl Value {
    pub(crate) fn operand_count(self) -> u32 {
        let has_operands = self.is_instruction() || self.is_constant();
        // SAFETY: instructions and constants are users.
        if has_operands { unsafe { LLVMGetNumOperands(self.0) }.unsigned_abs() } else { 0 }
    }

    pub(crate) fn operand(self, index: u32) -> Self {
        assert!(index < self.operand_count(), "no operand {index}");
        // SAFETY: checked above.
        Self(unsafe { LLVMGetOperand(self.0, index) })
    }

    pub(crate) fn operands(self) -> impl Iterator<Item = Self> {
        (0..self.operand_count()).map(move |index| self.operand(index))
    }

    pub(crate) fn users(self) -> impl Iterator<Item = Self> {
        let live = |raw: LLVMUseRef| Some(raw).filter(|raw| !raw.is_null());
        // SAFETY: the list is walked only while its links are not null.
        unsafe {
            successors(live(LLVMGetFirstUse(self.0)), move |&at| live(LLVMGetNextUse(at)))
                .map(|at| Self(LLVMGetUser(at)))
        }
    }

    pub(crate) fn is_used(self) -> bool {
        self.users().next().is_some()
    }

    pub(crate) fn replace_uses_with(self, other: Self) {
        assert_eq!(self.raw_type(), other.raw_type());
        // SAFETY: the types agree.
        unsafe { LLVMReplaceAllUsesWith(self.0, other.0) }
    }
}

/// Instructions.
impl Value {
    /// The opcode, if this is an instruction.
    pub(crate) fn opcode(self) -> Option<Opcode> {
        self.is_instruction().then(|| self.instruction().get_opcode())
    }

    pub(crate) fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub(crate) fn block(self) -> Block {
        self.instruction().get_parent().expect("an instruction lies in a block")
    }

    pub(crate) fn function(self) -> Function {
        Function(self.block().get_parent().expect("a block lies in a function"))
    }

    pub(crate) fn first_of(block: Block) -> Self {
        Self::new(block.get_first_instruction().expect("a block is not empty"))
    }

    pub(crate) fn end_of(block: Block) -> Self {
        Self::new(block.get_last_instruction().expect("a block is not empty"))
    }

    pub(crate) fn address_of(block: Block) -> Self {
        // SAFETY: the address is never jumped to.
        Self::new(unsafe { block.get_address() }.expect("not the entry block"))
    }

    pub(crate) fn all_of(block: Block) -> impl Iterator<Item = Self> {
        successors(Some(Self::first_of(block)), |at| at.next())
    }

    pub(crate) fn next(self) -> Option<Self> {
        self.instruction().get_next_instruction().map(Self::new)
    }

    pub(crate) fn previous(self) -> Option<Self> {
        self.instruction().get_previous_instruction().map(Self::new)
    }

    /// The place just after an instruction that does not end its block.
    pub(crate) fn after(self) -> Self {
        self.next().expect("a block ends in a terminator")
    }

    pub(crate) fn erase(self) {
        self.instruction().erase_from_basic_block();
    }

    /// Splits the block so that this instruction starts a new one.
    pub(crate) fn split_block(self) -> Block {
        // SAFETY: this is an instruction, and the shim returns the new block.
        unsafe { Block::new(shim::sqtt_split_block(self.instruction().as_value_ref())) }.expect("a new block")
    }

    /// Where a terminator may go.
    pub(crate) fn successors(self) -> impl Iterator<Item = Block> {
        assert!(self.instruction().is_terminator());
        // SAFETY: checked above, and the indices stay below the count.
        unsafe {
            (0..LLVMGetNumSuccessors(self.0)).filter_map(move |index| Block::new(LLVMGetSuccessor(self.0, index)))
        }
    }

    /// The condition of a two-way branch, whose first successor is the one for true.
    pub(crate) fn branch_condition(self) -> Option<Self> {
        let is_two_way = self.successors().count() == 2 && !self.is(Opcode::Switch) && self.operand_count() == 3;
        Some(self).filter(|_| is_two_way)?.operands().next()
    }

    fn phi(self) -> PhiValue<'static> {
        PhiValue::try_from(self.instruction()).expect("a phi")
    }

    /// A phi's values and the blocks that they come from.
    pub(crate) fn incoming(self) -> Vec<(Self, Block)> {
        self.phi().get_incomings().map(|(value, block)| (Self::new(value), block)).collect()
    }

    pub(crate) fn add_incoming(self, value: Self, from: Block) {
        self.phi().add_incoming(&[(&value.basic(), from)]);
    }

    /// Whether a load or store is neither volatile nor atomic.
    pub(crate) fn is_plain_access(self) -> bool {
        let access = self.instruction();
        access.get_volatile() == Ok(false) && access.get_atomic_ordering() == Ok(inkwell::AtomicOrdering::NotAtomic)
    }

    pub(crate) fn alignment(self) -> u32 {
        self.instruction().get_alignment().unwrap_or(1)
    }

    /// The fast-math flags, if the instruction can have them.
    fn math_flags(self) -> Option<u32> {
        // SAFETY: the flags are read only where LLVM says that they exist.
        unsafe {
            (self.is_instruction() && LLVMCanValueUseFastMathFlags(self.0) != 0).then(|| LLVMGetFastMathFlags(self.0))
        }
    }

    pub(crate) fn may_reassociate(self) -> bool {
        self.math_flags().is_some_and(|flags| flags & LLVMFastMathAllowReassoc != 0)
    }

    pub(crate) fn may_contract(self) -> bool {
        self.math_flags().is_some_and(|flags| flags & LLVMFastMathAllowContract != 0)
    }

    /// Gives this instruction the fast-math flags of `model`, less the leave to fuse it with another.
    pub(crate) fn forbid_contraction(self, model: Self) {
        if self.math_flags().and(model.math_flags()).is_some() {
            // SAFETY: both instructions can have the flags.
            unsafe { shim::sqtt_forbid_contraction(self.0, model.0) }
        }
    }
}

/// Calls.
impl Value {
    fn call(self) -> CallSiteValue<'static> {
        CallSiteValue::try_from(self.instruction()).expect("a call")
    }

    fn called(self) -> Option<Self> {
        self.is_call().then(|| self.operand(self.operand_count() - 1))
    }

    /// The function that a direct call calls.
    pub(crate) fn callee(self) -> Option<Function> {
        self.called()?.as_function()
    }

    pub(crate) fn is_indirect_call(self) -> bool {
        self.called().is_some_and(|called| called.as_function().is_none() && !called.is_inline_asm())
    }

    /// Whether this calls a function whose name starts with `prefix`.
    pub(crate) fn calls(self, prefix: &str) -> bool {
        self.callee().is_some_and(|callee| callee.0.get_name().to_bytes().starts_with(prefix.as_bytes()))
    }

    pub(crate) fn set_callee(self, callee: Function) {
        assert!(self.is_call());
        // SAFETY: a call's last operand is what it calls.
        unsafe { LLVMSetOperand(self.0, self.operand_count() - 1, callee.value().0) }
    }

    pub(super) fn argument_alignment(self, index: u32) -> u32 {
        let attribute =
            self.call().get_enum_attribute(AttributeLoc::Param(index), Attribute::get_named_enum_kind_id("align"));
        attribute.and_then(|attribute| attribute.get_enum_value().try_into().ok()).unwrap_or(1)
    }

    pub(crate) fn argument_count(self) -> u32 {
        self.call().count_arguments()
    }

    /// The text, if this is a call of inline assembly.
    pub(crate) fn assembly(self) -> Option<String> {
        let asm = self.called().filter(|called| called.is_inline_asm())?;
        // SAFETY: checked above.
        Some(Text::read(|size| unsafe { LLVMGetInlineAsmAsmString(asm.0, size) }))
    }

    /// Whether [`super::Emit::mention`] made this.
    pub(crate) fn is_mention(self) -> bool {
        self.calls("llvm.sideeffect")
            && self.call().get_operand_bundles().any(|bundle| bundle.get_tag() == Ok(MENTION_TAG))
    }

    pub(crate) fn is_must_tail_call(self) -> bool {
        self.is_call() && self.call().get_tail_call_kind() == LLVMTailCallKind::LLVMTailCallKindMustTail
    }

    pub(crate) fn add_call_attributes(self, names: &[&str]) {
        let context = self.block().get_context();
        for name in names {
            let attribute = context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), 0);
            self.call().add_attribute(AttributeLoc::Function, attribute);
        }
    }

    /// Says that a call or function touches no memory that the program can see.
    pub(crate) fn touch_only_hidden_memory(self) {
        assert!(self.is_call() || self.as_function().is_some());
        // SAFETY: checked above.
        unsafe { shim::sqtt_touch_only_hidden_memory(self.0) }
    }

    /// Replaces a direct call by the body of its callee. Returns whether LLVM could.
    pub(crate) fn inline(self) -> bool {
        // SAFETY: `call` checks that this is a call.
        unsafe { shim::sqtt_inline_call(self.call().as_value_ref()) }
    }
}

/// Metadata.
impl Value {
    pub(super) fn set_metadata(self, kind: &str, node: MetadataValue<'static>) {
        self.instruction()
            .set_metadata(node, self.block().get_context().get_kind_id(kind))
            .expect("metadata is a node");
    }

    pub(crate) fn set_flag(self, kind: &str) {
        self.set_metadata(kind, self.block().get_context().metadata_node(&[]));
    }
}
