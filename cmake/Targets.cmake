# The back ends and CPU levels that kernels can be built for, with Halide's features for each.
function(_autokernel_target_table name prefix)
  set(names "")
  while(ARGN)
    list(POP_FRONT ARGN target features)
    list(APPEND names ${target})
    set(${prefix}${target} "${features}" CACHE INTERNAL "")
  endwhile()
  set(${name} ${names} CACHE INTERNAL "")
endfunction()

_autokernel_target_table(AUTOKERNEL_GPU_BACKENDS AUTOKERNEL_FEATURES_
  opencl -opencl
  cuda   -cuda-cuda_capability_50
  metal  -metal)

set(avx2 -sse41-avx-avx2-fma-f16c)
set(avx512 ${avx2}-avx512-avx512_skylake)
_autokernel_target_table(AUTOKERNEL_HIGHER_LEVELS AUTOKERNEL_FEATURES_
  avx2       ${avx2}
  avxvnni    ${avx2}-avxvnni
  avx512     ${avx512}
  avx512vnni ${avx512}-avx512_zen4
  avx512vbmi ${avx512}-avx512_cannonlake
  avx512bf16 ${avx512}-avx512_zen4
  amx        ${avx512}-avx512_zen4-avx512_sapphirerapids
  dotprod    -arm_dot_prod
  i8mm       -arm_dot_prod-armv86a)
unset(avx2)
unset(avx512)

# Halide's targets for these levels have too few instructions or too many. So it stops at LLVM's IR,
# which retarget.py compiles for this processor and these further features.
_autokernel_target_table(AUTOKERNEL_RETARGETED_LEVELS AUTOKERNEL_LLVM_
  avxvnni    haswell,+avxvnni
  avx512vnni cascadelake
  avx512bf16 cascadelake,+avx512vbmi,+avx512bf16
  amx        cascadelake,+avx512vbmi,+avx512bf16,+amx-tile,+amx-int8,+amx-bf16
  i8mm       generic,+dotprod,+i8mm)
