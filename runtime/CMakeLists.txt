find_path(OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)

add_library(autokernel_runtime OBJECT
  api/calls.cpp api/contexts.cpp api/packing.cpp api/registry.cpp api/status.cpp api/tensors.cpp
  bound_call.cpp context.cpp copy.cpp devices.cpp entry_points.cpp memory_space.cpp overlap.cpp
  packed_weights.cpp plan.cpp program.cpp program_planner.cpp route.cpp shared_library.cpp
  tensor_checks.cpp
  cpu/core_count.cpp cpu/cpu_host.cpp cpu/features.cpp cpu/permute_bytes.cpp cpu/thread_pool.cpp
  cuda/cuda_api.cpp cuda/cuda_device.cpp
  opencl/binary_cache.cpp opencl/opencl_api.cpp opencl/opencl_device.cpp opencl/program_builder.cpp
  verify/expectation.cpp verify/sample.cpp verify/verify.cpp)
target_include_directories(autokernel_runtime PRIVATE . "${PROJECT_SOURCE_DIR}/include")
target_include_directories(autokernel_runtime SYSTEM PRIVATE
  "${DLPACK_INCLUDE_DIR}" "${OPENCL_INCLUDE_DIR}")
target_compile_definitions(autokernel_runtime PRIVATE AUTOKERNEL_VERSION="${PROJECT_VERSION}")
autokernel_library_code(autokernel_runtime)
