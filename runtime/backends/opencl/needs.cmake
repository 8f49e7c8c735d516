autokernel_need(CL/cl.h "opencl-headers 2025.*")
find_path(OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)
target_include_directories(autokernel_runtime SYSTEM PRIVATE "${OPENCL_INCLUDE_DIR}")
