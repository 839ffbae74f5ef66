//! The decoder's speed on one core, beside `md5sum` of the same file and tinygrad's decoder.
//!
//! Real captures are read from `../shared` if it is there. An argument keeps the inputs whose name contains it.

use std::path::Path;
use std::process::{Command, Stdio};

use fastrand::Rng;
use sqtt_tests::synthetic::random_instructions;
use sqtt_trace::att::*;

/// Smaller inputs are repeated up to this size, so that starting `md5sum` does not count.
const BYTES: usize = 32 << 20;
const RUNS: usize = 5;

/// Recorded for tinygrad 0.14.0 (tokens only, Python 3.11, one core of an AMD EPYC), in MB/s.
fn tinygrad_rate(family: Family) -> f64 {
    if family == Family::Gfx9 { 1.8 } else { 1.0 }
}

/// The CPU time of this process and of the children that it has waited for.
fn cpu_seconds() -> f64 {
    let of = |who| {
        // SAFETY: all zeros is a valid `rusage`, and `getrusage` writes only to it.
        let usage = unsafe {
            let mut usage = std::mem::zeroed();
            libc::getrusage(who, &mut usage);
            usage
        };
        [usage.ru_utime, usage.ru_stime].map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6).iter().sum::<f64>()
    };
    of(libc::RUSAGE_SELF) + of(libc::RUSAGE_CHILDREN)
}

fn megabytes_a_second(bytes: u64, mut work: impl FnMut()) -> f64 {
    let seconds = (0..RUNS).map(|_| {
        let start = cpu_seconds();
        work();
        cpu_seconds() - start
    });
    bytes as f64 / 1e6 / seconds.fold(f64::MAX, f64::min)
}

/// Uses every field of every wave and word, so that none is optimised away.
struct Checksum<const DETAIL: bool>(u64);

impl<const DETAIL: bool> WaveSink for Checksum<DETAIL> {
    type Wave = u64;
    const DETAIL: bool = DETAIL;

    fn begin(&mut self, start: WaveStart) -> u64 {
        start.time ^ start.entry.address ^ start.location.index() as u64
    }

    fn record(&mut self, wave: &mut u64, record: Record<'_>) {
        *wave = wave.rotate_left(1) ^ record.time ^ u64::from(record.value);
        std::hint::black_box(record.cycles);
    }

    fn instructions(&mut self, _: &mut u64, instructions: &[Instruction]) {
        std::hint::black_box(instructions);
    }

    fn finish(&mut self, wave: u64, end: WaveEnd<'_>) {
        self.0 ^= wave ^ std::hint::black_box(end).time;
    }
}

fn decode<const DETAIL: bool>(path: &Path) {
    let mut checksum = Checksum::<DETAIL>(0);
    let summary = Trace::open(path).and_then(|trace| trace.waves(&mut checksum)).expect("the input is readable");
    assert!(summary.is_complete() && summary.waves_ended > 0, "{summary:?}");
    std::hint::black_box(checksum.0);
}

/// Repeats the tokens of a trace after its header.
fn repeated(bytes: &[u8]) -> Vec<u8> {
    let trace = Trace::from_bytes(bytes).expect("the input is a trace");
    let mut end = trace.size();
    if trace.events(&mut ()).is_ok_and(|summary| summary.cut_last_token) {
        let note_whole_bytes = |token: Token| end = if token.nibble.is_multiple_of(2) { token.nibble / 2 } else { end };
        trace.tokens(note_whole_bytes).expect("memory is readable");
    }
    let (header, tokens) = bytes[..end as usize].split_at(8);
    [header, &tokens.repeat(BYTES.div_ceil(tokens.len()))].concat()
}

/// Waves on two CUs that send a word for every `instructions_a_word` instructions, at random times.
fn synthetic(family: Family, instructions_a_word: u32) -> Vec<u8> {
    use Category::*;
    let (mut rng, mut writer) = (Rng::with_seed(1), Writer::new(family, Location::default()));
    writer.code_object(0, CodeObject { id: 1, load_address: 1 << 40, size: 4096, preloaded: true });
    writer.dispatch(0, 1 << 40);
    for seat in 0..64 {
        let (location, mut time) = (Location { cu: seat / 32, simd: seat / 8 % 4, slot: seat % 8 }, 0);
        for _ in 0..8 {
            writer.wave_start(time, location);
            for _ in 0..4000 / (1 + instructions_a_word / 4) {
                time = random_instructions(&mut writer, &mut rng, location, time, instructions_a_word) + rng.u64(8..48);
                if instructions_a_word > 0 {
                    writer.instruction(time, location, Message, 0);
                }
                let short = rng.u8(..4) != 0;
                writer.shader_data(ShaderData { time, location, value: rng.u32(..) >> (24 * u32::from(short)), short });
            }
            time += 100;
            writer.wave_end(time, location);
        }
    }
    writer.finish()
}

fn measure(name: &str, bytes: &[u8]) {
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    let (path, bytes) = (file.path(), repeated(bytes));
    std::fs::write(path, &bytes).expect("room for the input");
    let trace = Trace::open(path).expect("the input is a trace");
    let md5sum = megabytes_a_second(trace.size(), || {
        assert!(Command::new("md5sum").arg(path).stdout(Stdio::null()).status().expect("md5sum").success());
    });
    let waves = megabytes_a_second(trace.size(), || decode::<false>(path));
    let detail = megabytes_a_second(trace.size(), || decode::<true>(path));
    let (to_md5sum, tinygrad) = (waves / md5sum, tinygrad_rate(trace.family()));
    let to_tinygrad = detail / tinygrad;
    println!("{name:<34}{md5sum:>8.0}{waves:>13.0}{to_md5sum:>10.2}{detail:>14.0}{tinygrad:>10.1}{to_tinygrad:>12.0}");
}

fn main() {
    let only = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    println!("Decoder, MB/s of one core's CPU time. Each input is repeated to 32 MiB and read from a file.");
    println!("Goals: waves and words at 1 x md5sum on gfx950 and 0.5 x on RDNA; instructions at 100 x tinygrad.");
    println!("input                               md5sum  waves+words  x md5sum  instructions  tinygrad  x tinygrad");
    let real = [
        ("gfx950, real", "gfx950-rocprofv3/382_26423_shader_engine_0_5.att"),
        ("gfx950, real, short waves", "gfx950-rocprofv3/382_26423_shader_engine_0_2.att"),
        ("gfx1100, real", "gfx1100-gemm-large/tinygrad_0_shader_engine_0_12.att"),
        ("gfx1100, real, short waves", "gfx1100-gemm/tinygrad_0_shader_engine_0_0.att"),
        ("gfx1200, real", "gfx1200-gemm-large/tinygrad_0_shader_engine_0_4.att"),
    ];
    for (name, file) in real.into_iter().filter(|(name, _)| name.contains(&only)) {
        match std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data/traces").join(file)) {
            Ok(bytes) => measure(name, &bytes),
            Err(error) => println!("{name:<34}  not measured: ../shared/data/traces/{file}: {error}"),
        }
    }
    for family in [Family::Gfx9, Family::Gfx11, Family::Gfx12] {
        for (kind, instructions_a_word) in [("mixed", 40), ("words only", 0)] {
            let name = format!("{}, synthetic, {kind}", family.name());
            if name.contains(&only) {
                measure(&name, &synthetic(family, instructions_a_word));
            }
        }
    }
}
