#!/usr/bin/env bash
# Packs the build into dist/NAME.tar.gz, which unpacks anywhere. The name says which LLVM the plugin is for.
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(target/release/sqtt-markers --version)
name=sqtt-markers-${version##* }-llvm$("$SQTT_LLVM_PREFIX/bin/llvm-config" --version)-$(uname -m)-linux
mkdir -p dist
stage=$(mktemp -d dist/stage.XXXXXX)
trap 'rm -rf "$stage"' EXIT

umask 022
shopt -s nullglob
target/release/sqtt-markers install "$stage/$name"
cp -r ./*.md docs "$stage/$name/share/doc/sqtt-markers/"
tar -czf "$stage/package" -C "$stage" --owner=0 --group=0 --sort=name "$name"
mv "$stage/package" "dist/$name.tar.gz"
echo "dist/$name.tar.gz"
