# autokernel_add_op(<name> GENERATORS <source>...
#   [SHARED | TARGET <library>] [PREFIX <text>] [TYPES <types>...] [PARAMS <key=value>...]
#   [AUTOSCHEDULER <name>] [GPU_AUTOSCHEDULER <name>] [ESTIMATES <shape>...]
#   [DOT_PRODUCTS] [SUMMARY <text>] [TOLERANCE <number>]
#   [SOURCES <source>...] [TUNE <key=value,value>...] [TABLE <file>]
#   [VARIANT <variant> ON <cpu|fma|vbmi|dot|tiles|bf16|amx|gpu|a back end>...
#            [GENERATOR <name>] [TYPES <types>...] [PARAMS <key=value>...]
#            [TUNE <key=value,value>...]]...)
#
# docs/adding-an-op.md is the manual.
cmake_policy(VERSION 3.16...3.25)
include("${CMAKE_CURRENT_LIST_DIR}/Halide.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/KernelList.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Kernels.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Linking.cmake")

function(_autokernel_add_library target shared)
  if(shared)
    add_library(${target} SHARED)
    autokernel_link_privately(${target})
  else()
    add_library(${target} STATIC)
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  endif()
endfunction()

# Makes the target an op library, whose ak_op_library() lists the op `symbol` too.
function(_autokernel_list_in_library target symbol)
  get_property(listed TARGET ${target} PROPERTY AUTOKERNEL_OP_SYMBOLS)
  set_property(TARGET ${target} APPEND PROPERTY AUTOKERNEL_OP_SYMBOLS ${symbol})
  if(listed)
    return()
  endif()
  set(symbols "$<TARGET_PROPERTY:${target},AUTOKERNEL_OP_SYMBOLS>")
  set(source "${CMAKE_CURRENT_BINARY_DIR}/kernels/${target}_library.cpp")
  file(GENERATE OUTPUT "${source}" CONTENT "#include <autokernel/op.h>
using Definition = const ak_op*();
extern \"C\" Definition $<JOIN:${symbols},_op$<COMMA> >_op;
static Definition* const kAll[] = {$<JOIN:${symbols},_op$<COMMA> >_op};
__attribute__((visibility(\"default\"))) const ak_op* ak_op_library(int32_t index) {
  return static_cast<size_t>(index) < sizeof kAll / sizeof *kAll ? kAll[index]() : nullptr;
}
")
  target_sources(${target} PRIVATE "${source}")
endfunction()

# Sets `generator` to the target or file that runs the op's generators, and `generator_file` to its
# path.
function(_autokernel_add_generator)
  if(AUTOKERNEL_HOST_BUILD)
    set(generator "${AUTOKERNEL_HOST_BUILD}/bin/${op}.generator")
    set(generator_file "${generator}")
    return(PROPAGATE generator generator_file)
  endif()
  autokernel_find_halide()
  set(generator ${symbol}.generator)
  set(generator_file "$<TARGET_FILE:${generator}>")
  add_executable(${generator} EXCLUDE_FROM_ALL ${OP_GENERATORS})
  set_target_properties(${generator} PROPERTIES OUTPUT_NAME ${op}.generator UNITY_BUILD OFF)
  target_link_libraries(${generator} PRIVATE autokernel::codegen autokernel::halide)
  target_compile_options(${generator} PRIVATE -O0)
  if(PROJECT_NAME STREQUAL "autokernel")
    autokernel_halide_code(${generator})
  endif()

  # Elsewhere a generator may link anything, so all of it counts.
  set(objects "${generator_file}")
  if(PROJECT_NAME STREQUAL "autokernel")
    set(objects ${OP_GENERATORS})
    list(FILTER objects INCLUDE REGEX "^\\$<TARGET_OBJECTS:")
    list(APPEND objects $<TARGET_OBJECTS:${generator}> $<TARGET_OBJECTS:autokernel_schedules>
                $<TARGET_OBJECTS:autokernel_codegen>)
  endif()
  get_target_property(halide autokernel::halide AUTOKERNEL_LIBRARY_FILE)
  add_custom_command(TARGET ${generator} POST_BUILD
    COMMAND "${CMAKE_COMMAND}" "-DGENERATOR=${generator_file}" "-DHALIDE=${halide}"
            -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/DigestGenerator.cmake" -- ${objects}
    COMMAND_EXPAND_LISTS VERBATIM)
  return(PROPAGATE generator generator_file)
endfunction()

# Kernels depend on these copies, which keep their times while their contents stay the same.
function(_autokernel_add_digests)
  foreach(kind IN ITEMS cpu gpu)
    add_custom_command(
      OUTPUT "${directory}/${kind}.digest"
      COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${generator_file}.${kind}.digest"
              "${directory}/${kind}.digest"
      DEPENDS ${generator}
      COMMENT "Looking for changes to the ${kind} code of ${op}'s generator"
      VERBATIM)
  endforeach()
endfunction()

# Adds the commands that derive a host side from the generator.
function(_autokernel_derive_host_side)
  set(targets)
  _autokernel_flavours(flavours cpu gpu)
  foreach(flavour IN ITEMS baseline ${flavours})
    _autokernel_halide_target(target ${flavour})
    list(APPEND targets ${target})
  endforeach()
  foreach(types IN LISTS built_types)
    foreach(role IN ITEMS shape reference)
      _autokernel_add_kernel(${op} ${types} ${role} baseline ak.role=${role} ${OP_PARAMS})
      list(APPEND listing --helper ${kernel})
    endforeach()
  endforeach()
  list(JOIN targets "," targets)
  list(JOIN built_types "," types)
  add_custom_command(
    OUTPUT "${directory}/${symbol}.h" "${directory}/${symbol}.inc"
    COMMAND ${generator} --autokernel ak.role=definition ak.generator=${op} ak.op=${op}
            ak.symbol=${symbol} ak.types=${types} ak.targets=${targets}
            "ak.tolerance=${OP_TOLERANCE}" "ak.autoscheduler=${OP_AUTOSCHEDULER}${OP_GPU_AUTOSCHEDULER}"
            "ak.output=${directory}/${symbol}" ${OP_PARAMS}
    DEPENDS ${generator}
    COMMENT "Deriving the host side of ${op}"
    VERBATIM)
  list(APPEND generated "${directory}/${symbol}.h" "${directory}/${symbol}.inc")
  list(APPEND listing --derived)
  return(PROPAGATE generated listing)
endfunction()

# Adds one command for all the op's types, which writes their ak_ascend_source entries.
function(_autokernel_add_ascend)
  if(NOT built_types)
    return()
  endif()
  list(JOIN built_types "," types)
  add_custom_command(
    OUTPUT "${directory}/${symbol}_ascend.inc"
    COMMAND ${generator} --autokernel ak.role=ascend_entries ak.generator=${op} ak.symbol=${symbol}
            ak.types=${types} "ak.output=${directory}/${symbol}_ascend" ${OP_PARAMS}
    DEPENDS ${generator}
    COMMENT "Translating ${op} to Ascend C"
    VERBATIM)
  set(generated ${generated} "${directory}/${symbol}_ascend.inc" PARENT_SCOPE)
  set(listing ${listing} --ascend PARENT_SCOPE)
endfunction()

function(autokernel_add_op op)
  if(CMAKE_VERSION VERSION_LESS 3.25)
    message(FATAL_ERROR "autokernel_add_op needs CMake 3.25 or later")
  endif()
  _autokernel_require_name("op" "${op}")
  cmake_parse_arguments(PARSE_ARGV 1 WHOLE "" "SUMMARY" "")
  set(words ${WHOLE_UNPARSED_ARGUMENTS})
  set(OP_SUMMARY "${WHOLE_SUMMARY}")
  list(FIND words VARIANT first_variant)
  set(variants)
  if(NOT first_variant EQUAL -1)
    list(SUBLIST words ${first_variant} -1 variants)
    list(SUBLIST words 0 ${first_variant} words)
  endif()
  cmake_parse_arguments(OP "SHARED;DOT_PRODUCTS" "TARGET;PREFIX;AUTOSCHEDULER;GPU_AUTOSCHEDULER;TOLERANCE;TABLE"
                        "GENERATORS;SOURCES;TYPES;PARAMS;TUNE;ESTIMATES" ${words})
  if(DEFINED OP_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "autokernel_add_op: ${op} has the unknown arguments ${OP_UNPARSED_ARGUMENTS}")
  elseif(NOT OP_GENERATORS)
    message(FATAL_ERROR "autokernel_add_op: ${op} needs GENERATORS")
  elseif(OP_SHARED AND OP_TARGET)
    message(FATAL_ERROR "autokernel_add_op: ${op} takes SHARED or TARGET, not both")
  elseif(variants AND NOT OP_SOURCES)
    message(FATAL_ERROR "autokernel_add_op: ${op} has a VARIANT, so it needs SOURCES with a host "
                        "side that chooses it")
  elseif(NOT "${OP_TOLERANCE}" MATCHES "^([0-9.]+(e-?[0-9]+)?)?$")
    message(FATAL_ERROR "autokernel_add_op: TOLERANCE is \"${OP_TOLERANCE}\"; expected a number")
  endif()
  _autokernel_require_choice(AUTOSCHEDULER "${OP_AUTOSCHEDULER}" Adams2019 Li2018 Mullapudi2016)
  _autokernel_require_choice(GPU_AUTOSCHEDULER "${OP_GPU_AUTOSCHEDULER}" Anderson2021 Li2018 Mullapudi2016)
  autokernel_check_targets()
  set(symbol ${OP_PREFIX}${op})
  _autokernel_require_name("prefixed op" "${symbol}")
  if(DEFINED OP_ESTIMATES)
    list(JOIN OP_ESTIMATES "," estimates)
    list(APPEND OP_PARAMS ak.estimates=${estimates})
  endif()
  if(NOT OP_TYPES)
    set(OP_TYPES fixed)
  endif()
  if(NOT variants)
    set(dot "")
    if(OP_DOT_PRODUCTS)
      set(dot dot)
      list(REMOVE_ITEM AUTOKERNEL_CPU_LEVELS avxvnni)  # Halide would give its long vectors AVX-512.
    endif()
    set(variants VARIANT fast ON cpu ${dot} gpu VARIANT general ON cpu gpu PARAMS ak.role=general)
  endif()
  if(NOT OP_TARGET)
    set(OP_TARGET ${op})
    _autokernel_add_library(${op} ${OP_SHARED})
  endif()

  set(directory "${CMAKE_CURRENT_BINARY_DIR}/kernels/${op}")
  if(OP_TARGET STREQUAL "autokernel")
    set(directory "${PROJECT_BINARY_DIR}/kernels/${op}")
  endif()
  set(generated "")
  set(listing "")
  set(variant "")
  _autokernel_select()
  _autokernel_add_generator()
  _autokernel_add_digests()
  foreach(word IN LISTS variants ITEMS VARIANT)
    if(NOT word STREQUAL "VARIANT")
      list(APPEND variant "${word}")
    elseif(variant)
      _autokernel_add_variant(${variant})
      set(variant "")
    endif()
  endforeach()
  _autokernel_add_ascend()
  if(NOT OP_SOURCES)
    _autokernel_derive_host_side()
    target_include_directories(${OP_TARGET} PUBLIC "$<BUILD_INTERFACE:${directory}>")
  endif()
  _autokernel_list_kernels()
  target_sources(${OP_TARGET} PRIVATE ${generated} "${directory}/${symbol}_kernels.cpp" ${OP_SOURCES})
  set_source_files_properties("${directory}/${symbol}_kernels.cpp" TARGET_DIRECTORY ${OP_TARGET}
                              PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  get_target_property(home ${OP_TARGET} SOURCE_DIR)
  if(NOT home STREQUAL CMAKE_CURRENT_SOURCE_DIR)  # It cannot see this folder's commands.
    add_custom_target(${symbol}.kernels DEPENDS ${generated})
    add_dependencies(${OP_TARGET} ${symbol}.kernels)
  endif()
  if(NOT OP_TARGET STREQUAL "autokernel")
    # As properties, to suit either form of the caller's own target_link_libraries().
    set_property(TARGET ${OP_TARGET} APPEND PROPERTY LINK_LIBRARIES autokernel::autokernel)
    set_property(TARGET ${OP_TARGET} APPEND PROPERTY INTERFACE_LINK_LIBRARIES autokernel::autokernel)
    target_compile_features(${OP_TARGET} PRIVATE cxx_std_17)
  endif()
  get_target_property(kind ${OP_TARGET} TYPE)
  if(kind MATCHES "SHARED_LIBRARY|MODULE_LIBRARY")
    _autokernel_list_in_library(${OP_TARGET} ${symbol})
  endif()
endfunction()
