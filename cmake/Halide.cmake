# Defines autokernel_halide: the Halide that Halide_DIR names, or else the pinned wheel.
set(AUTOKERNEL_TOOLCHAIN_DIR "${PROJECT_BINARY_DIR}/toolchain" CACHE PATH
    "Where the Halide wheel is installed")
add_library(autokernel_halide INTERFACE)

if(Halide_DIR)
  find_package(Halide 21 REQUIRED CONFIG PATHS "${Halide_DIR}" NO_DEFAULT_PATH)
  target_link_libraries(autokernel_halide INTERFACE Halide::Halide)
  return()
endif()

execute_process(
  COMMAND "${PROJECT_SOURCE_DIR}/scripts/python-tools.sh" "${AUTOKERNEL_TOOLCHAIN_DIR}"
          "${CMAKE_CURRENT_LIST_DIR}/toolchain-requirements.txt" --no-deps
  COMMAND_ERROR_IS_FATAL ANY)
execute_process(
  COMMAND "${AUTOKERNEL_TOOLCHAIN_DIR}/bin/python" -c
          "import sysconfig; print(sysconfig.get_path('platlib'), end='')"
  OUTPUT_VARIABLE site_packages COMMAND_ERROR_IS_FATAL ANY)

# Halide's own CMake package needs CMake 3.28, which Debian 12 lacks.
find_library(wheel_library Halide PATHS "${site_packages}/halide" PATH_SUFFIXES lib64 lib
             NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE REQUIRED)
target_link_libraries(autokernel_halide INTERFACE "${wheel_library}")
target_include_directories(autokernel_halide SYSTEM INTERFACE "${site_packages}/halide/include")
target_compile_definitions(autokernel_halide INTERFACE HALIDE_WITH_EXCEPTIONS)
