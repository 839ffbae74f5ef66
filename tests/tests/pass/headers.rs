//! Our headers under each of AMD's three APIs, and the pass on code built with headers like AMD's.

use sqtt_tests::{Build, MAIN_TARGETS, output, paths, tool};

use crate::support::*;

/// One API: its header, its switch, a header that leaves the same code as AMD's, and its names for `USES`.
struct Api {
    header: &'static str,
    switch: &'static str,
    imitation: &'static str,
    names: &'static str,
}

const C_HEADER: &str = "amd_sqtt_marker/sqtt_marker.h";
const APIS: [Api; 3] = [
    Api {
        header: "markers.hpp",
        switch: "-DSQTT_ENABLED=1",
        imitation: include_str!("headers/wrapped.h"),
        names: "sqtt_marker_enter sqtt_marker_exit sqtt_marker_point sqtt_marker_data \
                sqtt_marker_enter sqtt_marker_exit sqtt_marker_point unsigned 12u",
    },
    Api {
        header: C_HEADER,
        switch: "-DAMD_SQTT_MARKER_ENABLE=1",
        imitation: include_str!("headers/wrapped.h"),
        names: "amd_sqtt_marker_enter_string amd_sqtt_marker_exit_string amd_sqtt_marker_point_string \
                amd_sqtt_marker_data_string amd_sqtt_marker_enter_id amd_sqtt_marker_exit amd_sqtt_marker_point_id void ",
    },
    Api {
        header: C_HEADER,
        switch: "-DAMD_SQTT_MARKER_ENABLE=1",
        imitation: include_str!("headers/direct.h"),
        names: "sqtt_marker_enter sqtt_marker_exit sqtt_marker_point sqtt_marker_data \
                sqtt_marker_enter_id sqtt_marker_exit_id sqtt_marker_point_id unsigned 12u",
    },
];
const MACROS: &str = "ENTER EXIT POINT DATA ENTER_ID EXIT_ID POINT_ID EXIT_PARAMETER EXIT_ARGUMENT";
const USES: &str = r#"ENTER("a"); DATA("d", n); ENTER_ID(12u); POINT("p"); out[n] = 1; POINT_ID(1u);
    EXIT_ID(EXIT_ARGUMENT); POINT_ID((unsigned)in[n] + 2); EXIT("a");"#;
const STORY: &str = "k{ a{ d=3 12{ p 1 } numeric=5 } }";

impl Api {
    fn source(&self, header: &str, function: &str) -> String {
        let define = |(name, value)| format!("#define {name} {value}\n");
        let names: String = MACROS.split(' ').zip(self.names.split(' ')).map(define).collect();
        format!("{names}{header}\n{function} k(int* out, const int* in, int n) {{ {USES} }}\n")
    }

    fn with_our_header(&self, function: &str) -> String {
        self.source(&format!("#include <{}>", self.header), function)
    }

    fn assert_tells_the_story(&self, source: &str) {
        for target in MAIN_TARGETS {
            for level in ["-O0", "-O3"] {
                let build = Build::bare(source).target(target).flags(&["-DWITHOUT_MARKERS_HPP", self.switch, level]);
                let object = build.plugin().code_object();
                let traced = Traced::beside(&launch().run(&object), object, &launch());
                assert_eq!(traced.story(), STORY, "{target} {level} {}", self.names);
            }
        }
    }
}

#[test]
fn our_headers_accept_all_three_apis() {
    APIS.iter().for_each(|api| api.assert_tells_the_story(&api.with_our_header("KERNEL")));
}

#[test]
fn the_pass_accepts_code_built_with_headers_like_amds() {
    APIS.iter().for_each(|api| api.assert_tells_the_story(&api.source(api.imitation, "KERNEL")));
}

#[test]
fn the_headers_compile_without_a_warning_in_host_c_and_cpp() {
    let folder = tempfile::tempdir().unwrap();
    for api in &APIS {
        let (compiler, file, standard) =
            if api.header == C_HEADER { ("cc", "host.c", "-std=c99") } else { ("c++", "host.cpp", "-std=c++11") };
        std::fs::write(folder.path().join(file), api.with_our_header("void")).unwrap();
        let strict =
            ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-shared", "-Wl,--no-undefined", standard, api.switch];
        output(tool(compiler).current_dir(folder.path()).args(strict).arg(file));
    }
}

#[test]
fn the_macros_and_the_guard_mark_as_the_functions_do() {
    let body =
        r#"SQTT_SCOPE("a"); SQTT_SCOPE("b"); if (n) SQTT_POINT("p"); else SQTT_POINT("q"); SQTT_DATA("d", n * 2L);"#;
    assert_story(
        &kernel(body).flags(&["-Wall", "-Wextra", "-Wshadow", "-Wno-unused-parameter", "-Werror"]),
        "k{ a{ b{ p d=6 } } }",
    );
}

#[test]
fn switched_off_they_leave_no_instruction() {
    let marked = r#"SQTT_SCOPE("s"); for (int i = 0; i < n; i++) { enter("a"); row(i) = in[t + i]; leave("a"); point(4u); }
        SQTT_POINT("p"); SQTT_DATA("d", in[0]);"#;
    for target in MAIN_TARGETS {
        let [off, without] = [marked, "for (int i = 0; i < n; i++) row(i) = in[t + i];"]
            .map(|body| kernel(body).target(target).code_object());
        assert_eq!(off.disassembly(), without.disassembly());
    }
}

#[test]
fn numbers_work_without_the_plugin() {
    let build = kernel("enter(5u); point((uint32_t)in[t] + 70); leave(5u);").flag("-DSQTT_ENABLED=1");
    for target in MAIN_TARGETS {
        for level in ["-O0", "-O3"] {
            let wave = launch().run(&build.clone().target(target).flag(level).code_object()).waves.remove(0);
            assert_eq!(wave.words(), [5 << 2 | 2, 70 << 2, 1], "{target} {level}");
            assert!(
                wave.sent.iter().all(|sent| sent.m0_gap.is_none_or(|gap| gap >= 4 || (target == "gfx942" && gap >= 1)))
            );
        }
    }
}

#[test]
fn names_without_the_plugin_fail_with_what_to_add() {
    for flag in ["-O0", "-O3", "-fgpu-rdc", "--offload-new-driver"] {
        let message = Build::file(paths::kernel("marker.hip")).flags(&["-DSQTT_ENABLED=1", flag]).link_error();
        assert!(message.contains("-fpass-plugin=libsqttpass.so"), "{flag}: {message}");
    }
}
