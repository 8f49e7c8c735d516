autokernel_need(png.h --native "libpng 1.6.*" "zlib 1.*")
autokernel_need(CLI/CLI.hpp "cli11 2.*")
autokernel_need(nlohmann/json.hpp "nlohmann_json 3.*")
list(PREPEND PNG_NAMES libpng16.a)  # So that the wheel, and an installed tool, need no libpng.
find_package(PNG REQUIRED)
find_package(CLI11 REQUIRED CONFIG)
find_package(nlohmann_json 3.9 REQUIRED)

add_subdirectory(files)
add_subdirectory(tuner)
add_subdirectory(cli)
