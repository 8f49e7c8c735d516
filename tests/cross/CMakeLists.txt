# A cross build's tests.
add_test(NAME Cross.AProgramLinksTheInstalledLibrary
  COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check_link.sh" "${CMAKE_COMMAND}" "${PROJECT_BINARY_DIR}"
          "${CMAKE_CXX_COMPILER}" "${CMAKE_SYSTEM_NAME}" "${AUTOKERNEL_BACKENDS}")
if(APPLE AND TARGET autokernel_onnxruntime)
  autokernel_add_op(box_blur SHARED GENERATORS "${PROJECT_SOURCE_DIR}/examples/custom_op/box_blur.cpp")
endif()
if(NOT CMAKE_CROSSCOMPILING_EMULATOR)
  return()
endif()

include(CheckSymbolExists)
check_symbol_exists(__GLIBC__ features.h AUTOKERNEL_GLIBC)

# The fork tests are left out: qemu-user aborts when a forked child starts a thread.
add_gtest(cpu_tests LIBRARIES test_support FILTER "-*/cpu_avx*:*/cpu_amx:*/opencl*:*/cuda*:*/metal*"
  THOROUGH ".*(PassTheSelfCheck|ConvIsRightOnBothSides|EveryHeightOfTile|AcrossSeveralTasks|PastAGrids).*"
  SOURCES
  ../ops/add_test.cpp ../ops/bad_input_test.cpp ../ops/gemm_test.cpp ../ops/lut_test.cpp
  ../ops/attention_test.cpp ../ops/reductions_test.cpp ../ops/pointwise_test.cpp ../ops/windows_test.cpp
  ../ops/indices_test.cpp ../ops/programs_test.cpp ../ops/long_sums_test.cpp ../ops/sharpen_test.cpp
  ../ops/blocks_test.cpp ../ops/bytes_test.cpp ../ops/quantized_test.cpp ../ops/decoder_test.cpp ../ops/gguf_test.cpp
  ../runtime/api_test.cpp ../runtime/context_test.cpp ../runtime/cpu_test.cpp ../runtime/lending_test.cpp
  ../runtime/threads_test.cpp)
target_include_directories(cpu_tests PRIVATE
  $<TARGET_PROPERTY:autokernel_runtime,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(cpu_tests PRIVATE TESTS_ARE_EMULATED)

# zig links musl programs statically, and those cannot load a library.
if(AUTOKERNEL_GLIBC)
  add_plugin()
  add_dependencies(cpu_tests test_plugin)
  target_compile_definitions(cpu_tests PRIVATE PLUGIN_PATH="$<TARGET_FILE:test_plugin>")
endif()

include(MachineCode.cmake)
