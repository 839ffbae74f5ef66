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

struct Starts(Vec<WaveStart>);

impl EventSink for Starts {
    fn wave_start(&mut self, start: WaveStart) {
        self.0.push(start);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn markers_spliced_into_real_traces_come_out_as_scopes() {
    for (target, engine) in [("gfx950", "0_0"), ("gfx1100", "0_0"), ("gfx1200", "1_1")] {
        let real = paths::shared(&format!("data/traces/{target}-gemm/tinygrad_0_shader_engine_{engine}.att"));
        let (bytes, mut starts) = (fs::read(real).unwrap(), Starts(Vec::new()));
        Trace::from_bytes(&bytes).unwrap().events(&mut starts).unwrap();
        let words = starts.0.iter().flat_map(|&WaveStart { time, location, .. }| {
            let sent = [(8, OUTER), (20, INNER), (60, EXIT), (108, EXIT)];
            sent.map(|(after, value)| ShaderData { time: time + after, location, value, short: false })
        });
        let folder = TempDir::new().unwrap();
        let trace = folder.path().join("spliced.att");
        fs::write(&trace, att::splice(&bytes, &Vec::from_iter(words)).unwrap()).unwrap();
        let program = object_with(target, Some("K:k\nU:1:outer\nU:2:inner\n"));
        let report = report(&trace, &format!("--program {}", program.path().display()));
        let figures = list(&report["scopes"]).iter().map(|row| [&row["count"], &row["total_cycles"]]);
        let waves = starts.0.len();
        assert_eq!(Vec::from_iter(figures), [[waves, 100 * waves], [waves, 40 * waves]], "{target}");
        assert!(waves > 0 && problems(&report).is_empty(), "{target}: {report}");
    }
}
