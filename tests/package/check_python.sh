#!/usr/bin/env bash
# Usage: check_python.sh BUILD_DIRECTORY [--sanitized SANITIZED_BUILD_DIRECTORY] [PYTEST OPTION...]
# Runs tests/python on the wheel that check_wheel.sh last installed there, as CTest has it do. With
# --sanitized, it runs the provider's tests on the provider of that other folder.
source "$(dirname "$0")/common.sh"
build=$(cd "$1" && pwd)
shift
home="$build/python"
oldest="$build/onnxruntime-1.24"

[ -e "$home/bin/autokernel" ] || "$checkout/tests/package/check_wheel.sh" "$build"

export AUTOKERNEL_TEST_OPS="$build/lib/libuser_ops.so" TORCHINDUCTOR_CACHE_DIR="$temporary/inductor" \
  AUTOKERNEL_CACHE_DIR="$build/test-cache/autokernel" POCL_CACHE_DIR="$build/test-cache/pocl" \
  POCL_WORK_GROUP_SPECIALIZATION=0 PYTHONPYCACHEPREFIX="$build/test-cache/python" \
  AUTOKERNEL_TEST_ORT_HEADERS="$(sed -n 's/^ONNXRUNTIME_INCLUDE_DIR:[A-Z]*=//p' "$build/CMakeCache.txt")"
if [ -e "$build/lib/libmetal_stand_in_macos.so" ]; then
  export AUTOKERNEL_TEST_METAL="$build/lib/libmetal_stand_in_macos.so"
fi
pytest=("$home/bin/python" -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile)
first='' again='test_onnx and not opencl and not full_networks'
if [ -z "${AUTOKERNEL_TEST_THOROUGH:-}" ]; then
  first='not (test_onnx_nodes and opencl_cpu and constants)'
  again+=' and not test_onnx_nodes and not cpp_host'
fi

if [ "${1:-}" = --sanitized ]; then
  provider=$(cd "$2" && pwd)/lib/libautokernel_onnxruntime.so
  shift 2
  cd "$checkout"
  # Python and ONNX Runtime are not instrumented, and do not free all that they allocate.
  LD_PRELOAD="$(c++ -print-file-name=libasan.so) $(c++ -print-file-name=libstdc++.so)" \
    ASAN_OPTIONS=detect_leaks=0 AUTOKERNEL_TEST_PROVIDER=$provider \
    "${pytest[@]}" --capture sys -k "$again and not cuda and not cpp_host and not narrow and not bf16_dot" "$@"
  exit
fi
cd "$checkout"
"${pytest[@]}" -k "$first" "$@"
[ -n "${AUTOKERNEL_TEST_THOROUGH:-}" ] || again='(test_onnx_provider or test_onnx_models) and '$again
echo "== The provider again, on the oldest ONNX Runtime"
PYTHONPATH="$oldest" "${pytest[@]}" -k "$again" "$@"
