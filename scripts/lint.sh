#!/usr/bin/env bash
# Usage: lint.sh [--fix-format]
# Checks every file's format, and all Python. clang-tidy reads the C and C++ that differs from the commit
# in .ci/tidied, or in the full tier all of it. It needs build/ built with tests.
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
python scripts/check_includes.py
python scripts/tables.py --check
python src/codegen/wrappers.py src/ops --python src/adapters/python/autokernel/_builtins.py
files '*.py' '*.pyi' ':!tests/' | xargs -0 mypy --strict --cache-dir build/lint/mypy

sources=('*.c' '*.cpp' '*.h' '*.hpp')
tidied=$(cat .ci/tidied)
if [ -z "${AUTOKERNEL_TEST_THOROUGH:-}" ] &&
  git diff --quiet "$tidied" -- .clang-tidy scripts/lint-requirements.txt 2>/dev/null; then
  git diff --name-only --diff-filter=d -z "$tidied" -- "${sources[@]}"
  git ls-files --others --exclude-standard -z -- "${sources[@]}"
else
  files "${sources[@]}"
fi >build/lint/changed
if grep -qaE 'benchmarks/|gated_norm/' build/lint/changed; then
  cmake -B build -DAUTOKERNEL_BENCHMARKS=ON >/dev/null
  cmake --build build --target autokernel_bench
fi
xargs -0 python scripts/tidy.py <build/lint/changed
echo "Lint passed"
