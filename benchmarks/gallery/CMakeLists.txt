set(peers "${CMAKE_CURRENT_BINARY_DIR}/peers")
file(MAKE_DIRECTORY "${peers}/cpu")
add_benchmark(gallery main.cpp plain_loops.cpp)
set_source_files_properties(plain_loops.cpp PROPERTIES COMPILE_OPTIONS "-O3;-march=native;-ffast-math")
target_link_libraries(autokernel-bench-gallery PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json m)
target_compile_definitions(autokernel-bench-gallery PRIVATE GALLERY_PATH="$<TARGET_FILE:gallery>"
  CASES_PATH="${CMAKE_CURRENT_SOURCE_DIR}/cases.json" AUTOSCHEDULED_PATH="${peers}/cpu")
add_dependencies(autokernel-bench-gallery gallery)

# A search takes seconds for each level, so only this processor's is built.
execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -march=native -dM -E -x c++ /dev/null OUTPUT_VARIABLE macros)
set(best_level baseline)
if(macros MATCHES __AVX512BW__)
  set(best_level avx512)
elseif(macros MATCHES __AVX2__)
  set(best_level avx2)
endif()

# Build these targets with `-k 0`: some autoschedulers fail on some ops.
set(for_cpu Adams2019 Li2018 Mullapudi2016)
set(for_cuda Anderson2021 Li2018 Mullapudi2016)
foreach(device IN ITEMS cpu cuda)
  add_custom_target(autoscheduled_${device})
  foreach(autoscheduler IN LISTS for_${device})
    add_subdirectory(autoscheduled ${device}_${autoscheduler} EXCLUDE_FROM_ALL)
  endforeach()
endforeach()
