//! AMD's listings: the figures of a thread trace, and sampling folders.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use sqtt_tests::{assert_has, failure, output};
use tempfile::TempDir;

use crate::support::*;

const FOLDER: &str = "ui_output_agent_5_dispatch_3";

/// A row for the tiled product's symbol and each of its instructions, which ends in `figures` of its hits.
fn rows(figures: impl Fn(u64) -> Vec<Value>) -> Vec<Vec<Value>> {
    let Products { object, tiled, .. } = &*PRODUCTS;
    let row = |text: &str, address: u64, hits| {
        [vec![json!(text), json!(0), json!(0), json!(""), json!(2), json!(address)], figures(hits)].concat()
    };
    let code = object.instructions().iter().filter(|it| it.function == "matmul_tiled");
    let code = code.map(|it| row(&it.text, it.address, tiled.iter().filter(|&&at| at == it.address).count() as u64));
    [row("; matmul_tiled", tiled[0], 0)].into_iter().chain(code).collect()
}

fn write_folder(root: &Path, contents: Value, rows: &[Vec<Value>]) {
    fs::create_dir(root.join(FOLDER)).unwrap();
    fs::write(root.join(FOLDER).join("filenames.json"), contents.to_string()).unwrap();
    fs::write(root.join(FOLDER).join("code.json"), json!({"code": rows, "version": "3.0.0"}).to_string()).unwrap();
}

/// Each hit takes 7 cycles, 3 of them stalled, after 2 idle ones.
fn traced() -> TempDir {
    let (root, rows) = (TempDir::new().unwrap(), rows(|hits| [1, 7, 3, 2].map(|each| json!(each * hits)).into()));
    write_folder(root.path(), json!({"gfxip": 9}), &rows);
    let lines = rows.iter().map(|row| [4, 5, 0, 6, 7, 8, 9, 3].map(|column| row[column].to_string()).join(",") + "\n");
    let header = "CodeObj,Vaddr,Instruction,Hitcount,Latency,Stall,Idle,Source\n".to_owned();
    fs::write(root.path().join(format!("stats_{FOLDER}.csv")), header + &String::from_iter(lines)).unwrap();
    root
}

fn times(factor: u64) -> BTreeMap<String, u64> {
    PRODUCTS.map.count(PRODUCTS.tiled.iter().copied()).into_iter().map(|(name, hits)| (name, factor * hits)).collect()
}

#[test]
fn hits_latency_stall_and_idle_are_summed_by_scope() {
    let (root, program) = (traced(), PRODUCTS.object.path());
    for path in ["", FOLDER, &format!("{FOLDER}/code.json"), &format!("stats_{FOLDER}.csv")] {
        let found = json(cli("report", &root.path().join(path)).arg("--program").arg(program));
        assert_eq!(figures(&found, "self_cycles"), times(7), "{path}");
        assert_eq!(found["kernels"][0]["dispatches"][0]["id"], 3);
        let (wait, hits) = (row(&found, "matmul_tiled/tile/wait"), times(1)["matmul_tiled/tile/wait"]);
        let stall: u64 = wait["why"]["stall"].as_object().unwrap().values().map(|it| it.as_u64().unwrap()).sum();
        assert_eq!((&wait["count"], stall, &wait["why"]["idle"]), (&json!(hits), 3 * hits, &json!(2 * hits)));
    }
    let table = output(cli("report", root.path()).arg("--program").arg(program));
    assert_has(&table, &["Hits", "Latency", "Stall", "Idle", "Hottest line", "Hottest instruction", "s_barrier"]);
}

#[test]
fn a_captures_own_code_objects_need_no_program() {
    let root = traced();
    fs::create_dir(root.path().join("host")).unwrap();
    fs::write(root.path().join("host/7_gfx942_code_object_id_2.out"), PRODUCTS.object.bytes()).unwrap();
    assert_eq!(figures(&json(&mut cli("report", root.path())), "self_cycles"), times(7));
    assert_has(&failure(cli("report", root.path()).arg("--program").arg(OTHER_BUILD.path())), &["does not match"]);
}

#[test]
fn another_build_and_a_bad_row_are_refused() {
    let root = traced();
    let stats = root.path().join(format!("stats_{FOLDER}.csv"));
    assert_has(&failure(cli("report", &stats).arg("--program").arg(OTHER_BUILD.path())), &["does not match"]);
    fs::write(&stats, "CodeObj,Vaddr,Instruction,Hitcount,Latency,Stall\n2,8,s_endpgm,1.5,4,0\n").unwrap();
    assert_has(&failure(&mut cli("report", &stats)), &["stats_", "line 2", "Hitcount"]);
}

#[test]
fn a_sampling_folder_gives_samples_and_reasons() {
    let root = TempDir::new().unwrap();
    let figures_of =
        |hits: u64| [json!(0), json!(0), json!(0), json!(0), json!(hits), json!(2 * hits), json!([0, 0, 0, 2 * hits])];
    write_folder(
        root.path(),
        json!({"pc_sampling": true, "thread_trace": false}),
        &rows(|hits| figures_of(hits).into()),
    );
    let found = json(cli("report", root.path()).arg("--program").arg(PRODUCTS.object.path()));
    assert_eq!(figures(&found, "self_samples"), times(3));
    assert_eq!(found["kernels"][0]["root"]["why"]["stall"], json!({"waitcnt": 2 * PRODUCTS.tiled.len()}));
}
