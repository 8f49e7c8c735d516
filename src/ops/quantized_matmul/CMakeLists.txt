include(../shared/gpu_tiles.cmake)
set(mma_small wide=ntx kind=mma tile_rows=64 tile_columns=64 thread_rows=32 thread_columns=32 slots=6)
set(mma_large wide=nt kind=mma tile_rows=128 tile_columns=128 thread_rows=64 thread_columns=64 slots=3)
set(wgmma_large wide=nt ${wgmma_large_by_threads})
set(wgmma_small wide=nt kind=wgmma tile_rows=64 tile_columns=64 slots=12 bulk=true resident_blocks=1)
set(turing_mma_small wide=ntx ak.turing=true kind=mma tile_rows=64 tile_columns=64 thread_rows=32 thread_columns=32 slots=2)
set(variants "")
foreach(family IN ITEMS mma_small mma_large wgmma_small wgmma_large turing_mma_small)
  set(tiles ON cuda GENERATOR quantized_tiles PARAMS ${${family}})
  list(APPEND variants VARIANT ${family} ${tiles} VARIANT ${family}_signed TYPES u8_f32 ${tiles} is_signed=true)
endforeach()

add_builtin_op(
  GENERATORS byte_rows quantized_pack quantized_tiles
  SCHEDULES dots gemm panel quantized
  TYPES u8 u8_f32
  VARIANT dots ON cpu dot
  VARIANT tiles ON tiles
  VARIANT pack ON cpu TYPES u8 GENERATOR quantized_pack
  VARIANT rows ON gpu TYPES u8 GENERATOR byte_rows
  VARIANT small ON gpu GENERATOR quantized_tiles PARAMS ${small_tile}
  ${variants})
