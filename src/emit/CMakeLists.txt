add_library(autokernel_emit STATIC
  device_source.cpp kernel.cpp loop_nest.cpp main.cpp runtime_calls.cpp)
target_link_libraries(autokernel_emit PUBLIC autokernel_schedules)
autokernel_halide_code(autokernel_emit)
