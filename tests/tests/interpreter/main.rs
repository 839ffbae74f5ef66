//! The wave interpreter itself, on builds without the pass.

use sqtt_tests::interpreter::{Direction, Space};
use sqtt_tests::{Build, CodeObject, Launch, MAIN_TARGETS, TARGETS, output, paths, tool};

const MIXED: &str = r#"
NOINLINE unsigned fibonacci(unsigned n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
NOINLINE void bump(unsigned* counter, unsigned by) { *counter += by; }
KERNEL mixed(unsigned* out, unsigned* total, unsigned divisor) {
    __shared__ unsigned mirror[96];
    const unsigned t = threadIdx.y * blockDim.x + threadIdx.x;
    unsigned local = t * 1000 / divisor;
    mirror[95 - t] = fibonacci(t % 7);
    __syncthreads();
    bump(&local, mirror[t]);
    bump(&mirror[t], 3);
    out[blockIdx.x * 96 + t] = local + mirror[t] + unsigned(float(t) / 2.5f) + (unsigned char)(t * 77);
    __atomic_fetch_add(total, t, __ATOMIC_RELAXED);
}"#;

#[test]
fn calls_recursion_lds_and_atomics_give_what_the_cpu_gives() {
    let fibonacci = [0, 1, 1, 2, 3, 5, 8];
    let value = |t: u32| t * 1000 / 7 + 2 * fibonacci[(95 - t) as usize % 7] + 3 + t * 2 / 5 + t * 77 % 256;
    let expected: Vec<_> = (0..192).map(|at| value(at % 96)).collect();
    let launch = Launch::new("mixed", "--grid 2 --block 32,3 buf:u32:192 buf:u32:1 u32:7");
    let wide = ["gfx1100", "gfx1200"].map(|target| (target, "-mwavefrontsize64"));
    for (target, size) in TARGETS.map(|target| (target, "-g0")).into_iter().chain(wide) {
        for level in ["-O0", "-O3"] {
            let run = launch.try_run(&Build::bare(MIXED).target(target).flags(&[size, level]).code_object());
            let buffers = run.map(|run| (run.buffers[0].words.clone(), run.buffers[1].words[0]));
            assert_eq!(buffers, Ok((expected.clone(), 95 * 96)), "{target} {size} {level}");
        }
    }
}

#[test]
fn a_wave_records_its_words_its_path_and_its_addresses() {
    let source = r#"KERNEL k(int* out) {
        asm volatile("s_mov_b32 m0, 300\n s_nop 2\n s_ttracedata\n s_ttracedata_imm 0x106" ::: "memory");
        if (threadIdx.x == 33) out[5] = __builtin_amdgcn_s_getreg(23 | 10 << 6 | 3 << 11);
    }"#;
    let object = Build::bare(source).target("gfx1100").code_object();
    let run = Launch::new("k", "--block 64 --cu 9 buf:i32:6").run(&object);
    let wave = &run.waves[1];
    assert_eq!(wave.sent.iter().map(|sent| (sent.word, sent.m0_gap)).collect::<Vec<_>>(), [(300, Some(3)), (6, None)]);
    let marker = object.instructions().iter().find(|instruction| instruction.is_marker()).unwrap();
    assert_eq!((wave.path[wave.sent[0].step], run.histogram()[&marker.address]), (marker.address, 2));
    let store = wave.accesses.last().unwrap();
    assert_eq!((store.space, store.direction), (Space::Global, Direction::Store));
    assert_eq!((&store.lanes, run.buffers[0].words[5]), (&vec![(1, run.buffers[0].address + 20)], 9));
}

#[test]
fn an_unknown_opcode_or_a_stray_access_fails_the_run() {
    let cases = [("out[4] = 1;", "out of bounds"), (r#"asm volatile("v_sad_u8 v0, v0, v0, v0");"#, "not supported")];
    for (statement, cause) in cases {
        let object = Build::bare(&format!("KERNEL k(int* out) {{ {statement} }}")).code_object();
        let error = Launch::new("k", "buf:i32:4").try_run(&object).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

fn assert_agrees_with_reference(object: &CodeObject, kernel: &str, description: &str) {
    let mut reference = tool("/usr/bin/python3");
    reference.arg("-B").arg(paths::shared("tools/run_kernel.py")).arg(object.path()).arg(kernel).arg("--dump");
    let theirs: serde_json::Value = serde_json::from_str(&output(reference.args(description.split(' ')))).unwrap();
    let ours = Launch::new(kernel, description).run(object);

    let list = |value: &serde_json::Value| value.as_array().unwrap().clone();
    let waves: Vec<_> = ours.waves.iter().map(|wave| serde_json::json!([wave.path.len(), wave.words()])).collect();
    let their_wave = |wave: &serde_json::Value| serde_json::json!([wave["instructions"], wave["markers"]]);
    assert_eq!(waves, list(&theirs["waves"]).iter().map(their_wave).collect::<Vec<_>>(), "{kernel}");
    for (ours, theirs) in ours.buffers.iter().zip(list(&theirs["buffers"])) {
        let bits = |value: &serde_json::Value| {
            value.as_i64().map_or_else(|| (value.as_f64().unwrap() as f32).to_bits(), |integer| integer as u32)
        };
        assert!(ours.words == list(&theirs["values"]).iter().map(bits).collect::<Vec<_>>(), "{kernel}: buffers differ");
    }
}

#[test]
#[ignore = "needs ../shared and numpy"]
fn every_workload_runs_as_in_the_reference_interpreter() {
    for (name, description) in Launch::workloads() {
        for target in MAIN_TARGETS {
            let object = Build::file(paths::kernel(&format!("{name}.hip"))).target(target).code_object();
            assert_agrees_with_reference(&object, &name, &description);
        }
    }
}
