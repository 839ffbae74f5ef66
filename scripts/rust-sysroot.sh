#!/usr/bin/env bash
# Writes .toolchain/rust/rustc: the user's rustc with a private sysroot that also has the library's sources,
# which building `core` for the GPU needs. The user's toolchain is only read.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
home=$root/.toolchain/rust
theirs=$(rustc --print sysroot)
version=$(rustc -vV | sed -n 's/^release: //p')
host=$(rustc -vV | sed -n 's/^host: //p')

mkdir -p "$home/sysroot/lib/rustlib"
exec 9>"$home/lock"
flock 9

sources=$theirs/lib/rustlib/src
if [ ! -e "$sources/rust/library/Cargo.lock" ]; then
    "$root/scripts/conda-install.sh" "$home/src-$version" --no-deps "rust-src=$version" >&2
    sources=$home/src-$version/lib/rustlib/src
fi

printf -v wrapper '#!/usr/bin/env bash\nexec %q --sysroot %q "$@"\n# sources: %q' "$theirs/bin/rustc" "$home/sysroot" "$sources"
[ "$(cat "$home/rustc" 2>/dev/null)" != "$wrapper" ] || exit 0
ln -sfn "$sources" "$home/sysroot/lib/rustlib/src"
ln -sfn "$theirs/lib/rustlib/$host" "$home/sysroot/lib/rustlib/$host"
echo "$wrapper" >"$home/rustc.new"
chmod +x "$home/rustc.new"
mv "$home/rustc.new" "$home/rustc"
