# Installs the wheels that the file `requirements` pins, and nothing that they need, in `folder` of the
# toolchain. The remaining arguments go to pip. Sets `python` to the interpreter that did it.
function(autokernel_fetch_wheels folder requirements)
  set(python "${AUTOKERNEL_TOOLCHAIN_DIR}/bin/python")
  set(environment "")
  if(SKBUILD AND PROJECT_NAME STREQUAL "autokernel")  # It has pip, and may be unable to make a venv.
    set(python "${Python_EXECUTABLE}")
    set(environment "AUTOKERNEL_PYTHON=${python}")
  endif()
  execute_process(
    COMMAND "${CMAKE_COMMAND}" -E env ${environment} "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/python-tools.sh"
            "${AUTOKERNEL_TOOLCHAIN_DIR}" "${requirements}"
            --no-deps --no-compile --upgrade --target "${AUTOKERNEL_TOOLCHAIN_DIR}/${folder}" ${ARGN})
  return(PROPAGATE python)
endfunction()

# Installs the LLVM that retarget.py uses, and sets `python` to the interpreter for it.
function(autokernel_find_llvm)
  get_property(python GLOBAL PROPERTY AUTOKERNEL_LLVM_PYTHON)
  if(NOT python)
    autokernel_fetch_wheels(llvm "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/llvm-requirements.txt" --python-version 3.13)
    set_property(GLOBAL PROPERTY AUTOKERNEL_LLVM_PYTHON "${python}")
  endif()
  if(NOT EXISTS "${AUTOKERNEL_TOOLCHAIN_DIR}/llvm/llvmlite")
    list(JOIN AUTOKERNEL_RETARGETED_LEVELS ", " levels)
    message(FATAL_ERROR "autokernel could not fetch llvmlite's wheel; pip's reason is above. A build whose "
                        "AUTOKERNEL_CPU_LEVELS has none of ${levels} does not need it.")
  endif()
  return(PROPAGATE python)
endfunction()

# Defines autokernel::halide: the Halide that Halide_DIR names, or else the pinned wheel.
function(autokernel_find_halide)
  if(TARGET autokernel::halide)
    return()
  endif()
  add_library(autokernel::halide INTERFACE IMPORTED GLOBAL)
  if(Halide_DIR)
    find_package(Halide 21 REQUIRED CONFIG GLOBAL PATHS "${Halide_DIR}" NO_DEFAULT_PATH)
    target_link_libraries(autokernel::halide INTERFACE Halide::Halide)
    set_target_properties(autokernel::halide PROPERTIES AUTOKERNEL_LIBRARY_FILE $<TARGET_FILE:Halide::Halide>)
    return()
  endif()

  # We use none of its Python, so the wheel for this version serves every interpreter.
  autokernel_fetch_wheels(halide "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/halide-requirements.txt"
                          --python-version 3.13)
  set(wheel "${AUTOKERNEL_TOOLCHAIN_DIR}/halide/halide")

  # Halide's own CMake package needs CMake 3.28, which Debian 12 lacks.
  find_library(wheel_library Halide PATHS "${wheel}" PATH_SUFFIXES lib64 lib
               NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE)
  if(NOT wheel_library)
    message(FATAL_ERROR "autokernel could not fetch Halide's wheel; pip's reason is above. "
                        "Halide_DIR can name another Halide.")
  endif()
  target_link_libraries(autokernel::halide INTERFACE "${wheel_library}")
  target_include_directories(autokernel::halide INTERFACE "${wheel}/include")
  target_compile_definitions(autokernel::halide INTERFACE HALIDE_WITH_EXCEPTIONS)
  set_target_properties(autokernel::halide PROPERTIES AUTOKERNEL_LIBRARY_FILE "${wheel_library}")
endfunction()
