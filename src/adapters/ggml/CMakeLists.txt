# ggml's interface for back ends is private and moves, so the plug-in is built for one source tree.
set(ggml "${AUTOKERNEL_LLAMA_CPP}/ggml")
if(NOT EXISTS "${ggml}/src/ggml-backend-impl.h")
  message(FATAL_ERROR "AUTOKERNEL_LLAMA_CPP is \"${AUTOKERNEL_LLAMA_CPP}\"; expected llama.cpp's source, "
                      "with ggml/src/ggml-backend-impl.h")
endif()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${ggml}/CMakeLists.txt")
file(STRINGS "${ggml}/CMakeLists.txt" version REGEX "^set\\(GGML_VERSION_(MAJOR|MINOR|PATCH) [0-9]+\\)")
list(TRANSFORM version REPLACE "[^0-9]" "")
list(JOIN version "." version)
if(version VERSION_LESS 0.9.11)
  message(FATAL_ERROR "AUTOKERNEL_LLAMA_CPP has ggml \"${version}\"; expected 0.9.11 or later")
endif()

add_library(autokernel_ggml MODULE
  buffers.cpp calls.cpp compatibility.cpp devices.cpp executor.cpp gpu_calls.cpp gpu_storage.cpp
  host_storage.cpp registry.cpp rotation.cpp round_trip.cpp)
target_include_directories(autokernel_ggml SYSTEM PRIVATE "${ggml}/include" "${ggml}/src")
target_include_directories(autokernel_ggml PRIVATE "${PROJECT_SOURCE_DIR}")
target_compile_definitions(autokernel_ggml PRIVATE AUTOKERNEL_GGML_VERSION="${version}")
target_compile_options(autokernel_ggml PRIVATE -ffp-contract=off)  # The same angles on every CPU.
target_link_libraries(autokernel_ggml PRIVATE autokernel)
autokernel_library_code(autokernel_ggml)
autokernel_optimise_lightly(autokernel_ggml)
autokernel_compile_together(autokernel_ggml)
autokernel_link_privately(autokernel_ggml)
if(APPLE)  # ggml's functions are the host's.
  target_link_options(autokernel_ggml PRIVATE "LINKER:-undefined,dynamic_lookup")
endif()
set_target_properties(autokernel_ggml PROPERTIES
  CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
install(TARGETS autokernel_ggml DESTINATION "${CMAKE_INSTALL_LIBDIR}")
