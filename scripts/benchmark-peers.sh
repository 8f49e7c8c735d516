#!/usr/bin/env bash
# Usage: benchmark-peers.sh DIRECTORY
# Installs current oneDNN and OpenBLAS from conda-forge, if micromamba is at hand.
set -euo pipefail
[ -e "$1/include/dnnl.h" ] && exit 0
if ! command -v micromamba >/dev/null; then
  echo "No micromamba: the benchmark will use the system's oneDNN and OpenBLAS, if any." >&2
  exit 0
fi
"$(dirname "$0")/conda-packages.sh" "$1" onednn openblas
