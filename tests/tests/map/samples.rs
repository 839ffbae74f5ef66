//! PC samples of the interpreter's waves, in rocprofv3's layout.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use sqtt_tests::sampling::{Sample, SampledRun};
use sqtt_tests::{Build, CodeObject, assert_has, failure, output, paths};
use tempfile::TempDir;

use crate::support::*;

fn capture(run: &SampledRun, samples: impl IntoIterator<Item = Sample>) -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("7_results.json");
    run.write(&file, samples);
    (folder, file)
}

fn of_dispatch(dispatch: u64, addresses: &[u64]) -> impl Iterator<Item = Sample> {
    addresses.iter().map(move |&address| (dispatch, Some(address)))
}

fn report(path: &Path) -> Value {
    json(cli("report", path).arg("--program").arg(PRODUCTS.object.path()))
}

#[test]
fn a_sample_of_every_instruction_gives_the_executed_counts() {
    let Products { object, map, naive, tiled } = &*PRODUCTS;
    let (folder, file) = capture(&SampledRun::new(object), of_dispatch(1, naive).chain(of_dispatch(2, tiled)));
    let found = report(folder.path());
    assert_eq!(figures(&found, "self_samples"), map.count(naive.iter().chain(tiled).copied()));
    assert_eq!(report(&file)["scopes"], found["scopes"]);
    // 8 waves, and 128 steps of the loop, each with two loads.
    let loads = list(&row(&found, "matmul_naive/dot/fetch")["hottest"]).iter();
    assert!(loads.map(|hot| &hot["count"]).all(|count| count == 8 * 128));
    assert_has(&row(&found, "matmul_naive/dot/fetch")["hottest_lines"][0].to_string(), &["matmul_scopes.hip:17"]);
    for format in ["table", "csv", "folded", "html"] {
        let text = output(cli("report", &file).arg("-p").arg(object.path()).args(["--format", format]));
        assert_has(&text, &["matmul_tiled", "multiply"]);
    }
}

#[test]
fn the_shares_of_random_samples_match_the_executed_counts_within_their_intervals() {
    let Products { object, map, tiled, .. } = &*PRODUCTS;
    let mut random = fastrand::Rng::with_seed(1);
    let (_folder, file) = capture(&SampledRun::new(object), (0..20_000).map(|_| (1, random.choice(tiled).copied())));
    let (found, counts) = (report(&file), map.count(tiled.iter().copied()));
    assert!(list(&found["scopes"]).len() >= 5);
    for row in list(&found["scopes"]).iter().filter(|row| row["kind"] != "kernel") {
        let inside = counts.iter().filter(|(name, _)| name.starts_with(&name_of(row)));
        let exact = inside.map(|it| *it.1 as f64).sum::<f64>() / tiled.len() as f64;
        let [low, high] = [0, 1].map(|end| row["share_interval"][end].as_f64().unwrap());
        // Half an interval more on each side makes it about four standard deviations.
        assert!(high - low < 0.015 && (exact - (low + high) / 2.0).abs() < high - low, "{exact} {row}");
    }
}

#[test]
fn stochastic_samples_give_stall_reasons() {
    let Products { object, tiled, .. } = &*PRODUCTS;
    let (_folder, file) = capture(&SampledRun { stochastic: true, ..SampledRun::new(object) }, of_dispatch(1, tiled));
    let found = report(&file);
    // 8 waves, and 8 tiles, each with two barriers.
    assert_eq!(row(&found, "matmul_tiled/tile/wait")["why"]["stall"]["barrier_wait"], 8 * 8 * 2);
    let multiply = row(&found, "matmul_tiled/tile/multiply");
    let parts = [&multiply["why"]["busy"], &multiply["why"]["stall"]["waitcnt"]].map(|it| it.as_u64().unwrap());
    assert_eq!(multiply["total_samples"], parts[0] + parts[1]);
}

#[test]
fn samples_without_an_instruction_or_a_dispatch_are_unattributed() {
    let Products { object, map, tiled, .. } = &*PRODUCTS;
    let strays = [(1, None), (1, None), (0, Some(tiled[0])), (0, None)];
    let (_folder, file) = capture(&SampledRun::new(object), of_dispatch(1, tiled).chain(strays));
    let mut expected = map.count(tiled.iter().copied());
    *expected.entry(format!("matmul_tiled/{UNATTRIBUTED}")).or_default() += 3;
    expected.insert(format!("(unknown kernel)/{UNATTRIBUTED}"), 1);
    let found = report(&file);
    assert_eq!(figures(&found, "self_samples"), expected);
    assert_eq!(figures(&found, "total_samples")["matmul_tiled"], tiled.len() as u64 + 3);
}

#[test]
fn the_plain_build_can_be_sampled_and_the_map_build_named() {
    let plain = workload("matmul_scopes").code_object();
    let ran = executed(&product_launch("matmul_tiled").run(&plain));
    let (_folder, file) = capture(&SampledRun::new(&plain), of_dispatch(1, &ran));
    assert_eq!(figures(&report(&file), "self_samples"), PRODUCTS.map.count(PRODUCTS.tiled.iter().copied()));
    let alone = json(&mut cli("report", &file));
    assert_eq!(figures(&alone, "total_samples")["matmul_tiled"], ran.len() as u64);
    assert_has(&alone["notes"].to_string(), &["--program"]);
}

#[test]
fn the_code_is_found_beside_the_samples_or_where_it_was_loaded_from() {
    let Products { object, map, tiled, .. } = &*PRODUCTS;
    let run = SampledRun { uri: format!("file://{}", object.path().display()), ..SampledRun::new(object) };
    let (loaded, _) = capture(&run, of_dispatch(1, tiled));
    let (saved, _) = capture(&SampledRun::new(object), of_dispatch(1, tiled));
    fs::write(saved.path().join("7_gfx942_code_object_id_2.out"), object.bytes()).unwrap();
    for folder in [loaded, saved] {
        assert_eq!(figures(&json(&mut cli("report", folder.path())), "self_samples"), map.count(tiled.iter().copied()));
    }
}

#[test]
fn a_program_that_did_not_run_is_refused() {
    let (_folder, file) = capture(&SampledRun::new(&PRODUCTS.object), of_dispatch(1, &PRODUCTS.tiled));
    let unrelated = mapped(Build::bare(r#"KERNEL k(int* out) { SQTT_SCOPE("a"); *out = 1; }"#)).code_object();
    let other_gpu = mapped(workload("matmul_scopes")).target("gfx950").code_object();
    for (program, why) in [(&*OTHER_BUILD, "not what ran"), (&unrelated, "none of the code"), (&other_gpu, "gfx942")] {
        let message = failure(cli("report", &file).arg("--program").arg(program.path()));
        assert_has(&message, &["does not match", "7_results.json", why]);
    }
}

#[test]
fn a_cut_file_is_refused() {
    let (_folder, file) = capture(&SampledRun::new(&PRODUCTS.object), of_dispatch(1, &PRODUCTS.tiled[..100]));
    let whole = fs::read(&file).unwrap();
    fs::write(&file, &whole[..whole.len() - 500]).unwrap();
    assert_has(&failure(&mut cli("report", &file)), &["7_results.json", "cut short"]);
}

#[test]
fn diff_finds_the_scope_that_grew() {
    let Products { object, map, tiled, .. } = &*PRODUCTS;
    let waits = Vec::from_iter(tiled.iter().copied().filter(|at| map.0[at].ends_with("/wait")));
    let [before, after] = [&[][..], &waits].map(|more| {
        capture(&SampledRun::new(object), (1..=3).flat_map(|id| of_dispatch(id, tiled).chain(of_dispatch(id, more))))
    });
    let diff = || {
        let mut diff = cli("diff", &before.1);
        diff.arg(&after.1).arg("--program").arg(object.path());
        diff
    };
    let found = json(&mut diff());
    assert_eq!(row(&found, "matmul_tiled/tile/wait")["change"], 1.0);
    assert_eq!(row(&found, "matmul_tiled/tile/multiply")["change"], 0.0);
    assert_eq!(diff().args(["--fail-over", "50%"]).output().unwrap().status.code(), Some(1));
    let one = json(cli("report", &before.1).arg("-p").arg(object.path()).args(["--dispatch", "2"]));
    assert_eq!(figures(&one, "self_samples"), map.count(tiled.iter().copied()));
}

#[test]
fn a_csv_is_placed_by_its_lines_where_they_settle_the_scope() {
    let source = "__device__ void both(volatile int* out) { out[0] = 1; }\nKERNEL k(volatile int* out) {\n\
        { SQTT_SCOPE(\"a\"); both(out);\nout[1] = 2; }\n{ SQTT_SCOPE(\"b\"); both(out); }\n}";
    let object = mapped(Build::bare(source)).flag("-gline-tables-only").code_object();
    let folder = TempDir::new().unwrap();
    let write = |lines: &[&str]| {
        let header =
            "\u{feff}Sample_Timestamp;Exec_Mask;Dispatch_Id;Instruction;Instruction_Comment;Correlation_Id\r\n";
        let rows = lines.iter().map(|line| format!("5;1;1;\"global_store_dword v0, v1, s[0:1]\";\"{line}\";1\r\n\r\n"));
        fs::write(folder.path().join("7_pc_sampling_host_trap.csv"), header.to_owned() + &String::from_iter(rows))
            .unwrap();
        let mut report = cli("report", folder.path());
        report.arg("--program").arg(object.path());
        report
    };
    let found = json(&mut write(&["/src/test.hip:4", "/src/test.hip:4", "/src/test.hip:1", ""]));
    assert_eq!(figures(&found, "self_samples"), [("k/a".to_owned(), 2), (format!("k/{UNATTRIBUTED}"), 2)].into());
    assert_has(&found["notes"].to_string(), &["--output-format json"]);
    assert_has(&failure(&mut write(&["/src/other.hip:4"])), &["does not match"]);
}

#[test]
fn a_csv_from_before_an_edit_is_refused_and_one_of_the_plain_build_is_not() {
    let source = fs::read_to_string(paths::kernel("matmul_scopes.hip")).unwrap();
    let build = |source: &str| Build::hipcc(source).flag("-gline-tables-only");
    let folder = TempDir::new().unwrap();
    let sample = |object: CodeObject| {
        let rows = object.instructions().iter().zip(lines(&object)).filter(|(it, _)| it.text != "s_nop 0");
        let rows = String::from_iter(rows.map(|(it, [line, _])| format!("1,\"{}\",{line}\n", it.text)));
        let file = folder.path().join("7_pc_sampling_host_trap.csv");
        fs::write(&file, format!("Dispatch_Id,Instruction,Instruction_Comment\n{rows}")).unwrap();
        file
    };
    let (program, edited) = (mapped(build(&source)).code_object(), mapped(build(&format!("\n{source}"))).code_object());
    let (map, path) = (Map::of(&program), "matmul_tiled/tile/multiply");
    let expected =
        program.instructions().iter().filter(|it| map.0.get(&it.address).is_some_and(|own| own == path)).count();
    for ran in [build(&source), mapped(build(&source))] {
        let file = sample(ran.code_object());
        let found = json(cli("report", &file).arg("--program").arg(program.path()));
        let samples = figures(&found, "self_samples")[path];
        assert!(samples.abs_diff(expected as u64) <= 2, "{samples} of {expected}");
        assert_has(&failure(cli("report", &file).arg("--program").arg(edited.path())), &["does not match"]);
    }
}
