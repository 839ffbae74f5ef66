#!/usr/bin/env bash
# Compiles the two example programs through hipcc, prints their ID tables, and reports on a synthetic
# capture of a third. Run it as `make demo`.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "$root/target/demo"
cd "$root/target/demo"

show() {
    printf '\n$ %s\n' "$*"
    env "$@"
}

rm -f marker.json auto.json
flags=(-fpass-plugin=libsqttpass.so -gline-tables-only --offload-arch=gfx942 --offload-arch=gfx1201)
show SQTT_IDS_FILE=marker.json hipcc -DSQTT_ENABLED=1 "${flags[@]}" ../../kernels/marker.hip -o marker
show sqtt-markers list-ids marker.json
show SQTT_IDS_FILE=auto.json SQTT_INSTRUMENT_FUNCTIONS=10 hipcc "${flags[@]}" ../../kernels/auto.hip -o auto
show sqtt-markers list-ids auto.json

printf '\nA trace needs a GPU. In its place, the wave interpreter of the tests runs the compiled code of a\n'
printf 'matrix product, and a toy machine makes up the times.\n'
rm -rf run
show hipcc -DSQTT_ENABLED=1 -fpass-plugin=libsqttpass.so -gline-tables-only --offload-arch=gfx942 \
    --cuda-device-only --no-gpu-bundle-output -c ../../kernels/gemm_tiled.hip -o gemm_tiled.co
show synthetic-capture gemm_tiled.co gemm_tiled run --grid 1,1,6 --cu 0,1,5
sqtt-markers report run -o run.html 2>/dev/null
show sqtt-markers report run
printf 'The programs, their tables and this synthetic report as a page, run.html, are in %s.\n' "$PWD"
