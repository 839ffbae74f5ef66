//! Debug information, as far as it carries the scope map.

use std::iter::successors;
use std::ptr::NonNull;

use inkwell::llvm_sys::LLVMOpaqueMetadata;
use inkwell::llvm_sys::debuginfo::*;
use inkwell::llvm_sys::prelude::{LLVMMetadataRef, LLVMModuleRef, LLVMValueRef};
use sqtt_format::map::{Label, NO_SOURCE};

use super::shim::Text;
use super::{Function, Module, Value};

unsafe extern "C" {
    fn sqtt_add_unit(module: LLVMModuleRef, file_name: &Text) -> LLVMMetadataRef;
    fn sqtt_describes_inlining(function: LLVMValueRef) -> bool;
    fn sqtt_describe(function: LLVMValueRef, unit: LLVMMetadataRef);
    fn sqtt_add_frame(function: LLVMValueRef, name: &Text) -> LLVMMetadataRef;
    fn sqtt_is_for_debugger(function: LLVMValueRef) -> bool;
    fn sqtt_own_location(function: LLVMValueRef, is_opening: bool) -> Location;
    fn sqtt_nest_location(location: Location, frames: *const Frame, count: usize) -> Location;
    fn sqtt_unprinted(location: Location) -> Location;
    fn sqtt_inline_at(location: Location, call: Location) -> Location;
    fn sqtt_frame_of(location: Location) -> Frame;
    fn sqtt_frame_name(frame: Frame, name: &mut Text);
    fn sqtt_loop_location(branch: LLVMValueRef, index: u32) -> Option<Location>;
    fn sqtt_set_loop_location(branch: LLVMValueRef, index: u32, location: Location);
}

/// A subprogram: one of the program's functions, or one that stands for a scope.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Frame(LLVMMetadataRef);

impl Frame {
    /// The scope that it stands for, unless it is one of the program's own.
    pub(crate) fn label(self) -> Option<Label> {
        let mut name = Text::new("");
        // SAFETY: this is a subprogram, and the name is copied at once.
        unsafe { sqtt_frame_name(self, &mut name) };
        Label::parse(str::from_utf8(name.bytes()).ok()?)
    }
}

/// A line in a frame, and the calls that the frame was inlined at.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Location(NonNull<LLVMOpaqueMetadata>);

impl Location {
    /// Itself, then each call that it was inlined into.
    pub(crate) fn chain(self) -> impl Iterator<Item = Self> {
        // SAFETY: each link is a location.
        successors(Some(self), |at| NonNull::new(unsafe { LLVMDILocationGetInlinedAt(at.0.as_ptr()) }).map(Self))
    }

    pub(crate) fn frame(self) -> Frame {
        // SAFETY: this is a location.
        unsafe { sqtt_frame_of(self) }
    }

    /// 0 if it has none.
    pub(crate) fn line(self) -> u32 {
        // SAFETY: this is a location.
        unsafe { LLVMDILocationGetLine(self.0.as_ptr()) }
    }

    fn scope(self) -> LLVMMetadataRef {
        // SAFETY: this is a location.
        unsafe { LLVMDILocationGetScope(self.0.as_ptr()) }
    }

    pub(crate) fn is_on_line_of(self, other: Self) -> bool {
        // SAFETY: a location has a scope.
        self.line() == other.line() && unsafe { LLVMDIScopeGetFile(self.scope()) == LLVMDIScopeGetFile(other.scope()) }
    }

    /// The same frames without a line. In the line table it is like no location at all.
    pub(crate) fn unprinted(self) -> Self {
        // SAFETY: this is a location.
        unsafe { sqtt_unprinted(self) }
    }

    /// The same line of the same frame, inlined at another call.
    pub(crate) fn inlined_at(self, call: Self) -> Self {
        // SAFETY: both are locations.
        unsafe { sqtt_inline_at(self, call) }
    }

    /// The same line inside these frames, outermost first.
    pub(crate) fn nested(self, frames: &[Frame]) -> Self {
        // SAFETY: the count is the list's.
        if frames.is_empty() { self } else { unsafe { sqtt_nest_location(self, frames.as_ptr(), frames.len()) } }
    }
}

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

    /// Whether it has full debug information, and not just line tables.
    pub(crate) fn is_for_debugger(self) -> bool {
        // SAFETY: this is a function.
        unsafe { sqtt_is_for_debugger(self.value().0) }
    }

    pub(crate) fn add_frame(self, name: &str) -> Frame {
        assert!(self.has_locations());
        // SAFETY: checked above.
        Frame(unsafe { sqtt_add_frame(self.value().0, &Text::new(name)) })
    }

    fn own_location(self, is_opening: bool) -> Location {
        assert!(self.has_locations());
        // SAFETY: checked above.
        unsafe { sqtt_own_location(self.value().0, is_opening) }
    }

    /// The location in this function that has no line.
    pub(crate) fn line_zero(self) -> Location {
        self.own_location(false)
    }

    /// The line that the line table gives its prologue.
    pub(crate) fn opening_line(self) -> Location {
        self.own_location(true)
    }
}

impl Value {
    pub(crate) fn location(self) -> Option<Location> {
        assert!(self.is_instruction());
        // SAFETY: checked above.
        NonNull::new(unsafe { LLVMInstructionGetDebugLoc(self.0) }).map(Location)
    }

    pub(crate) fn set_location(self, location: Location) {
        assert!(self.is_instruction());
        // SAFETY: checked above.
        unsafe { LLVMInstructionSetDebugLoc(self.0, location.0.as_ptr()) }
    }

    /// The instruction's location, then each call that it was inlined into.
    fn location_chain(self) -> impl Iterator<Item = Location> {
        self.location().into_iter().flat_map(Location::chain)
    }

    /// `file:line` of the instruction and of each call that it was inlined into.
    pub(crate) fn source_lines(self) -> Vec<String> {
        let own = self.location_chain().filter(|at| at.frame().label().is_none());
        // SAFETY: a location has a scope.
        own.filter_map(|at| unsafe { source_line(at.scope(), at.line()) }).collect()
    }

    /// The scopes that the instruction's location records, innermost first.
    pub(crate) fn labels(self) -> impl Iterator<Item = Label> {
        self.location_chain().filter_map(|at| at.frame().label())
    }

    /// Keeps only the line in the function that now holds the instruction.
    pub(crate) fn drop_inlined_locations(self) {
        if let Some(outermost) = self.location_chain().last() {
            self.set_location(outermost);
        }
    }

    /// Records that the instruction lies in these scopes of its function, outermost first. So does the loop that
    /// it closes, whose location the optimiser gives to the code that it adds round the loop.
    pub(crate) fn nest_location(self, frames: &[Frame]) {
        if let Some(own) = self.location().filter(|_| !self.calls("llvm.dbg.")) {
            self.set_location(own.nested(frames));
        }
        // The loop's start and end follow the node's reference to itself. Another branch may have had its turn.
        for index in [1, 2] {
            // SAFETY: this is an instruction, and an operand is set only where one was found.
            unsafe {
                if let Some(own) = sqtt_loop_location(self.0, index).filter(|at| at.frame().label().is_none()) {
                    sqtt_set_loop_location(self.0, index, own.nested(frames));
                }
            }
        }
    }
}

/// `file:line`, unless the line is unknown.
///
/// # Safety
/// `scope` must be a debug scope.
pub(super) unsafe fn source_line(scope: LLVMMetadataRef, line: u32) -> Option<String> {
    // SAFETY: the caller's promise; the name is read only from a file that exists.
    unsafe {
        let file = LLVMDIScopeGetFile(scope);
        let name = (line != 0 && !file.is_null()).then(|| Text::read(|size| LLVMDIFileGetFilename(file, size)))?;
        (name != sqtt_format::map::NO_SOURCE).then(|| format!("{name}:{line}"))
    }
}
