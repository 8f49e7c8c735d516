# With no GPU, only NVIDIA's assembler can tell that the PTX is valid.
get_target_property(kernels autokernel SOURCES)
if(TARGET formulas)  # A narrowed build has none.
  get_target_property(of_formulas formulas SOURCES)
  list(APPEND kernels ${of_formulas})
endif()
list(FILTER kernels INCLUDE REGEX "_cuda\\.o$")
list(TRANSFORM kernels REPLACE "\\.o$" .ptx)
if(NOT kernels)
  return()
endif()
find_program(AUTOKERNEL_PTXAS ptxas PATHS /usr/local/cuda/bin)

set(assemble "${CMAKE_CURRENT_SOURCE_DIR}/assemble.sh" "${AUTOKERNEL_PTXAS}")
add_test(NAME Ptxas.AssemblesEveryKernel COMMAND ${assemble} 0 ${kernels})
add_test(NAME Ptxas.OptimisesEveryKernel COMMAND ${assemble} 3 ${kernels})
file(CONFIGURE OUTPUT broken.ptx CONTENT ".version 7.0\n.target sm_50\n.entry broken() { mov.u32 %r1, 0; }\n")
add_test(NAME Ptxas.RefusesABrokenKernel COMMAND ${assemble} 0 broken.ptx)
set_tests_properties(Ptxas.AssemblesEveryKernel Ptxas.OptimisesEveryKernel Ptxas.RefusesABrokenKernel
                     PROPERTIES SKIP_RETURN_CODE 77 COST 10)
set_tests_properties(Ptxas.OptimisesEveryKernel PROPERTIES LABELS thorough)
set_tests_properties(Ptxas.RefusesABrokenKernel PROPERTIES PASS_REGULAR_EXPRESSION "cannot assemble")
