//! Sinks that keep all they are given.

use sqtt_trace::att::*;

pub const HERE: Location = Location { cu: 1, simd: 2, slot: 3 };
pub const WITH_INSTRUCTIONS: [Family; 4] = [Family::Gfx9, Family::Gfx10, Family::Gfx11, Family::Gfx12];

pub fn word(time: u64, location: Location, value: u32) -> ShaderData {
    ShaderData { time, location, value, short: false }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Start(u64, Location),
    End(u64, Location),
    Data(ShaderData),
    Lost(u64),
    Clock(RealTime),
}

#[derive(Default)]
struct Events(Vec<Event>, u64);

impl EventSink for Events {
    fn wave_start(&mut self, start: WaveStart) {
        self.0.push(Event::Start(start.time, start.location));
    }
    fn wave_end(&mut self, time: u64, location: Location) {
        self.0.push(Event::End(time, location));
    }
    fn shader_data(&mut self, data: ShaderData) {
        self.0.push(Event::Data(data));
    }
    fn packets_lost(&mut self, time: u64) {
        self.0.push(Event::Lost(time));
    }
    fn real_time(&mut self, sample: RealTime) {
        self.0.push(Event::Clock(sample));
    }
    fn progress(&mut self, bytes: u64) {
        self.1 += bytes;
    }
}

pub fn events(bytes: &[u8]) -> (Vec<Event>, Summary) {
    let mut events = Events::default();
    let summary = Trace::from_bytes(bytes).unwrap().events(&mut events).unwrap();
    assert_eq!(events.1, bytes.len() as u64, "progress adds up to the file");
    (events.0, summary)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wave {
    pub start: WaveStart,
    pub words: Vec<(u64, u32)>,
    pub at_words: Vec<Cycles>,
    pub instructions: Vec<Instruction>,
    pub end: Option<(u64, Ending)>,
    pub cycles: Option<Cycles>,
}

struct Waves(Vec<Wave>);

impl WaveSink for Waves {
    type Wave = usize;
    const DETAIL: bool = true;

    fn begin(&mut self, start: WaveStart) -> usize {
        self.0.push(Wave { start, words: vec![], at_words: vec![], instructions: vec![], end: None, cycles: None });
        self.0.len() - 1
    }
    fn record(&mut self, wave: &mut usize, record: Record<'_>) {
        self.0[*wave].words.push((record.time, record.value));
        self.0[*wave].at_words.extend(record.cycles);
    }
    fn instructions(&mut self, wave: &mut usize, instructions: &[Instruction]) {
        self.0[*wave].instructions.extend(instructions);
    }
    fn finish(&mut self, wave: usize, end: WaveEnd<'_>) {
        (self.0[wave].end, self.0[wave].cycles) = (Some((end.time, end.ending)), end.cycles.copied());
    }
}

/// The waves in the order of their starts.
pub fn waves(bytes: &[u8]) -> (Vec<Wave>, Summary) {
    let mut waves = Waves(Vec::new());
    let summary = Trace::from_bytes(bytes).unwrap().waves(&mut waves).unwrap();
    assert!(waves.0.iter().all(|wave| wave.end.is_some()), "every wave is finished");
    (waves.0, summary)
}
