# Installs the pinned zig wheel in build/zig, and makes it the compiler and archiver for `target`.
function(use_zig target)
  cmake_path(SET root NORMALIZE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../..")
  cmake_path(APPEND root build zig OUTPUT_VARIABLE home)
  execute_process(COMMAND "${root}/cmake/python-tools.sh" "${home}" "${root}/scripts/zig-requirements.txt" --quiet
                  COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND "${home}/bin/python" -c "import ziglang; print(ziglang.__path__[0], end='')"
                  OUTPUT_VARIABLE wheel COMMAND_ERROR_IS_FATAL ANY)

  # Unasked, zig adds debugging information, and UBSan at -O0.
  set(options "-target ${target} -g0 -fno-sanitize=undefined")
  set(roles C_COMPILER CXX_COMPILER AR RANLIB CLANG_DRIVER)
  set(programs cc c++ ar ranlib clang)
  set(commands "cc ${options}" "c++ ${options}" ar ranlib clang)
  foreach(role program command IN ZIP_LISTS roles programs commands)
    set(script "${home}/${target}/${program}")
    file(CONFIGURE OUTPUT "${script}" @ONLY CONTENT [[#!/bin/sh
export ZIG_GLOBAL_CACHE_DIR='@home@/cache' ZIG_LOCAL_CACHE_DIR='@home@/cache'
exec '@wheel@/zig' @command@ "$@"
]])
    file(CHMOD "${script}" PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
    set(CMAKE_${role} "${script}" CACHE FILEPATH "")
  endforeach()

  set(CMAKE_LINK_DEPENDS_USE_LINKER OFF PARENT_SCOPE)  # zig's linkers cannot list them.
endfunction()
