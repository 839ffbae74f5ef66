//! Real captures. None has a marker, so markers are spliced in.

use std::fs;

use serde_json::Value;
use sqtt_tests::paths;
use sqtt_trace::att::{self, EventSink, ShaderData, Trace, WaveStart};
use tempfile::TempDir;

use crate::support::*;

#[test]
#[ignore = "needs ../shared"]
fn amds_decoding_and_the_raw_trace_give_one_report() {
    let folder = paths::shared("data/traces/gfx950-rocprofv3");
    let raw = report(&folder, "--dispatch 6");
    let decoded = report(folder.join("ui_output_agent_26423_dispatch_6"), "");
    assert_eq!(raw["kernels"][0]["name"], "__amd_rocclr_fillBufferAligned");
    for key in ["name", "waves", "detailed_waves", "wave_cycles", "root"] {
        assert_eq!(raw["kernels"][0][key], decoded["kernels"][0][key], "{key}");
    }
    let whole = report(&folder, "");
    let waves = list(&whole["kernels"]).iter().map(|kernel| &kernel["waves"]);
    assert_eq!(
        (Vec::from_iter(waves), problems(&whole)),
        (vec![&4096.into(), &3840.into(), &Value::from(32)], String::new())
    );
    assert!(whole["kernels"][0]["name"].as_str().unwrap().contains("elementwise_kernel"));
}

#[derive(Default)]
struct Events {
    starts: Vec<WaveStart>,
    words: Vec<ShaderData>,
}

fn events(trace: &[u8]) -> Events {
    let mut events = Events::default();
    Trace::from_bytes(trace).unwrap().events(&mut events).unwrap();
    events
}

impl EventSink for Events {
    fn wave_start(&mut self, start: WaveStart) {
        self.starts.push(start);
    }

    fn shader_data(&mut self, word: ShaderData) {
        self.words.push(word);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn markers_spliced_into_real_traces_come_out_as_scopes() {
    for (target, engine) in [("gfx950", "0_0"), ("gfx1100", "0_0"), ("gfx1200", "1_1")] {
        let real = paths::shared(&format!("data/traces/{target}-gemm/tinygrad_0_shader_engine_{engine}.att"));
        let bytes = fs::read(real).unwrap();
        let starts = events(&bytes).starts;
        let words = starts.iter().flat_map(|&WaveStart { time, location, .. }| {
            let sent = [(8, OUTER), (20, INNER), (60, EXIT), (108, EXIT)];
            sent.map(|(after, value)| ShaderData { time: time + after, location, value, short: false })
        });
        let folder = TempDir::new().unwrap();
        let trace = folder.path().join("spliced.att");
        let spliced = att::splice(&bytes, &Vec::from_iter(words)).unwrap();
        fs::write(&trace, &spliced).unwrap();
        // A spliced word takes the time of a real token, so the sums come from the words as they landed.
        let mut landed = events(&spliced).words;
        landed.sort_by_key(|word| word.location);
        let sum =
            |enter: usize, exit: usize| landed.chunks(4).map(|wave| wave[exit].time - wave[enter].time).sum::<u64>();
        let program = object_with(target, Some("K:k\nU:1:outer\nU:2:inner\n"));
        let report = report(&trace, &format!("--program {}", program.path().display()));
        let figures = list(&report["scopes"]).iter().map(|row| [&row["count"], &row["total_cycles"]]);
        let waves = starts.len() as u64;
        assert_eq!(Vec::from_iter(figures), [[waves, sum(0, 3)], [waves, sum(1, 2)]], "{target}");
        assert!(sum(1, 2) > 0 && problems(&report).is_empty(), "{target}: {report}");
    }
}
