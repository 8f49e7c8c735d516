add_library(autokernel_tuner STATIC call.cpp journal.cpp process.cpp recipe.cpp search.cpp table.cpp
  trial.cpp workshop.cpp)
target_link_libraries(autokernel_tuner PUBLIC autokernel_files nlohmann_json::nlohmann_json)
autokernel_target_code(autokernel_tuner)
# Only a trial's own loops are worth the time that optimising takes.
target_compile_options(autokernel_tuner PRIVATE -O0)
set_source_files_properties(trial.cpp PROPERTIES COMPILE_OPTIONS -O2)
autokernel_compile_together(autokernel_tuner)
