//! `flags`.

use serde_json::Value;
use sqtt_tests::{CodeObject, assert_has};

use crate::user::{DEVICE_ONLY, User};

#[test]
fn options_reach_the_pass_unchanged_and_win_over_the_environment() {
    let user = User::installed();
    let pattern = r#"^cool_rings\(float\*, | dif+use|diffuse|"größe"; $x //'"#;
    user.save("pattern", pattern);
    let flags = r#"--functions 10 --barriers --scope-cu -1 --include "$(cat pattern)" --ids-file ids.json"#;
    user.run(&format!(
        "mkdir elsewhere; flags=$(SQTT_DRAIN=on sqtt-markers flags {flags}); cd elsewhere
         SQTT_INSTRUMENT_FUNCTIONS=9999 hipcc $flags -Wall -Wextra -Werror {DEVICE_ONLY} ../auto.hip -o auto.co"
    ));
    let document: Value = serde_json::from_str(&user.run("sqtt-markers list-ids ids.json --format json")).unwrap();
    let options = &document["code_objects"][0]["options"];
    let names = ["INSTRUMENT_FUNCTIONS", "INSTRUMENT_BARRIERS", "SCOPE_CU", "DRAIN", "INCLUDE"];
    assert_eq!(names.map(|name| options[format!("SQTT_{name}")].as_str().unwrap()), ["10", "1", "-1", "on", pattern]);
}

#[test]
fn the_options_leave_nothing_in_host_or_device_code() {
    let user = User::installed();
    let host =
        |flags: &str| user.run(&format!("hipcc {flags} -O0 -fuse-cuid=none --cuda-host-only -S marker.hip -o -"));
    assert_eq!(host("$(sqtt-markers flags --functions 10)"), host("-Iprefix/include"));

    let device = |name: &str, flags: &str| {
        user.run(&format!("hipcc {flags} -fuse-cuid=none {DEVICE_ONLY} marker.hip -o {name}"));
        CodeObject::read(user.path(name)).bytes().to_vec()
    };
    let by_hand = device("a.co", "-Iprefix/include -DSQTT_ENABLED=1 -fpass-plugin=prefix/lib/libsqttpass.so");
    assert!(device("b.co", "$(sqtt-markers flags --functions 0)") == by_hand);
}

#[test]
fn map_mode_gets_line_tables() {
    let user = User::installed();
    let has_line_tables = |script| user.run(script).contains("-gline-tables-only");
    let scripts = ["sqtt-markers flags", "sqtt-markers flags --mode MAP", "SQTT_MODE=map sqtt-markers flags"];
    assert_eq!(scripts.map(has_line_tables), [false, true, true]);
}

#[test]
fn the_scope_map_is_complete_where_the_linker_generates_the_code() {
    let user = User::installed();
    let is_complete = |build: &str| {
        !user
            .run(&format!("map=$(sqtt-markers flags --mode map); {build}; sqtt-markers scopes app 2>&1"))
            .contains("--device-link")
    };
    assert!(is_complete("hipcc $map -fgpu-rdc marker.hip -o app"));
    assert!(is_complete("hipcc $map --offload-new-driver -c marker.hip; hipcc marker.o -o app"));
    assert!(!is_complete(
        "hipcc $map -Werror --hipcc-func-supp -fgpu-rdc -c marker.hip; hipcc -fgpu-rdc marker.o -o app"
    ));
    assert!(is_complete("hipcc $(sqtt-markers flags --device-link) -fgpu-rdc marker.o -o app"));
}

#[test]
fn a_bad_option_also_stops_the_compile_that_ignores_the_status() {
    let user = User::installed();
    for (option, reason) in [("--functions many", "FUNCTIONS=many is not allowed"), ("--funtions 9", "'--functions'")] {
        let message = user.fail(&format!("hipcc $(sqtt-markers flags {option}) -c auto.hip"));
        assert_has(&message, &[reason, "sqtt-markers-flags-failed"]);
    }
}

#[test]
fn the_same_flags_serve_c_files_separate_links_and_roctx() {
    let user = User::installed();
    user.save("main.c", "#include <roctx.h>\nint main(void) { return roctxRangePushA(\"a\"); }\n");
    user.save("k.hip", "#include <hip/hip_runtime.h>\n__global__ void nothing() {}\n");
    user.run(
        "flags=$(sqtt-markers flags --roctx --drain --compile)
         HIPCC_COMPILE_FLAGS_APPEND= hipcc $flags -c main.c
         hipcc $flags -fgpu-rdc -c k.hip
         hipcc $(sqtt-markers flags --roctx --drain) -Wl,--as-needed -fgpu-rdc main.o k.o -o app; ./app",
    );
    assert_has(
        &user.run("ldd app; sqtt-markers list-ids app"),
        &["prefix/lib/libsqttroctx.so", "SQTT_DRAIN=1", "nothing()"],
    );
}

#[test]
fn a_path_with_a_space_is_quoted_for_eval() {
    let script = r#"mv prefix "my tools"; PATH="$PWD/my tools/bin:$PATH"
        eval "hipcc $(sqtt-markers flags) -c marker.hip"; sqtt-markers list-ids marker.o"#;
    assert_has(&User::installed().run(script), &["compress_highlights"]);
}
