#!/usr/bin/env bash
# conda-install.sh PREFIX [--no-deps] PACKAGE...: installs conda-forge packages into a folder, once.
set -euo pipefail

prefix=$1
shift
[ ! -e "$prefix/.installed" ] || exit 0

client=$(command -v micromamba || command -v mamba || command -v conda) || {
    echo "Installing $* from conda-forge needs micromamba, mamba or conda, and none is on PATH." >&2
    echo "micromamba is a single file: see https://mamba.readthedocs.io, then run make again." >&2
    exit 1
}
echo "Installing from conda-forge into $prefix: $*"
rm -rf "$prefix"
"$client" create -q -y -p "$prefix" --override-channels -c conda-forge "$@"
touch "$prefix/.installed"
