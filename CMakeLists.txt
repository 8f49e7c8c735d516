cmake_minimum_required(VERSION 3.25)
project(autokernel VERSION 0.1.0 LANGUAGES C CXX)

option(AUTOKERNEL_TOOL "Build the autokernel tool, the demo and the examples" ${PROJECT_IS_TOP_LEVEL})
option(AUTOKERNEL_TESTS "Build the tests" OFF)
option(AUTOKERNEL_BENCHMARKS "Build the benchmarks" OFF)
option(AUTOKERNEL_SANITIZE "Use AddressSanitizer and UBSan, in generated kernels too" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(AUTOKERNEL_WARNINGS -Wall -Wextra)
set(AUTOKERNEL_SANITIZERS)
if(AUTOKERNEL_SANITIZE)
  set(AUTOKERNEL_SANITIZERS -fsanitize=address,undefined -fno-sanitize-recover=all)
endif()

find_package(Threads REQUIRED)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
include(GNUInstallDirs)
include(cmake/Halide.cmake)
include(cmake/AddOp.cmake)

# For all code that runs on the target.
function(autokernel_target_code target)
  target_compile_options(${target} PRIVATE ${AUTOKERNEL_WARNINGS} ${AUTOKERNEL_SANITIZERS})
  target_link_options(${target} PRIVATE ${AUTOKERNEL_SANITIZERS})
endfunction()

# Sections let a user's linker drop what their program does not call.
function(autokernel_library_code target)
  autokernel_target_code(${target})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE -ffunction-sections -fdata-sections)
endfunction()

add_subdirectory(schedules)
add_subdirectory(src/emit)
add_subdirectory(runtime)

add_library(autokernel STATIC $<TARGET_OBJECTS:autokernel_runtime>
  src/ops/builtins.cpp src/ops/elementwise.cpp src/ops/gamma_table.cpp)
add_library(autokernel::autokernel ALIAS autokernel)
target_include_directories(autokernel
  PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" PRIVATE "${PROJECT_SOURCE_DIR}")
target_include_directories(autokernel SYSTEM PUBLIC "$<BUILD_INTERFACE:${DLPACK_INCLUDE_DIR}>")
target_compile_features(autokernel INTERFACE $<BUILD_INTERFACE:cxx_std_17>)
target_link_libraries(autokernel PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
autokernel_library_code(autokernel)
include(cmake/BuiltinOps.cmake)

if(AUTOKERNEL_TOOL OR AUTOKERNEL_TESTS)
  add_subdirectory(src/cli)
  add_subdirectory(examples)
endif()
if(AUTOKERNEL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(AUTOKERNEL_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
include(cmake/Install.cmake)
