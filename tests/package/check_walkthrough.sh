#!/usr/bin/env bash
# Usage: check_walkthrough.sh CMAKE BUILD_DIRECTORY [OPTION FOR THE OP'S BUILD...]
# Follows the walk-through of docs/adding-an-op.md, with the wheel that check_wheel.sh installed.
source "$(dirname "$0")/common.sh"
cmake=$1 build=$2
shift 2
prefix="$work/prefix" library="$work/op/libgated_norm.so"

"$cmake" --install "$build" --prefix "$prefix" >/dev/null
"$cmake" -S "$checkout/examples/gated_norm" -B "$work/op" -DCMAKE_PREFIX_PATH="$prefix" -DAUTOKERNEL_BACKENDS=cpu "$@"
"$cmake" --build "$work/op"
"$prefix/bin/autokernel" verify gated_norm --load "$library" --backend cpu
"$prefix/bin/autokernel" inspect gated_norm --load "$library" >"$work/log"
grep -q 'reduced along rows' "$work/log" || refuse "inspect does not say what the schedule chose"
"$work/op/race"
"$build/python/bin/python" -B "$checkout/examples/gated_norm/in_model.py" "$library"

if [ -n "${AUTOKERNEL_TEST_THOROUGH:-}" ]; then
  "$cmake" -S "$checkout/examples/gallery" -B "$work/gallery" -DCMAKE_PREFIX_PATH="$prefix" -DAUTOKERNEL_BACKENDS=cpu "$@"
  "$cmake" --build "$work/gallery"
  "$prefix/bin/autokernel" verify row_softmax corners fir --load "$work/gallery/libgallery.so" --backend cpu
fi
