//! The plugin in other compilers than the default.

use std::path::Path;

use sqtt_tests::{CodeObject, Launch, Stream, assert_has, paths};

use crate::user::{DEVICE_ONLY, User};

const SETUP: &str = r#"sqtt-markers setup --build-dir "$BUILD""#;

/// Each workload's source, options, kernel and launch.
const WORKLOADS: [(&str, &str, &str, &str); 2] = [
    ("marker.hip", "--mem-barrier fence", "_Z8brightenPfPKfi", "--block 256 buf:f32:256:rand buf:f32:256:rand i32:200"),
    ("auto.hip", "--functions 10", "_Z10cool_ringsPfi", "--block 256 buf:f32:256:rand i32:2"),
];

/// The markers that the first wave of each workload sends, on a CDNA and an RDNA target.
fn streams(user: &User) -> Vec<String> {
    let mut streams = Vec::new();
    for (source, options, kernel, launch) in WORKLOADS {
        for target in ["gfx942", "gfx1200"] {
            let compile = format!("hipcc $(sqtt-markers flags {options}) --offload-arch={target} {DEVICE_ONLY}");
            user.run(&format!("{compile} {source} -o kernel.co"));
            let object = CodeObject::read(user.path("kernel.co"));
            // A fence that is not limited to LDS would flush a cache.
            assert!(source != "marker.hip" || !object.disassembly().contains("global_inv"), "{target}");
            streams.push(Stream::read(&Launch::new(kernel, launch).run(&object).waves[0], &object.table()).to_string());
        }
    }
    assert_has(&streams.concat(), &["adjust{", "diffuse"]);
    streams
}

/// Map mode reaches into the back end, which differs most from one LLVM to the next.
fn check_map_mode(user: &User) {
    user.run(r#"cp "$CHECKOUT/kernels/sparse_product.hip" ."#);
    for debug in ["", "-g"] {
        let compile = format!("hipcc -Iprefix/include --offload-arch=gfx1100 {DEVICE_ONLY} sparse_product.hip");
        user.run(&format!("{compile} -o plain.co; {compile} $(sqtt-markers flags --mode map) {debug} -o map.co"));
        let [plain, map] = ["plain.co", "map.co"].map(|name| CodeObject::read(user.path(name)));
        assert!(plain.section(".text") == map.section(".text") && map.section(".sqtt_located").is_some());
        let table = user.run("sqtt-markers scopes map.co");
        let share = |name: &str| {
            let row = table.lines().find(|row| row.trim_start().starts_with(name));
            row.map_or(0.0, |row| row.split_once('%').unwrap().0.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
        };
        assert!(share("gather") > 25.0 && share("(unattributed)") < 15.0, "{table}");
    }
}

/// The user starts with the plugin for the default compiler, and keeps it beside the new one.
fn check_llvm(llvm_config: &Path, version: &str) {
    let user = User::installed().with_llvm(llvm_config);
    let refusal = user.fail("hipcc $(sqtt-markers flags) -c marker.hip");
    assert_has(&refusal, &["built for LLVM 22.1", &format!("uses LLVM {version}"), "sqtt-markers setup --compiler /"]);
    user.run_rust_build(SETUP);
    assert_eq!(streams(&user), streams(&User::installed()));
    user.check_main_job("$(sqtt-markers flags)");
    check_map_mode(&user);

    let flags_for_default = user.run("sqtt-markers flags --compiler clang++-22");
    assert_has(&flags_for_default, &["prefix/lib/libsqttpass.so"]);
    let refusal = user.fail("clang-22 $(sqtt-markers flags) -x c -c /dev/null");
    assert_has(&refusal, &[&format!("built for LLVM {version}"), "uses LLVM 22.1"]);
}

#[test]
#[ignore = "needs Debian's LLVM 19"]
fn debians_llvm_19_sends_the_same_markers() {
    check_llvm("llvm-config-19".as_ref(), "19.1");
}

#[test]
#[ignore = "needs conda-forge's LLVM 20"]
fn conda_forges_llvm_20_sends_the_same_markers() {
    check_llvm(&paths::root().join(".toolchain/llvm20/bin/llvm-config"), "20.1");
}

#[test]
#[ignore = "needs Valgrind"]
fn the_plugin_touches_no_memory_that_the_compiler_has_freed() {
    let user = User::installed();
    for (source, options) in [("marker.hip", "--barriers --functions 1"), ("auto.hip", "--mode map --functions 1")] {
        user.run(&format!(
            r#"compile=$(hipcc $(sqtt-markers flags {options}) -g --offload-arch=gfx1100 {DEVICE_ONLY} {source} -o k.co -### 2>&1)
            compile=$(grep -m1 '"-cc1"' <<< "$compile")
            eval valgrind -q --undef-value-errors=no --error-exitcode=9 "${{compile/\"-disable-free\"/}}""#
        ));
    }
}

#[test]
#[ignore = "needs clang's static libraries"]
fn a_statically_linked_compiler_sends_the_same_markers() {
    let user = User::installed().with_llvm("llvm-config-22".as_ref());
    let imports = user.run(
        r#"llvm=$(llvm-config-22 --prefix); static=toolchain/clang/bin/clang++-15; rm $static
        clang++-22 -fno-rtti -I$llvm/include -DLLVM_PREFIX="\"$llvm\"" -fuse-ld=lld -rdynamic -o $static \
            "$CHECKOUT/tests/tests/install/data/static_clang.cpp" $llvm/lib/libclang[A-Z]*.a $llvm/lib/libLLVM*.a -lz -lzstd \
            -Wl,--unresolved-symbols=ignore-all
        hipcc -c auto.hip -### 2>&1 | grep -q "$static\" \"-cc1\""
        readelf --dynamic --dyn-syms --wide $static"#,
    );
    assert!(!imports.contains("libLLVM") && !imports.contains(" LLVMGetOperand"), "the model must lack the C API");
    assert_eq!(streams(&user), streams(&User::installed()));
    user.check_main_job("$(sqtt-markers flags)");
    check_map_mode(&user);
}
