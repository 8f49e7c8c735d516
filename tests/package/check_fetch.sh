#!/usr/bin/env bash
# Usage: check_fetch.sh CMAKE [OPTION...]
# Builds the smallest library through FetchContent, from a git URL.
source "$(dirname "$0")/common.sh"
cmake=$1
shift

"$cmake" -S "$checkout/tests/package/fetcher" -B "$work" -DCMAKE_BUILD_TYPE=Release -DURL="$(git_url)" "$@"
"$cmake" --build "$work"
"$(dirname "$cmake")/ctest" --test-dir "$work" --output-on-failure --no-tests=error
strip "$work/add_alone"
bytes=$(wc -c <"$work/add_alone")
echo "A program that uses f32 add alone has $bytes bytes"
[ "$bytes" -lt 300000 ] || refuse "that is not under 300 KB"
