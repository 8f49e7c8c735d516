#!/usr/bin/env bash
# Usage: install-wheel.sh PYTHON BUILD_DIRECTORY
# Makes a wheel of that folder's library, tool and provider, and installs it for that Python.
set -euo pipefail
build=$(cd "$2" && pwd)
pip=("$1" -m pip --disable-pip-version-check)
rm -rf "$build/wheel"
"${pip[@]}" wheel --quiet --no-deps "$(cd "$(dirname "$0")/.." && pwd)" --wheel-dir "$build/wheel" \
  --config-settings cmake.define.AUTOKERNEL_PREBUILT="$build"
"${pip[@]}" install --quiet --no-deps --force-reinstall "$build"/wheel/autokernel-*.whl
