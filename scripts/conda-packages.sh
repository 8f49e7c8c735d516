#!/usr/bin/env bash
# Usage: conda-packages.sh DIRECTORY PACKAGE...
# Makes an environment of conda-forge packages.
set -euo pipefail
mkdir -p "$(dirname "$1")"
directory=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
shift
echo "== Installing $* into $directory"
micromamba create --yes --quiet --prefix "$directory" --override-channels --channel conda-forge "$@"
