//! Raw thread traces: the `.att` files of `rocprofv3 --att`.
//!
//! A [`Trace`] can be read at three levels, each in constant memory:
//!
//! | Method | Gives |
//! |---|---|
//! | [`Trace::waves`] | each wave with its kernel, its words, its instructions and where its cycles went |
//! | [`Trace::events`] | wave starts, wave ends, words, packet loss and real time, in the order of the stream |
//! | [`Trace::tokens`] | every hardware token with its time |
//!
//! [`Writer`] makes synthetic traces, and [`splice`] puts words into real ones.
//!
//! ```
//! use sqtt_trace::att::{EventSink, Family, Location, ShaderData, Trace, Writer};
//!
//! let location = Location { cu: 1, simd: 2, slot: 3 };
//! let mut writer = Writer::new(Family::Gfx12, location);
//! writer.dispatch(0, 0x7f00_0000_1000);
//! writer.wave_start(100, location);
//! writer.shader_data(ShaderData { time: 120, location, value: 6, short: true });
//! writer.shader_data(ShaderData { time: 900, location, value: 1, short: true });
//! writer.wave_end(1000, location);
//! let bytes = writer.finish();
//!
//! struct Words(Vec<(u64, u32)>);
//! impl EventSink for Words {
//!     fn shader_data(&mut self, data: ShaderData) {
//!         self.0.push((data.time, data.value));
//!     }
//! }
//! let mut words = Words(Vec::new());
//! let summary = Trace::from_bytes(&bytes)?.events(&mut words)?;
//! assert_eq!(words.0, [(120, 6), (900, 1)]);
//! assert!(summary.is_complete());
//! # Ok::<(), sqtt_trace::att::Error>(())
//! ```

#![deny(missing_docs)]

mod clock;
mod decoder;
mod detail;
mod encode;
mod event;
mod family;
mod fields;
mod instruction;
mod occupancy;
mod registers;
mod scan;
mod source;
mod splice;
mod summary;
mod token;
mod totals;
mod trace;
mod wave;
mod writer;

pub use detail::explain;
pub use event::{CodeObject, Entry, EventSink, LOCATIONS, Location, RealTime, ShaderData, WaveStart};
pub use family::Family;
pub use instruction::{Category, Cycles, Instruction};
pub use splice::splice;
pub use summary::{Damage, Error, Summary};
pub use token::{Token, TokenKind};
pub use totals::InstructionTotals;
pub use trace::Trace;
pub use wave::{Ending, Record, WaveEnd, WaveSink};
pub use writer::Writer;
