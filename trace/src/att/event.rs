//! What a trace says, in the order of the stream.

/// The largest [`Location::index`], plus one.
pub const LOCATIONS: usize = 1 << 12;

/// Where a wave lives in one shader engine. One wave lives there at a time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    /// The CU on gfx9. Later it is `wgp | shader_array << 7`, as in AMD's outputs.
    pub cu: u8,
    /// The SIMD, 0 to 3.
    pub simd: u8,
    /// The wave slot: 0 to 9 on gfx9, up to 31 later.
    pub slot: u8,
}

impl Location {
    /// A dense number below [`LOCATIONS`], for tables of live waves.
    #[inline]
    pub const fn index(self) -> usize {
        let cu = (self.cu & 15 | self.cu >> 7 << 4) as usize;
        cu << 7 | (self.simd as usize & 3) << 5 | self.slot as usize & 31
    }
}

/// A code object that the profiler announced in the stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodeObject {
    /// The number in the name of its file, `*_code_object_id_<id>.out`.
    pub id: u64,
    /// Where the GPU sees it.
    pub load_address: u64,
    /// Its loaded size in bytes.
    pub size: u64,
    /// Whether it was loaded before the trace began. Only then does it also name earlier waves.
    pub preloaded: bool,
}

/// The first instruction of a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Entry {
    /// The [`CodeObject::id`] that holds it, if one was announced.
    pub code_object: Option<u64>,
    /// An ELF address in that code object; without one, the absolute address. It can lie inside the
    /// kernel's symbol rather than at its start.
    pub address: u64,
}

/// A wave begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaveStart {
    /// Shader cycles from the start of the file, like every time in this module.
    pub time: u64,
    /// Where it lives.
    pub location: Location,
    /// What it runs.
    pub entry: Entry,
    /// Which of the file's dispatches it belongs to, from 1. It is 0 if that began before the trace.
    pub dispatch: u32,
}

/// One word from `s_ttracedata` or `s_ttracedata_imm`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShaderData {
    /// When the word reached the trace, which can be after its wave ended.
    pub time: u64,
    /// Who sent it.
    pub location: Location,
    /// A marker word or a payload word.
    pub value: u32,
    /// Whether it is the 8-bit form, which never carries a clock. gfx9 has none.
    pub short: bool,
}

/// A reading of the constant-rate counter that all shader engines share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RealTime {
    /// When it was read.
    pub time: u64,
    /// The counter, which runs at [`Summary::real_time_hz`](super::Summary::real_time_hz).
    pub ticks: u64,
}

/// Receives the events of [`Trace::events`](super::Trace::events), in the order of the stream.
#[expect(unused_variables, reason = "the default methods ignore their event")]
pub trait EventSink {
    /// A wave begins. Its entry is resolved against the code objects announced so far.
    fn wave_start(&mut self, start: WaveStart) {}
    /// A wave ends. Its start may lie before the trace.
    fn wave_end(&mut self, time: u64, location: Location) {}
    /// A wave sent a word.
    fn shader_data(&mut self, data: ShaderData) {}
    /// The hardware dropped tokens: what is known about live waves is void.
    fn packets_lost(&mut self, time: u64) {}
    /// The real-time counter was read.
    fn real_time(&mut self, sample: RealTime) {}
    /// `bytes` more of the file have been decoded. The calls add up to its length.
    fn progress(&mut self, bytes: u64) {}
}

/// Ignores every event, for callers that want only the [`Summary`](super::Summary).
impl EventSink for () {}
