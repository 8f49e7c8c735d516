# ONNX Runtime's wheels lack its headers, so without a copy of the user's they come from conda-forge.
set(downloaded "${AUTOKERNEL_TOOLCHAIN_DIR}/onnxruntime")
macro(find_headers)
  find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_ep_c_api.h HINTS "${downloaded}/include"
            PATH_SUFFIXES onnxruntime onnxruntime/core/session)
endmacro()
find_headers()
find_program(micromamba micromamba NO_CACHE)
if(NOT ONNXRUNTIME_INCLUDE_DIR AND micromamba)
  execute_process(COMMAND "${PROJECT_SOURCE_DIR}/scripts/conda-packages.sh" "${downloaded}" --no-deps
                          "onnxruntime-cpp=1.24.2=*cpu*")
  find_headers()
endif()
if(NOT ONNXRUNTIME_INCLUDE_DIR)
  set(severity FATAL_ERROR)
  if(AUTOKERNEL_ONNXRUNTIME STREQUAL "AUTO")
    set(severity STATUS)
  endif()
  message(${severity} "The ONNX Runtime provider cannot be built without ONNX Runtime's headers. "
                      "Set ONNXRUNTIME_INCLUDE_DIR, or install micromamba.")
  return()
endif()

add_library(autokernel_onnxruntime MODULE
  cuda_memory.cpp custom_ops.cpp import.cpp library.cpp provider.cpp settings.cpp)
target_include_directories(autokernel_onnxruntime SYSTEM PRIVATE "${ONNXRUNTIME_INCLUDE_DIR}")
target_link_libraries(autokernel_onnxruntime PRIVATE autokernel_graph)
autokernel_library_code(autokernel_onnxruntime)
set_target_properties(autokernel_onnxruntime PROPERTIES
  CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
if(NOT APPLE)
  target_link_options(autokernel_onnxruntime PRIVATE LINKER:--exclude-libs,ALL,--gc-sections)
endif()
if(SKBUILD)
  install(TARGETS autokernel_onnxruntime DESTINATION autokernel)
else()
  install(TARGETS autokernel_onnxruntime DESTINATION "${CMAKE_INSTALL_LIBDIR}")
endif()
