# zig has the headers and link stubs of macOS's C library, which is all that the runtime links.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
# CMake insists on one, but runs it only to install shared libraries.
set(CMAKE_INSTALL_NAME_TOOL false)
include("${CMAKE_CURRENT_LIST_DIR}/zig.cmake")
use_zig(aarch64-macos)
set(CMAKE_USER_MAKE_RULES_OVERRIDE_CXX "${CMAKE_CURRENT_LIST_DIR}/ld64-rules.cmake")
