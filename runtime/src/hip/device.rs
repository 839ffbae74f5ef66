//! One GPU.

use std::ffi::{c_char, c_int};

use super::ffi::{self, hip, hipDeviceProp_t};
use super::{Error, Status};

/// A GPU. Each call selects it for the calling thread first, so devices can be mixed freely.
#[derive(Clone, Debug)]
pub struct Device {
    index: c_int,
    name: String,
    target: String,
}

fn text(characters: &[c_char]) -> String {
    let bytes: Vec<u8> = characters.iter().map(|&character| character as u8).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}

impl Device {
    /// How many GPUs HIP sees.
    pub fn count() -> Result<u32, Error> {
        let mut count = 0;
        // SAFETY: `count` is valid to write.
        match unsafe { ffi::hipGetDeviceCount(&raw mut count) } {
            Status::NO_DEVICE => Ok(0),
            status => status.check("hipGetDeviceCount").map(|()| count.unsigned_abs()),
        }
    }

    /// The GPU with this index, from 0.
    pub fn open(index: u32) -> Result<Self, Error> {
        match Self::count()? {
            0 => return Err(Error::NoGpu),
            count if index >= count => {
                return Err(Error::Mismatch(format!("there is no GPU {index}: HIP sees {count}")));
            }
            _ => {}
        }
        let index = index.cast_signed();
        // Later releases keep this structure under this function's name. The second is room for what they appended.
        let mut properties = [hipDeviceProp_t::default(); 2];
        // SAFETY: the pointer is valid to write, and the structure holds only numbers and pointers.
        unsafe { hip!(hipGetDeviceProperties(properties.as_mut_ptr(), index))? };
        Ok(Self { index, name: text(&properties[0].name), target: text(&properties[0].gcnArchName) })
    }

    /// The product name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The processor with its features, such as `gfx942:sramecc+:xnack-`.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// Waits for everything that was launched, and gives the error of a kernel that failed.
    pub fn synchronize(&self) -> Result<(), Error> {
        self.select()?;
        // SAFETY: no precondition.
        unsafe { hip!(hipDeviceSynchronize()) }
    }

    pub(super) fn select(&self) -> Result<(), Error> {
        // SAFETY: no precondition.
        unsafe { hip!(hipSetDevice(self.index)) }
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        self.index == other.index
    }
}
