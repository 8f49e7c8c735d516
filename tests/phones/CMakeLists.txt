# What phones need, as far as this machine can stand in for one.

add_library(fake_pixel MODULE fake_pixel.cpp)
test_code(fake_pixel)
target_compile_definitions(fake_pixel PRIVATE ${fake_paths})
add_executable(opencl_probe opencl_probe.cpp)
test_code(opencl_probe)
target_link_libraries(opencl_probe PRIVATE autokernel)

add_gtest(vendor_tests LIBRARIES test_support NEEDS fake_cuda fake_opencl fake_pixel opencl_probe
  SOURCES vendor_libraries_test.cpp)
target_include_directories(vendor_tests PRIVATE
  $<TARGET_PROPERTY:autokernel_runtime,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(vendor_tests PRIVATE ${fake_paths}
  FAKE_PIXEL_PATH="$<TARGET_FILE:fake_pixel>" NOT_OPENCL_PATH="$<TARGET_FILE:fake_cuda>"
  PROBE_PATH="$<TARGET_FILE:opencl_probe>")

if(AUTOKERNEL_SANITIZE)
  return()  # The rest runs in Oclgrind, a JVM or CMake.
endif()

find_library(OCLGRIND_LIBRARY oclgrind-rt PATH_SUFFIXES oclgrind)
add_gtest(oclgrind_tests LIBRARIES test_support user_ops NEEDS formulas SOURCES oclgrind_test.cpp)
target_compile_definitions(oclgrind_tests PRIVATE OCLGRIND_PATH="${OCLGRIND_LIBRARY}"
  FORMULAS_PATH="$<TARGET_FILE:formulas>")

add_test(NAME HalideTargets.SuitEachPlatform
         COMMAND "${CMAKE_COMMAND}" -P "${CMAKE_CURRENT_SOURCE_DIR}/halide_targets_test.cmake")

if(NOT TARGET photo)
  add_test(NAME Examples.Mobile
           COMMAND sh -c [[case $AUTOKERNEL_TEST_REQUIRE in *java*) exit 1; esac; echo "Skipped: there is no JDK"]])
  set_tests_properties(Examples.Mobile PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
  return()
endif()
find_package(Java REQUIRED COMPONENTS Development)
set(java_sources "${CMAKE_CURRENT_SOURCE_DIR}/PhotoTest.java"
                 "${PROJECT_SOURCE_DIR}/examples/mobile/org/autokernel/demo/Photo.java")
add_custom_command(OUTPUT classes/PhotoTest.class DEPENDS ${java_sources} VERBATIM
  COMMAND "${Java_JAVAC_EXECUTABLE}" -d classes ${java_sources})
add_custom_target(photo_test ALL DEPENDS classes/PhotoTest.class)

# The example's report must match `pattern`. The remaining arguments are its environment.
function(add_photo_test name pattern)
  add_test(NAME Examples.${name} COMMAND "${Java_JAVA_EXECUTABLE}" -Xcheck:jni -cp classes
           "-Djava.library.path=$<TARGET_FILE_DIR:photo>" PhotoTest "${pattern}")
  set_tests_properties(Examples.${name} PROPERTIES ENVIRONMENT "${test_environment};${ARGN}"
    SKIP_REGULAR_EXPRESSION "Skipped:" FAIL_REGULAR_EXPRESSION "WARNING in native method")
endfunction()
add_photo_test(MobileSharpensWithOpenCl "OpenCL platform .+, driver .*[0-9].* Ran sharpen.u8.[^ ]+.opencl")
add_photo_test(MobileFallsBackToTheCpu "No OpenCL device Ran sharpen.u8.[^ ]+ because .*/absent.so.*"
               "AUTOKERNEL_OPENCL_LIBRARY=${CMAKE_CURRENT_BINARY_DIR}/absent.so")
