//! `doctor`, on a sound installation and on broken ones.

use sqtt_tests::assert_has;

use crate::user::User;

#[test]
fn a_sound_installation_passes_and_a_profiler_without_the_trace_is_a_warning() {
    let user = User::installed();
    user.save("prefix/bin/rocprofv3", "#!/bin/sh\necho usage: --kernel-trace\n");
    let report = user.run("chmod +x prefix/bin/rocprofv3; SQTT_IDS_FILE=app.json SQTT_EXCLUDE=. sqtt-markers doctor");
    assert_has(&report, &["ok       markers", "ok       ROCTx", "warning  rocprofv3", "has no --att"]);
    assert!(!user.path("app.json").exists());
}

#[test]
fn each_fault_is_named_with_its_fix() {
    let faults = [
        ("", "--compiler /no/hipcc", ["FAILED   compiler", "--compiler"]),
        ("", "--compiler g++", ["not based on clang", "ROCm 6.4"]),
        ("", "--target gfx1", ["FAILED   HIP", "without sqtt-markers too"]),
        ("rm prefix/lib/libsqttpass.so", "", ["FAILED   plugin", "sqtt-markers setup --compiler"]),
        ("echo > prefix/include/markers.hpp", "", ["FAILED   headers", "markers.hpp"]),
        ("cp prefix/lib/libsqtt{roctx,pass}.so", "", ["FAILED   markers", "sqtt-markers setup --compiler"]),
        ("export SQTT_SCOPE_CU=0", "", ["SQTT_SCOPE_CU=0 is not allowed", "unset it"]),
    ];
    for (damage, arguments, expected) in faults {
        assert_has(&User::installed().fail(&format!("{damage}\nsqtt-markers doctor {arguments}")), &expected);
    }
}

#[test]
fn setup_says_which_package_holds_a_missing_llvm_config() {
    let message = User::installed().fail("sqtt-markers setup --llvm-config /no/llvm-config");
    assert_has(&message, &["/no/llvm-config", "rocm-llvm-dev"]);
}
