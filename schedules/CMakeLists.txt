# Code that runs at build time, inside generators.

# Halide.h takes seconds to parse, and its users run too briefly to be worth optimising.
function(autokernel_halide_code target)
  target_compile_options(${target} PRIVATE -O0 -g0 ${AUTOKERNEL_WARNINGS})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  if(NOT target STREQUAL "autokernel_schedules")
    target_precompile_headers(${target} REUSE_FROM autokernel_schedules)
  endif()
endfunction()

add_library(autokernel_schedules STATIC)
set_target_properties(autokernel_schedules PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

# Compiles the sources as one. Kernels for a GPU are not made again when a group "for_cpu" changes,
# nor the other way round: so nothing in it may run for them.
function(add_steps group)
  target_sources(autokernel_schedules PRIVATE ${ARGN})
  set_source_files_properties(${ARGN} PROPERTIES UNITY_GROUP ${group})
endfunction()

add_steps(common default.cpp elements.cpp elementwise.cpp funcs.cpp layouts.cpp tiling.cpp
  passes/branches.cpp passes/dense_vectors.cpp passes/ir.cpp passes/long_sums.cpp passes/registers.cpp
  passes/tile_versions.cpp)
add_steps(for_cpu elementwise_cpu.cpp
  passes/block_tiles.cpp passes/byte_permutes.cpp passes/byte_triples.cpp passes/dot_products.cpp passes/dot_tiles.cpp passes/word_dots.cpp
  passes/parallel_loops.cpp passes/prefetch.cpp passes/row_starts.cpp
  passes/shared_offsets.cpp passes/stack_slots.cpp passes/transposes.cpp
  passes/trimmed_loops.cpp)
add_steps(for_gpu elementwise_gpu.cpp
  passes/async_staging.cpp passes/block_order.cpp passes/bulk_staging.cpp passes/double_buffer.cpp
  passes/gpu_fixes.cpp passes/inline_ptx.cpp passes/matrix_instructions.cpp passes/matrix_ptx.cpp
  passes/ptx_repairs.cpp passes/ring.cpp passes/turing.cpp passes/block_steps.cpp passes/boxes.cpp passes/channels.cpp passes/feedback.cpp passes/fragments.cpp passes/line_prefetch.cpp
  passes/persistent_blocks.cpp passes/private_slots.cpp passes/ptx_math.cpp passes/reciprocals.cpp passes/thread_indices.cpp)
file(GLOB default CONFIGURE_DEPENDS default/*.cpp)
foreach(kind IN ITEMS cpu gpu)
  file(GLOB of_kind default/*_${kind}.cpp)
  add_steps(default_${kind} ${of_kind})
  list(REMOVE_ITEM default ${of_kind})
endforeach()
add_steps(default ${default})
add_library(autokernel::schedules ALIAS autokernel_schedules)
set_target_properties(autokernel_schedules PROPERTIES EXPORT_NAME schedules)
target_include_directories(autokernel_schedules PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>")
target_link_libraries(autokernel_schedules PUBLIC $<BUILD_INTERFACE:autokernel::halide>)
target_compile_features(autokernel_schedules PUBLIC cxx_std_17)
target_precompile_headers(autokernel_schedules PRIVATE <Halide.h>)
autokernel_halide_code(autokernel_schedules)

add_subdirectory(ops)
