find_package(PNG REQUIRED)

foreach(source device_query.cpp gemm.c image_pipeline.cpp)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE autokernel::autokernel)
  autokernel_target_code(example_${name})
endforeach()
target_link_libraries(example_image_pipeline PRIVATE PNG::PNG)
