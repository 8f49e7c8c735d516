# The library, the tool, what users' generators link, and the packages that describe them. The
# prefix can be moved.
include(CMakePackageConfigHelpers)

# A C program's linker does not add the C++ library by itself.
set(cxx_libraries ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(REMOVE_ITEM cxx_libraries ${CMAKE_C_IMPLICIT_LINK_LIBRARIES})
if(ANDROID_STL STREQUAL "c++_static")  # To the NDK's linker, plain c++ is libc++_shared.so.
  list(TRANSFORM cxx_libraries REPLACE "^c\\+\\+$" "c++_static;c++abi")
endif()
set(dlpack_directory "${CMAKE_INSTALL_INCLUDEDIR}/autokernel/third_party")
set(package_directory "${CMAKE_INSTALL_LIBDIR}/cmake/autokernel")

install(TARGETS autokernel EXPORT autokernel
        INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}" "${dlpack_directory}")
install(DIRECTORY include/autokernel "${AUTOKERNEL_GENERATED}/include/autokernel" TYPE INCLUDE)
install(FILES "${DLPACK_INCLUDE_DIR}/dlpack/dlpack.h" DESTINATION "${dlpack_directory}/dlpack")
if(TARGET autokernel_tool)
  install(TARGETS autokernel_tool EXPORT autokernel)
endif()
if(TARGET autokernel_codegen)
  set(generator_directory "${CMAKE_INSTALL_INCLUDEDIR}/autokernel/generator")
  install(TARGETS autokernel_codegen autokernel_schedules EXPORT autokernel
          INCLUDES DESTINATION "${generator_directory}")
  # An op's own schedule is compiled into its generator, not into these libraries.
  install(DIRECTORY schedules DESTINATION "${generator_directory}"
          FILES_MATCHING PATTERN *.h REGEX "schedules/(ops|tables|default)$" EXCLUDE)
endif()

install(EXPORT autokernel NAMESPACE autokernel:: FILE autokernelTargets.cmake
        DESTINATION "${package_directory}")
write_basic_package_version_file(autokernelConfigVersion.cmake COMPATIBILITY SameMinorVersion)
configure_file(cmake/autokernelConfig.cmake.in package/autokernelConfig.cmake @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/package/autokernelConfig.cmake"
              "${PROJECT_BINARY_DIR}/autokernelConfigVersion.cmake" cmake/AddOp.cmake
              cmake/DigestGenerator.cmake cmake/GenerateKernel.cmake cmake/Halide.cmake
              cmake/Kernels.cmake cmake/Linking.cmake cmake/KernelList.cmake cmake/Targets.cmake
              cmake/halide-requirements.txt cmake/llvm-requirements.txt
              src/codegen/kernel_list.py src/codegen/retarget.py src/codegen/source_text.py
        DESTINATION "${package_directory}")
install(PROGRAMS cmake/python-tools.sh DESTINATION "${package_directory}")

set(pc_libraries ${cxx_libraries} ${CMAKE_DL_LIBS})
list(TRANSFORM pc_libraries PREPEND -l)
list(JOIN pc_libraries " " pc_libraries)
file(RELATIVE_PATH pc_includes "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig"
     "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/autokernel.pc.in autokernel.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/autokernel.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

include("${CMAKE_CURRENT_LIST_DIR}/Metal.cmake")

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SYSTEM_NAME ${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  include(CPack)
endif()
