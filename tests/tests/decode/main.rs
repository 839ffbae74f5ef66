//! The `decode` command, and the example that writes a synthetic capture.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use sqtt_tests::json::json;
use sqtt_tests::{failure, output, paths, tool};
use sqtt_trace::att::{Category, Family, Location, ShaderData, Writer};
use tempfile::TempDir;

const HERE: Location = Location { cu: 129, simd: 2, slot: 3 };

fn trace(words: u32) -> Vec<u8> {
    let mut writer = Writer::new(Family::Gfx11, HERE);
    writer.wave_start(100, HERE);
    writer.instruction(150, HERE, Category::Lds, 20);
    (0..words)
        .for_each(|_| writer.shader_data(ShaderData { time: 200, location: HERE, value: u32::MAX, short: false }));
    writer.wave_end(300, HERE);
    writer.finish()
}

fn saved(bytes: &[u8]) -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("engine.att");
    fs::write(&path, bytes).unwrap();
    (folder, path)
}

fn decode(arguments: &str) -> Command {
    let mut command = Command::new(paths::cli());
    command.arg("decode").args(arguments.split_whitespace());
    command
}

#[test]
fn events_are_printed_in_stream_order_in_each_format() {
    let (_folder, path) = saved(&trace(1));
    let csv = "time,cu,simd,slot,event,value\n100,129,2,3,start,\n200,129,2,3,data,4294967295\n300,129,2,3,end,\n";
    assert_eq!(output(decode("").arg(&path)), csv);
    let table = output(decode("--format table").arg(&path));
    assert!(table.split_whitespace().eq(csv.split([',', '\n']).filter(|cell| !cell.is_empty())));
    let events = &json(decode("").arg(&path))["events"];
    assert_eq!(events[1], json!({"time": 200, "cu": 129, "simd": 2, "slot": 3, "event": "data", "value": u32::MAX}));
    assert_eq!((events.as_array().unwrap().len(), &events[2]["value"]), (3, &Value::Null));
}

#[test]
fn instructions_are_listed_and_counted() {
    let (_folder, path) = saved(&trace(0));
    let listing = output(decode("--instructions").arg(&path));
    assert_eq!(listing.lines().nth(1), Some("0,129,2,3,130,150,lds,20,21"));
    let summary = json(decode("--summary").arg(&path));
    assert_eq!([&summary["waves_started"], &summary["waves_ended"], &summary["version"]], [1, 1, 1]);
    assert_eq!(["lds", "end", "valu"].map(|name| &summary["instructions"][name]), [1, 1, 0]);
    assert_eq!(summary["cycles"], json!({"busy": 1, "stall": 20, "wait": 0, "barrier": 0, "end": 149, "idle": 30}));
}

#[test]
fn a_truncated_trace_is_called_incomplete() {
    let (_folder, path) = saved(&trace(10)[..40]);
    let done = decode("--summary --format json").arg(&path).output().unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&done.stdout).unwrap()["complete"], false);
    assert!(String::from_utf8_lossy(&done.stderr).contains("engine.att: incomplete: waves cut off"));
}

#[test]
fn bad_input_names_the_file_and_the_cause_and_leaves_the_output_alone() {
    let header = &trace(0)[..8];
    for (bytes, cause) in [
        (vec![], "empty"),
        (vec![0; 16 << 20], "zeros"),
        ([header, &vec![0; 16 << 20]].concat(), "nearly all zeros"),
        (b"time,cu,simd,slot\n".to_vec(), "not a thread trace"),
        ([header, &[0x41; 100]].concat(), "corrupt at byte 8"),
    ] {
        let (folder, path) = saved(&bytes);
        let result = folder.path().join("result");
        fs::write(&result, "earlier").unwrap();
        for arguments in ["-o", "--summary -o"] {
            let message = failure(decode(arguments).args([&result, &path]));
            assert!(message.contains("engine.att: ") && message.contains(cause), "{message}");
            assert_eq!(fs::read_to_string(&result).unwrap(), "earlier");
        }
    }
}

#[test]
fn a_trace_can_come_from_a_pipe_and_the_reader_can_leave_early() {
    let (_folder, path) = saved(&trace(100_000));
    let mut source = Command::new("cat").arg(&path).stdout(Stdio::piped()).spawn().unwrap();
    let mut command = decode("/dev/stdin");
    command.stdin(source.stdout.take().unwrap()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    drop(child.stdout.take());
    let done = child.wait_with_output().unwrap();
    assert!(source.wait().unwrap().success() && done.status.success() && done.stderr.is_empty(), "{done:?}");
}

#[test]
fn the_report_of_the_example_capture_has_its_expected_scopes() {
    let figures = |document: &Value| {
        let keys = ["kernel", "path", "count", "total_cycles", "self_cycles"];
        let scopes = document["scopes"].as_array().unwrap().iter();
        scopes.map(|scope| keys.map(|key| scope[key].to_string())).collect::<std::collections::BTreeSet<_>>()
    };
    for target in ["gfx942", "gfx1030", "gfx1100", "gfx1200", "gfx1250"] {
        let folder = TempDir::new().unwrap();
        output(tool(paths::built("examples/synthetic_capture")).arg(target).arg(folder.path()));
        let expected = serde_json::from_slice(&fs::read(folder.path().join("expected-scopes.json")).unwrap()).unwrap();
        let report = json(tool(paths::cli()).current_dir(&folder).args(["report", ".", "--program", "ids.json"]));
        assert_eq!((figures(&report), &report["complete"]), (figures(&expected), &json!(true)), "{target}");
    }
}
