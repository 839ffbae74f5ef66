#!/usr/bin/env bash
# rust-kernel.sh [--plain] PROCESSOR [CRATE]: builds a Rust kernel with its feature `markers` and the plugin,
# or with neither, and prints the path of the code object. CRATE is a folder, by default kernels/rust.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
flavour=marked
[ "${1:-}" != --plain ] || { flavour=plain; shift; }
processor=${1:?usage: rust-kernel.sh [--plain] PROCESSOR [CRATE]}
crate=${2:-$root/kernels/rust}
plugin=$root/target/release/libsqttpass.so

"$root/scripts/rust-sysroot.sh"
# A marker that the pass did not replace must fail the link, not the launch.
arguments=(-- -Clink-arg=--no-undefined)
if [ $flavour = marked ]; then
    [ -e "$plugin" ] || { echo "$plugin is missing: run make build" >&2; exit 1; }
    # Cargo sees neither the plugin's content nor SQTT_* options, so their hash goes into the command.
    inputs=$({ cat "$plugin"; env | grep '^SQTT_' | sort || true; } | cksum | cut -d' ' -f1)
    # Nothing refers to .sqtt_funcmap, so the linker would drop it.
    arguments=(--features markers "${arguments[@]}" "-Zllvm-plugins=$plugin" -Clink-arg=--no-gc-sections "--cfg=sqtt_build_$inputs")
fi

RUSTC=$root/.toolchain/rust/rustc RUSTC_BOOTSTRAP=1 RUSTFLAGS="-Ctarget-cpu=$processor ${RUSTFLAGS:-}" \
    cargo rustc --manifest-path "$crate/Cargo.toml" --release --target amdgcn-amd-amdhsa -Zbuild-std=core \
    --target-dir "${CARGO_TARGET_DIR:-$crate/target}/$processor" --message-format json-render-diagnostics "${arguments[@]}" |
    grep -o '"[^"]*\.elf"' | tail -1 | tr -d '"'
