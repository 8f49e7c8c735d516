# Every op of libautokernel.a has a folder here, whose CMakeLists.txt calls add_builtin_op().

# The folder's name is the op's and its generator's, and its sources are the host side. GENERATORS
# names further files of generators/, and SCHEDULES groups of schedules/ops. The rest is as for
# autokernel_add_op().
function(add_builtin_op)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME op)
  list(FIND ARGN TYPES first_other)
  list(SUBLIST ARGN 0 ${first_other} own)
  list(SUBLIST ARGN ${first_other} -1 others)
  cmake_parse_arguments(ARG "" "" "GENERATORS;SCHEDULES" ${own})
  list(PREPEND ARG_GENERATORS ${op})
  list(TRANSFORM ARG_GENERATORS REPLACE ".+" "${PROJECT_SOURCE_DIR}/generators/\\0.cpp")
  list(TRANSFORM ARG_SCHEDULES REPLACE ".+" "$<TARGET_OBJECTS:\\0_schedules>")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  autokernel_add_op(${op} TARGET autokernel PREFIX ak_
    TABLE "${PROJECT_SOURCE_DIR}/schedules/tables/${op}.json"
    GENERATORS ${ARG_GENERATORS} ${ARG_SCHEDULES}
    SOURCES ${sources} "${AUTOKERNEL_GENERATED}/functions/${op}.c" ${others})
endfunction()

file(GLOB declarations CONFIGURE_DEPENDS */op.json */api.h */api.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${declarations})
autokernel_run_script(wrappers.py "${CMAKE_CURRENT_SOURCE_DIR}" --native "${AUTOKERNEL_GENERATED}")

file(GLOB shared CONFIGURE_DEPENDS shared/*.cpp)
target_sources(autokernel PRIVATE ${shared} "${AUTOKERNEL_GENERATED}/builtins.c")
foreach(op IN LISTS AUTOKERNEL_ALL_OPS)
  add_subdirectory(${op})
endforeach()
