include(../shared/gpu_tiles.cmake)
add_tensor_variants(nt f32 mma_large mma_small wgmma_medium wgmma_small wgmma_sliced)
set(wgmma_large ${wgmma_large_by_threads})  # The copy engine cannot gather.
add_tensor_variants(nt f32 wgmma_large)
foreach(family IN ITEMS mma_small wgmma_large wgmma_medium wgmma_small wgmma_sliced)
  list(APPEND tensor_variants VARIANT ${family}_nt_f16 ON cuda TYPES f32 PARAMS wide=nt factors=f16 ${${family}})
endforeach()
set(wgmma_tall ak.rate=1600 kind=wgmma tile_rows=128 tile_columns=64 slots=3 resident_blocks=3)
add_tensor_variants(nt "f16;bf16" mma_large mma_small mma_thin wgmma_large wgmma_medium wgmma_small wgmma_sliced wgmma_tall)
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
