#!/usr/bin/env bash
# Usage: python-tools.sh DIRECTORY REQUIREMENTS [PIP OPTION...]
# Installs pinned wheels into a private environment, unless they are there already. With AUTOKERNEL_PYTHON
# it makes none, and runs that interpreter's pip.
set -euo pipefail
directory=$1
requirements=$2
shift 2
stamp="$directory/$(basename "$requirements").installed"
cmp -s "$requirements" "$stamp" && exit 0

echo "== Installing $(grep -v '^#' "$requirements" | xargs) into $directory"
mkdir -p "$directory"
[ -n "${AUTOKERNEL_PYTHON:-}" ] || [ -x "$directory/bin/pip" ] || python3 -m venv "$directory"
"${AUTOKERNEL_PYTHON:-$directory/bin/python}" -m pip install --disable-pip-version-check --only-binary=:all: "$@" -r "$requirements"
cp "$requirements" "$stamp"
