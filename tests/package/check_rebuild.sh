#!/usr/bin/env bash
# Usage: check_rebuild.sh CMAKE [OPTION...]
# Edits the schedules of a small build, and sees which kernels are generated again.
source "$(dirname "$0")/common.sh"
cmake=$1
shift

git clone --quiet "$(git_url)" "$work/source"
"$cmake" -S "$work/source" -B "$work/build" -G Ninja -DCMAKE_BUILD_TYPE=None -DCMAKE_UNITY_BUILD=ON \
  -DAUTOKERNEL_OPS=layer_norm -DAUTOKERNEL_BACKENDS='cpu;cuda' -DAUTOKERNEL_CPU_LEVELS=baseline \
  -DAUTOKERNEL_TOOL=OFF "$@"
flavours_generated() {
  "$cmake" --build "$work/build" --target autokernel | sed -n 's/.*Generating kernel .*\.//p' | sort -u | xargs
}
expect_after() {
  echo "$2" >>"$work/source/schedules/ops/$1"
  local made
  made=$(flavours_generated)
  [ "$made" = "$3" ] || refuse "adding '$2' to $1 generated kernels for '$made'; expected '$3'"
}

[ "$(flavours_generated)" = "baseline cuda" ] || refuse "the first build did not generate both kinds"
expect_after reduction_cpu.cpp 'int edited_for_cpus;' baseline
expect_after reduction_gpu.cpp 'int edited_for_gpus;' cuda
expect_after reduction.cpp '// Only a comment.' ''
expect_after reduction.cpp 'int edited_for_both;' 'baseline cuda'
