#!/usr/bin/env bash
# fuzz.sh [SECONDS [TARGET...]]: fuzzes the parsers, starting from inputs that the project makes itself.
# Without SECONDS it is a short run with a fixed seed. A failing input is left in fuzz/artifacts.
set -euo pipefail

cd "$(dirname "$0")/.."
. .toolchain/env
length=(-runs=20000 -seed=1)
[ $# = 0 ] || { length=("-max_total_time=$1"); shift; }
[ $# -gt 0 ] || set -- trace bundle funcmap

PATH=$PATH:$PWD/.toolchain/cargo-fuzz/bin
if ! command -v cargo-fuzz >/dev/null; then
    echo "Installing cargo-fuzz into .toolchain/cargo-fuzz"
    cargo install --locked --debug --root .toolchain/cargo-fuzz cargo-fuzz
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work"/{trace,bundle,funcmap}

seed_trace() {
    for processor in gfx942 gfx1030 gfx1100 gfx1200 gfx1250; do
        cargo run -q --release --locked -p sqtt-trace --example synthetic_capture -- $processor "$work/capture"
        head -c 3000 "$work"/capture/*.att >"$work/trace/$processor"
    done
}

compile() {
    "$SQTT_LLVM_PREFIX/bin/clang++" -x hip -nogpuinc -nogpulib -O2 -include tests/src/bare.h -DSQTT_ENABLED=1 \
        -fpass-plugin=target/release/libsqttpass.so --offload-arch=gfx942 -c "$work/seed.hip" "$@"
}
cat >"$work/seed.hip" <<'SOURCE'
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);
KERNEL k(int* out) { SQTT_SCOPE("a"); sqtt_marker_data("b", *out); sqtt_marker_point("c"); }
SOURCE

seed_bundle() {
    compile --cuda-device-only --no-gpu-bundle-output -o "$work/bundle/code-object"
    compile --cuda-device-only --offload-arch=gfx1100 -o "$work/bundle/plain"
    compile --cuda-device-only --offload-compress -o "$work/bundle/compressed"
    compile -o "$work/bundle/host"
}

seed_funcmap() {
    compile --cuda-device-only --no-gpu-bundle-output -o "$work/seed.co"
    for section in funcmap ids; do
        "$SQTT_LLVM_PREFIX/bin/llvm-objcopy" --dump-section ".sqtt_$section=$work/funcmap/$section" "$work/seed.co"
    done
    printf 'M:shader_clock_bits=12;shader_clock_shift=4\nW:64\nF:1:_Z1fIiEvT_@a.hip:3\nP:2:addr_trace_load%%40\n' >"$work/funcmap/rows"
}

# The fuzzed code gets the same dependencies as the product.
cp Cargo.lock fuzz/
for target in "$@"; do
    "seed_$target"
    # Stable Rust has no sanitizers. Overflow checks and assertions are on.
    TMPDIR=$work cargo fuzz run --sanitizer none --codegen-units 16 "$target" "$work/$target" -- \
        "${length[@]}" -timeout=10 -rss_limit_mb=4096 -verbosity=0 -print_funcs=0 -print_final_stats=1
done
