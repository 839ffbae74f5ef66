//! Any bytes as a raw trace: the ways to read it agree, and every wave's cycles add up to its life.

#![no_main]

use sqtt_trace::att::{Record, Trace, WaveEnd, WaveSink, WaveStart};

#[derive(Default)]
struct Checker {
    finished: u64,
    records: u64,
    bytes: u64,
}

impl WaveSink for Checker {
    /// The wave's start, and the cycles accounted for so far.
    type Wave = (u64, u64);
    const DETAIL: bool = true;

    fn begin(&mut self, start: WaveStart) -> Self::Wave {
        (start.time, 0)
    }

    fn record(&mut self, (_, accounted): &mut Self::Wave, record: Record<'_>) {
        self.records += 1;
        if let Some(cycles) = record.cycles {
            assert!(cycles.total() >= *accounted);
            *accounted = cycles.total();
        }
    }

    fn finish(&mut self, (start, _): Self::Wave, end: WaveEnd<'_>) {
        self.finished += 1;
        assert!(end.cycles.map_or(end.time >= start, |cycles| cycles.total() == end.time - start));
    }

    fn progress(&mut self, bytes: u64) {
        self.bytes += bytes;
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Now and then repeat the end, to reach what only long waves and many windows do.
    let repeats = if bytes.len() % 64 == 0 { 3000 } else { 0 };
    let bytes = [bytes, &bytes[bytes.len().saturating_sub(24)..].repeat(repeats)].concat();
    let Ok(trace) = Trace::from_bytes(&bytes) else { return };
    let mut checker = Checker::default();
    let summary = trace.waves(&mut checker).expect("memory is readable");
    assert_eq!(summary, trace.events(&mut ()).expect("memory is readable"));
    assert_eq!(checker.finished, summary.waves_started);
    assert_eq!(checker.records + summary.records_without_wave, summary.records);
    assert_eq!(checker.bytes, trace.size());
});
