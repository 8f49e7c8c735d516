# The wheel's compiled parts. pip configures this; see pyproject.toml.
find_package(nanobind REQUIRED CONFIG)

nanobind_add_module(_native STABLE_ABI NB_SUPPRESS_WARNINGS graphs.cpp native.cpp node_events.cpp)
target_include_directories(_native PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(_native PRIVATE autokernel::autokernel)
autokernel_link_privately(_native)
autokernel_target_code(_native)

autokernel_run_script(wrappers.py "${PROJECT_SOURCE_DIR}/src/ops" --python "${AUTOKERNEL_GENERATED}/_builtins.py")
install(FILES "${AUTOKERNEL_GENERATED}/_builtins.py" DESTINATION autokernel)
install(TARGETS _native DESTINATION autokernel)
install(PROGRAMS $<TARGET_FILE:autokernel::tool> DESTINATION "${SKBUILD_SCRIPTS_DIR}")
if(TARGET autokernel::onnxruntime)
  install(PROGRAMS $<TARGET_FILE:autokernel::onnxruntime> DESTINATION autokernel)
endif()
