# Where the system lacks `header`, unpacks the Debian packages that follow into the toolchain folder.
# So pip and FetchContent builds need no rights and no step beforehand.
set(AUTOKERNEL_UNPACKED "${AUTOKERNEL_TOOLCHAIN_DIR}/packages")
list(APPEND CMAKE_PREFIX_PATH "${AUTOKERNEL_UNPACKED}/usr")

function(autokernel_need header)
  find_path(autokernel_header_folder ${header} NO_CACHE)
  if(autokernel_header_folder)
    return()
  endif()
  execute_process(COMMAND "${PROJECT_SOURCE_DIR}/scripts/unpack-packages.sh" "${AUTOKERNEL_UNPACKED}" ${ARGN}
                  RESULT_VARIABLE failed)
  if(failed)
    list(JOIN ARGN " " packages)
    message(FATAL_ERROR "autokernel needs ${header}. Install ${packages}, or your system's equivalent.")
  endif()
endfunction()
