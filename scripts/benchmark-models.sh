#!/usr/bin/env bash
# Usage: benchmark-models.sh BUILD_DIRECTORY [OPTION...]
# Installs that folder's library and the peers in an environment, and runs benchmarks/models.py.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
build=$1
shift
if [ ! -e "$build/lib/libautokernel_onnxruntime.so" ]; then
  echo "Skipped the models: the provider was not built. See docs/onnxruntime.md." >&2
  exit 0
fi
python="$build/classify/bin/python"
"$checkout/cmake/python-tools.sh" "$build/classify" "$checkout/examples/classify/requirements.txt" --quiet
"$python" -m pip --disable-pip-version-check install --quiet onnx-ir sympy
"$python" -m pip --disable-pip-version-check install --quiet --no-deps openvino  # Without its telemetry.
if nvidia-smi -L >/dev/null 2>&1; then
  "$python" -m pip --disable-pip-version-check install --quiet torch torchvision transformers
fi
"$checkout/scripts/install-wheel.sh" "$python" "$build"
case ${AUTOKERNEL_CPU_LEVEL:-} in  # This holds OpenVINO to the same level.
  avx2) export ONEDNN_MAX_CPU_ISA=AVX2 ;;
  avx512vnni) export ONEDNN_MAX_CPU_ISA=AVX512_CORE_VNNI ;;
esac
ORT_DISABLE_TELEMETRY=1 PYTHONPATH="$checkout/examples:$checkout/examples/classify" \
  exec "$python" -B "$checkout/benchmarks/models.py" --models "$build/models" "$@"
