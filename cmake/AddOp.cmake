# autokernel_add_op(<name> TARGET <library>
#   GENERATORS <source>... SOURCES <source>... TYPES <types>...
#   VARIANT <variant> ON <cpu|vbmi|gpu|opencl|cuda|metal>...
#           [GENERATOR <name>] [TYPES <types>...] [PARAMS <key=value>...]
#   [VARIANT ...]...)
#
# Builds GENERATORS into the program <name>.generator, runs it for each variant, type and target,
# and adds the kernels, their list ak_<name>_kernels, and SOURCES to <library>.

function(_autokernel_require_name what name)
  if(NOT name MATCHES "^[a-z][a-z0-9_]*$")
    message(FATAL_ERROR "autokernel_add_op: ${what} \"${name}\" must match [a-z][a-z0-9_]*")
  endif()
endfunction()

# Expands ON's words into flavours, each of which is a back end or a CPU level.
function(_autokernel_flavours result)
  set(cpu baseline)
  set(vbmi)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(cpu baseline avx2 avx512)
    set(vbmi avx512vbmi)
  endif()
  set(gpu opencl cuda metal)
  set(flavours)
  foreach(word IN LISTS ARGN)
    if(word MATCHES "^(cpu|vbmi|gpu)$")
      list(APPEND flavours ${${word}})
    elseif(word IN_LIST gpu)
      list(APPEND flavours ${word})
    else()
      message(FATAL_ERROR "autokernel_add_op: ON got \"${word}\"; expected cpu, vbmi, gpu, "
                          "opencl, cuda or metal")
    endif()
  endforeach()
  set(${result} ${flavours} PARENT_SCOPE)
endfunction()

function(_autokernel_halide_target result flavour)
  set(target arm-64-linux)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(target x86-64-linux)
  endif()
  set(features_avx2 -sse41-avx-avx2-fma-f16c)
  set(features_avx512 ${features_avx2}-avx512-avx512_skylake)
  set(features_avx512vbmi ${features_avx512}-avx512_cannonlake)
  set(features_opencl -opencl)
  set(features_cuda -cuda-cuda_capability_50)
  set(features_metal -metal)
  string(APPEND target "${features_${flavour}}")
  if(AUTOKERNEL_SANITIZE AND NOT flavour MATCHES "opencl|cuda|metal")
    string(APPEND target -asan)
  endif()
  set(${result} ${target} PARENT_SCOPE)
endfunction()

# Adds one variant's commands, and appends its kernels' file stems to `kernels`.
function(_autokernel_add_variant op directory default_types variant)
  cmake_parse_arguments(ARG "" "GENERATOR" "ON;TYPES;PARAMS" ${ARGN})
  _autokernel_require_name("variant" "${variant}")
  if(ARG_UNPARSED_ARGUMENTS OR NOT ARG_ON)
    message(FATAL_ERROR "autokernel_add_op: variant ${variant} of ${op} needs ON, and takes only "
                        "GENERATOR, TYPES and PARAMS besides")
  endif()
  if(NOT ARG_GENERATOR)
    set(ARG_GENERATOR ${op})
  endif()
  if(NOT ARG_TYPES)
    set(ARG_TYPES ${default_types})
  endif()
  _autokernel_flavours(flavours ${ARG_ON})
  foreach(types IN LISTS ARG_TYPES)
    _autokernel_require_name("type" "${types}")
    foreach(flavour IN LISTS flavours)
      _autokernel_halide_target(target ${flavour})
      set(kernel ${op}_${types}_${variant}_${flavour})
      add_custom_command(
        OUTPUT "${directory}/${kernel}.o" "${directory}/${kernel}.inc"
        COMMAND ${op}.generator --autokernel ak.generator=${ARG_GENERATOR} ak.op=${op}
                ak.types=${types} ak.variant=${variant} ak.flavour=${flavour} ak.target=${target}
                "ak.output=${directory}/${kernel}" types=${types} ${ARG_PARAMS}
        DEPENDS ${op}.generator
        COMMENT "Generating kernel ${op}.${types}.${variant}.${flavour}"
        VERBATIM)
      list(APPEND kernels ${kernel})
    endforeach()
  endforeach()
  set(kernels ${kernels} PARENT_SCOPE)
endfunction()

function(autokernel_add_op op)
  _autokernel_require_name("op" "${op}")
  set(words ${ARGN})
  list(FIND words VARIANT first_variant)
  if(first_variant EQUAL -1)
    message(FATAL_ERROR "autokernel_add_op: ${op} has no VARIANT")
  endif()
  list(SUBLIST words 0 ${first_variant} head)
  list(SUBLIST words ${first_variant} -1 variants)
  cmake_parse_arguments(ARG "" "TARGET" "GENERATORS;SOURCES;TYPES" ${head})
  if(ARG_UNPARSED_ARGUMENTS OR NOT ARG_TARGET OR NOT ARG_GENERATORS OR NOT ARG_TYPES)
    message(FATAL_ERROR "autokernel_add_op: ${op} needs TARGET, GENERATORS and TYPES, and takes "
                        "only SOURCES besides, before its first VARIANT")
  endif()

  add_executable(${op}.generator ${ARG_GENERATORS})
  target_link_libraries(${op}.generator PRIVATE autokernel_emit)
  autokernel_halide_code(${op}.generator)

  set(directory "${CMAKE_CURRENT_BINARY_DIR}/kernels/${op}")
  set(kernels)
  set(variant)
  foreach(word IN LISTS variants ITEMS VARIANT)
    if(NOT word STREQUAL "VARIANT")
      list(APPEND variant "${word}")
    elseif(variant)
      _autokernel_add_variant(${op} "${directory}" "${ARG_TYPES}" ${variant})
      set(variant)
    endif()
  endforeach()

  set(includes)
  set(entries)
  foreach(kernel IN LISTS kernels)
    string(APPEND includes "#include \"${kernel}.inc\"\n")
    string(APPEND entries "  &ak1_${kernel}_kernel,\n")
    target_sources(${ARG_TARGET} PRIVATE "${directory}/${kernel}.o" "${directory}/${kernel}.inc")
  endforeach()
  list(LENGTH kernels count)
  file(CONFIGURE OUTPUT "${directory}/${op}_kernels.c" @ONLY CONTENT [[
#include "autokernel/op.h"
@includes@
static const ak_kernel* const kernels[] = {
@entries@};
const ak_kernel_list ak_@op@_kernels = {kernels, @count@};
]])
  target_sources(${ARG_TARGET} PRIVATE "${directory}/${op}_kernels.c" ${ARG_SOURCES})
endfunction()
