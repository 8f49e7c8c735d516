#!/usr/bin/env bash
# Usage: check_python.sh BUILD_DIRECTORY [--sanitized SANITIZED_BUILD_DIRECTORY] [PYTEST OPTION...]
# Makes that folder's wheel, installs it and runs tests/python. With --sanitized, it runs the provider's
# tests on the provider of that other folder.
source "$(dirname "$0")/common.sh"
build=$(cd "$1" && pwd)
shift
home="$build/python"
oldest="$build/onnxruntime-1.24"

install_wheel() {
  if [ ! -x "$home/bin/pytest" ]; then
    if command -v micromamba >/dev/null; then
      "$checkout/scripts/conda-packages.sh" "$home" python=3.12 pip pytorch-cpu
    else
      echo "No micromamba, so no PyTorch. To test with it, install it into $home." >&2
      python3 -m venv "$home"
    fi
  fi
  local pip=("$home/bin/python" -m pip --disable-pip-version-check install --quiet --no-compile)
  "${pip[@]}" auditwheel patchelf numpy pytest pytest-xdist -r "$checkout/examples/classify/requirements.txt"
  [ -d "$oldest" ] || "${pip[@]}" --no-deps --target "$oldest" 'onnxruntime==1.24.*'
  "$checkout/scripts/install-wheel.sh" "$home/bin/python" "$build"
}

check_wheel_is_portable() {
  PATH="$home/bin:$PATH" auditwheel repair "$build"/wheel/*.whl --wheel-dir "$temporary/repaired" 2>"$work/log" ||
    refuse "$(cat "$work/log")"
  local wheel=("$temporary"/repaired/*.whl) tags='*manylinux*'
  if "$home/bin/python" -c 'import sys; sys.exit(sys.version_info < (3, 12))'; then tags="*-cp312-abi3-$tags"; fi
  # shellcheck disable=SC2053  # It is a pattern.
  [[ ${wheel[0]} == $tags ]] || refuse "${wheel[0]} does not match $tags"
  if grep -qaF autokernel.libs/ "${wheel[0]}"; then refuse "the wheel needs more than the system's libraries"; fi
}

export AUTOKERNEL_TEST_OPS="$build/lib/libuser_ops.so" TORCHINDUCTOR_CACHE_DIR="$temporary/inductor" \
  AUTOKERNEL_CACHE_DIR="$build/test-cache/autokernel" POCL_CACHE_DIR="$build/test-cache/pocl" \
  POCL_WORK_GROUP_SPECIALIZATION=0 PYTHONPYCACHEPREFIX="$build/test-cache/python" \
  AUTOKERNEL_TEST_ORT_HEADERS="$(sed -n 's/^ONNXRUNTIME_INCLUDE_DIR:[A-Z]*=//p' "$build/CMakeCache.txt")"
if [ -e "$build/lib/libmetal_stand_in_macos.so" ]; then
  export AUTOKERNEL_TEST_METAL="$build/lib/libmetal_stand_in_macos.so"
fi
pytest=("$home/bin/python" -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile)
again='test_onnx and not opencl and not full_networks'
[ -n "${AUTOKERNEL_TEST_THOROUGH:-}" ] || again+=' and not test_onnx_nodes and not cpp_host'

if [ "${1:-}" = --sanitized ]; then
  provider=$(cd "$2" && pwd)/lib/libautokernel_onnxruntime.so
  shift 2
  [ -e "$home/bin/autokernel" ] || install_wheel
  cd "$checkout"
  # Python and ONNX Runtime are not instrumented, and do not free all that they allocate.
  LD_PRELOAD="$(c++ -print-file-name=libasan.so) $(c++ -print-file-name=libstdc++.so)" \
    ASAN_OPTIONS=detect_leaks=0 AUTOKERNEL_TEST_PROVIDER=$provider \
    "${pytest[@]}" --capture sys -k "$again and not cuda and not cpp_host and not narrow" "$@"
  exit
fi
install_wheel
check_wheel_is_portable
cd "$checkout"
"${pytest[@]}" "$@"
echo "== The provider again, on the oldest ONNX Runtime"
PYTHONPATH="$oldest" "${pytest[@]}" -k "$again" "$@"
