add_library(autokernel_emit STATIC definition.cpp device_source.cpp explanations.cpp instance.cpp
  kernel.cpp loop_nest.cpp main.cpp packed_source.cpp roles.cpp runtime_calls.cpp text.cpp
  ascend.cpp elementwise.cpp ../ascend/instructions.cpp ../ascend/source.cpp ../ascend/translate.cpp)
add_library(autokernel::emit ALIAS autokernel_emit)
set_target_properties(autokernel_emit PROPERTIES EXPORT_NAME emit)
target_link_libraries(autokernel_emit PUBLIC autokernel_schedules ${CMAKE_DL_LIBS})
autokernel_halide_code(autokernel_emit)
autokernel_compile_together(autokernel_emit)
set_source_files_properties(packed_source.cpp PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
