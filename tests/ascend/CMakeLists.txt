# Emitted Ascend C, run on a CPU model.
if(CMAKE_CROSSCOMPILING)
  return()
endif()

set(op ascend_tests)
set(symbol ascend_tests)
set(OP_GENERATORS generators.cpp)
_autokernel_add_generator()
set(add_generator ak_add.generator)
if(AUTOKERNEL_HOST_BUILD)
  set(add_generator "${AUTOKERNEL_HOST_BUILD}/bin/add.generator")
endif()

set(directory "${CMAKE_CURRENT_BINARY_DIR}/kernels")
set(emitted "")
set(includes "")

# Emits <name>_<types>.asc for each of the types. The remaining arguments go to the generator.
function(emit_ascend program name all_types)
  foreach(types IN LISTS all_types)
    set(file "${directory}/${name}_${types}.asc")
    add_custom_command(OUTPUT "${file}" DEPENDS ${program} VERBATIM
      COMMAND ${program} --autokernel ak.role=ascend_source ak.symbol=${name} ak.types=${types}
              "ak.output=${file}" ${ARGN})
    list(APPEND emitted "${file}")
    string(APPEND includes "#include \"${name}_${types}.asc\"\n")
  endforeach()
  return(PROPAGATE emitted includes)
endfunction()

function(emit_formula name)
  emit_ascend(${generator} ${name} "${ARGN}" ak.generator=formulas formula=${name})
  return(PROPAGATE emitted includes)
endfunction()

emit_ascend(${add_generator} ak_add "f16;f32" ak.generator=add)
emit_ascend(${generator} many fixed ak.generator=many)
emit_ascend(${generator} mixed f16_f32 ak.generator=mixed)
emit_formula(difference f16)
emit_formula(nested f32 f16 f32_f16)
emit_formula(scalars f32 f16)
emit_formula(unbounded f32)
emit_formula(copy f32)
emit_formula(fill f16)
emit_formula(halves f32)
emit_formula(stages f32)
file(CONFIGURE OUTPUT "${directory}/emitted.h" CONTENT "@includes@" @ONLY)

# It needs none of the library's kernels, so it does not link them.
add_gtest(ascend_model_tests SOURCES kernels_test.cpp model_test.cpp model/core.cpp model/device.cpp
  ../support/operand.cpp ${emitted})
target_include_directories(ascend_model_tests PRIVATE model "${directory}" "${PROJECT_SOURCE_DIR}/include"
                           "${AUTOKERNEL_GENERATED}/include")
target_include_directories(ascend_model_tests SYSTEM PRIVATE "${DLPACK_INCLUDE_DIR}")

add_gtest(ascend_command_tests SOURCES commands_test.cpp LIBRARIES nlohmann_json::nlohmann_json
  NEEDS ascend_model_tests autokernel_tool user_ops)
target_compile_definitions(ascend_command_tests PRIVATE
  TOOL_PATH="$<TARGET_FILE:autokernel_tool>" USER_OPS_PATH="$<TARGET_FILE:user_ops>"
  GENERATOR_PATH="${generator_file}" EMITTED_PATH="${directory}"
  SOURCE_PATH="${PROJECT_SOURCE_DIR}" COMPILER_PATH="${CMAKE_CXX_COMPILER}")
