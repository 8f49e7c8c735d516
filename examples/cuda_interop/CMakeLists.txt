cmake_minimum_required(VERSION 3.25)
project(cuda_interop CXX CUDA)
find_package(CUDAToolkit REQUIRED)
if(NOT TARGET autokernel::autokernel)
  find_package(autokernel REQUIRED)
endif()

add_executable(example_cuda_interop main.cu)
target_compile_features(example_cuda_interop PRIVATE cuda_std_17)
target_link_libraries(example_cuda_interop PRIVATE autokernel::autokernel CUDA::cublas)

enable_testing()
add_test(NAME Examples.CudaInterop COMMAND example_cuda_interop)
set_tests_properties(Examples.CudaInterop PROPERTIES SKIP_RETURN_CODE 77)
