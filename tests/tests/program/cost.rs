//! `cost` on two builds of a program.

use std::process::Command;

use sqtt_tests::{Artifact, assert_has, failure, output};

use crate::support::{cli, json, with_host_side};

/// `grows` takes `last_vgpr`; `spills` runs out of registers with `spill`; `same` has internal linkage.
fn program(last_vgpr: u32, spill: bool, flags: &[&str]) -> Artifact {
    let clobbers = Vec::from_iter((0..if spill { 64 } else { 1 }).map(|index| format!("\"v{index}\""))).join(",");
    let source = format!(
        r#"static __global__ void same(int* out) {{ *out = 1; }}
        void* keep = (void*)same;
        KERNEL __attribute__((amdgpu_waves_per_eu(8))) spills(volatile int* out) {{
            int kept = out[threadIdx.x]; asm volatile("" ::: {clobbers}); *out = kept;
        }}
        KERNEL __launch_bounds__(256) grows() {{ asm volatile("" ::: "v{last_vgpr}"); }}"#
    );
    with_host_side(&source).flag("-shared").flags(flags).output("app.so")
}

fn compare(plain: &Artifact, marked: &Artifact) -> Command {
    let mut command = cli("cost", &plain.path);
    command.arg(&marked.path);
    command
}

#[test]
fn the_worst_change_comes_first_and_deny_fails_on_it() {
    let (plain, marked) = (program(63, false, &[]), program(64, true, &[]));
    let kernels = json(&mut compare(&plain, &marked))["kernels"].clone();
    assert_eq!([0, 1, 2].map(|row| kernels[row]["name"].as_str().unwrap()), ["grows", "spills", "same(int*)"]);
    assert_eq!([&kernels[0]["before"]["vgprs"], &kernels[0]["vgprs"], &kernels[0]["lost_waves"]], [64, 65, 1]);
    assert_eq!([0, 1, 2].map(|row| kernels[row]["new_spills"] == true), [false, true, false]);
    assert_has(
        &output(&mut compare(&plain, &marked)),
        &["8 -> 7", "64 -> 65", "1 with fewer waves, 1 with new spills"],
    );
    assert_has(&output(compare(&plain, &marked).args(["--format", "csv"])), &["gfx942,grows,grows,8,7,64,65,"]);

    let denied =
        |pattern| compare(&plain, &marked).args(["--deny", "--match", pattern]).output().unwrap().status.code();
    assert_eq!(["grows", "spills", "same"].map(denied), [Some(1), Some(1), Some(0)]);
    output(compare(&marked, &plain).arg("--deny"));
}

#[test]
fn one_file_shows_its_own_figures_with_spills_first() {
    let kernels = json(&mut cli("cost", &program(64, true, &[]).path))["kernels"].clone();
    assert_eq!([0, 1].map(|row| kernels[row]["name"].as_str().unwrap()), ["spills", "grows"]);
    assert!(kernels[0]["scratch_bytes"].as_u64() > Some(0) && kernels[0].get("before").is_none());
    assert_eq!((&kernels[1]["limited_by"], &kernels[1]["code_bytes"]), (&"vgprs".into(), &4.into()));
}

#[test]
fn internal_kernels_pair_although_each_build_gives_them_another_hash() {
    let (plain, marked) = (program(1, false, &["-fgpu-rdc"]), program(1, false, &["-fgpu-rdc", "-DOTHER"]));
    let symbol =
        |program: &Artifact| json(cli("cost", &program.path).args(["-m", "same"]))["kernels"][0]["symbol"].clone();
    assert_ne!(symbol(&plain), symbol(&marked));
    assert_eq!(json(&mut compare(&plain, &marked))["kernels"].as_array().unwrap().len(), 3);
}

#[test]
fn kernels_without_a_partner_are_named_and_none_in_common_is_an_error() {
    let (plain, wider) = (program(1, false, &[]), program(1, false, &["--offload-arch=gfx1100"]));
    assert_eq!(json(&mut compare(&plain, &wider))["only_in_marked"].as_array().unwrap().len(), 3);
    let other = with_host_side("KERNEL other() {}").flag("-c").output("other.o");
    assert_has(&failure(compare(&plain, &other).arg("--deny")), &["other for gfx942", "no kernel of the same name"]);
}
