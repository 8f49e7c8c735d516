# The widest inner loop of the kernels that match `pattern` is `instruction`, with no spills.
function(add_dot_check name objdump instruction pattern)
  get_target_property(kernels autokernel SOURCES)
  list(FILTER kernels INCLUDE REGEX "${pattern}\\.o$")
  if(kernels)
    add_test(NAME Dots.${name} COMMAND python3 "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/check_code.py"
                                       ${instruction} "${objdump}" ${kernels})
  endif()
endfunction()

# Scans the library for instructions outside each object's level. As a planted fault, a kernel of
# level `higher` is held to `lower`, which lacks its `instruction`.
function(add_level_checks family objdump assembler higher lower instruction)
  set(check python3 "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/check_levels.py" ${family} "${objdump}" "${assembler}")
  add_test(NAME Levels.NoObjectHasInstructionsOutsideItsOwn COMMAND ${check} $<TARGET_FILE:autokernel>)
  set_tests_properties(Levels.NoObjectHasInstructionsOutsideItsOwn PROPERTIES COST 10)
  get_target_property(kernel autokernel SOURCES)
  list(FILTER kernel INCLUDE REGEX "quantized_matmul_u8_[a-z]+_${higher}\\.o$")
  if(kernel)
    add_test(NAME Levels.CheckCatchesAHigherLevelsKernel COMMAND ${check} ${kernel} ${lower})
    set_tests_properties(Levels.CheckCatchesAHigherLevelsKernel PROPERTIES
      PASS_REGULAR_EXPRESSION "has ${instruction}.*which ${lower} lacks")
  endif()
endfunction()
