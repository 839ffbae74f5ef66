//! Debug information, as far as it carries the scope map.

use inkwell::llvm_sys::debuginfo::{LLVMGetSubprogram, LLVMStripModuleDebugInfo};
use inkwell::llvm_sys::prelude::{LLVMMetadataRef, LLVMModuleRef, LLVMValueRef};
use sqtt_format::map::{Label, NO_SOURCE};

use super::shim::Text;
use super::{Function, Module, Value};

unsafe extern "C" {
    fn sqtt_add_unit(module: LLVMModuleRef, file_name: &Text) -> LLVMMetadataRef;
    fn sqtt_describes_inlining(function: LLVMValueRef) -> bool;
    fn sqtt_describe(function: LLVMValueRef, unit: LLVMMetadataRef);
    fn sqtt_add_frame(function: LLVMValueRef, name: &Text) -> LLVMMetadataRef;
    fn sqtt_nest_location(instruction: LLVMValueRef, frames: *const Frame, count: usize);
    fn sqtt_frame_name(location: LLVMMetadataRef, name: &mut Text);
}

/// The subprogram that stands for a scope.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Frame(LLVMMetadataRef);

impl Module {
    /// Gives line tables to those of `functions` that have none.
    pub(crate) fn describe(&self, functions: impl IntoIterator<Item = Function>) {
        let mut unit = None;
        for function in functions.into_iter().filter(|function| function.is_defined()) {
            // SAFETY: the function has a body in this module, and so does the unit.
            unsafe {
                if !sqtt_describes_inlining(function.value().0) {
                    let make = || sqtt_add_unit(self.inner.as_mut_ptr(), &Text::new(NO_SOURCE));
                    sqtt_describe(function.value().0, *unit.get_or_insert_with(make));
                }
            }
        }
    }

    pub(super) fn strip_debug_information(&self) {
        // SAFETY: LLVM takes any module.
        unsafe { LLVMStripModuleDebugInfo(self.inner.as_mut_ptr()) };
    }
}

impl Function {
    pub(crate) fn has_locations(self) -> bool {
        // SAFETY: this is a function.
        unsafe { !LLVMGetSubprogram(self.value().0).is_null() }
    }

    pub(crate) fn add_frame(self, label: &Label) -> Frame {
        assert!(self.has_locations());
        // SAFETY: checked above.
        Frame(unsafe { sqtt_add_frame(self.value().0, &Text::new(&label.to_string())) })
    }
}

impl Value {
    /// Records that the instruction lies in these scopes of its function, outermost first.
    pub(crate) fn nest_location(self, frames: &[Frame]) {
        assert!(self.is_instruction());
        if !frames.is_empty() && !self.calls("llvm.dbg.") {
            // SAFETY: checked above, and the count is the list's.
            unsafe { sqtt_nest_location(self.0, frames.as_ptr(), frames.len()) }
        }
    }

    /// The scopes that the instruction's location records, innermost first.
    pub(crate) fn labels(self) -> impl Iterator<Item = Label> {
        // SAFETY: the chain holds locations.
        self.location_chain().filter_map(|location| unsafe { label(location) })
    }
}

/// The scope that a location stands for, unless it is one of the program's own.
///
/// # Safety
/// `location` must be a debug location.
pub(super) unsafe fn label(location: LLVMMetadataRef) -> Option<Label> {
    let mut name = Text::new("");
    // SAFETY: the caller's promise; the name is copied at once.
    unsafe { sqtt_frame_name(location, &mut name) };
    Label::parse(str::from_utf8(name.bytes()).ok()?)
}
