add_library(autokernel_runtime OBJECT)
set_target_properties(autokernel_runtime PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

# The sources that match the patterns. Whoever uses a WHOLE part links all of it, so it is compiled
# as one. Other parts are so only in a unity build.
function(add_runtime_part part)
  cmake_parse_arguments(ARG "WHOLE" "" "" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${ARG_UNPARSED_ARGUMENTS})
  list(FILTER sources EXCLUDE REGEX "/(permute_bytes|thread_sanitizer)\\.cpp$")
  target_sources(autokernel_runtime PRIVATE ${sources})
  if(ARG_WHOLE OR CMAKE_UNITY_BUILD)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${part})
  endif()
endfunction()

add_runtime_part(api core/api/*.cpp call/api/*.cpp)
add_runtime_part(core core/*.cpp core/cpu/*.cpp call/*.cpp backends/*.cpp)
add_runtime_part(derived WHOLE call/derived/*.cpp)
target_sources(autokernel_runtime PRIVATE core/cpu/permute_bytes.cpp)
if(AUTOKERNEL_SANITIZE STREQUAL "thread")
  target_sources(autokernel_runtime PRIVATE core/cpu/thread_sanitizer.cpp)
endif()
foreach(backend IN LISTS AUTOKERNEL_GPU_BACKENDS)
  if(backend IN_LIST AUTOKERNEL_BACKENDS)
    add_runtime_part(${backend} WHOLE backends/${backend}/*.cpp)
    include(backends/${backend}/needs.cmake OPTIONAL)
  endif()
endforeach()

string(JOIN " " built cpu ${AUTOKERNEL_BACKENDS} ${AUTOKERNEL_CPU_LEVELS})
configure_file(core/build_options.h.in "${AUTOKERNEL_GENERATED}/runtime/core/build_options.h" @ONLY)

# These run once for a context, so their size matters more than their speed.
if(NOT CMAKE_UNITY_BUILD)
  set_source_files_properties(core/api/contexts.cpp core/context.cpp core/devices.cpp
    core/fork_guard.cpp core/log.cpp core/cpu/core_count.cpp core/cpu/features.cpp
    PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os> SKIP_PRECOMPILE_HEADERS ON)
  target_precompile_headers(autokernel_runtime PRIVATE core/context.h)
endif()

target_include_directories(autokernel_runtime
  PUBLIC "${PROJECT_SOURCE_DIR}" "${AUTOKERNEL_GENERATED}" PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_include_directories(autokernel_runtime SYSTEM PRIVATE "${DLPACK_INCLUDE_DIR}")
target_compile_definitions(autokernel_runtime PRIVATE AUTOKERNEL_VERSION="${PROJECT_VERSION}")
autokernel_library_code(autokernel_runtime)
