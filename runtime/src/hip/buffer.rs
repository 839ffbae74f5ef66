//! Device memory.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr;

use super::ffi::{self, hip};
use super::{Device, Error};

/// A type that can be copied to and from a GPU as bytes.
///
/// # Safety
/// Every bit pattern must be a value of the type, and it must have no padding and hold no pointer.
pub unsafe trait Plain: Copy + 'static {}

macro_rules! plain {
    ($($number:ty)*) => {$(
        // SAFETY: a primitive number.
        unsafe impl Plain for $number {}
    )*};
}
plain!(u8 i8 u16 i16 u32 i32 u64 i64 usize isize f32 f64);

// SAFETY: an array adds no padding.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}

/// An array on a GPU, freed when it is dropped. Kernels may write it while it is shared, as through a `Cell`.
#[derive(Debug)]
pub struct Buffer<'device, T> {
    pub(super) device: &'device Device,
    pub(super) address: *mut c_void,
    length: usize,
    element: PhantomData<T>,
}

// SAFETY: device memory belongs to no thread, and each call selects the device first.
unsafe impl<T: Plain> Send for Buffer<'_, T> {}

impl Device {
    fn allocate<T: Plain>(&self, length: usize) -> Result<Buffer<'_, T>, Error> {
        let too_large = || Error::Mismatch(format!("{length} elements of {} bytes are too many", size_of::<T>()));
        let bytes = length.checked_mul(size_of::<T>()).ok_or_else(too_large)?;
        self.select()?;
        let mut address = ptr::null_mut();
        // SAFETY: `address` is valid to write. An empty buffer gets a byte, so that HIP accepts its address.
        unsafe { hip!(hipMalloc(&raw mut address, bytes.max(1)))? };
        Ok(Buffer { device: self, address, length, element: PhantomData })
    }

    /// A buffer of so many zeros.
    pub fn zeros<T: Plain>(&self, length: usize) -> Result<Buffer<'_, T>, Error> {
        let buffer = self.allocate(length)?;
        // SAFETY: the range is the new allocation.
        unsafe { hip!(hipMemsetD8(buffer.address, 0, buffer.bytes()))? };
        Ok(buffer)
    }

    /// A buffer with a copy of `values`.
    pub fn upload<T: Plain>(&self, values: &[T]) -> Result<Buffer<'_, T>, Error> {
        let buffer = self.allocate(values.len())?;
        // SAFETY: both ranges have this size, and HIP only reads the host's, before it returns.
        unsafe { hip!(hipMemcpyHtoD(buffer.address, values.as_ptr().cast_mut().cast(), buffer.bytes()))? };
        Ok(buffer)
    }
}

impl<T: Plain> Buffer<'_, T> {
    fn bytes(&self) -> usize {
        self.length * size_of::<T>()
    }

    /// Waits for earlier launches, and copies the buffer to the host.
    pub fn download(&self) -> Result<Vec<T>, Error> {
        self.device.select()?;
        // SAFETY: every bit pattern is a `T`.
        let mut values: Vec<T> = vec![unsafe { std::mem::zeroed() }; self.length];
        // SAFETY: both ranges have this size, and HIP has written the host's when it returns.
        unsafe { hip!(hipMemcpyDtoH(values.as_mut_ptr().cast(), self.address, self.bytes()))? };
        Ok(values)
    }
}

impl<T> Drop for Buffer<'_, T> {
    fn drop(&mut self) {
        // SAFETY: the address came from `hipMalloc`. `hipFree` first waits for the kernels that may use it.
        unsafe { ffi::hipFree(self.address) };
    }
}
