#!/usr/bin/env bash
# Usage: benchmark-models.sh BUILD_DIRECTORY [OPTION...]
# Runs benchmarks/models.py on that folder's library.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
build=$1
shift
if [ ! -e "$build/lib/libautokernel_onnxruntime.so" ]; then
  echo "Skipped the models: the provider was not built. See docs/onnxruntime.md." >&2
  exit 0
fi
case ${AUTOKERNEL_CPU_LEVEL:-} in  # This holds OpenVINO to the same level.
  avx2) export ONEDNN_MAX_CPU_ISA=AVX2 ;;
  avx512vnni) export ONEDNN_MAX_CPU_ISA=AVX512_CORE_VNNI ;;
esac
exec "$checkout/scripts/benchmark-python.sh" "$build" models.py --models "$build/models" "$@"
