# The wheel's compiled parts. pip configures this; see pyproject.toml.
find_package(nanobind REQUIRED CONFIG)

nanobind_add_module(_native NB_SUPPRESS_WARNINGS native.cpp)
target_link_libraries(_native PRIVATE autokernel)
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
autokernel_target_code(_native)

install(TARGETS _native DESTINATION autokernel)
install(TARGETS autokernel_tool DESTINATION "${SKBUILD_SCRIPTS_DIR}")
