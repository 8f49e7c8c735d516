#!/usr/bin/env bash
# Usage: benchmark-python.sh BUILD_DIRECTORY PROGRAM [OPTION...]
# Installs that folder's library and the peers in an environment, and runs a program of benchmarks/.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
build=$1 program=$2
shift 2
python="$build/classify/bin/python"
"$checkout/cmake/python-tools.sh" "$build/classify" "$checkout/examples/classify/requirements.txt" --quiet
"$python" -m pip --disable-pip-version-check install --quiet onnx-ir opencv-python-headless sympy
"$python" -m pip --disable-pip-version-check install --quiet --no-deps openvino  # Without its telemetry.
"$python" -m pip --disable-pip-version-check install --quiet timm torch torchvision transformers
"$checkout/scripts/install-wheel.sh" "$python" "$build"
ORT_DISABLE_TELEMETRY=1 PYTHONPATH="$checkout/examples:$checkout/examples/classify" \
  exec "$python" -B "$checkout/benchmarks/$program" "$@"
