# A stand-in for Metal that exports what the framework does.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  return()
endif()

add_library(stand_in_objects OBJECT
  commands.cpp compiler.cpp objects.cpp threadgroups.cpp)
target_compile_definitions(stand_in_objects PRIVATE STAND_IN_CACHE="${cache}/metal"
  STAND_IN_SOURCES="${CMAKE_CURRENT_SOURCE_DIR}" STAND_IN_COMPILER="${CMAKE_CXX_COMPILER}")
set_target_properties(stand_in_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)
set_source_files_properties(threadgroups.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")
test_code(stand_in_objects)
autokernel_compile_together(stand_in_objects)

foreach(system macos ios)
  add_library(metal_stand_in_${system} MODULE devices.cpp)
  test_code(metal_stand_in_${system})
  target_link_libraries(metal_stand_in_${system} PRIVATE stand_in_objects ${CMAKE_DL_LIBS})
  set_target_properties(metal_stand_in_${system} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
endforeach()
target_compile_definitions(metal_stand_in_ios PRIVATE STAND_IN_FOR_IOS)

# So every suite that runs on each target runs on the stand-in too.
add_dependencies(test_support metal_stand_in_macos)
target_compile_definitions(test_support PUBLIC METAL_STAND_IN="$<TARGET_FILE:metal_stand_in_macos>")
