# Generated Metal source, run on a stand-in for Metal that exports what the framework does.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  return()
endif()

add_library(stand_in_objects OBJECT
  stand_in/commands.cpp stand_in/compiler.cpp stand_in/objects.cpp stand_in/threadgroups.cpp)
target_compile_definitions(stand_in_objects PRIVATE STAND_IN_CACHE="${cache}/metal"
  STAND_IN_SOURCES="${CMAKE_CURRENT_SOURCE_DIR}/stand_in" STAND_IN_COMPILER="${CMAKE_CXX_COMPILER}")
set_target_properties(stand_in_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)
set_source_files_properties(stand_in/threadgroups.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")
test_code(stand_in_objects)

foreach(system macos ios)
  add_library(metal_stand_in_${system} MODULE stand_in/devices.cpp)
  test_code(metal_stand_in_${system})
  target_link_libraries(metal_stand_in_${system} PRIVATE stand_in_objects ${CMAKE_DL_LIBS})
  set_target_properties(metal_stand_in_${system} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
endforeach()
target_compile_definitions(metal_stand_in_ios PRIVATE STAND_IN_FOR_IOS)

# So every suite that runs on each target runs on the stand-in too.
add_dependencies(test_support metal_stand_in_macos)
target_compile_definitions(test_support PUBLIC METAL_STAND_IN="$<TARGET_FILE:metal_stand_in_macos>")

add_gtest(metal_tests LIBRARIES test_support ${CMAKE_DL_LIBS} NEEDS metal_stand_in_ios autokernel_metal
  SOURCES backend_test.cpp borrowed_test.cpp planted_faults_test.cpp)
target_compile_definitions(metal_tests PRIVATE
  METAL_STAND_IN_FOR_IOS="$<TARGET_FILE:metal_stand_in_ios>"
  METAL_FOLDER="${PROJECT_BINARY_DIR}/metal" XCRUN_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")

if(NOT AUTOKERNEL_TOOL)
  return()
endif()
add_test(NAME Examples.Metal COMMAND example_metal)
add_test(NAME Commands.VerifyPassesOnTheMetalStandIn COMMAND autokernel_tool verify --backend metal)
set_tests_properties(Examples.Metal Commands.VerifyPassesOnTheMetalStandIn PROPERTIES ENVIRONMENT
  "${test_environment};AUTOKERNEL_METAL_LIBRARY=$<TARGET_FILE:metal_stand_in_macos>")
