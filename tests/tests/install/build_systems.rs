//! ccache, Ninja and CMake rebuild when an option or the plugin changes, and only then.

use sqtt_tests::assert_has;

use crate::user::User;

/// Bytes after the end of a library change its checksum and nothing else.
const CHANGE_PLUGIN: &str = "echo >> prefix/lib/libsqttpass.so";

#[test]
#[ignore = "needs ccache"]
fn ccache_misses_after_an_option_or_the_plugin_changes() {
    for mode in ["CCACHE_DIRECT", "CCACHE_NODIRECT"] {
        let user = User::installed();
        let compile = |options: &str| {
            let report = user.run(&format!(
                "{mode}=1 ccache hipcc --hipcc-func-supp $(sqtt-markers flags {options}) -c auto.hip -o auto.o
                 sqtt-markers list-ids auto.o; ccache --print-stats; ccache --zero-stats"
            ));
            let outcome = ["cache_miss\t1", "cache_hit\t1"].into_iter().find(|count| report.contains(count));
            (outcome.unwrap_or_else(|| panic!("ccache passed the compile by:\n{report}")), report.contains("diffuse"))
        };
        assert_eq!(compile(""), ("cache_miss\t1", false));
        assert_eq!(compile(""), ("cache_hit\t1", false));
        assert_eq!(compile("--functions 10"), ("cache_miss\t1", true));
        user.run(CHANGE_PLUGIN);
        assert_eq!(compile("--functions 10"), ("cache_miss\t1", true));
    }
}

#[test]
#[ignore = "needs Ninja"]
fn ninja_rebuilds_after_an_option_or_the_plugin_changes() {
    let user = User::installed();
    user.save(
        "build.ninja",
        "include sqtt.ninja\nrule hip\n  command = hipcc $sqtt -c $in -o $out\nbuild auto.o: hip auto.hip\n",
    );
    let rebuilds = |options: &str| {
        !user.run(&format!(r#"echo "sqtt = $(sqtt-markers flags {options})" > sqtt.ninja; ninja"#)).contains("no work")
    };
    assert_eq!(["", "", "--barriers"].map(rebuilds), [true, false, true]);
    assert_has(&user.run("sqtt-markers list-ids auto.o"), &["barrier_wait"]);
    user.run(CHANGE_PLUGIN);
    assert!(rebuilds("--barriers"));
}

fn project(languages: &str, instrument: &str) -> String {
    format!(
        "cmake_minimum_required(VERSION 3.21)
        project(app {languages})
        add_library(kernels STATIC ${{SOURCE}})
        target_compile_options(kernels PRIVATE -include cstdio)
        add_executable(app host.c)
        target_link_libraries(app kernels)
        find_package(sqtt-markers REQUIRED)
        sqtt_instrument(kernels {instrument})\n"
    )
}

fn check_cmake(languages: &str, definitions: &str) {
    let user = User::installed();
    user.save("host.c", "int run(void);\nint main(void) { return run(); }\n");
    user.run(
        r#"sed 's/^int main()/#include <roctx.h>\nextern "C" int run()/' auto.hip > kernels.cpp
        echo 'void mark() { roctxMarkA("a"); }' >> kernels.cpp; cp kernels.cpp kernels.hip"#,
    );
    // Debian's HIP has its CMake files where CMake 3.25 does not look, and names paths of its own clang 15 in them.
    let runtime = "add_library(hip-lang::device INTERFACE IMPORTED)
        target_link_libraries(hip-lang::device INTERFACE amdhip64)
        set(_CMAKE_HIP_DEVICE_RUNTIME_TARGET hip-lang::device)";
    user.save("rocm/lib/cmake/hip-lang/hip-lang-config.cmake", runtime);

    user.save("CMakeLists.txt", &project(languages, r#"ROCTX FUNCTIONS 10 EXCLUDE "a;b|[(]x""#));
    user.run(&format!("cmake -G Ninja -B build -DCMAKE_BUILD_TYPE=Release {definitions}; ninja -C build"));
    assert_has(&user.run("sqtt-markers list-ids build/app; ldd build/app"), &["diffuse", "a;b|[(]x", "libsqttroctx"]);
    assert_has(&user.run("ninja -C build"), &["no work"]);
    assert_has(&user.run(&format!("{CHANGE_PLUGIN}; ninja -C build")), &["kernels.dir/kernels."]);

    user.save("CMakeLists.txt", &project(languages, "MODE map FUNCTIONS 10 ROCTX"));
    assert_has(&user.run("ninja -C build >&2; sqtt-markers list-ids build/app"), &["SQTT_MODE=map", "Location"]);
    user.save("CMakeLists.txt", &project(languages, "MODE fast"));
    assert_has(&user.fail("ninja -C build"), &["sqtt_instrument(kernels)", "SQTT_MODE=fast"]);
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn cmake_instruments_a_target_that_hipcc_builds() {
    check_cmake("C CXX", "-DSOURCE=kernels.cpp -DCMAKE_CXX_COMPILER=hipcc -DCMAKE_CXX_FLAGS=--hipcc-func-supp");
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn cmake_instruments_a_target_in_its_hip_language() {
    let definitions = r#"-DSOURCE=kernels.hip -DCMAKE_HIP_COMPILER=clang++-22 -DCMAKE_HIP_ARCHITECTURES=gfx942 \
        -DCMAKE_HIP_COMPILER_ROCM_ROOT=$PWD/rocm \
        -DCMAKE_HIP_FLAGS="--rocm-path=/usr --rocm-device-lib-path=$DEVICE_LIB_PATH $HIPCC_COMPILE_FLAGS_APPEND""#;
    check_cmake("C CXX HIP", definitions);
}
