//! The module being compiled, and the services of the compiler that holds it.

use std::ffi::c_void;
use std::mem::ManuallyDrop;

use inkwell::context::ContextRef;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};
use inkwell::module::Linkage;
use inkwell::types::BasicMetadataTypeEnum;
use inkwell::values::{AsValueRef, GlobalValue};
use inkwell::{AddressSpace, GlobalVisibility};

use super::shim::{self, HostRef, Text};
use super::{Analyses, Function, Value};

const GLOBAL_MEMORY: u16 = 1;

pub(crate) struct Module {
    pub(super) inner: ManuallyDrop<inkwell::module::Module<'static>>,
    pub(super) host: HostRef,
}

impl Module {
    /// # Safety
    /// The module and the shim's host must outlive the result.
    pub(super) unsafe fn borrowed(module: LLVMModuleRef, host: HostRef) -> Self {
        // SAFETY: the caller's promise; `ManuallyDrop` leaves the module to its owner.
        Self { inner: ManuallyDrop::new(unsafe { inkwell::module::Module::new(module) }), host }
    }

    fn raw(&self) -> LLVMModuleRef {
        self.inner.as_mut_ptr()
    }

    pub(super) fn context(&self) -> ContextRef<'static> {
        self.inner.get_context()
    }

    /// Runs `work` on a copy of the module that is then thrown away.
    pub(crate) fn with_scratch_copy<T>(&self, work: impl FnOnce(&Self) -> T) -> T {
        // SAFETY: the copy is made here, and disposed of only after `work` is done with it.
        let copy = unsafe { Self::borrowed(LLVMCloneModule(self.raw()), self.host) };
        let result = work(&copy);
        drop(ManuallyDrop::into_inner(copy.inner));
        result
    }

    pub(crate) fn is_for_amd_gpu(&self) -> bool {
        // SAFETY: every module has a triple, as a C string.
        unsafe { std::ffi::CStr::from_ptr(LLVMGetTarget(self.raw())) }.to_bytes().starts_with(b"amdgcn")
    }

    pub(crate) fn is_optimised(&self) -> bool {
        // SAFETY: the host outlives the stage.
        unsafe { shim::sqtt_speed_level(self.host) > 0 }
    }

    pub(crate) fn source_file(&self) -> String {
        self.inner.get_source_file_name().to_string_lossy().into_owned()
    }

    pub(crate) fn functions(&self) -> Vec<Function> {
        self.inner.get_functions().map(Function).collect()
    }

    pub(crate) fn definitions(&self) -> Vec<Function> {
        self.functions().into_iter().filter(|function| function.is_defined()).collect()
    }

    pub(crate) fn function(&self, name: &str) -> Option<Function> {
        self.inner.get_function(name).map(Function)
    }

    /// The function `void name(i32, ...)` with that many parameters, declared if it is new.
    pub(crate) fn declare(&self, name: &str, parameters: usize) -> Function {
        self.function(name).unwrap_or_else(|| {
            let words = vec![BasicMetadataTypeEnum::from(self.context().i32_type()); parameters];
            Function(self.inner.add_function(name, self.context().void_type().fn_type(&words, false), None))
        })
    }

    /// Erases a function that nothing refers to.
    pub(crate) fn erase_function(&self, function: Function) {
        assert!(!function.value().is_used(), "{} is still in use", function.name());
        drop(Analyses::of(self, function));
        // SAFETY: checked above.
        unsafe { function.0.delete() }
    }

    /// Runs LLVM's own passes, given as `opt -passes` takes them.
    pub(crate) fn run_passes(&self, function: Function, pipeline: &str) {
        Analyses::of(self, function).run_passes(pipeline);
    }

    pub(crate) fn word(&self, value: u32) -> Value {
        Value::new(self.context().i32_type().const_int(value.into(), false))
    }

    /// A constant pointer that only carries a number.
    pub(crate) fn number_as_pointer(&self, number: u64) -> Value {
        let pointer = self.context().ptr_type(AddressSpace::default());
        Value::new(self.context().i64_type().const_int(number, false).const_to_pointer(pointer))
    }

    pub(crate) fn size_in_bits(&self, value: Value) -> u64 {
        // SAFETY: the shim takes any type.
        unsafe { shim::sqtt_size_in_bits(self.raw(), value.raw_type()) }
    }

    /// The pointer stored `offset` bytes after `address`, if that memory is constant.
    pub(crate) fn constant_pointer_at(&self, address: Value, offset: u64) -> Option<Value> {
        let address = Some(address).filter(|address| address.is_constant() && address.address_space().is_some())?;
        // SAFETY: checked above.
        Value::nullable(unsafe { shim::sqtt_constant_pointer_at(self.raw(), address.0, offset) })
    }

    pub(crate) fn globals(&self) -> Vec<Value> {
        self.inner.get_globals().map(Value::new).collect()
    }

    fn global(value: Value) -> GlobalValue<'static> {
        assert!(value.is_global());
        // SAFETY: checked above.
        unsafe { GlobalValue::new(value.0) }
    }

    pub(crate) fn initializer(&self, global: Value) -> Option<Value> {
        Self::global(global).get_initializer().map(Value::new)
    }

    /// Erases a global that only `llvm.used` may refer to, and returns the text that it held.
    pub(crate) fn take_text_global(&self, global: Value) -> Option<String> {
        // SAFETY: the text is read only from a constant string, and the global is erased only when unused.
        unsafe {
            let data = self.initializer(global).filter(|data| !LLVMIsAConstantDataArray(data.0).is_null())?;
            let text = (LLVMIsConstantString(data.0) != 0).then(|| Text::read(|size| LLVMGetAsString(data.0, size)))?;
            shim::sqtt_release_global(global.0);
            if !global.is_used() {
                Self::global(global).delete();
            }
            Some(text)
        }
    }

    /// Adds constant bytes to a section that is loaded onto the GPU. Pass the result to [`Self::keep`].
    pub(crate) fn add_bytes(&self, name: &str, section: &str, bytes: &[u8]) -> Value {
        let data = self.context().const_string(bytes, false);
        let global = self.inner.add_global(data.get_type(), Some(GLOBAL_MEMORY.into()), name);
        global.set_initializer(&data);
        global.set_constant(true);
        global.set_section(Some(section));
        global.set_alignment(1);
        global.set_linkage(Linkage::Internal);
        Value::new(global)
    }

    /// Lets the linker see a global: it keeps one of those in the same `group`, and fails if two
    /// that remain have the same name.
    pub(crate) fn share_with_linker(&self, global: Value, group: Option<&str>) {
        let global = Self::global(global);
        global.set_linkage(Linkage::External);
        global.set_visibility(GlobalVisibility::Hidden);
        if let Some(group) = group {
            global.set_comdat(self.inner.get_or_insert_comdat(group));
        }
    }

    /// Protects globals from the optimiser and the linker.
    pub(crate) fn keep(&self, globals: &[Value]) {
        let raw: Vec<_> = globals.iter().map(|&global| Self::global(global).as_value_ref()).collect();
        // SAFETY: all are globals, and the count is the list's.
        unsafe { shim::sqtt_keep_globals(self.raw(), raw.as_ptr(), raw.len()) }
    }

    /// Adds bytes to a section that is not loaded, and so moves no address. IR has no such globals.
    pub(crate) fn add_unloaded_bytes(&self, section: &str, bytes: &[u8]) {
        let mut text = format!(".pushsection {section},\"\",@progbits\n.ascii \"");
        for &byte in bytes {
            match byte {
                b' '..=b'~' if !b"\"\\".contains(&byte) => text.push(byte.into()),
                _ => text.push_str(&format!("\\{byte:03o}")),
            }
        }
        text.push_str("\"\n.popsection\n");
        // SAFETY: LLVM copies that many bytes.
        unsafe { LLVMAppendModuleInlineAsm(self.raw(), text.as_ptr().cast(), text.len()) }
    }

    /// Text that an earlier stage left in the module.
    pub(crate) fn note(&self, key: &str) -> Option<String> {
        let text = Value::new(*self.inner.get_global_metadata(key).first()?);
        // SAFETY: `set_note` made the node, with one string.
        Some(Text::read(|size| unsafe { LLVMGetMDString(LLVMGetOperand(text.0, 0), size) }))
    }

    pub(crate) fn set_note(&self, key: &str, text: &str) {
        // SAFETY: the shim takes any name.
        unsafe { shim::sqtt_erase_named_metadata(self.raw(), &Text::new(key)) };
        let node = self.context().metadata_node(&[self.context().metadata_string(text).into()]);
        self.inner.add_global_metadata(key, &node).expect("a node is valid named metadata");
    }

    /// Fails the compile, pointing at an instruction or function if there is one.
    pub(super) fn report_error(&self, place: Option<Value>, message: &str) {
        let place = place.map_or(std::ptr::null_mut(), |place| place.0);
        // SAFETY: the shim takes any value, or null.
        unsafe { shim::sqtt_report_error(self.raw(), place, &Text::new(message)) }
    }

    /// Generates code, which ruins the module, and returns the back end's figures as (kernel, key, value).
    pub(crate) fn generate_trial_code(&self, processor: &str) -> Vec<[String; 3]> {
        extern "C" fn collect(figures: *mut c_void, kernel: LLVMValueRef, key: &Text, value: &Text) {
            let [key, value] = [key, value].map(|text| String::from_utf8_lossy(text.bytes()).into_owned());
            // SAFETY: the pointer is the list below, which nothing else touches during the call.
            unsafe { &mut *figures.cast::<Vec<[String; 3]>>() }.push([Value(kernel).name(), key, value]);
        }
        self.strip_debug_information();
        let mut figures: Vec<[String; 3]> = Vec::new();
        // SAFETY: the shim calls `collect` only before it returns.
        unsafe {
            shim::sqtt_generate_trial_code(
                self.host,
                self.raw(),
                &Text::new(processor),
                collect,
                (&raw mut figures).cast(),
            )
        };
        figures
    }
}
