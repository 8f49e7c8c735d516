#!/usr/bin/env bash
# Usage: model.sh LLAMA_DIRECTORY ENCODING
# Makes SmolLM2-135M-Instruct in that encoding, as LLAMA_DIRECTORY/smollm2-ENCODING.gguf.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
whole=$1/smollm2-f16.gguf model=$1/smollm2-$2.gguf

if [ ! -e "$whole" ]; then
  echo "== Downloading and converting SmolLM2-135M-Instruct"
  "$here/../../build/llama-tools/bin/python" -B "$here/convert.py" "$whole"
fi
if [ ! -e "$model" ]; then
  echo "== Quantising it to $2"
  "$1/build/bin/llama-quantize" "$whole" "$model.part" "$2" >"$1/quantize.log" 2>&1 ||
    { tail "$1/quantize.log"; exit 1; }
  mv "$model.part" "$model"
fi
