# Defines autokernel::halide: the Halide that Halide_DIR names, or else the pinned wheel.
function(autokernel_find_halide)
  if(TARGET autokernel::halide)
    return()
  endif()
  add_library(autokernel::halide INTERFACE IMPORTED GLOBAL)
  if(Halide_DIR)
    find_package(Halide 21 REQUIRED CONFIG GLOBAL PATHS "${Halide_DIR}" NO_DEFAULT_PATH)
    target_link_libraries(autokernel::halide INTERFACE Halide::Halide)
    return()
  endif()

  set(python "${AUTOKERNEL_TOOLCHAIN_DIR}/bin/python")
  if(SKBUILD AND PROJECT_NAME STREQUAL "autokernel")
    set(python "${Python_EXECUTABLE}")  # pip has installed the wheel.
  else()
    execute_process(
      COMMAND "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/python-tools.sh" "${AUTOKERNEL_TOOLCHAIN_DIR}"
              "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/halide-requirements.txt" --no-deps
      COMMAND_ERROR_IS_FATAL ANY)
  endif()
  execute_process(
    COMMAND "${python}" -c
            "import importlib.metadata as m; print(m.distribution('halide').locate_file('halide'), end='')"
    OUTPUT_VARIABLE wheel COMMAND_ERROR_IS_FATAL ANY)

  # Halide's own CMake package needs CMake 3.28, which Debian 12 lacks.
  find_library(wheel_library Halide PATHS "${wheel}" PATH_SUFFIXES lib64 lib
               NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE REQUIRED)
  target_link_libraries(autokernel::halide INTERFACE "${wheel_library}")
  target_include_directories(autokernel::halide INTERFACE "${wheel}/include")
  target_compile_definitions(autokernel::halide INTERFACE HALIDE_WITH_EXCEPTIONS)
endfunction()
