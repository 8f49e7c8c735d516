include(../shared/gpu_tiles.cmake)
add_tensor_variants(nt f32 mma_large mma_small wgmma_medium wgmma_small wgmma_sliced)
set(wgmma_large ${wgmma_large_by_threads})
add_tensor_variants(nt f32 wgmma_large)
foreach(family IN ITEMS mma_small wgmma_large wgmma_medium wgmma_small wgmma_sliced)
  list(APPEND tensor_variants VARIANT ${family}_nt_f16 ON cuda TYPES f32 PARAMS wide=nt factors=f16 ${${family}})
endforeach()

# In 16 bits, the rates are a convolution's own. Threads that gather are slower than gemm's.
set(wgmma_tall ak.rate=1250 kind=wgmma tile_rows=128 tile_columns=64 slots=3 resident_blocks=3)
set(gathering mma_large mma_small mma_thin wgmma_large wgmma_small wgmma_sliced)
set(rates 1100 800 730 2100 1000 1650)
foreach(family rate IN ZIP_LISTS gathering rates)
  list(TRANSFORM ${family} REPLACE "ak.rate=.*" ak.rate=${rate})
endforeach()
add_tensor_variants(nt "f16;bf16" ${gathering} wgmma_tall)
set(im2col kind=wgmma bulk=true slots=8 resident_blocks=1)
set(wgmma_im2col_small ak.rate=1550 kind=wgmma bulk=true slots=6 tile_rows=64 tile_columns=64)
set(wgmma_im2col_medium ak.rate=2250 ${im2col} tile_rows=64 tile_columns=128)
set(wgmma_im2col_large ak.rate=2850 ${im2col} tile_rows=128 tile_columns=128)
set(wgmma_im2col_upright ak.rate=3450 ${im2col} tile_rows=192 tile_columns=128)
set(wgmma_im2col_tall ak.rate=1800 ${im2col} tile_rows=192 tile_columns=64)
set(wgmma_im2col_small_sliced ak.rate=1300 ${im2col} tile_rows=64 tile_columns=64 sliced=true)
set(wgmma_im2col_large_sliced ak.rate=2850 kind=wgmma bulk=true slots=4 resident_blocks=1 tile_rows=128 tile_columns=128
    sliced=true)
add_tensor_variants(nt "f16;bf16" wgmma_im2col_small wgmma_im2col_medium wgmma_im2col_large wgmma_im2col_upright
                    wgmma_im2col_tall wgmma_im2col_small_sliced wgmma_im2col_large_sliced)
foreach(family IN ITEMS mma_small mma_thin wgmma_large wgmma_tall)
  list(APPEND tensor_variants VARIANT ${family}_padded ON cuda TYPES f16 bf16 PARAMS wide=nt factors=padded ${${family}})
endforeach()
# Last layers often have an odd number of filters.
add_tensor_variants(ntx "f16;bf16" mma_thin)
list(APPEND tensor_variants VARIANT mma_thin_padded_x ON cuda TYPES f16 bf16 PARAMS wide=ntx factors=padded ${mma_thin})
add_tensor_variants(nt f16 turing_mma_large turing_mma_small)
list(APPEND tensor_variants VARIANT turing_mma_small_padded ON cuda TYPES f16 PARAMS wide=nt factors=padded ${turing_mma_small})
set(cpu_tiles TUNE tile_rows=4,5,7)

set(cpu_types f32 f32_f16 f32_bf16)

add_builtin_op(
  GENERATORS conv_bf16 conv_pack depthwise grouped_conv sliding_depthwise strided_pack winograd winograd_pack
  SCHEDULES conv dots grouped reduction gemm panel
  TYPES f32 f32_f16 f32_bf16 f16 bf16
  VARIANT padded ON cpu TYPES f32 ${cpu_tiles}
  VARIANT padded_packed ON cpu TYPES ${cpu_types} PARAMS packed=true ${cpu_tiles}
  VARIANT narrow_packed ON vbmi TYPES f32 PARAMS packed=true tile_columns=32
  VARIANT thin_packed ON vbmi TYPES f32 PARAMS packed=true tile_rows=8 tile_columns=16
  VARIANT direct_packed ON cpu TYPES f32 PARAMS packed=true direct=a ${cpu_tiles}
  VARIANT pack ON cpu TYPES ${cpu_types} GENERATOR conv_pack
  VARIANT depthwise ON cpu gpu TYPES f32 GENERATOR depthwise
  VARIANT dense_depthwise ON fma TYPES f32 GENERATOR depthwise PARAMS dense=true
  VARIANT sliding_depthwise ON fma TYPES f32 GENERATOR sliding_depthwise
  VARIANT depthwise ON gpu TYPES f16 GENERATOR depthwise
  VARIANT depthwise ON cuda TYPES bf16 GENERATOR depthwise
  VARIANT grouped ON cuda TYPES f16 bf16 GENERATOR grouped_conv
  VARIANT sliding_depthwise ON cuda TYPES f32 f16 bf16 GENERATOR sliding_depthwise
  VARIANT pack ON cuda TYPES bf16 GENERATOR strided_pack PARAMS op=conv
  VARIANT winograd2 ON cpu TYPES f32 GENERATOR winograd PARAMS side=2
  VARIANT winograd4 ON cpu TYPES f32 GENERATOR winograd PARAMS side=4
  VARIANT narrow_winograd2 ON vbmi TYPES f32 GENERATOR winograd PARAMS side=2 tile_columns=32
  VARIANT narrow_winograd4 ON vbmi TYPES f32 GENERATOR winograd PARAMS side=4 tile_columns=32
  VARIANT pack_winograd2 ON cpu TYPES f32 GENERATOR winograd_pack PARAMS side=2
  VARIANT pack_winograd4 ON cpu TYPES f32 GENERATOR winograd_pack PARAMS side=4
  VARIANT bf16 ON bf16 TYPES f32 GENERATOR conv_bf16
  VARIANT bf16_tiles ON amx TYPES f32 GENERATOR conv_bf16
  VARIANT pack_bf16 ON bf16 TYPES f32 GENERATOR conv_bf16_pack
  VARIANT pack ON gpu TYPES f32 f16 GENERATOR strided_pack PARAMS op=conv
  VARIANT small ON gpu TYPES f32 PARAMS ${small_tile}
  VARIANT deep ON gpu TYPES f32 PARAMS ${deep_tile}
  VARIANT deep ON cpu TYPES f32 PARAMS deep=true
  VARIANT deep_packed ON cpu TYPES f32 PARAMS deep=true packed=true
  VARIANT small_nt ON gpu TYPES f32 PARAMS wide=nt ${small_tile}
  VARIANT medium ON cuda TYPES f32 PARAMS ${medium_tile}
  VARIANT medium_nt ON gpu TYPES f32 PARAMS wide=nt ${medium_tile}
  VARIANT large_nt ON opencl cuda TYPES f32 PARAMS wide=nt ${large_tile}
  VARIANT sliced_nt ON opencl cuda TYPES f32 PARAMS wide=nt sliced=true ${large_tile}
  VARIANT small ON opencl metal TYPES f16 PARAMS ${small_tile}
  VARIANT medium_nt ON opencl metal TYPES f16 PARAMS wide=nt ${medium_tile}
  ${tensor_variants})
