add_executable(autokernel_tool inspect.cpp listings.cpp main.cpp run.cpp tune.cpp verify.cpp)
target_link_libraries(autokernel_tool PRIVATE
  autokernel_files autokernel_tuner CLI11::CLI11 nlohmann_json::nlohmann_json)
add_executable(autokernel::tool ALIAS autokernel_tool)
set_target_properties(autokernel_tool PROPERTIES OUTPUT_NAME autokernel EXPORT_NAME tool)
# Optimising the option parser and the JSON library would take longer than they ever run.
target_compile_options(autokernel_tool PRIVATE -O0)
autokernel_compile_together(autokernel_tool)
autokernel_target_code(autokernel_tool)

if(SKBUILD)
  return()
endif()
add_executable(autokernel_demo demo.cpp)
target_link_libraries(autokernel_demo PRIVATE autokernel_files)
set_target_properties(autokernel_demo PROPERTIES OUTPUT_NAME autokernel-demo)
autokernel_target_code(autokernel_demo)
