# Whether programs from this build, generators among them, are for another kind of machine.
set(AUTOKERNEL_CROSS ${CMAKE_CROSSCOMPILING})
if(APPLE AND CMAKE_OSX_ARCHITECTURES AND NOT CMAKE_OSX_ARCHITECTURES STREQUAL CMAKE_HOST_SYSTEM_PROCESSOR)
  set(AUTOKERNEL_CROSS ON)
endif()

# docs/building.md describes each of these.
set(tool_by_default OFF)
if(PROJECT_IS_TOP_LEVEL AND NOT AUTOKERNEL_CROSS)  # It needs the target's libpng.
  set(tool_by_default ON)
endif()
option(AUTOKERNEL_TOOL "Build the autokernel tool, the demo and the examples" ${tool_by_default})
set(provider_by_default OFF)
if(SKBUILD)
  set(provider_by_default ON)
elseif(AUTOKERNEL_TOOL)
  set(provider_by_default AUTO)
endif()
set(AUTOKERNEL_ONNXRUNTIME ${provider_by_default} CACHE STRING
    "Build the ONNX Runtime provider: ON, OFF, or AUTO if its headers can be had")
option(AUTOKERNEL_TESTS "Build the tests" OFF)
option(AUTOKERNEL_BENCHMARKS "Build the benchmarks" OFF)
option(AUTOKERNEL_TRACING "Let contexts report events to a callback" ON)
option(AUTOKERNEL_LOGGING "Let contexts print events on standard error" ON)
option(AUTOKERNEL_RESERVE_X18 "Keep AArch64 Linux kernels off x18, as on phones" OFF)
set(AUTOKERNEL_SANITIZE "" CACHE STRING "address (with UBSan) or thread, in generated kernels too")
set(AUTOKERNEL_HOST_BUILD "" CACHE PATH "A build folder whose generators this build runs")
set(AUTOKERNEL_KERNEL_CACHE "" CACHE PATH "Where generated kernels are kept for reuse")
set(AUTOKERNEL_PREBUILT "" CACHE PATH "A finished build folder, whose library, tool and provider the wheel takes")
set(AUTOKERNEL_TUNING_DIR "" CACHE PATH "Your own tuning tables, which come before each op's")
set(AUTOKERNEL_TOOLCHAIN_DIR "${PROJECT_BINARY_DIR}/toolchain" CACHE PATH
    "Where Halide's wheel and missing packages are put")

# A list of some of the choices that follow. The cache keeps "all", so that new ops and types reach
# existing build folders. AUTOKERNEL_NARROWED lists the selections that leave something out.
function(autokernel_selection name help)
  if(name MATCHES "OPS|TYPES")
    set(${name} all CACHE STRING "${help}")
  else()  # Other folders' autokernel_add_op() reads these from the cache.
    set(${name} "${ARGN}" CACHE STRING "${help}")
  endif()
  if(name MATCHES "OPS|TYPES" AND ${name} STREQUAL "all")
    set(${name} ${ARGN})
    set(${name} ${ARGN} PARENT_SCOPE)
  endif()
  _autokernel_require_choice(${name} "${${name}}" ${ARGN})
  foreach(choice IN LISTS ARGN)
    if(NOT choice IN_LIST ${name})
      set(AUTOKERNEL_NARROWED ${AUTOKERNEL_NARROWED} ${name} PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

autokernel_selection(AUTOKERNEL_OPS "The built-in ops" add lut sharpen sharpen_lut gemm
  unary binary compare where cast strided_copy gather reduce softmax layer_norm batch_norm conv pool resample
  attention)
autokernel_selection(AUTOKERNEL_TYPES "The built-in ops' types" f32 f16 bf16 i32 u8 u16)
autokernel_selection(AUTOKERNEL_BACKENDS "Back ends; the CPU is always built" cpu opencl cuda metal)
autokernel_selection(AUTOKERNEL_CPU_LEVELS "Instruction-set levels" baseline avx2 avx512 avx512vbmi)
_autokernel_require_choice(AUTOKERNEL_SANITIZE "${AUTOKERNEL_SANITIZE}" address thread)
autokernel_check_targets()
