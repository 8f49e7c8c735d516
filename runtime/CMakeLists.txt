add_library(autokernel_runtime OBJECT)
set_target_properties(autokernel_runtime PROPERTIES UNITY_BUILD_MODE GROUP)

# A unity build compiles each part's sources as one.
function(add_runtime_part part)
  target_sources(autokernel_runtime PRIVATE ${ARGN})
  set_source_files_properties(${ARGN} PROPERTIES UNITY_GROUP ${part})
endfunction()

add_runtime_part(api api/calls.cpp api/contexts.cpp api/packed_text.cpp api/packing.cpp
  api/registry.cpp api/sequences.cpp api/status.cpp api/tensors.cpp)
add_runtime_part(core
  bound_call.cpp context.cpp copy.cpp devices.cpp entry_points.cpp fork_guard.cpp indices.cpp log.cpp
  memory_space.cpp overlap.cpp packed_weights.cpp per_process.cpp plan.cpp program.cpp
  program_planner.cpp route.cpp sequence.cpp shared_library.cpp tensor_checks.cpp tuning.cpp
  cpu/core_count.cpp cpu/cpu_host.cpp cpu/features.cpp cpu/thread_pool.cpp cpu/workers.cpp
  verify/expectation.cpp verify/sample.cpp verify/verify.cpp)
add_runtime_part(derived derived/operands.cpp derived/planning.cpp derived/self_check.cpp)
target_sources(autokernel_runtime PRIVATE cpu/permute_bytes.cpp)
if(AUTOKERNEL_SANITIZE STREQUAL "thread")
  target_sources(autokernel_runtime PRIVATE cpu/thread_sanitizer.cpp)
endif()
if("cuda" IN_LIST AUTOKERNEL_BACKENDS)
  add_runtime_part(cuda
    cuda/cuda_api.cpp cuda/cuda_device.cpp cuda/cuda_driver.cpp cuda/driver_context.cpp cuda/graph.cpp)
endif()
if("metal" IN_LIST AUTOKERNEL_BACKENDS)
  add_runtime_part(metal metal/command_queue.cpp metal/metal_api.cpp
    metal/metal_device.cpp metal/metal_driver.cpp metal/objc.cpp metal/pipelines.cpp)
endif()
if("opencl" IN_LIST AUTOKERNEL_BACKENDS)
  autokernel_need(CL/cl.h "opencl-headers 2025.*")
  find_path(OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)
  target_include_directories(autokernel_runtime SYSTEM PRIVATE "${OPENCL_INCLUDE_DIR}")
  add_runtime_part(opencl opencl/binary_cache.cpp opencl/opencl_api.cpp
    opencl/opencl_device.cpp opencl/opencl_driver.cpp opencl/program_builder.cpp
    opencl/vendor_libraries.cpp)
endif()
# Whoever uses a back end links all of it, so even the library that ships loses nothing by this.
if(NOT CMAKE_UNITY_BUILD)
  set_target_properties(autokernel_runtime PROPERTIES UNITY_BUILD ON)
  get_target_property(separate autokernel_runtime SOURCES)
  list(FILTER separate EXCLUDE REGEX "(^|/)(cuda|metal|opencl|derived)/[^/]*$")
  set_source_files_properties(${separate} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()

# The bits of the `chosen` names, which follow in the order of their enum's values from 1.
function(enum_bits result chosen)
  set(bits 0)
  foreach(name IN LISTS chosen)
    list(FIND ARGN ${name} place)
    math(EXPR bits "${bits} | (2 << ${place})")
  endforeach()
  set(${result} ${bits} PARENT_SCOPE)
endfunction()
enum_bits(backend_bits "cpu;${AUTOKERNEL_BACKENDS}" cpu opencl cuda metal)
enum_bits(level_bits "${AUTOKERNEL_CPU_LEVELS}" baseline avx2 avx512 avx512vbmi)
configure_file(build_options.h.in build_options.h @ONLY)

# These run once for a context, so their size matters more than their speed.
if(NOT CMAKE_UNITY_BUILD)
  set_source_files_properties(api/contexts.cpp context.cpp devices.cpp fork_guard.cpp log.cpp
    cpu/core_count.cpp cpu/features.cpp
    PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os> SKIP_PRECOMPILE_HEADERS ON)
  target_precompile_headers(autokernel_runtime PRIVATE context.h "${PROJECT_SOURCE_DIR}/include/autokernel/op.hpp")
endif()

target_include_directories(autokernel_runtime
  PUBLIC . "${CMAKE_CURRENT_BINARY_DIR}" PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_include_directories(autokernel_runtime SYSTEM PRIVATE "${DLPACK_INCLUDE_DIR}")
target_compile_definitions(autokernel_runtime PRIVATE AUTOKERNEL_VERSION="${PROJECT_VERSION}")
autokernel_library_code(autokernel_runtime)
