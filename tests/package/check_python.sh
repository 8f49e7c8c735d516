#!/usr/bin/env bash
# Usage: check_python.sh BUILD_DIRECTORY [PYTEST OPTION...]
# Builds the wheel with that folder's generators, installs it and runs tests/python.
source "$(dirname "$0")/common.sh"
build=$(realpath "$1")
shift
home="$build/python"

if [ ! -x "$home/bin/pytest" ]; then
  if command -v micromamba >/dev/null; then
    "$checkout/scripts/conda-packages.sh" "$home" python=3.12 pip pytorch-cpu
  else
    echo "No micromamba, so no PyTorch. To test with it, install it into $home." >&2
    python3 -m venv "$home"
  fi
  "$home/bin/python" -m pip install --quiet numpy pytest
fi
pip=("$home/bin/python" -m pip --disable-pip-version-check)
"${pip[@]}" wheel --no-deps "$checkout" --wheel-dir "$work" \
  --config-settings build-dir="$build/wheel" --config-settings cmake.define.AUTOKERNEL_HOST_BUILD="$build"
"${pip[@]}" install --quiet --no-deps --force-reinstall "$work"/autokernel-*.whl

cd "$checkout"
AUTOKERNEL_TEST_OPS="$build/lib/libuser_ops.so" TORCHINDUCTOR_CACHE_DIR="$temporary/inductor" \
  AUTOKERNEL_CACHE_DIR="$build/test-cache/autokernel" POCL_CACHE_DIR="$build/test-cache/pocl" \
  "$home/bin/python" -B -m pytest "$@"
