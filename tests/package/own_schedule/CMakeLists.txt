# A user's project, in C++ alone, whose generator uses the installed schedule steps.
cmake_minimum_required(VERSION 3.25)
project(own_schedule CXX)
set(AUTOKERNEL_BACKENDS cpu)
set(AUTOKERNEL_CPU_LEVELS baseline)
find_package(autokernel REQUIRED)
autokernel_add_op(square SHARED GENERATORS ../../user_ops/generators.cpp TYPES f32 f16)
