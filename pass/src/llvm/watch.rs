//! Where the shim calls in while it watches LLVM's passes. After an internal error a location stays as it is.

use std::panic::catch_unwind;

use inkwell::llvm_sys::prelude::LLVMValueRef;

use super::{Frame, Location, Value};
use crate::map;

#[unsafe(no_mangle)]
extern "C" fn sqtt_moved_location(function: LLVMValueRef, own: Location, given: Option<Location>) -> Option<Location> {
    catch_unwind(|| Some(map::moved_location(Value(function).as_function()?, own, given))).unwrap_or(given)
}

#[unsafe(no_mangle)]
extern "C" fn sqtt_paired_location(function: LLVMValueRef, own: Option<Location>, other: Location) -> Option<Location> {
    catch_unwind(|| Some(map::paired_location(Value(function).as_function()?, own, other))).unwrap_or(own)
}

#[unsafe(no_mangle)]
extern "C" fn sqtt_share_location(kept: LLVMValueRef, other: LLVMValueRef) {
    _ = catch_unwind(|| map::share_location(Value(kept), Value(other)));
}

#[unsafe(no_mangle)]
extern "C" fn sqtt_keep_levels(instruction: LLVMValueRef, levels: usize) {
    _ = catch_unwind(|| map::keep_levels(Value(instruction), levels));
}

#[unsafe(no_mangle)]
extern "C" fn sqtt_is_scope(frame: Frame) -> bool {
    catch_unwind(|| frame.label().is_some()).unwrap_or(false)
}
