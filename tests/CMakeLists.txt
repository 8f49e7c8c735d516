if(NOT AUTOKERNEL_CROSS)
  find_package(GTest REQUIRED CONFIG)
  find_package(PNG REQUIRED)
  find_package(nlohmann_json REQUIRED)
elseif(CMAKE_CROSSCOMPILING_EMULATOR)
  set(AUTOKERNEL_GOOGLETEST /usr/src/googletest CACHE PATH "GoogleTest's source, for a cross build")
  block()
    set(INSTALL_GTEST OFF CACHE BOOL "")
    set(CMAKE_CXX_FLAGS_RELEASE -O0)
    set(CMAKE_POLICY_VERSION_MINIMUM 3.10)
    add_subdirectory("${AUTOKERNEL_GOOGLETEST}" googletest EXCLUDE_FROM_ALL SYSTEM)
  endblock()
else()
  add_subdirectory(cross)  # Nothing can run.
  return()
endif()
include(GoogleTest)

# Presets share compiled OpenCL kernels, and nothing is written to the user's own caches.
cmake_path(REPLACE_FILENAME AUTOKERNEL_TOOLCHAIN_DIR test-cache OUTPUT_VARIABLE cache)
set(test_environment
  "AUTOKERNEL_CACHE_DIR=${cache}/autokernel" "POCL_CACHE_DIR=${cache}/pocl"
  POCL_WORK_GROUP_SPECIALIZATION=0  # Or it would compile each kernel again for each size of group.
  "LSAN_OPTIONS=print_suppressions=0:suppressions=${CMAKE_CURRENT_SOURCE_DIR}/support/lsan-suppressions.txt"
  "TSAN_OPTIONS=ignore_noninstrumented_modules=1")

# Runs after the tests have been discovered, which is the only time that they can be given a list.
function(give_properties target thorough)
  set(script "${CMAKE_CURRENT_BINARY_DIR}/${target}_properties.cmake")
  file(CONFIGURE OUTPUT "${script}" @ONLY CONTENT [[
foreach(test IN LISTS @target@_TESTS)
  set_tests_properties("${test}" PROPERTIES ENVIRONMENT "@test_environment@")
  # Two at once would both compile the same kernels. They take longest, and so start first.
  if(test MATCHES "/(opencl_cpu|metal_stand_in)$")
    set_tests_properties("${test}" PROPERTIES RESOURCE_LOCK ${CMAKE_MATCH_1} COST 10)
  endif()
  if(test MATCHES "^(@thorough@)$")
    set_tests_properties("${test}" PROPERTIES LABELS thorough)
  endif()
endforeach()
]])
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${script}")
endfunction()

# Tests compile for longer than they run, unless their references do the arithmetic.
function(test_code target)
  autokernel_target_code(${target})
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_compile_options(${target} PRIVATE -O0)
  if(AUTOKERNEL_SANITIZE STREQUAL "address")  # Slow to compile in GoogleTest's templates.
    target_compile_options(${target} PRIVATE -fno-sanitize=null,alignment,vptr,pointer-overflow)
  endif()
endfunction()

# The tests whose names match THOROUGH get the label that `make` leaves out unless it is asked.
function(add_gtest name)
  cmake_parse_arguments(ARG "" "FILTER;THOROUGH" "SOURCES;LIBRARIES;NEEDS" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  test_code(${name})
  autokernel_compile_together(${name})
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES} GTest::gmock GTest::gtest_main)
  if(ARG_NEEDS)
    add_dependencies(${name} ${ARG_NEEDS})
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60
                       TEST_FILTER "${ARG_FILTER}")
  give_properties(${name} "${ARG_THOROUGH}")
endfunction()

# A program with a fault that the sanitizer must report from inside a generated kernel.
function(add_probe name source report)
  add_executable(${name} ${source})
  test_code(${name})
  target_link_libraries(${name} PRIVATE autokernel)
  add_test(NAME Sanitizer.SeesInsideGeneratedKernels COMMAND ${name})
  set_tests_properties(Sanitizer.SeesInsideGeneratedKernels PROPERTIES
    ENVIRONMENT "${test_environment}" PASS_REGULAR_EXPRESSION "${report}")
endfunction()

function(add_plugin)
  add_library(test_plugin MODULE "${PROJECT_SOURCE_DIR}/tests/runtime/plugin.c")
  test_code(test_plugin)
  target_link_libraries(test_plugin PRIVATE autokernel)
  autokernel_link_privately(test_plugin)
  set_target_properties(test_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
endfunction()

add_library(test_support STATIC support/on_target.cpp support/operand.cpp support/references.cpp)
test_code(test_support)
target_compile_options(test_support PRIVATE -O1)
autokernel_compile_together(test_support)
target_link_libraries(test_support PUBLIC autokernel GTest::gmock)
list(JOIN AUTOKERNEL_CPU_LEVELS ",cpu_" levels)
target_compile_definitions(test_support PRIVATE BUILT_CPU_TARGETS="cpu_${levels}")

if(AUTOKERNEL_CROSS)
  add_subdirectory(cross)
  return()
endif()

# A narrowed build runs the property tests of the ops that it has.
if(AUTOKERNEL_NARROWED AND NOT AUTOKERNEL_SANITIZE)
  set(tested_in_add add)
  set(tested_in_lut lut)
  set(tested_in_sharpen sharpen sharpen_lut)
  set(tested_in_gemm gemm)
  set(tested_in_pointwise unary binary compare where cast strided_copy gather batch_norm)
  set(tested_in_programs elementwise integer)
  set(tested_in_reductions reduce softmax layer_norm)
  set(tested_in_windows conv pool resample grid_sample group_norm)
  set(tested_in_orders scan arg_sort scatter gather)
  set(tested_in_quantized quantized_matmul quantized_conv)
  set(tested_in_bytes quantize dequantize dynamic_quantize quantized_binary pool resample)
  set(tested_in_blocks block_matmul block_gather)
  set(tested_in_decoder rms_norm rotary gated scatter_rows)
  set(tested_in_gguf gguf_matmul gguf_unpack)
  set(tested_in_preprocess preprocess)
  set(tested_in_attention attention)
  set(tested_in_indices gather resample)
  set(tested_in_long_sums gemm ${tested_in_reductions} ${tested_in_windows} attention)
  set(sources "")
  foreach(file IN ITEMS add lut sharpen gemm pointwise programs reductions windows attention indices long_sums
                        quantized bytes blocks decoder gguf preprocess orders)
    foreach(op IN LISTS tested_in_${file})
      if(op IN_LIST AUTOKERNEL_OPS)
        list(APPEND sources ops/${file}_test.cpp)
      endif()
    endforeach()
  endforeach()
  list(REMOVE_DUPLICATES sources)
  set(targets ${AUTOKERNEL_CPU_LEVELS})
  list(TRANSFORM targets REPLACE ".+" "*/cpu_\\0")
  foreach(backend IN ITEMS opencl cuda metal)
    if(backend IN_LIST AUTOKERNEL_BACKENDS)
      list(APPEND targets "*/${backend}*")
    endif()
  endforeach()
  list(JOIN targets ":" filter)
  if("metal" IN_LIST AUTOKERNEL_BACKENDS)
    add_subdirectory(metal/stand_in)
  endif()
  add_gtest(op_tests LIBRARIES test_support FILTER "${filter}" SOURCES ${sources})
  target_compile_definitions(test_support PRIVATE BUILD_IS_NARROWED)
  add_subdirectory(cuda)
  return()
endif()

add_gtest(thread_tests LIBRARIES test_support
  SOURCES runtime/threads_test.cpp graph/threads_test.cpp)

if(AUTOKERNEL_SANITIZE STREQUAL "thread")
  add_probe(race_probe runtime/race_probe.cpp "data race.*#0 [^\n]*ak_add_f32")
  return()
endif()

if(NOT AUTOKERNEL_TOOL AND NOT AUTOKERNEL_SANITIZE)
  message(FATAL_ERROR "The tests need AUTOKERNEL_TOOL")
endif()

foreach(driver cuda opencl)
  add_library(fake_${driver} MODULE runtime/fakes/fake_${driver}.cpp)
  test_code(fake_${driver})
  set_target_properties(fake_${driver} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
  string(TOUPPER ${driver} upper)
  list(APPEND fake_paths "FAKE_${upper}_PATH=\"$<TARGET_FILE:fake_${driver}>\"")
endforeach()

add_plugin()
add_subdirectory(user_ops)
add_subdirectory(schedules)
add_subdirectory(phones)
add_subdirectory(metal/stand_in)
add_subdirectory(metal)
set(user_ops_path "USER_OPS_PATH=\"$<TARGET_FILE:user_ops>\"")

if(AUTOKERNEL_SANITIZE)  # Device kernels are not instrumented, and the gate builds no higher CPU level.
  set(slow "DefaultSchedule|Frames|Attention|Blocks|Bytes|DecoderOps|Halves|Reductions|Gemm|LongSums|Orders|Pointwise|Sharpen|Windows|Contexts[.]PassTheSelfCheck")
  set(on_devices "(${slow}).*/(metal|opencl|cuda).*|.*/cpu_avx.*")
endif()
# The gate runs these kernels in the ops' own tests, and gemm's in Oclgrind and the Metal stand-in.
set(compile_for_long "DefaultSchedule.*/metal_stand_in|Gemm[.].*/opencl_cpu|Contexts[.]PassTheSelfCheck/(opencl_cpu|metal_stand_in)")
add_gtest(device_tests LIBRARIES test_support user_ops NEEDS test_plugin formulas
  THOROUGH "Gemm.*PastAGridsLimits/metal_stand_in|${compile_for_long}|${on_devices}" SOURCES
  ops/add_test.cpp ops/bad_input_test.cpp ops/gemm_test.cpp ops/lut_test.cpp ops/sharpen_test.cpp
  runtime/api_test.cpp runtime/borrowed_cuda_test.cpp runtime/borrowed_opencl_test.cpp
  runtime/context_test.cpp runtime/fork_test.cpp runtime/lending_test.cpp runtime/sequence_test.cpp
  schedules/default_test.cpp user_ops/host_side_test.cpp user_ops/user_ops_test.cpp)
target_compile_definitions(device_tests PRIVATE
  PLUGIN_PATH="$<TARGET_FILE:test_plugin>" FORMULAS_PATH="$<TARGET_FILE:formulas>" ${user_ops_path})

# PoCL takes long to compile these. The gate runs their schedules on the Metal stand-in.
set(slow_on_pocl "(Halves[.](Have|Layers|Meet)|Windows[.]GroupNorm|LongSums[.]).*/opencl_cpu")
add_gtest(layer_tests LIBRARIES test_support THOROUGH "${slow_on_pocl}|${on_devices}" SOURCES
  ops/attention_test.cpp ops/bad_layer_input_test.cpp ops/reductions_test.cpp ops/indices_test.cpp
  ops/long_sums_test.cpp ops/pointwise_test.cpp ops/programs_test.cpp ops/windows_test.cpp
  ops/blocks_test.cpp ops/bytes_test.cpp ops/halves_test.cpp ops/quantized_test.cpp
  ops/decoder_test.cpp ops/gguf_test.cpp ops/preprocess_test.cpp ops/orders_test.cpp)

file(GLOB onnx CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/adapters/onnx/*.cpp")
add_gtest(graph_tests LIBRARIES test_support user_ops SOURCES
  graph/bad_graph_test.cpp graph/fusion_test.cpp graph/graph_test.cpp graph/memory_test.cpp graph/views_test.cpp
  adapters/claims_test.cpp ${onnx})

# These replace the drivers for their whole process.
add_gtest(runtime_tests LIBRARIES test_support user_ops NEEDS fake_cuda fake_opencl SOURCES
  runtime/binary_cache_test.cpp runtime/cpu_test.cpp runtime/fallback_test.cpp runtime/hosting_test.cpp
  runtime/dependencies_test.cpp runtime/generations_test.cpp runtime/early_start_test.cpp runtime/tuning_test.cpp)
target_include_directories(runtime_tests PRIVATE
  $<TARGET_PROPERTY:autokernel_runtime,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(runtime_tests PRIVATE ${fake_paths})

if(AUTOKERNEL_SANITIZE)
  add_probe(sanitizer_probe runtime/sanitizer_probe.c "heap-buffer-overflow.*#0 [^\n]*ak_add_f32")
endif()
if(NOT AUTOKERNEL_TOOL)
  return()
endif()

add_subdirectory(ascend)
add_gtest(tool_tests LIBRARIES PNG::PNG nlohmann_json::nlohmann_json
  NEEDS autokernel_tool fake_cuda fake_opencl user_ops
  SOURCES cli/commands_test.cpp cli/png_test.cpp tuner/tune_test.cpp)
target_compile_definitions(tool_tests PRIVATE
  ${fake_paths} ${user_ops_path} TOOL_PATH="$<TARGET_FILE:autokernel_tool>"
  BUILD_PATH="${CMAKE_BINARY_DIR}")

function(add_program_test name expected program)
  add_test(NAME ${name} COMMAND ${program} ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_environment}")
  if(expected)
    set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}"
                                            FAIL_REGULAR_EXPRESSION "Sanitizer|runtime error")
  endif()
endfunction()

set(photograph "${PROJECT_SOURCE_DIR}/assets/coffee.png")
add_program_test(Examples.DeviceQuery "cpu 0: .*Best: " example_device_query)
add_program_test(Examples.Gemm "^ *9 +0\n *21 +0\nRan gemm" example_gemm)
add_program_test(Examples.Network "batch of 1: 10 0\nbatch of 3: 10 0 22 0 34 0\ntotal: 76 0" example_network)
add_program_test(Examples.ImagePipeline "Wrote " example_image_pipeline "${photograph}" pipeline.png)
add_program_test(Examples.Demo "" autokernel_demo "${photograph}" demo.png)

if(AUTOKERNEL_SANITIZE OR AUTOKERNEL_HOST_BUILD)
  return()  # What follows tests the build, not code that a sanitizer could watch.
endif()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  include(cross/Levels.cmake)
  add_level_checks(x86 objdump as avx512vnni avx512 vpdpbusd)
  add_dot_check(InnerLoopsAreVnni objdump vpdpbusd "_(dots|int8_rows[48])_avx(512)?vnni")
  add_dot_check(InnerLoopsAreBf16 objdump vdpbf16ps _f32_bf16_avx512bf16)
endif()
add_subdirectory(cuda)
if(TARGET autokernel_ggml)
  add_subdirectory(ggml)
endif()
add_gtest(schedule_tests LIBRARIES autokernel_schedules SOURCES
  schedules/passes_test.cpp schedules/tensor_core_test.cpp)

add_custom_command(OUTPUT stock_add.a VERBATIM DEPENDS ak_add.generator
  COMMAND ak_add.generator -g add -f stock_add -o . -e static_library target=host types=f32 rank=2)
add_gtest(halide_host_tests LIBRARIES autokernel
  SOURCES package/another_halide_test.cpp "${CMAKE_CURRENT_BINARY_DIR}/stock_add.a")
target_link_libraries(halide_host_tests PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/stock_add.a")
target_include_directories(halide_host_tests SYSTEM PRIVATE
  $<TARGET_PROPERTY:autokernel::halide,INTERFACE_INCLUDE_DIRECTORIES>)

set(checks "${CMAKE_CURRENT_SOURCE_DIR}/package")
set(same_halide "-DAUTOKERNEL_TOOLCHAIN_DIR=${AUTOKERNEL_TOOLCHAIN_DIR}" "-DHalide_DIR=${Halide_DIR}")
set(package "${CMAKE_COMMAND}" "${PROJECT_BINARY_DIR}" "${CMAKE_C_COMPILER}")
add_program_test(Package.WorksFromAMovedPrefix "" "${checks}/check_package.sh" prefix ${package} ${same_halide})
add_program_test(Package.WorksFromAnUnpackedArchive "" "${checks}/check_package.sh" archive ${package})
add_program_test(Package.WorksThroughFetchContent "" "${checks}/check_fetch.sh" "${CMAKE_COMMAND}" ${same_halide})
add_program_test(Package.InstallsWithPipFromAGitUrl "" "${checks}/check_pip.sh")
add_program_test(Build.RegeneratesOnlyTheKernelsThatAnEditCanChange "" "${checks}/check_rebuild.sh"
                 "${CMAKE_COMMAND}" ${same_halide})
add_program_test(Package.GivesAPortableWheel "" "${checks}/check_wheel.sh" "${PROJECT_BINARY_DIR}")
add_program_test(Package.RunsTheWalkThrough "" "${checks}/check_walkthrough.sh" "${CMAKE_COMMAND}"
                 "${PROJECT_BINARY_DIR}" ${same_halide})
set_tests_properties(Package.GivesAPortableWheel PROPERTIES FIXTURES_SETUP wheel)
set_tests_properties(Package.RunsTheWalkThrough PROPERTIES FIXTURES_REQUIRED wheel COST 20)
# The longest tests start first, or one of them would end the run alone.
set_tests_properties(Package.GivesAPortableWheel Package.WorksFromAMovedPrefix PROPERTIES COST 50)
set_tests_properties(Package.WorksThroughFetchContent Package.InstallsWithPipFromAGitUrl
                     Build.RegeneratesOnlyTheKernelsThatAnEditCanChange PROPERTIES COST 100 LABELS thorough)
# Each install writes the build folder's manifest.
set_tests_properties(Package.WorksFromAMovedPrefix Package.WorksFromAnUnpackedArchive
                     Package.RunsTheWalkThrough PROPERTIES RESOURCE_LOCK install)
