//! What can go wrong.

use std::ffi::CStr;
use std::fmt;

use super::ffi;

/// A `hipError_t`. It is a plain number, since each release of HIP adds codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Status(pub u32);

impl Status {
    /// `hipSuccess`.
    pub const SUCCESS: Self = Self(hip_runtime_sys::hipError_t::hipSuccess as u32);
    /// `hipErrorNoDevice`.
    pub const NO_DEVICE: Self = Self(hip_runtime_sys::hipError_t::hipErrorNoDevice as u32);

    pub(super) fn check(self, call: &'static str) -> Result<(), Error> {
        if self == Self::SUCCESS { Ok(()) } else { Err(Error::Hip { call, status: self }) }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: HIP takes any code, and returns null or a static C string.
        let name = unsafe { ffi::hipGetErrorName(*self).as_ref().map(|name| CStr::from_ptr(name)) };
        write!(out, "{} (code {})", name.map_or("an unknown error".into(), CStr::to_string_lossy), self.0)
    }
}

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// HIP sees no GPU.
    #[error("no AMD GPU was found: check that the amdgpu driver is loaded and that this user can open /dev/kfd")]
    NoGpu,
    /// HIP refused a call.
    #[error("{call} failed with {status}")]
    Hip {
        /// The function.
        call: &'static str,
        /// Its result.
        status: Status,
    },
    /// A file with device code could not be read.
    #[error(transparent)]
    Program(#[from] sqtt_trace::program::ProgramError),
    /// The request does not fit the machine, the code object or the kernel. The text says how.
    #[error("{0}")]
    Mismatch(String),
}
