//! Each way to launch a kernel, reduced to a [`Request`].

use std::ffi::{c_int, c_uint};

use sqtt_launch_log::Geometry;

use super::{Opaque, PER_THREAD_STREAM, SUCCESS, interpose};
use crate::config::CONFIG;
use crate::launch::{Request, Shape, Target, intercept};
use crate::thread;

#[repr(C)]
#[derive(Clone, Copy)]
struct Dim3([u32; 3]);

/// `hipLaunchParams`.
#[repr(C)]
struct HostLaunch {
    kernel: Opaque,
    grid: Dim3,
    block: Dim3,
    arguments: Opaque,
    shared_bytes: usize,
    stream: Opaque,
}

/// `hipFunctionLaunchParams`.
#[repr(C)]
struct ModuleLaunch {
    function: Opaque,
    config: ModuleConfig,
    arguments: Opaque,
}

/// The start of `hipLaunchConfig_t`.
#[repr(C)]
struct HostConfig {
    grid: Dim3,
    block: Dim3,
    shared_bytes: usize,
    stream: Opaque,
}

/// The start of `HIP_LAUNCH_CONFIG`.
#[repr(C)]
struct ModuleConfig {
    grid: Dim3,
    block: Dim3,
    shared_bytes: c_uint,
    stream: Opaque,
}

fn shape(grid: Dim3, block: Dim3, shared_bytes: usize, stream: Opaque) -> Shape {
    let geometry = Geometry { grid: grid.0, block: block.0 };
    Shape { geometry, shared_bytes: shared_bytes as u64, stream: stream as usize }
}

/// In the `_spt` functions the null stream means the thread's own.
fn per_thread(stream: Opaque) -> Opaque {
    if stream.is_null() { PER_THREAD_STREAM as Opaque } else { stream }
}

fn host(kernel: Opaque, shape: Shape) -> [Request; 1] {
    [(Target::Host(kernel as usize), shape)]
}

fn module(function: Opaque, shape: Shape) -> [Request; 1] {
    [(Target::Module(function as usize), shape)]
}

fn module_by_threads(function: Opaque, threads: [u32; 3], block: [u32; 3], lds: usize, stream: Opaque) -> [Request; 1] {
    module(function, shape(Dim3(Geometry::from_threads(threads, block).grid), Dim3(block), lds, stream))
}

fn graph(stream: Opaque) -> [Request; 1] {
    [(Target::Graph, Shape { stream: stream as usize, ..Shape::default() })]
}

impl ModuleConfig {
    fn shape(&self) -> Shape {
        shape(self.grid, self.block, self.shared_bytes as usize, self.stream)
    }
}

/// One request for each device of a multi-device launch.
unsafe fn per_device<Launch>(list: *const Launch, count: i64, request: fn(&Launch) -> [Request; 1]) -> Vec<Request> {
    /// HIP refuses a count above its number of devices without reading the list.
    const MAX_DEVICES: i64 = 256;
    if list.is_null() || !(1..=MAX_DEVICES).contains(&count) {
        return Vec::new();
    }
    // SAFETY: the module's contract.
    unsafe { std::slice::from_raw_parts(list, count as usize) }.iter().flat_map(request).collect()
}

unsafe fn host_per_device(list: *const HostLaunch, count: c_int) -> Vec<Request> {
    let request = |one: &HostLaunch| host(one.kernel, shape(one.grid, one.block, one.shared_bytes, one.stream));
    // SAFETY: the module's contract.
    unsafe { per_device(list, count.into(), request) }
}

/// Defines the functions that take a host handle and a shape, then any further arguments.
macro_rules! by_handle {
    ($($name:ident($lds:ty, $map_stream:path $(, $more:ident: $type:ty)*);)*) => {
        interpose! {$(
            fn $name(kernel: Opaque, grid: Dim3, block: Dim3, arguments: Opaque, lds: $lds, stream: Opaque $(, $more: $type)*)
                |call| intercept(|| host(kernel, shape(grid, block, lds as usize, $map_stream(stream))), call);
        )*}
    };
}

by_handle! {
    hipLaunchKernel(usize, std::convert::identity);
    hipLaunchKernel_spt(usize, per_thread);
    hipExtLaunchKernel(usize, std::convert::identity, start: Opaque, stop: Opaque, flags: c_int);
    hipLaunchCooperativeKernel(c_uint, std::convert::identity);
    hipLaunchCooperativeKernel_spt(c_uint, per_thread);
}

/// Defines the module functions that count the grid in threads.
macro_rules! by_threads {
    ($($name:ident($($more:ident: $type:ty),*);)*) => {
        interpose! {$(
            fn $name(
                function: Opaque, x: u32, y: u32, z: u32, block_x: u32, block_y: u32, block_z: u32, lds: usize,
                stream: Opaque, arguments: Opaque, extra: Opaque, start: Opaque, stop: Opaque $(, $more: $type)*
            ) |call| intercept(|| module_by_threads(function, [x, y, z], [block_x, block_y, block_z], lds, stream), call);
        )*}
    };
}

// HIP 5 exports them under their C++ names.
by_threads! {
    hipExtModuleLaunchKernel(flags: u32);
    _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j(flags: u32);
    hipHccModuleLaunchKernel();
    _Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_();
}

/// Defines the module functions that count the grid in workgroups.
macro_rules! by_workgroups {
    ($($name:ident($($more:ident),*);)*) => {
        interpose! {$(
            fn $name(
                function: Opaque, x: u32, y: u32, z: u32, block_x: u32, block_y: u32, block_z: u32, lds: c_uint,
                stream: Opaque, arguments: Opaque $(, $more: Opaque)*
            ) |call| {
                let (grid, block) = (Dim3([x, y, z]), Dim3([block_x, block_y, block_z]));
                intercept(|| module(function, shape(grid, block, lds as usize, stream)), call)
            };
        )*}
    };
}

by_workgroups! {
    hipModuleLaunchKernel(extra);
    hipModuleLaunchCooperativeKernel();
}

interpose! {
    fn hipLaunchKernelExC(config: *const HostConfig, kernel: Opaque, arguments: Opaque) |call| {
        // SAFETY: the module's contract.
        let given = unsafe { config.as_ref() }.map(|it| shape(it.grid, it.block, it.shared_bytes, it.stream));
        intercept(|| host(kernel, given.unwrap_or_default()), call)
    };
    fn hipDrvLaunchKernelEx(config: *const ModuleConfig, function: Opaque, arguments: Opaque, extra: Opaque) |call| {
        // SAFETY: the module's contract.
        let given = unsafe { config.as_ref() }.map(ModuleConfig::shape);
        intercept(|| module(function, given.unwrap_or_default()), call)
    };
    fn hipLaunchCooperativeKernelMultiDevice(list: *const HostLaunch, count: c_int, flags: c_uint) |call| {
        // SAFETY: the module's contract.
        intercept(|| unsafe { host_per_device(list, count) }, call)
    };
    fn hipExtLaunchMultiKernelMultiDevice(list: *const HostLaunch, count: c_int, flags: c_uint) |call| {
        // SAFETY: the module's contract.
        intercept(|| unsafe { host_per_device(list, count) }, call)
    };
    fn hipModuleLaunchCooperativeKernelMultiDevice(list: *const ModuleLaunch, count: c_uint, flags: c_uint) |call| {
        // SAFETY: the module's contract.
        intercept(|| unsafe { per_device(list, count.into(), |one| module(one.function, one.config.shape())) }, call)
    };
    fn hipConfigureCall(grid: Dim3, block: Dim3, lds: usize, stream: Opaque) |call| {
        let status = call();
        if status == SUCCESS && CONFIG.logs() {
            thread::with(|thread| thread.configured.borrow_mut().push(shape(grid, block, lds, stream)));
        }
        status
    };
    fn hipLaunchByPtr(kernel: Opaque) |call| {
        intercept(|| host(kernel, thread::with(|thread| thread.configured.borrow_mut().pop()).unwrap_or_default()), call)
    };
    fn hipGraphLaunch(executable: Opaque, stream: Opaque) |call| intercept(|| graph(stream), call);
    fn hipGraphLaunch_spt(executable: Opaque, stream: Opaque) |call| intercept(|| graph(per_thread(stream)), call);
}
