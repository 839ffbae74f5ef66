#!/usr/bin/env bash
# Compiles the two example programs through hipcc, and prints their ID tables. Run it as `make demo`.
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
printf '\nThe programs and their tables are in %s.\n' "$PWD"
