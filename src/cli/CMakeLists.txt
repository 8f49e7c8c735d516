autokernel_need(png.h --native "libpng 1.6.*" "zlib 1.*")
autokernel_need(CLI/CLI.hpp "cli11 2.*")
autokernel_need(nlohmann/json.hpp "nlohmann_json 3.*")
list(PREPEND PNG_NAMES libpng16.a)  # So that the wheel, and an installed tool, need no libpng.
find_package(PNG REQUIRED)
find_package(CLI11 REQUIRED CONFIG)
find_package(nlohmann_json 3.9 REQUIRED)

add_library(autokernel_files STATIC files/array.cpp files/file.cpp files/npy.cpp files/png.cpp)
target_include_directories(autokernel_files PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(autokernel_files PUBLIC autokernel PRIVATE PNG::PNG)
autokernel_target_code(autokernel_files)
autokernel_optimise_lightly(autokernel_files)
autokernel_compile_together(autokernel_files)

add_subdirectory(../tuner tuner)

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
