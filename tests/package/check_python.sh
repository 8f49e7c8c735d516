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
fi
pip=("$home/bin/python" -m pip --disable-pip-version-check install --quiet)
"${pip[@]}" numpy pytest -r "$checkout/examples/classify/requirements.txt"
oldest="$build/onnxruntime-1.24"
[ -d "$oldest" ] || "${pip[@]}" --no-deps --target "$oldest" 'onnxruntime==1.24.*'
"$checkout/scripts/install-wheel.sh" "$home/bin/python" "$build"

cd "$checkout"
export AUTOKERNEL_TEST_OPS="$build/lib/libuser_ops.so" TORCHINDUCTOR_CACHE_DIR="$temporary/inductor" \
  AUTOKERNEL_CACHE_DIR="$build/test-cache/autokernel" POCL_CACHE_DIR="$build/test-cache/pocl" \
  POCL_WORK_GROUP_SPECIALIZATION=0 \
  AUTOKERNEL_TEST_ORT_HEADERS="$(sed -n 's/^ONNXRUNTIME_INCLUDE_DIR:[A-Z]*=//p' "$build/CMakeCache.txt")"
if [ -e "$build/lib/libmetal_stand_in_macos.so" ]; then
  export AUTOKERNEL_TEST_METAL="$build/lib/libmetal_stand_in_macos.so"
fi
"$home/bin/python" -B -m pytest "$@"
echo "== The provider again, on the oldest ONNX Runtime"
PYTHONPATH="$oldest" "$home/bin/python" -B -m pytest -k 'test_onnx and not opencl and not full_networks' "$@"
