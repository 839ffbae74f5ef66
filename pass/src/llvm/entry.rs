//! Where the compiler calls in, and its command-line options.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};

use inkwell::llvm_sys::prelude::LLVMModuleRef;

use super::Module;
use super::shim::{self, HostRef, Text};
use crate::error::Error;

/// The points of the compiler's pipeline at which the pass runs, numbered as in `plugin.cpp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
#[expect(dead_code, reason = "only the shim makes the later stages")]
pub(crate) enum Stage {
    BeforeOptimising,
    AfterInlining,
    AfterOptimising,
}

/// LLVM's entry point. It returns a structure whose size depends on the plugin API, which the
/// System V ABI passes as a hidden first argument that is also the return value.
///
/// # Safety
/// `info` must point to room for the `PassPluginLibraryInfo` of the headers that built the shim.
#[cfg(target_arch = "x86_64")]
#[unsafe(no_mangle)]
unsafe extern "C" fn llvmGetPassPluginInfo(info: *mut c_void) -> *mut c_void {
    shim::sqtt_require_matching_host();
    for name in crate::settings::command_line_options() {
        shim::sqtt_register_option(&Text::new(name.leak()));
    }
    // SAFETY: the caller provides the room, and the version is a static C string.
    unsafe { shim::sqtt_plugin_info(concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast(), info) };
    info
}

/// Runs one stage and returns whether the module may have changed.
#[unsafe(no_mangle)]
extern "C" fn sqtt_run_stage(host: HostRef, module: LLVMModuleRef, stage: Stage) -> bool {
    // SAFETY: the shim passes the module and host of the running pipeline, which outlive this call.
    let module = unsafe { Module::borrowed(module, host) };
    let outcome = catch_unwind(AssertUnwindSafe(|| crate::stages::run(&module, stage)));
    let error = match outcome {
        Ok(Ok(changed)) => return changed,
        Ok(Err(error)) => error,
        Err(_) => Error::new("internal error, shown above: please report it with the source file"),
    };
    module.report_error(error.place, &format!("sqtt-markers: {}", error.message));
    _ = catch_unwind(AssertUnwindSafe(|| crate::stages::abandon(&module)));
    true
}

/// The value of a `-mllvm` option that this plugin registered, if it was given.
pub(crate) fn option_text(name: &str) -> Option<String> {
    let mut value = Text::new("");
    shim::sqtt_option_text(&Text::new(name), &mut value).then(|| String::from_utf8_lossy(value.bytes()).into_owned())
}

/// Whether any `-mllvm` option of that name was given.
pub(crate) fn option_is_given(name: &str) -> bool {
    shim::sqtt_option_is_given(&Text::new(name))
}
