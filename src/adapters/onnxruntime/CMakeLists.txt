# ONNX Runtime's wheels lack its headers, so without a copy of the user's they come from conda-forge.
macro(find_headers)
  find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_ep_c_api.h HINTS "${AUTOKERNEL_UNPACKED}/include"
            PATH_SUFFIXES onnxruntime onnxruntime/core/session NO_CMAKE_FIND_ROOT_PATH)
endmacro()
find_headers()
if(NOT ONNXRUNTIME_INCLUDE_DIR)
  autokernel_fetch_packages("onnxruntime-cpp ==1.24.2 *cpu*")
  find_headers()
endif()
if(NOT ONNXRUNTIME_INCLUDE_DIR)
  set(severity FATAL_ERROR)
  if(AUTOKERNEL_ONNXRUNTIME STREQUAL "AUTO")
    set(severity WARNING)
  endif()
  message(${severity} "The ONNX Runtime provider needs ONNX Runtime's headers, which could not be fetched. "
                      "Set ONNXRUNTIME_INCLUDE_DIR, or AUTOKERNEL_ONNXRUNTIME=OFF to leave it out.")
  return()
endif()

file(GLOB rules CONFIGURE_DEPENDS ../onnx/*.cpp)
add_library(autokernel_onnxruntime MODULE
  cancellation.cpp cuda_memory.cpp custom_ops.cpp import.cpp library.cpp partition.cpp provider.cpp
  session_pool.cpp settings.cpp stock_session.cpp supplied_weights.cpp devices.cpp shared_values.cpp ${rules})
add_library(autokernel::onnxruntime ALIAS autokernel_onnxruntime)
target_include_directories(autokernel_onnxruntime SYSTEM PRIVATE "${ONNXRUNTIME_INCLUDE_DIR}")
target_link_libraries(autokernel_onnxruntime PRIVATE autokernel)
target_include_directories(autokernel_onnxruntime PRIVATE "${PROJECT_SOURCE_DIR}")
autokernel_library_code(autokernel_onnxruntime)
autokernel_optimise_lightly(autokernel_onnxruntime)
autokernel_compile_together(autokernel_onnxruntime)
autokernel_link_privately(autokernel_onnxruntime)
set_target_properties(autokernel_onnxruntime PROPERTIES
  EXPORT_NAME onnxruntime CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
if(NOT SKBUILD)
  install(TARGETS autokernel_onnxruntime DESTINATION "${CMAKE_INSTALL_LIBDIR}")
endif()
