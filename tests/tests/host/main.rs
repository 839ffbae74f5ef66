//! The host side, through its real interfaces: `libsqttroctx.so`, the `sqtt-runtime` crate, `record` and `report`.
//! The stand-ins in `tests/stand-ins` take the place of the GPU and of rocprofv3.

mod flags;
mod launch_log;
mod profiler_files;
mod record;
mod roctx;
mod rust_crate;
mod seeds;
mod selection;
mod support;
mod ties;
