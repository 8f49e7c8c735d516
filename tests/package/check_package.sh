#!/usr/bin/env bash
# Usage: check_package.sh CMAKE BUILD_DIRECTORY C_COMPILER
# Installs, moves the prefix, and uses it from C through CMake and through pkg-config.
set -euo pipefail
cmake=$1 build=$2 cc=$3
here=$(dirname "$(realpath "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$cmake" --install "$build" --prefix "$work/installed" >/dev/null
mv "$work/installed" "$work/prefix"
"$work/prefix/bin/autokernel" ops >/dev/null

"$cmake" -S "$here/consumer" -B "$work/build" -DCMAKE_PREFIX_PATH="$work/prefix" -DCMAKE_C_COMPILER="$cc"
"$cmake" --build "$work/build"
"$work/build/consumer"

PKG_CONFIG_PATH=$(dirname "$(find "$work/prefix" -name autokernel.pc)")
export PKG_CONFIG_PATH
read -ra flags <<<"$(pkg-config --cflags --libs autokernel)"
"$cc" -std=c99 -pedantic -Wall -Wextra -Werror "$here/consumer/main.c" "${flags[@]}" -o "$work/consumer"
"$work/consumer"

refuse() {
  echo "$1" >&2
  exit 1
}
archive=$(find "$work/prefix" -name libautokernel.a)
nm --extern-only "$archive" 2>/dev/null >"$work/symbols"
grep -q ' T ak_add$' "$work/symbols" || refuse "nm listed nothing"
if grep -E ' (_*halide_|cu[A-Z]|cl[A-Z])' "$work/symbols"; then
  refuse "the archive defines or needs a symbol of Halide, CUDA or OpenCL"
fi
if readelf --dynamic "$work/consumer" | grep NEEDED | grep -Ev 'lib(c|m|dl|pthread|gcc_s|stdc\+\+)\.so|ld-linux'; then
  refuse "a program that links the archive needs more than the system's libraries"
fi

# A typed function brings in its own op alone.
"$cc" "$here/../../examples/gemm.c" "${flags[@]}" -o "$work/gemm"
nm "$work/gemm" >"$work/symbols"
grep -q ak1_gemm_ "$work/symbols" || refuse "gemm's kernels are missing"
if grep -E 'ak1_(add|lut|sharpen)_' "$work/symbols"; then refuse "unused ops were linked"; fi
