# The back ends and CPU levels that kernels can be built for, with Halide's features for each.
function(_autokernel_target_table name)
  set(names "")
  while(ARGN)
    list(POP_FRONT ARGN target features)
    list(APPEND names ${target})
    set(AUTOKERNEL_FEATURES_${target} "${features}" CACHE INTERNAL "")
  endwhile()
  set(${name} ${names} CACHE INTERNAL "")
endfunction()

_autokernel_target_table(AUTOKERNEL_GPU_BACKENDS
  opencl -opencl
  cuda   -cuda-cuda_capability_50
  metal  -metal)

_autokernel_target_table(AUTOKERNEL_X86_LEVELS
  avx2       -sse41-avx-avx2-fma-f16c
  avx512     -sse41-avx-avx2-fma-f16c-avx512-avx512_skylake
  avx512vbmi -sse41-avx-avx2-fma-f16c-avx512-avx512_skylake-avx512_cannonlake)
