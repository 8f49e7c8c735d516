#!/bin/sh
# Prints the CPU levels that Linux says this processor has, lowest first.
has() { for flag in "$@"; do grep -qsw "$flag" /proc/cpuinfo || exit 0; done; }
echo baseline
has avx2 fma f16c && echo avx2
has avx512f avx512cd avx512bw avx512dq avx512vl && echo avx512
has avx512vbmi avx512ifma && echo avx512vbmi
