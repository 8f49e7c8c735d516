# Binding is on the path of every run, so it is optimised in full.
add_library_part(graph passes/*.cpp run/*.cpp)
add_library_part(graph_plan ir/*.cpp plan/*.cpp plan/ops/*.cpp)
if(NOT AUTOKERNEL_SANITIZE)
  target_compile_options(autokernel_graph_plan PRIVATE $<$<CONFIG:Release>:-O2>)
endif()
