//! Launches the `marker` workload inside a range and a capture window.
//!
//! ```sh
//! hipcc $(sqtt-markers flags) kernels/marker.hip -o app
//! cargo build --release -p sqtt-runtime --features hip --example launch_marker
//! sqtt-markers record --selected-regions --program app -- target/release/examples/launch_marker app
//! ```

use std::path::Path;
use std::process::ExitCode;

use sqtt_runtime::hip::{Device, Error, Shape};
use sqtt_runtime::{CaptureWindow, Range};

const THREADS: u32 = 256;
/// Enough workgroups to reach the traced CU of any GPU.
const WORKGROUPS: u32 = 4096;
const PIXELS: u32 = WORKGROUPS * THREADS;

fn run(program: &Path) -> Result<(), Error> {
    sqtt_runtime::pause_until_window();
    let device = Device::open(0)?;
    let module = device.load(program)?;
    let markers = module.id_table().map_or(0, |table| table.markers.len());
    println!("{} ({}), {markers} markers", device.name(), device.target());

    let kernel = module.kernel("brighten")?;
    let image = device.upload(&vec![0.25_f32; PIXELS as usize])?;
    let gains = device.upload(&[1.5_f32, 1.25, 1.0, 3.0])?;
    let shape = Shape::linear(WORKGROUPS, THREADS);
    {
        let _range = Range::push("warm-up");
        kernel.launch(shape, &[&image, &gains, &PIXELS])?;
        device.synchronize()?;
    }
    let took = {
        let _window = CaptureWindow::open();
        let _range = Range::push("brighten");
        kernel.time(shape, &[&image, &gains, &PIXELS])?
    };
    println!("brighten took {took:?}; the image starts with {:?}", &image.download()?[..4]);
    Ok(())
}

fn main() -> ExitCode {
    let program = std::env::args_os().nth(1).unwrap_or_else(|| "app".into());
    match run(program.as_ref()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("launch_marker: {error}");
            ExitCode::FAILURE
        }
    }
}
