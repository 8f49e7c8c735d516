#!/bin/sh
# Prints the CPU levels that Linux says this processor has, lowest first.
has() { for flag in "$@"; do grep -qsw "$flag" /proc/cpuinfo || return; done; }
echo baseline
has asimddp && echo dotprod && has i8mm && echo i8mm
has avx2 fma f16c && echo avx2 && has avx_vnni && echo avxvnni
has avx512f avx512cd avx512bw avx512dq avx512vl && echo avx512 &&
  has avx512_vnni && echo avx512vnni &&
  has avx512vbmi avx512ifma && echo avx512vbmi &&
  has avx512_bf16 && echo avx512bf16 &&
  has amx_tile amx_int8 amx_bf16 && echo amx
exit 0
