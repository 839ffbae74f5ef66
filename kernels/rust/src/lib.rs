//! Evaluates a polynomial at one point a thread. Build it with `scripts/rust-kernel.sh`.

#![no_std]
#![feature(abi_gpu_kernel, stdarch_amdgpu)]

use core::arch::amdgpu::{workgroup_id_x, workitem_id_x};

use sqtt_device::{data, point, scope};

const BLOCK: u32 = 64;

fn horner(coefficients: &[f32], x: f32) -> f32 {
    if coefficients.is_empty() {
        point!("no terms");
        return 0.0;
    }
    let mut sum = 0.0;
    for coefficient in coefficients {
        scope!("term");
        sum = sum * x + coefficient;
    }
    sum
}

/// # Safety
/// `values` holds a number for each thread of the grid, and `coefficients` holds `terms` numbers.
#[unsafe(no_mangle)]
pub unsafe extern "gpu-kernel" fn evaluate(values: *mut f32, coefficients: *const f32, terms: u32) {
    let index = (workgroup_id_x() * BLOCK + workitem_id_x()) as usize;
    // SAFETY: the caller promises both lengths, and each thread has an index of its own.
    let (value, coefficients) =
        unsafe { (&mut *values.add(index), core::slice::from_raw_parts(coefficients, terms as usize)) };
    data!("terms", terms);
    let result = {
        scope!("compute");
        horner(coefficients, *value)
    };
    scope!("store");
    *value = result;
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    core::arch::amdgpu::endpgm()
}
