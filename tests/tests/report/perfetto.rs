//! The Perfetto trace, read with Perfetto's own schema.

use std::collections::HashMap;
use std::process::Command;

use serde_json::Value;
use sqtt_tests::{output, paths};

use crate::support::*;

/// Perfetto publishes its schema as a Python package. This fails on a field that the schema lacks.
const AS_JSON: &str = "
import sys
from google.protobuf.json_format import MessageToJson
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace
trace = Trace.FromString(open(sys.argv[1], 'rb').read())
whole = trace.SerializeToString()
trace.DiscardUnknownFields()
assert trace.SerializeToString() == whole, 'unknown fields'
print(MessageToJson(trace))
";

#[test]
#[ignore = "needs Perfetto's schema, which make test-full installs"]
fn each_wave_has_a_track_of_nested_slices() {
    let long_name = "x".repeat(300);
    let object = object_with(
        "gfx1100",
        Some(&format!("K:k\nU:1:outer\nU:2:{long_name}\nP:4:level\nR:4:extra_payload_count=1\n")),
    );
    let (folder, _) = capture_of(&object, |writer| {
        nested_wave(writer, slot(0), 100);
        wave(writer, slot(0), (2000, 3000), &[(2100, OUTER), (2100, EXIT), (2100, OUTER), (2200, DATA), (2201, 7)]);
    });
    let file = folder.path().join("run.pftrace");
    run("report", &[folder.path()], &format!("-o {}", file.display()));
    let python = paths::root().join(".toolchain/perfetto/bin/python");
    let trace: Value = serde_json::from_str(&output(Command::new(python).args(["-c", AS_JSON]).arg(file))).unwrap();

    let (mut names, mut tracks, mut events) = (HashMap::new(), Vec::new(), HashMap::<_, String>::new());
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    for packet in list(&trace["packet"]) {
        let interned = packet["internedData"]["eventNames"].as_array().into_iter().flatten();
        names.extend(interned.map(|name| (text(&name["iid"]), text(&name["name"]).replace(&long_name, "long"))));
        tracks.extend(packet.get("trackDescriptor"));
        let Some(event) = packet.get("trackEvent") else { continue };
        let name = event.get("nameIid").map_or("", |iid| &names[&text(iid)]);
        let notes = event["debugAnnotations"].as_array().into_iter().flatten();
        let notes: String =
            notes.map(|note| format!("[{}={}]", text(&note["name"]), text(&note["uintValue"]))).collect();
        let sign = [("TYPE_SLICE_BEGIN", "("), ("TYPE_SLICE_END", ")"), ("TYPE_INSTANT", "!")];
        let sign = sign.iter().find(|(kind, _)| event["type"] == *kind).unwrap().1;
        *events.entry(text(&event["trackUuid"])).or_default() +=
            &format!("{name}{notes}{sign}{} ", text(&packet["timestamp"]));
    }
    let [group, first, second] = tracks[..] else { panic!("{tracks:?}") };
    assert_eq!(group["name"], "SYNTHETIC INCOMPLETE dispatch 1, GPU 7, shader engine 0 (1 ns = 1 cycle)");
    assert_eq!((&second["name"], &second["parentUuid"]), (&"CU 0 SIMD 1 slot 0 wave 1".into(), &group["uuid"]));
    assert_eq!(events[&text(&first["uuid"])], "k(100 outer(200 long(300 )400 )1000 )1100 ");
    let expected = "k(2000 outer(2100 )2100 outer[unfinished=1](2100 level[value=7]!2200 )3000 )3000 ";
    assert_eq!(events[&text(&second["uuid"])], expected);
}
