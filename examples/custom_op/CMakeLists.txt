cmake_minimum_required(VERSION 3.25)
project(custom_op C CXX)
if(NOT TARGET autokernel::autokernel)
  find_package(autokernel REQUIRED)
endif()

# libbox_blur.so, which the tool and Python can load, and box_blur.h.
autokernel_add_op(box_blur SHARED GENERATORS box_blur.cpp SUMMARY "The mean of a square window")

enable_testing()
add_executable(box_blur_test box_blur_test.c)
target_link_libraries(box_blur_test PRIVATE box_blur)
add_test(NAME box_blur COMMAND box_blur_test)
