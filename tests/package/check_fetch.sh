#!/usr/bin/env bash
# Usage: check_fetch.sh CMAKE [OPTION...]
# Builds the smallest library through FetchContent, from a git URL.
source "$(dirname "$0")/common.sh"
cmake=$1
shift

"$cmake" -S "$checkout/tests/package/fetcher" -B "$work" -DCMAKE_BUILD_TYPE=Release -DURL="$(git_url)" "$@"
"$cmake" --build "$work"
"$(dirname "$cmake")/ctest" --test-dir "$work" --output-on-failure --no-tests=error
if nm "$work/add_alone" | grep -E ' ak_[a-z0-9_]+_(baseline|avx[a-z0-9]+|opencl|cuda|metal)$' | grep -Ev ' ak_add_f32_.*_(baseline|avx2|avx512)$'; then
  refuse "it has kernels that it did not choose"
fi
strip "$work/add_alone"
bytes=$(wc -c <"$work/add_alone")
echo "A program that uses f32 add alone has $bytes bytes"
[ "$bytes" -lt 300000 ] || refuse "that is not under 300 KB"
