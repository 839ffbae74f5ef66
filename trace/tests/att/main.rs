//! The raw decoder and the trace writer.

mod bad_input;
mod captures;
mod collect;
mod detail;
mod round_trip;
mod tokens;
