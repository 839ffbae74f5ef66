//! The functions of hip-runtime-sys, with [`Status`] for a result.
//!
//! That crate returns a Rust enum, for which a code newer than its bindings is undefined behaviour. So its
//! functions are declared again here, and the compiler checks each parameter list against the original.

use std::ffi::{c_char, c_int, c_uchar, c_uint, c_void};

pub(super) use hip_runtime_sys::{hipDeviceProp_t, hipEvent_t, hipFunction_t, hipModule_t, hipStream_t};

use super::Status;

macro_rules! with_status {
    ($($name:ident($($parameter:ty),*);)*) => {$(
        unsafe extern "C" {
            pub(super) fn $name($(_: $parameter),*) -> Status;
        }
        const _: unsafe extern "C" fn($($parameter),*) -> hip_runtime_sys::hipError_t = hip_runtime_sys::$name;
    )*};
}

with_status! {
    hipGetDeviceCount(*mut c_int);
    hipGetDeviceProperties(*mut hipDeviceProp_t, c_int);
    hipSetDevice(c_int);
    hipDeviceSynchronize();
    hipMalloc(*mut *mut c_void, usize);
    hipFree(*mut c_void);
    hipMemsetD8(*mut c_void, c_uchar, usize);
    hipMemcpyHtoD(*mut c_void, *mut c_void, usize);
    hipMemcpyDtoH(*mut c_void, *mut c_void, usize);
    hipModuleLoadData(*mut hipModule_t, *const c_void);
    hipModuleUnload(hipModule_t);
    hipModuleGetFunction(*mut hipFunction_t, hipModule_t, *const c_char);
    hipModuleLaunchKernel(
        hipFunction_t, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, hipStream_t, *mut *mut c_void, *mut *mut c_void
    );
    hipEventCreate(*mut hipEvent_t);
    hipEventDestroy(hipEvent_t);
    hipEventRecord(hipEvent_t, hipStream_t);
    hipEventSynchronize(hipEvent_t);
    hipEventElapsedTime(*mut f32, hipEvent_t, hipEvent_t);
}

unsafe extern "C" {
    pub(super) fn hipGetErrorName(status: Status) -> *const c_char;
}

/// Calls a HIP function, and turns its result into a `Result` that names it.
macro_rules! hip {
    ($name:ident($($argument:expr),* $(,)?)) => {
        $crate::hip::ffi::$name($($argument),*).check(stringify!($name))
    };
}
pub(super) use hip;
