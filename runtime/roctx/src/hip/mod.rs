//! The functions of `libamdhip64` that this library stands in front of.
//!
//! Every pointer argument is null or what AMD's header asks for; that is each function's safety contract.

mod launches;
pub(crate) mod queries;
mod tracking;

use std::ffi::{CStr, c_void};

/// `hipError_t`.
pub(crate) type Status = u32;
pub(crate) const SUCCESS: Status = 0;
const NOT_SUPPORTED: Status = 801;

/// A handle or pointer that is only compared and passed on.
type Opaque = *mut c_void;

/// `hipStreamPerThread`.
const PER_THREAD_STREAM: usize = 2;

/// The result of a call for which no HIP library has a function.
#[cold]
fn missing(name: &CStr) -> Status {
    crate::warn(format_args!("{} is in no HIP library that the program has loaded", name.to_string_lossy()));
    NOT_SUPPORTED
}

/// Defines a HIP function. In its body `$call` is a closure that calls AMD's with the same arguments.
macro_rules! interpose {
    ($(fn $name:ident($($argument:ident: $type:ty),*) |$call:ident| $body:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> $crate::hip::Status {
            let next = $crate::loader::next!(Hip, $name($($type),*) -> $crate::hip::Status);
            let Some(function) = next.get_or_seek() else { return $crate::hip::missing(next.name()) };
            // SAFETY: the arguments are the program's, for this same function.
            let $call = || unsafe { function($($argument),*) };
            $body
        }
    )*};
}
use interpose;
