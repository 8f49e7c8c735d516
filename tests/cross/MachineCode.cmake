# Reads the kernels' disassembly.
find_program(AUTOKERNEL_OBJDUMP aarch64-linux-gnu-objdump REQUIRED)
set(check_code python3 "${CMAKE_CURRENT_SOURCE_DIR}/check_code.py")

get_target_property(kernels autokernel SOURCES)
list(FILTER kernels INCLUDE REGEX "\\.o$")
set(tiles ${kernels})
list(FILTER tiles INCLUDE REGEX "ak_(gemm|conv)_[a-z0-9]+_(blocked|padded|direct|unpacked|sliced|dots8)[a-z0-9_]*_baseline\\.o$")
add_test(NAME NeonGemm.InnerLoopsAreFmasWithNoSpills COMMAND ${check_code} gemm "${AUTOKERNEL_OBJDUMP}" ${tiles})

include(Levels.cmake)
add_dot_check(InnerLoopsAreSdot "${AUTOKERNEL_OBJDUMP}" sdot "_(dots|int8_rows[48])_dotprod")
add_dot_check(InnerLoopsAreSmmla "${AUTOKERNEL_OBJDUMP}" smmla _tiles_i8mm)
add_dot_check(CheckCatchesAKernelWithNone "${AUTOKERNEL_OBJDUMP}" sdot matmul_u8_dots_baseline)
set_tests_properties(Dots.CheckCatchesAKernelWithNone PROPERTIES PASS_REGULAR_EXPRESSION "sdot on 0 vectors")
find_program(AUTOKERNEL_ASSEMBLER aarch64-linux-gnu-as REQUIRED)
add_level_checks(arm "${AUTOKERNEL_OBJDUMP}" "${AUTOKERNEL_ASSEMBLER}" i8mm dotprod smmla)

if(NOT AUTOKERNEL_RESERVE_X18)
  return()
endif()
add_test(NAME PhoneKernels.LeaveX18Alone COMMAND ${check_code} x18 "${AUTOKERNEL_OBJDUMP}" ${kernels})

# A kernel of `op`, generated with the remaining arguments, in which `check` must find `fault`.
function(add_planted_fault name check fault op)
  set(generator "${AUTOKERNEL_HOST_BUILD}/bin/${op}.generator")
  add_custom_command(OUTPUT ${name}.o ${name}.inc DEPENDS "${generator}" VERBATIM
    COMMAND "${generator}" --autokernel ak.generator=${op} ak.types=f32 ak.symbol=planted
            ak.output=${name} ${ARGN})
  add_custom_target(${name} ALL DEPENDS ${name}.o)
  add_test(NAME ${name} COMMAND ${check_code} ${check} "${AUTOKERNEL_OBJDUMP}" ${name}.o)
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "${fault}")
endfunction()

add_planted_fault(NeonGemm.CheckCatchesATileTooLargeForTheRegisters gemm "spills: "
                  gemm ak.target=arm-64-linux direct=ab tile_rows=2 tile_columns=64)
add_planted_fault(NeonGemm.CheckCatchesUnfusedProducts gemm "has FMAs on 0 vectors"
                  gemm ak.target=arm-64-linux-strict_float direct=ab)
add_planted_fault(PhoneKernels.CheckCatchesHalidesAndroidTarget x18 "uses x18"
                  add ak.target=arm-64-android rank=8 wide=false)
