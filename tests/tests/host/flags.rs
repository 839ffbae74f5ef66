//! The flags that `record` derives from ID tables.

use serde_json::json;
use sqtt_tests::{Build, assert_has, failure, output, paths};

use crate::support::Bench;

/// `record --dry-run` for an ID file with one table for each `target NAME=VALUE...`.
fn dry_run(tables: &[&str], options: &str) -> (Bench, std::process::Command) {
    let table = |words: &&str| {
        let (target, settings) = words.split_once(' ').unwrap_or((words, ""));
        let pairs = settings.split_whitespace().map(|pair| pair.split_once('=').unwrap());
        let row = |name| json!({"id": 1, "kind": "kernel", "name": name, "symbol": null, "location": null, "payload_words": 0});
        let markers = [row("void ns::scale<3>(float*)"), row("fill(int*)")];
        json!({"target": target, "options": std::collections::BTreeMap::from_iter(pairs), "markers": markers})
    };
    let bench = Bench::new();
    let document =
        json!({"format": "sqtt-markers-ids", "version": 1, "code_objects": Vec::from_iter(tables.iter().map(table))});
    bench.write("ids.json", document.to_string());
    let command = bench.record(&format!("--dry-run --program ids.json {options}"), &["true".as_ref()]);
    (bench, command)
}

fn flags(tables: &[&str], options: &str) -> String {
    output(&mut dry_run(tables, options).1)
}

#[test]
fn a_real_programs_table_gives_the_whole_command() {
    let program = Build::file(paths::kernel("marker.hip")).marked().env("SQTT_SCOPE_CU", "0x30").output("app");
    let line = output(&mut Bench::new().record("--dry-run", &[program.path.as_os_str()]));
    let expected = " --att --att-target-cu 4 --att-buffer-size 402653184 --kernel-include-regex '\\b(brighten)\\b' \
        --marker-trace --kernel-trace --output-format json --output-directory ";
    assert_has(&line, &[expected]);
    assert_has(
        &line,
        &[&format!("--preload {} -- {}\n", paths::built("libsqttroctx.so").display(), program.path.display())],
    );
}

#[test]
fn the_build_options_choose_method_cu_simd_buffer_and_kernels() {
    let cases: [(&[&str], &str); 10] = [
        (&["gfx942"], "--att-target-cu 1 --att-buffer-size 402653184 --kernel-include-regex '\\b(fill|scale)\\b'"),
        (&["gfx942 SQTT_SCOPE_CU=0x1"], "--att-target-cu 0 "),
        (&["gfx942 SQTT_SCOPE_CU=0x6", "gfx1100 SQTT_SCOPE_CU=0xC"], "--att-target-cu 2 "),
        (&["gfx942 SQTT_SCOPE_SIMD=0x6"], "--att-simd-select 0x6 "),
        (&["gfx1100 SQTT_SCOPE_SIMD=0x6"], "--att-simd-select 0x1 "),
        (&["gfx942 SQTT_TRACE_ADDRESSES=lds"], "--att-buffer-size 1073741824 "),
        (&["gfx942 SQTT_EXCLUDE=scale"], "--kernel-include-regex '\\b(fill)\\b' "),
        (
            &["gfx942 SQTT_MODE=map"],
            "--pc-sampling-beta-enabled --pc-sampling-method host_trap --pc-sampling-unit time --pc-sampling-interval 1 ",
        ),
        (&["gfx1100 SQTT_MODE=map"], " --att "),
        (&["gfx942 SQTT_MODE=map", "gfx942"], " --att "),
    ];
    for (tables, expected) in cases {
        assert_has(&flags(tables, ""), &[expected]);
    }
}

#[test]
fn the_users_options_become_rocprofv3s() {
    let cases = [
        ("--kernel gemm --dispatch 2-4,7", "--kernel-include-regex gemm --kernel-iteration-range 2-4,7 "),
        ("--kernel=-x", " --kernel-include-regex=-x "),
        (
            "--target-cu 5 --shader-engines 0xF --buffer-size 2G --no-detail",
            "-cu 5 --att-shader-engine-mask 0xf --att-buffer-size 2147483648 --att-no-detail ",
        ),
        (
            "--method stochastic",
            "--pc-sampling-method stochastic --pc-sampling-unit cycles --pc-sampling-interval 1048576 ",
        ),
        (
            "--selected-regions --selected-regions-ref-count",
            "184 --selected-regions --selected-regions-ref-count --marker-trace ",
        ),
        ("--range step --selected-regions-ref-count", "184 --selected-regions --marker-trace "),
        ("--method host-trap --kernel gemm", "SQTT_HOST_KERNEL=gemm "),
    ];
    for (options, expected) in cases {
        assert_has(&flags(&["gfx942"], options), &[expected]);
    }
}

#[test]
fn what_cannot_work_is_refused_with_the_cause() {
    let cases: [(&[&str], &str, &str); 8] = [
        (&["gfx942 SQTT_SCOPE_CU=1", "gfx942 SQTT_SCOPE_CU=2"], "", "no CU in common"),
        (&["gfx942 SQTT_SCOPE_SIMD=1", "gfx1100 SQTT_SCOPE_SIMD=1"], "", "choose one with --target"),
        (&["gfx942 SQTT_MODE=map"], "--no-detail", "--no-detail needs --method trace"),
        (&["gfx942"], "--method stochastic --interval 1000", "power of two"),
        (&["gfx942"], "--buffer-size 3G", "from 1M to 2G"),
        (&["gfx942"], "--dispatch 0", "use numbers from 1"),
        (&["gfx942"], "--range (", "unclosed group"),
        (&["gfx942"], "--target gfx90a", "gfx942"),
    ];
    for (tables, options, expected) in cases {
        assert_has(&failure(&mut dry_run(tables, options).1), &[expected]);
    }
}
