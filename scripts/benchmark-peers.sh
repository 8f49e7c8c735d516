#!/usr/bin/env bash
# Usage: benchmark-peers.sh DIRECTORY
# Installs the benchmark's peers from conda-forge, if micromamba is at hand.
set -euo pipefail
[ -e "$1/lib/libopencv_core.so" ] && exit 0
if ! command -v micromamba >/dev/null; then
  echo "No micromamba: the benchmark will use the system's peers, if any." >&2
  exit 0
fi
if command -v nvcc >/dev/null; then npp="libnpp-dev=$(nvcc --version | sed -n 's/.*release \([0-9]*\).*/\1/p').*"; fi
"$(dirname "$0")/conda-packages.sh" "$1" onednn openblas 'libopencv=*=headless*' ${npp:+"$npp"}
