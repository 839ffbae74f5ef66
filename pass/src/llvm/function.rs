//! Functions, and LLVM's analyses of one.

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::llvm_sys::debuginfo::{LLVMDISubprogramGetLine, LLVMGetSubprogram};
use inkwell::llvm_sys::prelude::LLVMValueRef;
use inkwell::module::Linkage;
use inkwell::values::FunctionValue;
use inkwell::{GlobalVisibility, llvm_sys};

use super::debug::source_line;
use super::shim::{self, HostRef, Text};
use super::{Block, Module, Opcode, Value};

const KERNEL_CONVENTION: u32 = llvm_sys::LLVMCallConv::LLVMAMDGPUKERNELCallConv as u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Function(pub(super) FunctionValue<'static>);

impl Function {
    pub(crate) fn value(self) -> Value {
        Value::new(self.0)
    }

    pub(crate) fn name(self) -> String {
        self.value().name()
    }

    pub(crate) fn rename(self, name: &str) {
        self.0.as_global_value().set_name(name);
    }

    pub(crate) fn is_defined(self) -> bool {
        self.0.get_first_basic_block().is_some()
    }

    pub(crate) fn is_kernel(self) -> bool {
        self.0.get_call_conventions() == KERNEL_CONVENTION
    }

    /// Whether any file that needs it has its own definition: static, inline or a template.
    pub(crate) fn is_discardable(self) -> bool {
        use Linkage::*;
        matches!(self.0.get_linkage(), Internal | Private | LinkOnceAny | LinkOnceODR | AvailableExternally)
    }

    /// Whether the link may put another body in its place.
    pub(crate) fn is_replaceable(self) -> bool {
        matches!(self.0.get_linkage(), Linkage::WeakAny | Linkage::LinkOnceAny)
    }

    /// Whether anything but a direct call refers to it.
    pub(crate) fn is_address_taken(self) -> bool {
        let only_calls =
            |user: Value| user.callee() == Some(self) && user.operands().filter(|&at| at == self.value()).count() == 1;
        !self.value().users().all(only_calls)
    }

    pub(crate) fn blocks(self) -> Vec<Block> {
        self.0.get_basic_blocks()
    }

    pub(crate) fn instructions(self) -> impl Iterator<Item = Value> {
        self.blocks().into_iter().flat_map(Value::all_of)
    }

    /// The matching instructions, as a list that stays valid while others are added or erased.
    pub(crate) fn find(self, wanted: impl Fn(Value) -> bool) -> Vec<Value> {
        self.instructions().filter(|&instruction| wanted(instruction)).collect()
    }

    /// The first instruction after the stack variables.
    pub(crate) fn top(self) -> Value {
        let entry = self.0.get_first_basic_block().expect("a defined function");
        Value::all_of(entry).find(|instruction| !instruction.is(Opcode::Alloca)).expect("a block ends in a terminator")
    }

    pub(crate) fn arguments(self) -> Vec<Value> {
        self.0.get_param_iter().map(Value::new).collect()
    }

    pub(super) fn restricted_arguments(self) -> Vec<Value> {
        let kind = Attribute::get_named_enum_kind_id("noalias");
        let is_restricted =
            |(index, _): &(u32, Value)| self.0.get_enum_attribute(AttributeLoc::Param(*index), kind).is_some();
        (0..).zip(self.arguments()).filter(is_restricted).map(|(_, argument)| argument).collect()
    }

    pub(crate) fn source_line(self) -> Option<String> {
        // SAFETY: a function's subprogram is a scope, and is read only if there is one.
        unsafe {
            let subprogram = Some(LLVMGetSubprogram(self.value().0)).filter(|subprogram| !subprogram.is_null())?;
            source_line(subprogram, LLVMDISubprogramGetLine(subprogram))
        }
    }

    pub(crate) fn has_attribute(self, name: &str) -> bool {
        self.0.get_enum_attribute(AttributeLoc::Function, Attribute::get_named_enum_kind_id(name)).is_some()
    }

    pub(crate) fn set_attribute(self, name: &str, present: bool) {
        let kind = Attribute::get_named_enum_kind_id(name);
        if present {
            self.0
                .add_attribute(AttributeLoc::Function, self.0.get_type().get_context().create_enum_attribute(kind, 0));
        } else {
            self.0.remove_enum_attribute(AttributeLoc::Function, kind);
        }
    }

    pub(crate) fn text_attribute(self, key: &str) -> Option<String> {
        let attribute = self.0.get_string_attribute(AttributeLoc::Function, key)?;
        Some(attribute.get_string_value().to_string_lossy().into_owned())
    }

    pub(crate) fn set_text_attribute(self, key: &str, value: &str) {
        self.0
            .add_attribute(AttributeLoc::Function, self.0.get_type().get_context().create_string_attribute(key, value));
    }

    pub(crate) fn drop_argument_attribute(self, name: &str) {
        for index in 0..self.0.count_params() {
            self.0.remove_enum_attribute(AttributeLoc::Param(index), Attribute::get_named_enum_kind_id(name));
        }
    }

    /// A copy in the same module, named with `suffix`. A kernel's copy stays visible, so that the
    /// optimiser keeps it and treats it as it does the kernel.
    pub(crate) fn duplicate(self, suffix: &str) -> Self {
        // SAFETY: this is a function, and the shim returns the new one.
        let copy = Value(unsafe { shim::sqtt_clone_function(self.value().0) }).as_function().expect("a function");
        let global = copy.0.as_global_value();
        copy.rename(&(self.name() + suffix));
        global.set_visibility(GlobalVisibility::Default);
        global.set_linkage(if self.is_kernel() { Linkage::External } else { Linkage::Internal });
        copy
    }

    /// Lets blocks whose address is no longer in use be merged again.
    pub(crate) fn forget_block_addresses(self) {
        // SAFETY: the shim takes any block.
        self.blocks().into_iter().for_each(|block| unsafe { shim::sqtt_forget_block_address(block.as_mut_ptr()) });
    }

    pub(crate) fn delete_body(self) {
        // SAFETY: this is a function.
        unsafe { shim::sqtt_delete_body(self.value().0) }
    }
}

/// LLVM's analyses of one function as it stands. Drop them before changing its blocks.
pub(crate) struct Analyses {
    host: HostRef,
    function: Function,
}

impl Analyses {
    pub(crate) fn of(module: &Module, function: Function) -> Self {
        let analyses = Self { host: module.host, function };
        analyses.forget();
        analyses
    }

    fn forget(&self) {
        // SAFETY: the host outlives the stage.
        unsafe { shim::sqtt_forget_analyses(self.host, self.function.value().0) }
    }

    /// Runs LLVM's own passes, even on a function that is not to be optimised.
    pub(super) fn run_passes(self, pipeline: &str) {
        let unoptimised = self.function.has_attribute("optnone");
        self.function.set_attribute("optnone", false);
        // SAFETY: the host outlives the stage.
        let known = unsafe { shim::sqtt_run_passes(self.host, self.function.value().0, &Text::new(pipeline)) };
        assert!(known, "this LLVM cannot run the passes {pipeline}");
        self.function.set_attribute("optnone", unoptimised);
    }

    pub(crate) fn loop_depth(&self, block: Block) -> u32 {
        // SAFETY: the host outlives the stage.
        unsafe { shim::sqtt_loop_depth(self.host, block.as_mut_ptr()) }
    }

    /// Whether the lanes of a wave may leave the block by different edges.
    pub(crate) fn is_divergent_branch(&self, block: Block) -> bool {
        // SAFETY: the host outlives the stage.
        unsafe { shim::sqtt_is_divergent_branch(self.host, block.as_mut_ptr()) }
    }

    pub(crate) fn is_divergent_operand(&self, user: Value, index: u32) -> bool {
        assert!(user.is_instruction() && index < user.operand_count());
        // SAFETY: checked above, and the host outlives the stage.
        unsafe { shim::sqtt_is_divergent_operand(self.host, user.0, index) }
    }

    /// Whether this is a kernel that cannot have written what `load` reads. As in the back end,
    /// fences and barriers write nothing.
    pub(crate) fn is_unchanged_since_launch(&self, load: Value) -> bool {
        extern "C" fn writes(instruction: LLVMValueRef) -> bool {
            let instruction = Value(instruction);
            let orders = ["llvm.amdgcn.s.barrier", "llvm.amdgcn.wave.barrier", "llvm.amdgcn.sched."];
            !instruction.is(Opcode::Fence) && !orders.iter().any(|prefix| instruction.calls(prefix))
        }
        assert!(load.is(Opcode::Load));
        // SAFETY: checked above, and the host outlives the stage.
        self.function.is_kernel() && !unsafe { shim::sqtt_is_clobbered(self.host, load.0, writes) }
    }
}

impl Drop for Analyses {
    fn drop(&mut self) {
        self.forget();
    }
}
