#!/usr/bin/env bash
# Usage: lint.sh [--fix-format]
# Checks every source file. clang-tidy needs build/ built with tests and benchmarks.
set -euo pipefail
cd "$(dirname "$0")/.."
cmake/python-tools.sh build/lint scripts/lint-requirements.txt --quiet
PATH=$PWD/build/lint/bin:$PATH
export RUFF_CACHE_DIR=build/lint/ruff
files() { git ls-files --cached --others --exclude-standard -z -- "$@"; }

if [ "${1:-}" = --fix-format ]; then
  files '*.c' '*.cpp' '*.cu' '*.h' '*.hpp' | xargs -0 clang-format -i
  files '*.py' '*.pyi' | xargs -0 ruff format
  exit
fi
files '*.c' '*.cpp' '*.cu' '*.h' '*.hpp' | xargs -0 clang-format --dry-run --Werror
files '*.py' '*.pyi' | xargs -0 ruff check
files '*.py' '*.pyi' | xargs -0 ruff format --check
files '*.py' '*.pyi' ':!tests/' | xargs -0 mypy --strict --cache-dir build/lint/mypy

mkdir -p build/lint/database
python scripts/lint_database.py build/compile_commands.json >build/lint/database/compile_commands.json
# A benchmark whose peer is missing has no flags.
unbuilt=(':!examples/sycl_interop')
built() { grep -q "$1" build/compile_commands.json; }
built benchmarks/cuda.cpp || unbuilt+=(':!benchmarks/cuda.cpp')
built src/onnxruntime/ || unbuilt+=(':!src/onnxruntime' ':!examples/onnxruntime_host.cpp')
built examples/mobile/ || unbuilt+=(':!examples/mobile')
# Sources of other projects borrow a neighbour's flags, and need these headers besides.
headers=("$PWD/include" "$(python -m nanobind --include_dir)"
  "$(sed -n 's/^ONNXRUNTIME_INCLUDE_DIR:[A-Z]*=//p' build/CMakeCache.txt | grep . || echo .)"
  "$(python -c 'import sysconfig; print(sysconfig.get_path("include"))')")
files '*.c' '*.cpp' "${unbuilt[@]}" |
  xargs -0 -n 1 -P "$(getconf _NPROCESSORS_ONLN)" clang-tidy --quiet -p build/lint/database \
    "${headers[@]/#/--extra-arg=-idirafter}"
echo "Lint passed"
