# Generated Metal source, run on the stand-in.
if(NOT TARGET metal_stand_in_macos)
  return()
endif()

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
