//! rocprofv3's kernel and marker traces, as it writes them and as people save them again.

use serde_json::Value;
use sqtt_tests::{Outcome, assert_has, failure, paths};

use crate::support::{Bench, dispatches_by_range, joined, list};

/// In the columns of 2024, where a dispatch has a correlation ID of its own.
const MARKERS: &str = r#""Domain","Function","Process_Id","Thread_Id","Correlation_Id","Start_Timestamp","End_Timestamp"
"MARKER_CORE_API","inner",9,9,4,200,300
"MARKER_CORE_API","m",9,9,6,310,310
"MARKER_CORE_API","outer",9,9,2,100,1000
"MARKER_CORE_API","request",9,0,8,900,2000
"#;
const KERNELS: &str = r#""Kind","Agent_Id","Queue_Id","Thread_Id","Dispatch_Id","Kernel_Name","Correlation_Id","Start_Timestamp","End_Timestamp"
"KERNEL_DISPATCH",1,1,9,3,"late(float*, int)",7,500,510
"KERNEL_DISPATCH",1,1,9,1,"before",1,150,160
"KERNEL_DISPATCH",1,1,9,2,"unsure",5,400,410
"KERNEL_DISPATCH",1,1,9,4,"after",9,1500,1510"#;

fn report_of(markers: &str, kernels: &str) -> Value {
    let bench = Bench::new();
    bench.write("run/9_marker_api_trace.csv", markers);
    bench.write("run/9_kernel_trace.csv", kernels);
    bench.report("run")
}

#[test]
fn overlap_in_time_alone_never_ties_a_kernel_to_a_range() {
    let expected = ["(outside):before=1", "(unknown):after=1", "(unknown):unsure=1", "outer:late(float*, int)=1"];
    assert_eq!(dispatches_by_range(&report_of(MARKERS, KERNELS)), expected);
}

#[test]
fn a_file_saved_another_way_reads_like_the_clean_one() {
    let clean = report_of(MARKERS, KERNELS);
    let changes: [fn(&str) -> String; 5] = [
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")),
        |text| text.replace(',', ";").replace("; ", ", "),
        |text| format!("\n{}\n,,,,\n", text.replace('\n', "\n\n")),
        |text| text.split_once('\n').map(|(header, rows)| format!("{}\n{rows}", header.to_lowercase())).unwrap(),
        |text| format!("\"Guid\",{}", text.trim_end().replace('\n', "\n\"0-1\",")),
    ];
    for change in changes {
        assert_eq!(report_of(&change(MARKERS), &change(KERNELS)), clean, "{}", change(KERNELS));
    }
}

#[test]
fn names_keep_their_quotes_commas_and_line_breaks_whether_escaped_or_not() {
    for (stored, name) in
        [("a \"b\", c", "a \"b\", c"), ("a \"\"b\"\", c", "a \"b\", c"), ("one, 1\ntwo, 2", "one, 1\ntwo, 2")]
    {
        let report = report_of(&MARKERS.replace("inner", stored), KERNELS);
        assert_eq!(joined(&report["host"]["ranges"][1]["path"]), format!("outer/{name}"));
    }
}

#[test]
fn a_bad_file_is_named_with_its_line_and_cause() {
    let cases = [
        (KERNELS.replace("1500", "1.5E+03"), "line 5: Start_Timestamp is \"1.5E+03\""),
        (KERNELS.replace(",1,150,160", ""), "line 3 does not have the 9 fields"),
        (KERNELS.replace("Dispatch_Id", "Id"), "has no Dispatch_Id"),
        (String::new(), "has no Kernel_Name"),
    ];
    for (text, cause) in cases {
        let bench = Bench::new();
        bench.write("run/9_kernel_trace.csv", text);
        let message = failure(&mut bench.cli("report run"));
        assert_has(&message, &["9_kernel_trace.csv: "]);
        assert_has(&message, &[cause]);
        bench.write("run/9_marker_api_trace.csv", MARKERS);
        let beside_a_good_one = Outcome::of(&mut bench.cli("report run"));
        assert!(beside_a_good_one.status.code() == Some(1) && beside_a_good_one.stdout.contains("outer"));
    }
}

#[test]
fn json_that_is_not_utf8_is_read() {
    let bench = Bench::new();
    let json = br#"{"rocprofiler-sdk-tool":[{"kernel_symbols":null,"strings":{"marker_api":[{"key":1,"value":"a?"}],
        "buffer_records":[{"kind":"MARKER_CORE_RANGE_API","operations":["roctxThreadRangeA"]}]},"buffer_records":{"kernel_dispatch":null,
        "marker_api":[{"kind":0,"operation":0,"thread_id":1,"correlation_id":{"internal":1},"start_timestamp":1,"end_timestamp":9}]}}]}"#;
    bench.write("run/1_results.json", json.map(|byte| if byte == b'?' { 0xff } else { byte }));
    assert_eq!(joined(&bench.report("run")["host"]["ranges"][0]["path"]), "a\u{fffd}");
}

#[test]
fn the_sqlite_file_gets_the_command_that_converts_it() {
    let bench = Bench::new();
    bench.write("run/9_results.db", "SQLite format 3\0");
    bench.write("renamed.db", "SQLite format 3\0");
    for path in ["run", "run/9_results.db", "renamed.db"] {
        assert_has(&failure(&mut bench.cli(&format!("report {path}"))), &["rocpd convert -i FILE --output-format csv"]);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn real_files_give_their_expected_sums() {
    let expected: Value =
        serde_json::from_slice(&std::fs::read(paths::shared("data/rocprof/expected.json")).unwrap()).unwrap();
    let host =
        |name: &str| Bench::new().report(paths::shared("data/rocprof").join(name).to_str().unwrap())["host"].take();
    let sum = |items: Vec<&Value>, key| items.iter().map(|item| item[key].as_u64().unwrap()).sum::<u64>();
    for name in ["kernel_trace.csv", "quant_kernel_trace.csv", "rocm6_kernel_trace.csv", "kernel_trace_results.json"] {
        let (host, expected) = (host(name), &expected[name]);
        let kernels = Vec::from_iter(list(&host["ranges"]).iter().flat_map(|range| list(&range["kernels"])));
        assert_eq!(&host["dispatches"], expected.get("rows").unwrap_or(&expected["dispatches"]), "{name}");
        assert_eq!(&kernels.len(), expected.get("kernel_names").unwrap_or(&expected["kernel_ids"]), "{name}");
        assert_eq!(sum(kernels, "gpu_ns"), expected["total_ns"], "{name}");
    }
    let ranges = host("marker_api_trace.csv")["ranges"].take();
    assert_eq!(sum(list(&ranges).iter().collect(), "total_ns"), expected["marker_api_trace.csv"]["total_ns"]);
}
