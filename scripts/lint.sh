#!/usr/bin/env bash
# Usage: lint.sh [--fix-format]
# Checks every source file. clang-tidy needs build/ configured with tests and benchmarks.
set -euo pipefail
cd "$(dirname "$0")/.."
cmake/python-tools.sh build/lint scripts/lint-requirements.txt --quiet
PATH=$PWD/build/lint/bin:$PATH
files() { git ls-files --cached --others --exclude-standard -z -- "$@"; }

if [ "${1:-}" = --fix-format ]; then
  files '*.c' '*.cpp' '*.h' '*.hpp' | xargs -0 clang-format -i
  files '*.py' | xargs -0 -r ruff format
  exit
fi
files '*.c' '*.cpp' '*.h' '*.hpp' | xargs -0 clang-format --dry-run --Werror
files '*.py' | xargs -0 -r ruff check
files '*.py' | xargs -0 -r ruff format --check
files '*.py' ':!tests/' | xargs -0 -r mypy --strict

# Clang cannot read GCC's precompiled header. A benchmark whose peer is missing has no flags.
mkdir -p build/lint/database
sed -E 's/ -Winvalid-pch -include [^ ]+//' build/compile_commands.json >build/lint/database/compile_commands.json
grep -q benchmarks/cuda.cpp build/compile_commands.json || unbuilt=':!benchmarks/cuda.cpp'
files '*.c' '*.cpp' ${unbuilt:+"$unbuilt"} |
  xargs -0 -n 1 -P "$(getconf _NPROCESSORS_ONLN)" clang-tidy --quiet -p build/lint/database
echo "Lint passed"
