#!/usr/bin/env bash
# Installs those of the named Debian packages that are missing, and says so first.
set -euo pipefail

if ! command -v apt-get >/dev/null; then
    echo "This step needs the equivalents of these Debian packages: $*" >&2
    echo "There is no apt-get here. Install them by hand, then run make again with SQTT_NO_INSTALL=1." >&2
    [ -n "${SQTT_NO_INSTALL:-}" ]
    exit
fi

missing=()
for package in "$@"; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] && [ -z "${SQTT_NO_INSTALL:-}" ] || exit 0

as_root=()
if [ "$(id -u)" -ne 0 ]; then
    command -v sudo >/dev/null || { echo "Run this as root, then run make again: apt-get install ${missing[*]}" >&2; exit 1; }
    as_root=(sudo)
fi
echo "Installing with apt-get: ${missing[*]}"
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${missing[@]}"
