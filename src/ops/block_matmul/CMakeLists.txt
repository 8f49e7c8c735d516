include(../shared/gpu_tiles.cmake)
set(variants "")
foreach(family IN ITEMS mma_large wgmma_large wgmma_huge)
  list(APPEND variants VARIANT unpacked_${family} ON cuda TYPES f16 bf16 GENERATOR gemm PARAMS wide=nt ${${family}})
endforeach()
list(APPEND variants VARIANT unpacked_turing_mma_large ON cuda TYPES f16 GENERATOR gemm PARAMS wide=nt ${turing_mma_large})
foreach(bits IN ITEMS 4 8)
  list(APPEND variants
    VARIANT rows${bits} ON cpu TYPES f32 PARAMS bits=${bits}
    VARIANT row${bits} ON fma TYPES f32 PARAMS bits=${bits} one_row=true
    VARIANT int8_tiles${bits} ON amx TYPES f32 GENERATOR block_dots PARAMS bits=${bits}
    VARIANT int8_rows${bits} ON fma dot TYPES f32 GENERATOR block_dots PARAMS bits=${bits}
    VARIANT int8_row${bits} ON fma dot TYPES f32 GENERATOR block_dots PARAMS bits=${bits} one_row=true)
  # On tensor cores. With few rows, a warp's step takes 64 or 128 bytes of each column.
  math(EXPR short "512 / ${bits}")
  math(EXPR long "1024 / ${bits}")
  set(tiles ON cuda TYPES f16 bf16 GENERATOR block_tiles PARAMS bits=${bits})
  set(narrow ${tiles} kind=dots tile_rows=8 tile_columns=16 tile_depth=${short})
  set(broad ${tiles} kind=dots tile_columns=32 tile_depth=${long})
  list(APPEND variants
    VARIANT unpack${bits} ON cuda TYPES f16 GENERATOR block_unpack PARAMS ak.turing=true bits=${bits}
    VARIANT unpack${bits} ON cuda TYPES bf16 GENERATOR block_unpack PARAMS bits=${bits}
    VARIANT short_stream${bits} ${narrow} group_size=256 resident_blocks=5
    VARIANT deep_stream${bits} ${narrow} group_size=512
    VARIANT broad_stream${bits} ${broad} tile_rows=8 group_size=256
    VARIANT light_broad_stream${bits} ${broad} tile_rows=8 group_size=128 resident_blocks=4
    VARIANT tall_stream${bits} ${broad} tile_rows=16 group_size=256
    VARIANT light_tall_stream${bits} ${broad} tile_rows=16 group_size=128 resident_blocks=4
    VARIANT deep_tall_stream${bits} ${broad} tile_rows=16 group_size=512 resident_blocks=1
    VARIANT turing_stream${bits} ON cuda TYPES f16 GENERATOR block_tiles
            PARAMS ak.turing=true bits=${bits} kind=dots tile_rows=8 tile_columns=16 tile_depth=${short} group_size=256
    VARIANT wide_mma${bits} ${tiles} kind=mma tile_rows=64 tile_columns=128 thread_columns=32 tile_depth=128 slots=3
    VARIANT wide_wgmma${bits} ${tiles} kind=wgmma tile_rows=128 tile_columns=128 thread_columns=16 tile_depth=128 slots=4
            resident_blocks=1)
endforeach()

add_builtin_op(
  GENERATORS block_dots block_matmul_plain block_pack block_quantize block_tiles block_unpack gemm
  SCHEDULES block blocks gemm panel
  TYPES f32 f16 bf16
  ${variants}
  VARIANT pack ON cpu TYPES f32 GENERATOR block_pack
  VARIANT pack_input ON fma TYPES f32 GENERATOR block_quantize
  VARIANT plain ON gpu TYPES f32 GENERATOR block_matmul_plain
  VARIANT plain ON opencl metal TYPES f16 GENERATOR block_matmul_plain)
