include(../shared/gpu_tiles.cmake)
set(cpu_blocks tile_depth=64,128,256,512,1024 block_columns=64,128,256,512,1024 block_rows=240)
set(few_rows direct=ab tile_rows=8 tile_depth=32 block_columns=1024
             TUNE tile_depth=16,64 block_columns=256,512,2048)
set(vector_groups TUNE group_size=128,256,512,1024 tile_columns=4,8,32)
set(alike f32 f16 bf16)
set(larger mma_large wgmma_large wgmma_medium)
add_tensor_variants(nt f32 ${larger})
block(PROPAGATE tensor_variants)
  # For 16 bits, the copy engine fills the smaller tiles too.
  set(wgmma_medium ak.rate=2080 kind=wgmma tile_rows=64 tile_columns=128 slots=8 bulk=true resident_blocks=1)
  set(wgmma_narrow ak.rate=2400 kind=wgmma tile_rows=128 tile_columns=96 slots=8 bulk=true resident_blocks=1)
  set(wgmma_broad ak.rate=2600 kind=wgmma tile_rows=128 tile_columns=160 slots=8 bulk=true resident_blocks=1)
  set(wgmma_upright ak.rate=2400 kind=wgmma tile_rows=192 tile_columns=64 slots=8 bulk=true resident_blocks=1)
  set(alone ak.one_wave=true kind=wgmma tile_rows=64 bulk=true resident_blocks=1)
  set(wgmma_small_alone ak.rate=1750 ${alone} tile_columns=64 slots=12)
  set(wgmma_thin_alone ak.rate=1000 ${alone} tile_columns=32 slots=8)
  set(wgmma_tall ak.rate=2100 kind=wgmma tile_rows=128 tile_columns=64 slots=8 bulk=true resident_blocks=1)
  set(wgmma_small ak.rate=1500 kind=wgmma tile_rows=64 tile_columns=64 slots=6 bulk=true)
  set(wgmma_tall_sliced kind=wgmma tile_rows=128 tile_columns=64 slots=8 bulk=true resident_blocks=1 sliced=true)
  foreach(layout IN ITEMS nn nt)
    add_tensor_variants(${layout} "f16;bf16" ${larger} mma_huge mma_small wgmma_small wgmma_sliced wgmma_huge
                        wgmma_square wgmma_wide)
  endforeach()
  add_tensor_variants(nt "f16;bf16" mma_thin wgmma_narrow wgmma_broad wgmma_upright wgmma_tall wgmma_tall_sliced
                      wgmma_small_alone wgmma_thin_alone)
endblock()
add_tensor_variants(nt f16 turing_mma_large turing_mma_small)
add_tensor_variants(nn f16 turing_mma_large turing_mma_small)
add_tensor_variants(xx f16 turing_mma_large)
add_tensor_variants(nx f32 ${larger})
# The copy engine cannot write a ragged C.
set(wgmma_large ${wgmma_large_by_threads})
add_tensor_variants(xx "f32;f16;bf16" ${larger})
# A vocabulary's size is often odd, and its weights are too large to repack.
add_tensor_variants(ntx "f16;bf16" wgmma_large wgmma_small mma_large mma_small)
add_tensor_variants(ntx f16 turing_mma_small)

add_builtin_op(
  GENERATORS gemm_pack strided_pack
  SCHEDULES gemm panel
  TYPES ${alike} f32_f16_f32 f32_bf16_f32 f16_f16_f32
  VARIANT blocked ON cpu TUNE ${cpu_blocks}
  VARIANT blocked_packed ON cpu PARAMS packed=true TUNE ${cpu_blocks}
  VARIANT direct ON fma TYPES f32 PARAMS direct=a TUNE ${cpu_blocks}
  VARIANT direct_packed ON fma TYPES f32 f32_f16_f32 PARAMS direct=a packed=true TUNE ${cpu_blocks}
  VARIANT narrow ON vbmi TYPES f32 PARAMS direct=a tile_columns=32
  VARIANT thin ON vbmi TYPES f32 PARAMS direct=a tile_rows=8 tile_columns=16
  VARIANT narrow_packed ON vbmi TYPES f32 f32_f16_f32 PARAMS direct=a packed=true tile_columns=32
  VARIANT thin_packed ON vbmi TYPES f32 PARAMS direct=a packed=true tile_rows=8 tile_columns=16
  VARIANT tall_packed ON vbmi TYPES f32 f32_f16_f32
          PARAMS packed=true tile_rows=16 tile_columns=16 tile_depth=2048 block_columns=1024
  VARIANT unpacked ON fma TYPES f32 PARAMS direct=ab TUNE ${cpu_blocks}
  VARIANT unpacked8 ON fma TYPES f32 PARAMS ${few_rows}
  VARIANT sliced ON fma TYPES f32 PARAMS direct=a sliced=true TUNE ${cpu_blocks}
  VARIANT sliced8 ON fma TYPES f32 PARAMS sliced=true ${few_rows}
  VARIANT row_packed ON cpu TYPES f32 f32_f16_f32 f32_bf16_f32
          PARAMS direct=a packed=true tile_rows=1 tile_columns=64 tile_depth=4096
  VARIANT pack ON cpu TYPES ${alike} GENERATOR gemm_pack
  VARIANT pack ON cuda TYPES f32 GENERATOR strided_pack PARAMS op=gemm
  VARIANT huge_nn ON cuda TYPES f32 PARAMS wide=nn ${huge_tile}
  VARIANT huge_nt ON cuda TYPES f32 PARAMS wide=nt ${huge_tile}
  VARIANT large_nn ON opencl cuda TYPES f32 f16 PARAMS wide=nn ${large_tile}
  VARIANT large_nt ON opencl cuda TYPES f32 f16 PARAMS wide=nt ${large_tile}
  VARIANT large_tn ON cuda TYPES f32 PARAMS wide=tn ${large_tile}
  VARIANT sliced_nn ON opencl cuda TYPES f32 PARAMS wide=nn sliced=true ${large_tile}
  VARIANT sliced_nt ON opencl cuda TYPES f32 PARAMS wide=nt sliced=true ${large_tile}
  VARIANT sliced ON opencl cuda TYPES f32 PARAMS sliced=true ${large_tile}
  VARIANT sliced_along_k ON cuda TYPES f32 PARAMS sliced=true b_along_k=true ${large_tile}
  VARIANT square_nn ON cuda TYPES f32 PARAMS wide=nn ${square_tile}
  VARIANT square_nt ON cuda TYPES f32 PARAMS wide=nt ${square_tile}
  VARIANT square_along_k ON cuda TYPES f32 PARAMS b_along_k=true ${square_tile}
  VARIANT upright ON cuda TYPES f32 PARAMS ${upright_tile}
  VARIANT upright_along_k ON cuda TYPES f32 PARAMS b_along_k=true ${upright_tile}
  VARIANT short_nt ON cuda TYPES f32 PARAMS wide=nt ${short_tile}
  VARIANT thin_nt ON cuda TYPES f32 PARAMS wide=nt ${thin_tile}
  VARIANT medium_nn ON gpu TYPES ${alike} PARAMS wide=nn ${medium_tile}
  VARIANT medium_nt ON gpu TYPES ${alike} PARAMS wide=nt ${medium_tile}
  VARIANT medium ON gpu TYPES ${alike} PARAMS ${medium_tile}
  VARIANT items ON opencl TYPES f32 f16 PARAMS kind=items
  VARIANT small ON gpu PARAMS ${small_tile}
  VARIANT deep ON gpu PARAMS ${deep_tile}
  VARIANT dots ON cpu TYPES ${alike} f32_f16_f32 f32_bf16_f32 PARAMS kind=dots
  VARIANT columns ON cpu TYPES ${alike} PARAMS kind=columns
  VARIANT dots ON gpu TYPES ${alike} f32_f16_f32 f32_bf16_f32 PARAMS kind=dots ${vector_groups}
  VARIANT columns ON gpu TYPES ${alike} PARAMS kind=columns ${vector_groups}
  VARIANT wide_dots ON cuda TYPES f16 bf16 PARAMS kind=dots wide=nt
  VARIANT dots8 ON fma TYPES f32 f32_f16_f32 f32_bf16_f32 PARAMS kind=dots tile_rows=8
  VARIANT dots8 ON gpu TYPES ${alike} PARAMS kind=dots tile_rows=8 ${vector_groups}
  VARIANT columns8 ON gpu TYPES ${alike} PARAMS kind=columns tile_rows=8 ${vector_groups}
  ${tensor_variants})
