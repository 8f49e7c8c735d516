#!/usr/bin/env bash
# Usage: python-tools.sh DIRECTORY REQUIREMENTS [PIP OPTION...]
# Installs pinned wheels into a private environment, unless they are there already.
set -euo pipefail
directory=$1
requirements=$2
shift 2
stamp="$directory/$(basename "$requirements").installed"
cmp -s "$requirements" "$stamp" && exit 0

echo "== Installing $(grep -v '^#' "$requirements" | xargs) into $directory"
[ -x "$directory/bin/pip" ] || python3 -m venv "$directory"
"$directory/bin/pip" install --disable-pip-version-check --only-binary=:all: "$@" -r "$requirements"
cp "$requirements" "$stamp"
