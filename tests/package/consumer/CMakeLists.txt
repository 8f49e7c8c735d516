# A user's project, in C alone.
cmake_minimum_required(VERSION 3.16)
project(consumer C)
find_package(autokernel 0.1 REQUIRED)
add_executable(consumer main.c)
target_link_libraries(consumer PRIVATE autokernel::autokernel)
