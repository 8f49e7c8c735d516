# The kernels of autokernel/layers.h.

function(add_layer op)
  autokernel_add_op(${op} TARGET autokernel PREFIX ak_ TABLE schedules/tables/${op}.json ${ARGN})
endfunction()

target_sources(autokernel PRIVATE src/ops/loops.cpp src/ops/window.cpp src/ops/resize_table.cpp
  src/reference/folds.cpp src/reference/pointwise.cpp src/reference/windows.cpp)

# On a GPU, only the functions of f32 are worth a second kernel with wide accesses.
set(wide_too VARIANT rows ON cpu gpu VARIANT strided ON gpu PARAMS wide=false)
set(narrow VARIANT rows ON cpu VARIANT strided ON gpu PARAMS wide=false)
add_layer(unary GENERATORS generators/unary.cpp SOURCES src/ops/unary.cpp TYPES f32 ${wide_too})
add_layer(binary GENERATORS generators/binary.cpp SOURCES src/ops/binary.cpp TYPES f32 ${wide_too})
add_layer(compare GENERATORS generators/compare.cpp SOURCES src/ops/compare.cpp TYPES f32 i32 ${narrow})
add_layer(where GENERATORS generators/where.cpp SOURCES src/ops/where.cpp TYPES i32 ${narrow})
add_layer(cast GENERATORS generators/cast.cpp SOURCES src/ops/cast.cpp
  TYPES u8_f32 u16_f32 i32_f32 f32_u8 f32_u16 f32_i32 ${narrow})
add_layer(strided_copy GENERATORS generators/strided_copy.cpp SOURCES src/ops/strided_copy.cpp
  TYPES u8 u16 i32 ${narrow})
add_layer(batch_norm GENERATORS generators/batch_norm.cpp SOURCES src/ops/batch_norm.cpp TYPES f32
  VARIANT rows ON cpu gpu
  VARIANT strided ON cpu gpu PARAMS wide=false)

function(add_folding_layer op)
  add_layer(${op} SOURCES src/ops/${op}.cpp GENERATORS generators/${op}.cpp $<TARGET_OBJECTS:fold_schedules>
            ${ARGN})
endfunction()
add_folding_layer(gather generators/check_indices.cpp TYPES u8 u16 i32
  VARIANT rows ON cpu gpu
  VARIANT check ON gpu TYPES i32 GENERATOR check_indices)
add_folding_layer(reduce TYPES f32 VARIANT along ON cpu gpu VARIANT across ON cpu gpu PARAMS across=true)
add_folding_layer(softmax TYPES f32 VARIANT rows ON cpu gpu)
add_folding_layer(layer_norm TYPES f32 VARIANT rows ON cpu gpu)
add_folding_layer(pool TYPES f32
  VARIANT channels ON cpu gpu
  VARIANT dense_channels ON fma PARAMS dense=true)
add_folding_layer(resample generators/check_indices.cpp TYPES f32
  VARIANT channels ON cpu gpu
  VARIANT check ON gpu GENERATOR check_indices)

add_layer(attention
  GENERATORS generators/attention.cpp schedules/attention.cpp schedules/attention_cpu.cpp
             schedules/attention_gpu.cpp $<TARGET_OBJECTS:panel_schedules>
  SOURCES src/ops/attention.cpp src/reference/attention.cpp
  TYPES f32
  VARIANT rows ON cpu gpu
  VARIANT row ON gpu PARAMS rows=1)

# On a GPU, these are gemm's families of tiles.
set(tensor_variants)
add_tensor_variants(nt f32 mma_large mma_small wgmma_medium wgmma_small wgmma_sliced)
set(wgmma_large kind=wgmma tile_rows=128 tile_columns=128 slots=3)  # The copy engine cannot gather.
add_tensor_variants(nt f32 wgmma_large)
foreach(family IN ITEMS mma_small wgmma_large wgmma_medium wgmma_small wgmma_sliced)
  list(APPEND tensor_variants VARIANT ${family}_nt_f16 ON cuda PARAMS wide=nt factors=f16 ${${family}})
endforeach()
set(cpu_tiles TUNE tile_rows=4,5,7)
add_layer(conv
  GENERATORS generators/conv.cpp generators/conv_pack.cpp generators/depthwise.cpp
             generators/winograd.cpp generators/winograd_pack.cpp schedules/winograd_cpu.cpp
             schedules/conv_cpu.cpp schedules/conv_gpu.cpp $<TARGET_OBJECTS:fold_schedules>
             $<TARGET_OBJECTS:gemm_schedules> $<TARGET_OBJECTS:panel_schedules>
  SOURCES src/ops/conv.cpp src/ops/conv_plan.cpp src/ops/conv_problem.cpp src/ops/conv_winograd.cpp
  TYPES f32
  VARIANT padded ON cpu ${cpu_tiles}
  VARIANT padded_packed ON cpu PARAMS packed=true ${cpu_tiles}
  VARIANT narrow_packed ON vbmi PARAMS packed=true tile_columns=32
  VARIANT direct_packed ON cpu PARAMS packed=true direct=a ${cpu_tiles}
  VARIANT pack ON cpu GENERATOR conv_pack
  VARIANT depthwise ON cpu gpu GENERATOR depthwise
  VARIANT dense_depthwise ON fma GENERATOR depthwise PARAMS dense=true
  VARIANT winograd2 ON cpu GENERATOR winograd PARAMS side=2
  VARIANT winograd4 ON cpu GENERATOR winograd PARAMS side=4
  VARIANT pack_winograd2 ON cpu GENERATOR winograd_pack PARAMS side=2
  VARIANT pack_winograd4 ON cpu GENERATOR winograd_pack PARAMS side=4
  VARIANT small ON gpu
  VARIANT deep ON cpu gpu PARAMS deep=true
  VARIANT deep_packed ON cpu PARAMS deep=true packed=true
  VARIANT small_nt ON gpu PARAMS wide=nt
  VARIANT medium ON cuda PARAMS ${medium_tile}
  VARIANT medium_nt ON gpu PARAMS wide=nt ${medium_tile}
  VARIANT large_nt ON opencl cuda PARAMS wide=nt ${large_tile}
  VARIANT sliced_nt ON opencl cuda PARAMS wide=nt sliced=true ${large_tile}
  ${tensor_variants})
