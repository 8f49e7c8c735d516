# The plug-in, against ggml's core and its plainest CPU back end. check_llama.sh runs it inside llama.cpp.
block()
  set(BUILD_SHARED_LIBS ON)
  set(CMAKE_C_FLAGS_RELEASE -O0)
  set(CMAKE_CXX_FLAGS_RELEASE -O0)
  set(CMAKE_UNITY_BUILD OFF)
  foreach(option IN ITEMS GGML_OPENMP GGML_METAL GGML_BLAS GGML_CCACHE GGML_NATIVE GGML_CPU_REPACK GGML_SSE42
                          GGML_AVX GGML_AVX2 GGML_BMI2 GGML_FMA GGML_F16C)
    set(${option} OFF CACHE BOOL "" FORCE)
  endforeach()
  set(GGML_CPU ON CACHE BOOL "" FORCE)
  add_subdirectory("${AUTOKERNEL_LLAMA_CPP}/ggml" ggml EXCLUDE_FROM_ALL SYSTEM)
endblock()

add_gtest(ggml_tests LIBRARIES ggml NEEDS autokernel_ggml SOURCES backend_test.cpp)
target_compile_definitions(ggml_tests PRIVATE PLUGIN_PATH="$<TARGET_FILE:autokernel_ggml>")
