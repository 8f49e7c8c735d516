cmake_minimum_required(VERSION 3.25)
project(gated_norm C CXX)
if(NOT TARGET autokernel::autokernel)
  find_package(autokernel REQUIRED)
endif()

autokernel_add_op(gated_norm SHARED GENERATORS gated_norm.cpp)

add_executable(race race.cpp)
target_link_libraries(race PRIVATE gated_norm)
target_compile_options(race PRIVATE -O3 -march=native -ffast-math)
