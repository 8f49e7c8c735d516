# Every kernel in libautokernel.a. Each op's host side in src/ops chooses among its variants.

autokernel_add_op(add TARGET autokernel PREFIX ak_ TABLE schedules/tables/add.json
  GENERATORS generators/add.cpp
  SOURCES src/ops/add.cpp src/reference/add.cpp
  TYPES f32 f16 bf16 i32 u8
  VARIANT rows ON cpu gpu
  VARIANT strided ON gpu PARAMS wide=false
  VARIANT any_rank ON cpu gpu PARAMS rank=8 wide=false)

autokernel_add_op(lut TARGET autokernel PREFIX ak_ TABLE schedules/tables/lut.json
  GENERATORS generators/lut.cpp
  SOURCES src/ops/lut.cpp src/reference/lut.cpp
  TYPES u8 u8_f32 u16
  VARIANT rows ON cpu gpu
  VARIANT rows ON vbmi TYPES u8
  VARIANT strided ON gpu PARAMS wide=false
  VARIANT any_rank ON cpu gpu PARAMS rank=8 wide=false)

set(patches lanes=8,16 rows=1,8)

autokernel_add_op(sharpen TARGET autokernel PREFIX ak_ TABLE schedules/tables/sharpen.json
  GENERATORS generators/sharpen.cpp $<TARGET_OBJECTS:sharpen_schedules>
  SOURCES src/ops/sharpen.cpp src/ops/image.cpp src/reference/sharpen.cpp
  TYPES u8 u16 f32
  VARIANT rows ON cpu
  VARIANT rows ON gpu TUNE ${patches}
  VARIANT wide_rows ON cuda TYPES u8 PARAMS lanes=16 rows=8 TUNE rows=2,4,16
  VARIANT strided ON gpu PARAMS lanes=1)

autokernel_add_op(sharpen_lut TARGET autokernel PREFIX ak_ TABLE schedules/tables/sharpen_lut.json
  GENERATORS generators/sharpen_lut.cpp $<TARGET_OBJECTS:sharpen_schedules>
  SOURCES src/ops/sharpen_lut.cpp
  TYPES u8 u16
  VARIANT rows ON cpu
  VARIANT rows ON vbmi TYPES u8
  VARIANT rows ON gpu TUNE ${patches}
  VARIANT wide_rows ON cuda TYPES u8 PARAMS lanes=16 one_table=true TUNE rows=8
  VARIANT wide_channels ON cuda TYPES u8 PARAMS lanes=16
  VARIANT strided ON gpu PARAMS lanes=1)

set(cpu_blocks tile_depth=64,128,256,512,1024 block_columns=64,128,256,512,1024 block_rows=240)
set(few_rows direct=ab tile_rows=8 tile_depth=32 block_columns=1024
             TUNE tile_depth=16,64 block_columns=256,512,2048)

# src/ops/gemm_variants.cpp knows these tiles' sizes. Each list is a variant's PARAMS,
# and then what the tuner may vary.
set(huge_tile tile_rows=128 tile_columns=128 tile_depth=8 thread_rows=16 thread_columns=8
              TUNE whole_steps=true thread_rows=8)
set(large_tile tile_rows=64 tile_columns=128 tile_depth=16 thread_rows=8 thread_columns=8
               TUNE whole_steps=true tile_depth=8)
set(medium_tile tile_rows=64 tile_columns=64 tile_depth=16 thread_rows=4 thread_columns=4
                TUNE whole_steps=true tile_depth=32)
set(vector_groups TUNE group_size=128,256,512,1024 tile_columns=4,8,32)
set(mma_large kind=mma tile_rows=128 tile_columns=128 thread_rows=64 thread_columns=64 slots=3
              TUNE thread_columns=32 slots=4)
set(mma_huge kind=mma tile_rows=128 tile_columns=256 thread_rows=64 thread_columns=64 slots=3
             resident_blocks=1 TUNE slots=4)
set(mma_small kind=mma tile_rows=64 tile_columns=64 thread_rows=32 thread_columns=32 slots=4
              TUNE slots=3,6)
set(wgmma_large kind=wgmma tile_rows=128 tile_columns=128 slots=3 bulk=true
                TUNE tile_columns=256 slots=4,6 resident_blocks=1)
set(wgmma_medium kind=wgmma tile_rows=64 tile_columns=128 slots=4 TUNE bulk=true slots=3,6)
set(wgmma_small kind=wgmma tile_rows=64 tile_columns=64 slots=6 TUNE bulk=true slots=4,8)
set(wgmma_sliced sliced=true ${wgmma_medium})

# On tensor cores f32 is TF32, which can be read only along K.
set(tensor_variants)
function(add_tensor_variants layout types)
  foreach(family IN LISTS ARGN)
    list(APPEND tensor_variants
         VARIANT ${family}_${layout} ON cuda TYPES ${types} PARAMS wide=${layout} ${${family}})
  endforeach()
  set(tensor_variants ${tensor_variants} PARENT_SCOPE)
endfunction()
set(larger mma_large wgmma_large wgmma_medium)
set(smaller mma_small wgmma_small wgmma_sliced)
add_tensor_variants(nn "f16;bf16" mma_huge ${larger} ${smaller})
add_tensor_variants(nt "f16;bf16" mma_huge ${smaller})
add_tensor_variants(nt "f32;f16;bf16" ${larger})
add_tensor_variants(nx f32 ${larger})
add_tensor_variants(xx "f32;f16;bf16" ${larger})

autokernel_add_op(gemm TARGET autokernel PREFIX ak_ TABLE schedules/tables/gemm.json
  GENERATORS generators/gemm.cpp generators/gemm_pack.cpp $<TARGET_OBJECTS:gemm_schedules>
             $<TARGET_OBJECTS:panel_schedules>
  SOURCES src/ops/gemm.cpp src/ops/gemm_problem.cpp src/ops/gemm_plan.cpp src/ops/gemm_variants.cpp
          src/ops/gemm_cpu_variants.cpp src/reference/gemm.cpp
  TYPES f32 f16 bf16
  VARIANT blocked ON cpu TUNE ${cpu_blocks}
  VARIANT blocked_packed ON cpu PARAMS packed=true TUNE ${cpu_blocks}
  VARIANT direct ON fma TYPES f32 PARAMS direct=a TUNE ${cpu_blocks}
  VARIANT direct_packed ON fma TYPES f32 PARAMS direct=a packed=true TUNE ${cpu_blocks}
  VARIANT narrow_packed ON vbmi TYPES f32 PARAMS direct=a packed=true tile_columns=32
  VARIANT tall_packed ON vbmi TYPES f32
          PARAMS packed=true tile_rows=16 tile_columns=16 tile_depth=2048 block_columns=1024
  VARIANT unpacked ON fma TYPES f32 PARAMS direct=ab TUNE ${cpu_blocks}
  VARIANT unpacked8 ON fma TYPES f32 PARAMS ${few_rows}
  VARIANT sliced ON fma TYPES f32 PARAMS direct=a sliced=true TUNE ${cpu_blocks}
  VARIANT sliced8 ON fma TYPES f32 PARAMS sliced=true ${few_rows}
  VARIANT row_packed ON cpu TYPES f32
          PARAMS direct=a packed=true tile_rows=1 tile_columns=64 tile_depth=4096
  VARIANT pack ON cpu GENERATOR gemm_pack
  VARIANT huge_nn ON cuda TYPES f32 PARAMS wide=nn ${huge_tile}
  VARIANT huge_nt ON cuda TYPES f32 PARAMS wide=nt ${huge_tile}
  VARIANT large_nn ON opencl cuda TYPES f32 f16 PARAMS wide=nn ${large_tile}
  VARIANT large_nt ON opencl cuda TYPES f32 f16 PARAMS wide=nt ${large_tile}
  VARIANT large_tn ON cuda TYPES f32 PARAMS wide=tn ${large_tile}
  VARIANT sliced_nn ON opencl cuda TYPES f32 PARAMS wide=nn sliced=true ${large_tile}
  VARIANT sliced_nt ON opencl cuda TYPES f32 PARAMS wide=nt sliced=true ${large_tile}
  VARIANT sliced ON opencl cuda TYPES f32 PARAMS sliced=true ${large_tile}
  VARIANT medium_nn ON gpu PARAMS wide=nn ${medium_tile}
  VARIANT medium_nt ON gpu PARAMS wide=nt ${medium_tile}
  VARIANT medium ON gpu PARAMS ${medium_tile}
  VARIANT small ON gpu
  VARIANT deep ON gpu PARAMS deep=true
  VARIANT dots ON cpu PARAMS kind=dots
  VARIANT columns ON cpu PARAMS kind=columns
  VARIANT dots ON gpu PARAMS kind=dots ${vector_groups}
  VARIANT columns ON gpu PARAMS kind=columns ${vector_groups}
  VARIANT dots8 ON fma TYPES f32 PARAMS kind=dots tile_rows=8
  VARIANT dots8 ON gpu PARAMS kind=dots tile_rows=8 ${vector_groups}
  VARIANT columns8 ON gpu PARAMS kind=columns tile_rows=8 ${vector_groups}
  ${tensor_variants})
