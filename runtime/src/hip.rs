//! Enough of HIP to run a kernel: pick a device, load a code object, allocate, launch and time.
//!
//! ```no_run
//! use sqtt_runtime::hip::{Device, Shape};
//!
//! let device = Device::open(0)?;
//! let module = device.load("app".as_ref())?;
//! let values = device.upload(&[1.0_f32; 256])?;
//! let took = module.kernel("scale")?.time(Shape::linear(1, 256), &[&values, &2.0_f32])?;
//! println!("{took:?}: {:?}", values.download()?);
//! # Ok::<(), sqtt_runtime::hip::Error>(())
//! ```
//!
//! A kernel is given only device buffers and numbers, checked against its parameters, so no call here can
//! corrupt the host's memory by itself. What the kernel's own code does is outside Rust's guarantees.

mod buffer;
mod device;
mod error;
mod ffi;
mod kernel;
mod module;
mod parameters;

pub use buffer::{Buffer, Plain};
pub use device::Device;
pub use error::{Error, Status};
pub use kernel::{Argument, Kernel, Shape};
pub use module::Module;
