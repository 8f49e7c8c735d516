# Every kernel in libautokernel.a. Each op's host side in src/ops chooses among its variants.

autokernel_add_op(add TARGET autokernel PREFIX ak_
  GENERATORS generators/add.cpp
  SOURCES src/ops/add.cpp src/reference/add.cpp
  TYPES f32 f16 i32 u8
  VARIANT rows ON cpu gpu
  VARIANT strided ON gpu PARAMS wide=false
  VARIANT any_rank ON cpu gpu PARAMS rank=8 wide=false)

autokernel_add_op(lut TARGET autokernel PREFIX ak_
  GENERATORS generators/lut.cpp
  SOURCES src/ops/lut.cpp src/reference/lut.cpp
  TYPES u8 u8_f32 u16
  VARIANT rows ON cpu gpu
  VARIANT rows ON vbmi TYPES u8
  VARIANT strided ON gpu PARAMS wide=false
  VARIANT any_rank ON cpu gpu PARAMS rank=8 wide=false)

autokernel_add_op(sharpen TARGET autokernel PREFIX ak_
  GENERATORS generators/sharpen.cpp schedules/sharpen.cpp
  SOURCES src/ops/sharpen.cpp src/ops/image.cpp src/reference/sharpen.cpp
  TYPES u8 u16 f32
  VARIANT rows ON cpu gpu
  VARIANT strided ON gpu PARAMS wide=false)

autokernel_add_op(sharpen_lut TARGET autokernel PREFIX ak_
  GENERATORS generators/sharpen_lut.cpp schedules/sharpen.cpp
  SOURCES src/ops/sharpen_lut.cpp
  TYPES u8 u16
  VARIANT rows ON cpu gpu
  VARIANT rows ON vbmi TYPES u8
  VARIANT strided ON gpu PARAMS wide=false)

set(large_tile tile_rows=64 tile_columns=128 tile_depth=16 thread_rows=8 thread_columns=8)
set(medium_tile tile_rows=64 tile_columns=64 tile_depth=16 thread_rows=4 thread_columns=4)
autokernel_add_op(gemm TARGET autokernel PREFIX ak_
  GENERATORS generators/gemm.cpp generators/gemm_pack.cpp schedules/gemm.cpp
             schedules/gemm_cpu.cpp schedules/gemm_gpu.cpp schedules/gemm_vector.cpp
  SOURCES src/ops/gemm.cpp src/ops/gemm_problem.cpp src/ops/gemm_plan.cpp src/reference/gemm.cpp
  TYPES f32 f16
  VARIANT blocked ON cpu
  VARIANT shallow ON cpu PARAMS kind=shallow
  VARIANT blocked_packed ON cpu PARAMS packed=true
  VARIANT shallow_packed ON cpu PARAMS kind=shallow packed=true
  VARIANT pack ON cpu GENERATOR gemm_pack
  VARIANT large_nn ON opencl cuda PARAMS wide=nn ${large_tile}
  VARIANT large_nt ON opencl cuda PARAMS wide=nt ${large_tile}
  VARIANT large_tn ON cuda PARAMS wide=tn ${large_tile}
  VARIANT medium_nn ON gpu PARAMS wide=nn ${medium_tile}
  VARIANT medium_nt ON gpu PARAMS wide=nt ${medium_tile}
  VARIANT medium ON gpu PARAMS ${medium_tile}
  VARIANT small ON gpu
  VARIANT dots ON cpu gpu PARAMS kind=dots
  VARIANT columns ON cpu gpu PARAMS kind=columns
  VARIANT dots8 ON gpu PARAMS kind=dots tile_rows=8
  VARIANT columns8 ON gpu PARAMS kind=columns tile_rows=8)
