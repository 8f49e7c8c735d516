#!/usr/bin/env bash
# Usage: conda-packages.sh DIRECTORY PACKAGE...
# Makes an environment of conda-forge packages.
set -euo pipefail
directory=$(realpath -m "$1")
shift
echo "== Installing $* into $directory"
micromamba create --yes --quiet --prefix "$directory" --override-channels --channel conda-forge "$@"
