cmake_minimum_required(VERSION 3.22)
project(mobile C CXX)
if(NOT TARGET autokernel::autokernel)
  find_package(autokernel REQUIRED)
endif()

# libphoto.so, which Photo.java loads.
add_library(photo SHARED photo.cpp)
target_compile_features(photo PRIVATE cxx_std_17)
target_link_libraries(photo PRIVATE autokernel::autokernel)
if(NOT APPLE)
  target_link_options(photo PRIVATE LINKER:--exclude-libs,ALL,--gc-sections)
endif()

if(NOT ANDROID)  # The NDK has jni.h among its system headers.
  find_package(JNI REQUIRED COMPONENTS JVM)
  target_include_directories(photo SYSTEM PRIVATE ${JNI_INCLUDE_DIRS})
endif()
