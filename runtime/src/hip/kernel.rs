//! Launches and times a kernel, on the null stream.

use std::ffi::c_void;
use std::ptr::{self, null_mut};
use std::time::Duration;

use super::ffi::{self, hip, hipEvent_t, hipFunction_t};
use super::parameters::Parameter;
use super::{Buffer, Device, Error, Plain};

/// The size of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Workgroups in the grid.
    pub grid: [u32; 3],
    /// Threads in a workgroup.
    pub block: [u32; 3],
    /// Dynamic LDS for each workgroup.
    pub shared_bytes: u32,
}

impl Shape {
    /// A row of workgroups of so many threads, without dynamic LDS.
    pub fn linear(workgroups: u32, threads: u32) -> Self {
        Self { grid: [workgroups, 1, 1], block: [threads, 1, 1], shared_bytes: 0 }
    }
}

mod sealed {
    /// The bytes that a kernel receives for an argument.
    pub struct Passed<'value> {
        pub(super) bytes: *const std::ffi::c_void,
        pub(super) parameter: super::Parameter,
        pub(super) device: Option<&'value super::Device>,
    }

    pub trait Pass {
        fn pass(&self) -> Passed<'_>;
    }
}
use sealed::{Pass, Passed};

/// What a kernel can be given: a [`Buffer`] for a pointer, or a [`Plain`] value.
pub trait Argument: Pass {}

impl<T: Pass> Argument for T {}

impl<T: Plain> Pass for T {
    fn pass(&self) -> Passed<'_> {
        Passed {
            bytes: ptr::from_ref(self).cast(),
            parameter: Parameter::Value { bytes: size_of::<T>() },
            device: None,
        }
    }
}

impl<T> Pass for Buffer<'_, T> {
    fn pass(&self) -> Passed<'_> {
        Passed { bytes: ptr::from_ref(&self.address).cast(), parameter: Parameter::Buffer, device: Some(self.device) }
    }
}

/// A kernel of a loaded [`super::Module`].
#[derive(Debug)]
pub struct Kernel<'module> {
    pub(super) device: &'module Device,
    pub(super) handle: hipFunction_t,
    pub(super) name: String,
    pub(super) parameters: Vec<Parameter>,
}

impl Kernel<'_> {
    /// Queues the kernel and returns. Arguments that do not fit its parameters are refused.
    pub fn launch(&self, shape: Shape, arguments: &[&dyn Argument]) -> Result<(), Error> {
        let mut pointers = self.check(arguments)?;
        self.device.select()?;
        let Shape { grid: [x, y, z], block: [block_x, block_y, block_z], shared_bytes } = shape;
        let (function, stream, list) = (self.handle, null_mut(), pointers.as_mut_ptr());
        // SAFETY: there is a pointer to a value of the right size for each parameter. HIP copies them before it returns.
        unsafe {
            hip!(hipModuleLaunchKernel(
                function,
                x,
                y,
                z,
                block_x,
                block_y,
                block_z,
                shared_bytes,
                stream,
                list,
                null_mut()
            ))
        }
    }

    /// Runs the kernel to its end, and gives the time that it took on the GPU.
    pub fn time(&self, shape: Shape, arguments: &[&dyn Argument]) -> Result<Duration, Error> {
        self.device.select()?;
        let (start, end) = (Event::new()?, Event::new()?);
        start.record()?;
        self.launch(shape, arguments)?;
        end.record()?;
        end.since(&start)
    }

    fn check(&self, arguments: &[&dyn Argument]) -> Result<Vec<*mut c_void>, Error> {
        let mismatch = |how: String| Error::Mismatch(format!("{} {how}", self.name));
        if arguments.len() != self.parameters.len() {
            return Err(mismatch(format!("takes {} arguments, not {}", self.parameters.len(), arguments.len())));
        }
        let describe = |parameter| match parameter {
            Parameter::Buffer => "a buffer".to_owned(),
            Parameter::Value { bytes } => format!("a value of {bytes} bytes"),
        };
        let check = |(place, (argument, &wanted)): (usize, (&&dyn Argument, &Parameter))| match argument.pass() {
            Passed { parameter, .. } if parameter != wanted => {
                Err(mismatch(format!("takes {} as argument {place}, not {}", describe(wanted), describe(parameter))))
            }
            Passed { device: Some(device), .. } if !device.is(self.device) => {
                Err(mismatch(format!("runs on another GPU than the buffer in argument {place}")))
            }
            Passed { bytes, .. } => Ok(bytes.cast_mut()),
        };
        (1..).zip(arguments.iter().zip(&self.parameters)).map(check).collect()
    }
}

struct Event(hipEvent_t);

impl Event {
    fn new() -> Result<Self, Error> {
        let mut handle = null_mut();
        // SAFETY: `handle` is valid to write.
        unsafe { hip!(hipEventCreate(&raw mut handle)) }.map(|()| Self(handle))
    }

    fn record(&self) -> Result<(), Error> {
        // SAFETY: the event exists.
        unsafe { hip!(hipEventRecord(self.0, null_mut())) }
    }

    fn since(&self, start: &Self) -> Result<Duration, Error> {
        let mut milliseconds = 0.0;
        // SAFETY: both events exist, and the number is valid to write.
        unsafe {
            hip!(hipEventSynchronize(self.0))?;
            hip!(hipEventElapsedTime(&raw mut milliseconds, start.0, self.0))?;
        }
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1000.0).unwrap_or_default())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event exists.
        unsafe { ffi::hipEventDestroy(self.0) };
    }
}
