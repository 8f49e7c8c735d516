# The built-in ops' own schedules. Files whose names start with one word are a group, which is
# compiled once for all the generators that name it.
function(add_schedule_group name)
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${ARGN})
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
  target_link_libraries(${name} PRIVATE autokernel_schedules)
  autokernel_halide_code(${name})
endfunction()

file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
list(TRANSFORM sources REPLACE "[_.].*" "" OUTPUT_VARIABLE groups)
list(REMOVE_DUPLICATES groups)
foreach(group IN LISTS groups)
  set(own ${sources})
  list(FILTER own INCLUDE REGEX "^${group}[_.]")
  add_schedule_group(${group}_schedules ${own})
endforeach()
