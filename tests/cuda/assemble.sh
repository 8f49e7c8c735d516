#!/usr/bin/env bash
# Usage: assemble.sh PTXAS OPTIMISATION_LEVEL FILE...
set -euo pipefail
ptxas=$1 level=$2
shift 2
if [ ! -x "$ptxas" ]; then
  echo "Skipped: there is no ptxas"
  [[ ,${AUTOKERNEL_TEST_REQUIRE:-}, == *,ptxas,* ]] && exit 1
  exit 77
fi
mapfile -t newest < <("$ptxas" --help | grep -om1 sm_120 | head -n 1)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
for file in "$@"; do
  if grep -E '^\s*st[.a-z]*\.b(8|16)\s.*%rd?[0-9]+;' "$file"; then
    echo "ptxas may take those narrow stores of $file for conversions" && exit 1
  fi
  target=$(sed -n 's/^\.target \(sm_[0-9a]*\).*/\1/p' "$file")
  # CUDA 13 reads the PTX of older GPUs, but has dropped their machine code.
  [[ $target == sm_[56]* ]] && target=sm_75
  targets=("$target")
  [[ $level == 0 || $target == *a ]] || targets+=("${newest[@]}")
  for target in "${targets[@]}"; do
    "$ptxas" --gpu-name "$target" --opt-level "$level" "$file" --output-file "$work/kernel" ||
      { echo "ptxas cannot assemble $file for $target" && exit 1; }
  done
done
echo "Assembled $# kernels"
