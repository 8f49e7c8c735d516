file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp)
add_library(autokernel_codegen STATIC ${sources})
add_library(autokernel::codegen ALIAS autokernel_codegen)
set_target_properties(autokernel_codegen PROPERTIES EXPORT_NAME codegen)

autokernel_need(zlib.h --native "zlib 1.*")
find_path(ZLIB_INCLUDE_DIR zlib.h REQUIRED)
target_include_directories(autokernel_codegen SYSTEM PRIVATE "${ZLIB_INCLUDE_DIR}")
# By the name that every system has, so that users' generators need no package for it.
target_link_libraries(autokernel_codegen PUBLIC autokernel_schedules ${CMAKE_DL_LIBS}
                      $<IF:$<PLATFORM_ID:Darwin>,-lz,-l:libz.so.1>)
autokernel_halide_code(autokernel_codegen)
autokernel_compile_together(autokernel_codegen)
