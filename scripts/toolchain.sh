#!/usr/bin/env bash
# Finds or installs a HIP compiler, and writes .toolchain/env, which points a shell at it and at this checkout.
# LLVM_CONFIG chooses another LLVM than the default. An argument names another folder than .toolchain.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
home=${1:-$root/.toolchain}
mkdir -p "$home"

command -v cargo >/dev/null || { echo "Rust 1.95 or later is needed: install it from https://rustup.rs" >&2; exit 1; }

export_value() { printf 'export %s=%q\n' "$1" "$2"; }
# Sourcing the file twice must change nothing: cargo builds C code again whenever CPATH differs.
prepend_path() {
    printf 'case ":${%s:-}:" in *:%q:*) ;; *) export %s=%q"${%s:+:$%s}" ;; esac\n' "$1" "$2" "$1" "$2" "$1" "$1"
}

use_rocm() {
    llvm=${chosen:-$rocm/llvm}
    [ -z "$chosen" ] || export_value HIP_CLANG_PATH "$llvm/bin" >>"$draft"
    if [ ! -x "$llvm/bin/llvm-config" ] || [ ! -e "$llvm/include/llvm/Passes/PassBuilder.h" ]; then
        echo "The plugin is built against the LLVM in $llvm, whose headers are missing." >&2
        echo "Install AMD's package rocm-llvm-dev, then run make again." >&2
        exit 1
    fi
    prepend_path PATH "$rocm/bin" >>"$draft"
}

# Debian's hipcc runs "clang++-15", which is too old for current GPUs, so that name is linked to a later clang.
use_debian() {
    llvm=${chosen:-/usr/lib/llvm-22}
    packages=(g++ binutils hipcc)
    [ -n "$chosen" ] || packages+=(clang-22 clang-tools-22 lld-22 llvm-22-dev libclang-rt-22-dev)
    "$root/scripts/apt-install.sh" "${packages[@]}"
    "$root/scripts/conda-install.sh" "$root/.toolchain/devlibs" --no-deps rocm-device-libs=6.4.3
    mkdir -p "$home/clang/bin" "$home/clang/lib/clang"
    ln -sfn "$llvm/bin/clang++" "$home/clang/bin/clang++-15"
    ln -sfn "$("$llvm/bin/clang" -print-resource-dir)" "$home/clang/lib/clang/$("$llvm/bin/clang" -dumpversion)"
    {
        export_value HIP_CLANG_PATH "$home/clang/bin"
        export_value DEVICE_LIB_PATH "$root/.toolchain/devlibs/lib/amdgcn/bitcode"
        export_value HIPCC_COMPILE_FLAGS_APPEND "-std=c++17 -include $root/scripts/hip_compat.h"
        # conda-forge's clang links inside a sysroot of its own, which lacks Debian's HIP library.
        [ ! -d "$llvm/conda-meta" ] || export_value HIPCC_LINK_FLAGS_APPEND --sysroot=/
    } >>"$draft"
}

draft=$(mktemp "$home/env.XXXXXX")
trap 'rm -f "$draft"' EXIT
rocm=${ROCM_PATH:-/opt/rocm}
chosen=${LLVM_CONFIG:+$("$LLVM_CONFIG" --prefix)}
if [ -x "$rocm/bin/hipcc" ] && [ -x "$rocm/llvm/bin/clang" ]; then use_rocm; else use_debian; fi

major=$("$llvm/bin/llvm-config" --version | cut -d. -f1)
if [ "$major" -lt 19 ] || [ "$major" -gt 23 ]; then
    echo "The plugin builds for LLVM 19 to 23 (ROCm 6.4 and later), and $llvm is LLVM $major." >&2
    echo "Name another ROCm with ROCM_PATH, or another LLVM with LLVM_CONFIG." >&2
    exit 1
fi
{
    export_value SQTT_LLVM_PREFIX "$llvm"
    export_value SQTT_LLVM_MAJOR "$major"
    export_value "LLVM_SYS_${major}1_PREFIX" "$llvm"
    # With no GPU to ask and no --offload-arch, hipcc would choose gfx803, which has no markers.
    [ -e /dev/kfd ] || echo 'export HCC_AMDGPU_TARGET="${HCC_AMDGPU_TARGET:-gfx942}"'
    prepend_path PATH "$root/target/release"
    prepend_path LD_LIBRARY_PATH "$root/target/release"
    prepend_path LIBRARY_PATH "$root/target/release"
    prepend_path CPATH "$root/markers-include/include:$root/runtime/include"
} >>"$draft"
chmod 644 "$draft"
mv "$draft" "$home/env"
