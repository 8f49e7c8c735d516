# zig's own linker has other options than Apple's, so shared libraries get LLVM's, which acts as
# Apple's does. The system's symbols are left for the loader.
cmake_path(SET root NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../..")
find_program(AUTOKERNEL_LD64 ld64.lld HINTS "${root}/build/lld/bin" NO_CMAKE_FIND_ROOT_PATH)
cmake_path(REPLACE_FILENAME CMAKE_CXX_COMPILER clang OUTPUT_VARIABLE driver)
set(link "\"${driver}\" -target arm64-apple-macos13 -fuse-ld=lld \"--ld-path=${AUTOKERNEL_LD64}\" -nostdlib")
string(APPEND link " -Wl,-fatal_warnings,-undefined,dynamic_lookup <LINK_FLAGS> -o <TARGET> <OBJECTS> <LINK_LIBRARIES>")
set(CMAKE_CXX_CREATE_SHARED_LIBRARY "${link} -dynamiclib")
set(CMAKE_CXX_CREATE_SHARED_MODULE "${link} -bundle")
