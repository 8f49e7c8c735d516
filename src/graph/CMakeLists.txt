add_library(autokernel_graph STATIC EXCLUDE_FROM_ALL
  builder.cpp claims.cpp engine.cpp executor.cpp fork_safe_mutex.cpp graph.cpp lowering.cpp pattern.cpp program.cpp
  program_cache.cpp rule.cpp
  runner.cpp views.cpp weights.cpp
  fusions/batch_norms.cpp fusions/endings.cpp fusions/pieces.cpp
  rules/elementwise.cpp rules/movement.cpp rules/products.cpp rules/reductions.cpp rules/resize.cpp
  rules/shapes.cpp rules/windows.cpp)
target_include_directories(autokernel_graph PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(autokernel_graph PUBLIC autokernel)
autokernel_library_code(autokernel_graph)
# Planning is little of a run's time, and these are much of the build's.
autokernel_compile_together(autokernel_graph)
autokernel_optimise_lightly(autokernel_graph)
