# The peers are optional, and nothing but these programs links them.
find_package(benchmark REQUIRED)
set(AUTOKERNEL_PEERS_DIR "${PROJECT_BINARY_DIR}/peers" CACHE PATH "A prefix with oneDNN and OpenBLAS")

add_library(autokernel_contest STATIC contest.cpp)
target_include_directories(autokernel_contest PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(autokernel_contest PUBLIC autokernel benchmark::benchmark)
autokernel_target_code(autokernel_contest)
add_custom_target(autokernel_bench)

function(add_benchmark name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE autokernel_contest ${ARGN})
  autokernel_target_code(${name})
  add_dependencies(autokernel_bench ${name})
endfunction()

function(add_cpu_peer name header library)
  find_path(${name}_INCLUDE_DIR ${header} HINTS "${AUTOKERNEL_PEERS_DIR}/include" PATH_SUFFIXES openblas)
  find_library(${name}_LIBRARY ${library} HINTS "${AUTOKERNEL_PEERS_DIR}/lib")
  if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
    message(STATUS "The CPU benchmark runs without ${library}, which was not found")
    return()
  endif()
  target_compile_definitions(autokernel-bench-cpu PRIVATE WITH_${name})
  target_include_directories(autokernel-bench-cpu SYSTEM PRIVATE "${${name}_INCLUDE_DIR}")
  target_link_libraries(autokernel-bench-cpu PRIVATE "${${name}_LIBRARY}" ${ARGN})
endfunction()

add_benchmark(autokernel-bench-cpu cpu_gemm.cpp)
# The peers may need a newer libstdc++ than the compiler's, and load their own.
target_link_options(autokernel-bench-cpu PRIVATE LINKER:--allow-shlib-undefined)
add_cpu_peer(ONEDNN dnnl.h dnnl gomp)
add_cpu_peer(OPENBLAS openblas_config.h openblas)

add_benchmark(autokernel-bench-rows few_rows.cpp)

find_package(CUDAToolkit QUIET)
if(TARGET CUDA::cublas)
  add_benchmark(autokernel-bench-cuda cuda.cpp CUDA::cublas CUDA::cudart)
else()
  message(STATUS "The CUDA benchmark is not built, because cuBLAS was not found")
endif()
