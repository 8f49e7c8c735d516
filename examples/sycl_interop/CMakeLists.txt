# Configure with -DCMAKE_CXX_COMPILER=icpx, or another compiler that takes -fsycl.
cmake_minimum_required(VERSION 3.25)
project(sycl_interop CXX)
find_package(autokernel REQUIRED)

add_executable(sycl_interop main.cpp)
target_compile_options(sycl_interop PRIVATE -fsycl)
target_link_options(sycl_interop PRIVATE -fsycl)
target_link_libraries(sycl_interop PRIVATE autokernel::autokernel)

enable_testing()
add_test(NAME sycl_interop COMMAND sycl_interop)
