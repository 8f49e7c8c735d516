# Finds the headers that the build needs.
set(AUTOKERNEL_UNPACKED "${AUTOKERNEL_TOOLCHAIN_DIR}/packages")
# DLPack's and OpenCL's headers suit any target, but the C library's beside them do not. So a cross
# build gets copies.
set(AUTOKERNEL_PORTABLE_HEADERS "^(dlpack|CL)/")
set(AUTOKERNEL_PORTABLE "${PROJECT_BINARY_DIR}/portable")
set(AUTOKERNEL_PREFIXES "${AUTOKERNEL_UNPACKED}")
if(CMAKE_HOST_APPLE)  # Homebrew keeps OpenCL's headers apart.
  list(APPEND AUTOKERNEL_PREFIXES /opt/homebrew/opt/opencl-headers /usr/local/opt/opencl-headers)
endif()
if(CMAKE_CROSSCOMPILING)
  list(PREPEND CMAKE_PREFIX_PATH "${AUTOKERNEL_PORTABLE}")
  list(PREPEND CMAKE_FIND_ROOT_PATH "${AUTOKERNEL_PORTABLE}")
else()
  list(APPEND CMAKE_PREFIX_PATH ${AUTOKERNEL_PREFIXES})
endif()

# Sets `result` to the include folder that holds `header`, or to something false.
function(_autokernel_find_header result header)
  set(on_host "")
  if(CMAKE_CROSSCOMPILING AND header MATCHES "${AUTOKERNEL_PORTABLE_HEADERS}")
    set(on_host PATHS ${AUTOKERNEL_PREFIXES} /opt/homebrew /usr/local /usr PATH_SUFFIXES include
                NO_CMAKE_FIND_ROOT_PATH)
  endif()
  find_path(autokernel_header_folder ${header} ${on_host} NO_CACHE)
  set(${result} "${autokernel_header_folder}" PARENT_SCOPE)
endfunction()

# Unpacks conda-forge's packages into the toolchain folder, as scripts/fetch_packages.py takes them.
function(autokernel_fetch_packages)
  autokernel_fetch_wheels(rattler "${PROJECT_SOURCE_DIR}/scripts/fetch-requirements.txt" --quiet)
  execute_process(
    COMMAND "${CMAKE_COMMAND}" -E env "PYTHONPATH=${AUTOKERNEL_TOOLCHAIN_DIR}/rattler"
            "${python}" -B "${PROJECT_SOURCE_DIR}/scripts/fetch_packages.py" "${AUTOKERNEL_UNPACKED}" ${ARGN})
endfunction()

# Where the system lacks `header`, fetches the packages that follow. So pip and FetchContent builds
# need no rights and no step beforehand.
function(autokernel_need header)
  _autokernel_find_header(folder ${header})
  if(NOT folder)
    autokernel_fetch_packages(${ARGN})
    _autokernel_find_header(folder ${header})
  endif()
  if(NOT folder)
    message(FATAL_ERROR "autokernel needs ${header}, and could not fetch it. Install your system's "
                        "package for it; on Debian, Ubuntu and a Mac, `make setup` does.")
  endif()
  if(CMAKE_CROSSCOMPILING AND header MATCHES "${AUTOKERNEL_PORTABLE_HEADERS}")
    file(REAL_PATH "${folder}/${header}" file)
    cmake_path(GET file PARENT_PATH headers)
    file(COPY "${headers}" DESTINATION "${AUTOKERNEL_PORTABLE}/include" NO_SOURCE_PERMISSIONS)
  endif()
endfunction()
