//! The declarations of the C++ shim.

use std::ffi::{c_char, c_void};
use std::marker::PhantomData;

use inkwell::llvm_sys::prelude::{LLVMBasicBlockRef, LLVMMetadataRef, LLVMModuleRef, LLVMTypeRef, LLVMValueRef};

/// The shim's `Host`.
pub(super) type HostRef = *mut c_void;
pub(super) type FigureSink = extern "C" fn(*mut c_void, LLVMValueRef, &Text, &Text);

/// Borrowed bytes, as the shim passes them.
#[repr(C)]
pub(super) struct Text<'a> {
    data: *const u8,
    size: usize,
    borrow: PhantomData<&'a [u8]>,
}

impl<'a> Text<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { data: text.as_ptr(), size: text.len(), borrow: PhantomData }
    }

    /// Copies what a C API function returns as a pointer and a length.
    pub(super) fn read<Size: Default + TryInto<usize>>(get: impl FnOnce(&mut Size) -> *const c_char) -> String {
        let mut size = Size::default();
        let data = get(&mut size).cast();
        String::from_utf8_lossy(Self { data, size: size.try_into().unwrap_or(0), borrow: PhantomData }.bytes())
            .into_owned()
    }

    pub(super) fn bytes(&self) -> &'a [u8] {
        // SAFETY: a text is made only from a Rust string or by LLVM, with the length of its bytes.
        if self.data.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(self.data, self.size) } }
    }
}

unsafe extern "C" {
    pub(super) safe fn sqtt_require_matching_host();
    pub(super) fn sqtt_plugin_info(version: *const c_char, info: *mut c_void);
    pub(super) safe fn sqtt_register_option(name: &Text<'static>);
    pub(super) safe fn sqtt_option_text(name: &Text, value: &mut Text) -> bool;
    pub(super) safe fn sqtt_option_is_given(name: &Text) -> bool;
    pub(super) fn sqtt_speed_level(host: HostRef) -> u32;
    pub(super) fn sqtt_forget_analyses(host: HostRef, function: LLVMValueRef);
    pub(super) fn sqtt_run_passes(host: HostRef, function: LLVMValueRef, pipeline: &Text) -> bool;
    pub(super) fn sqtt_loop_depth(host: HostRef, block: LLVMBasicBlockRef) -> u32;
    pub(super) fn sqtt_is_divergent_branch(host: HostRef, block: LLVMBasicBlockRef) -> bool;
    pub(super) fn sqtt_is_divergent_operand(host: HostRef, user: LLVMValueRef, index: u32) -> bool;
    pub(super) fn sqtt_is_clobbered(
        host: HostRef,
        load: LLVMValueRef,
        writes: extern "C" fn(LLVMValueRef) -> bool,
    ) -> bool;

    pub(super) fn sqtt_report_error(module: LLVMModuleRef, place: LLVMValueRef, message: &Text);
    pub(super) fn sqtt_inline_call(call: LLVMValueRef) -> bool;
    pub(super) fn sqtt_clone_function(function: LLVMValueRef) -> LLVMValueRef;
    pub(super) fn sqtt_delete_body(function: LLVMValueRef);
    pub(super) fn sqtt_split_block(first: LLVMValueRef) -> LLVMBasicBlockRef;
    pub(super) fn sqtt_insert_if(condition: LLVMValueRef, before: LLVMValueRef) -> LLVMValueRef;
    pub(super) fn sqtt_insert_workgroup_fence(before: LLVMValueRef, address_spaces: LLVMMetadataRef);
    pub(super) fn sqtt_touch_only_hidden_memory(call_or_function: LLVMValueRef);
    pub(super) fn sqtt_forbid_contraction(instruction: LLVMValueRef, model: LLVMValueRef);
    pub(super) fn sqtt_forget_block_address(block: LLVMBasicBlockRef);
    pub(super) fn sqtt_constant_text(pointer: LLVMValueRef, text: &mut Text) -> bool;
    pub(super) fn sqtt_constant_pointer_at(module: LLVMModuleRef, address: LLVMValueRef, offset: u64) -> LLVMValueRef;
    pub(super) fn sqtt_underlying_object(pointer: LLVMValueRef) -> LLVMValueRef;
    pub(super) fn sqtt_size_in_bits(module: LLVMModuleRef, of: LLVMTypeRef) -> u64;
    pub(super) fn sqtt_keep_globals(module: LLVMModuleRef, globals: *const LLVMValueRef, count: usize);
    pub(super) fn sqtt_release_global(global: LLVMValueRef);
    pub(super) fn sqtt_erase_named_metadata(module: LLVMModuleRef, name: &Text);

    pub(super) fn sqtt_generate_trial_code(
        host: HostRef,
        module: LLVMModuleRef,
        processor: &Text,
        sink: FigureSink,
        context: *mut c_void,
    );
}
