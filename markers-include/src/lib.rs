//! SQTT markers for Rust kernels on AMD GPUs.
//!
//! With the feature `enabled`, in code for `amdgcn-amd-amdhsa` that is compiled with `libsqttpass.so`,
//! the macros send markers to the thread trace. Otherwise they leave no instruction.
//!
//! ```
//! use sqtt_device::{data, point, scope};
//!
//! fn sum(values: &[f32]) -> f32 {
//!     scope!("sum");
//!     data!("count", values.len() as u32);
//!     if values.is_empty() {
//!         point!("empty");
//!         return 0.0;
//!     }
//!     values.iter().sum()
//! }
//! # assert_eq!(sum(&[1.0, 2.0]), 3.0);
//! ```

#![no_std]
#![deny(missing_docs)]

/// Opens a scope until the end of the enclosing block, however that is left. The name is a string literal.
///
/// ```compile_fail
/// sqtt_device::scope!("a name cannot hold \0");
/// ```
#[macro_export]
macro_rules! scope {
    ($name:expr $(,)?) => {
        $crate::send!(__sqtt_named_marker_enter, $name);
        let _scope = $crate::private::Scope;
    };
}

/// Records that the wave came by. The name is a string literal.
#[macro_export]
macro_rules! point {
    ($name:expr $(,)?) => {
        $crate::send!(__sqtt_named_marker_point, $name)
    };
}

/// Records a `u32` of the first active lane. The value is evaluated even when markers are off.
#[macro_export]
macro_rules! data {
    ($name:expr, $value:expr $(,)?) => {
        $crate::send!(__sqtt_named_marker_data, $name, $value)
    };
}

/// The call is part of the expansion, so that the pass finds the user's own line.
#[doc(hidden)]
#[macro_export]
macro_rules! send {
    ($function:ident, $name:expr $(, $value:expr)?) => {
        $crate::private::$function(const { $crate::private::c_name(::core::concat!($name, "\0")) } $(, $value)?)
    };
}

/// What the macros expand to.
#[doc(hidden)]
pub mod private {
    use core::ffi::{CStr, c_char};

    macro_rules! sentinels {
        ($(fn $name:ident($($argument:ident: $type:ty),*);)*) => {
            // No library defines these: the pass replaces every call, and reads the names while compiling.
            #[cfg(all(feature = "enabled", target_arch = "amdgpu"))]
            unsafe extern "C" {
                $(pub safe fn $name($($argument: $type),*);)*
            }
            $(
                #[cfg(not(all(feature = "enabled", target_arch = "amdgpu")))]
                #[inline(always)]
                pub fn $name($(_: $type),*) {}
            )*
        };
    }

    sentinels! {
        fn __sqtt_named_marker_enter(name: *const c_char);
        fn __sqtt_named_marker_exit(name: *const c_char);
        fn __sqtt_named_marker_point(name: *const c_char);
        fn __sqtt_named_marker_data(name: *const c_char, value: u32);
    }

    pub const fn c_name(name: &'static str) -> *const c_char {
        match CStr::from_bytes_with_nul(name.as_bytes()) {
            Ok(name) => name.as_ptr(),
            Err(_) => panic!("a marker's name cannot hold a NUL character"),
        }
    }

    /// Closes the innermost scope, which is its own: no user can name it to drop it out of order.
    pub struct Scope;

    #[cfg(all(feature = "enabled", target_arch = "amdgpu"))]
    impl Drop for Scope {
        #[inline(always)]
        fn drop(&mut self) {
            __sqtt_named_marker_exit(core::ptr::null());
        }
    }
}
