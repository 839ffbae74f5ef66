//! Bad files end with a message, and the good ones beside them are still reported.

use std::fs;

use sqtt_trace::capture::{self, Options};
use tempfile::TempDir;

use crate::support::*;

#[test]
fn each_bad_trace_has_its_own_message_alone_and_beside_a_good_one() {
    let (folder, good) = capture_of(&OBJECT, |writer| nested_wave(writer, slot(0), 100));
    let header_then_zeros = [&fs::read(good).unwrap()[..8], &vec![0; 16 << 20]].concat();
    let cases = [
        (vec![0; 16 << 20], "starts with zeros"),
        (header_then_zeros, "nearly all zeros"),
        (vec![], "empty or cut short"),
        (b"Not a trace, but some text.".to_vec(), "not a thread trace"),
    ];
    let bad = folder.path().join("10_7_shader_engine_1_1.att");
    for (bytes, cause) in cases {
        fs::write(&bad, bytes).unwrap();
        run("report", &[&bad], "").assert_refused(cause);
        let beside = run("report", &[folder.path()], "--format json");
        assert!(
            beside.status == 1 && beside.err.contains(cause) && beside.err.contains("engine_1_1.att"),
            "{}",
            beside.err
        );
        assert_eq!((tree(&beside.json()).len(), &beside.json()["complete"]), (2, &false.into()));
    }
}

#[test]
fn a_folder_without_a_trace_says_what_it_has() {
    let (folder, trace) = capture_of(&OBJECT, |_| {});
    fs::remove_file(&trace).unwrap();
    run("report", &[folder.path()], "").assert_refused("code objects but no thread trace");
    run("report", &[TempDir::new().unwrap().path()], "").assert_refused("no thread trace");
    run("report", &[&trace], "").assert_refused("No such file");
}

#[test]
fn a_damaged_code_object_is_named_and_the_waves_are_kept() {
    let (folder, _) = capture_of(&OBJECT, |writer| nested_wave(writer, slot(0), 100));
    fs::write(folder.path().join("10_gfx1100_code_object_id_3.out"), &OBJECT.bytes()[..100]).unwrap();
    let report = report(&folder, "");
    assert!(report["problems"].to_string().contains("code_object_id_3.out") && report["kernels"][0]["waves"] == 1);
}

#[test]
fn a_failed_report_leaves_the_earlier_file() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("report.html");
    fs::write(&file, "earlier").unwrap();
    run("report", &[folder.path()], &format!("-o {}", file.display())).assert_refused("no thread trace");
    assert_eq!(fs::read(file).unwrap(), b"earlier");
}

#[test]
fn cut_and_flipped_traces_still_give_trees_that_add_up() {
    let (_folder, trace) = capture_of(&OBJECT, |writer| {
        for at in 0..16 {
            let sent = [OUTER, DATA, 5, INNER, POINT, EXIT, EXIT].into_iter().cycle().take(70);
            wave(writer, slot(at), (100, 3000), &Vec::from_iter((200..).step_by(30 + usize::from(at)).zip(sent)));
        }
    });
    let (sound, mut random, mut reported) = (fs::read(&trace).unwrap(), fastrand::Rng::with_seed(5), 0);
    for round in 0..400 {
        let mut bytes = sound[..if round % 2 == 0 { sound.len() } else { random.usize(..sound.len()) + 1 }].to_vec();
        for _ in 0..round % 8 {
            let at = random.usize(..bytes.len());
            bytes[at] = random.u8(..);
        }
        fs::write(&trace, bytes).unwrap();
        let options = Options { max_slices: 1 << 20, ..Options::default() };
        let Ok(profile) = capture::read(std::slice::from_ref(&trace), &options) else { continue };
        for kernel in &profile.kernels {
            assert_eq!(kernel.scopes.iter().map(|scope| scope.own).sum::<u64>(), kernel.root().total, "round {round}");
            reported += 1;
        }
    }
    assert!(reported > 300, "{reported}");
}
