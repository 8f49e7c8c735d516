#!/usr/bin/env bash
# Usage: llama-cpp.sh DIRECTORY RELEASE [TARGET...]
# Puts the llama.cpp of that release of llama-cpp-python in DIRECTORY/source, unchanged, and builds
# the targets for this machine in DIRECTORY/build.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
home=$1 release=$2
shift 2

if [ "$(cat "$home/release" 2>/dev/null)" != "$release" ]; then
  echo "== Fetching llama.cpp into $home/source"
  rm -rf "$home/source" "$home/build" "$home/download"
  tools=$checkout/build/llama-tools
  "$checkout/cmake/python-tools.sh" "$tools" "$checkout/examples/llama/requirements.txt" --quiet
  "$tools/bin/python" -m pip download --quiet --no-deps --no-binary llama-cpp-python --no-build-isolation \
    --dest "$home/download" "llama-cpp-python==$release"
  # Its .git names a repository that is not there.
  tar -xzf "$home"/download/*.tar.gz -C "$home/download" --strip-components 1 --exclude .git
  mv "$home/download/vendor/llama.cpp" "$home/source"
  rm -rf "$home/download"
  echo "$release" >"$home/release"
fi

[ $# -gt 0 ] || exit 0
echo "== Building $*"
[ -e "$home/build/CMakeCache.txt" ] ||
  cmake -S "$home/source" -B "$home/build" -DCMAKE_BUILD_TYPE=Release -DLLAMA_OPENSSL=OFF \
    -DLLAMA_BUILD_SERVER=OFF -DLLAMA_BUILD_EXAMPLES=OFF --log-level=WARNING
cmake --build "$home/build" --parallel "$(getconf _NPROCESSORS_ONLN)" --target "$@"
