//! Raw thread traces: the `.att` files of `rocprofv3 --att`.

mod event;
mod instruction;
mod summary;
mod wave;

pub use event::{CodeObject, Entry, EventSink, LOCATIONS, Location, RealTime, ShaderData, WaveStart};
pub use instruction::{Category, Cycles, Instruction};
pub use summary::{Damage, Error, Summary};
pub use wave::{Ending, Record, WaveEnd, WaveSink};
