#!/usr/bin/env bash
# Usage: check_sycl.sh BUILD_DIRECTORY
# Runs examples/sycl_interop with DPC++, and the self-check, on Intel's OpenCL CPU runtime.
source "$(dirname "$0")/common.sh"
build=$(cd "$1" && pwd)
home="$build/sycl"
[ -x "$home/bin/icpx" ] || "$checkout/scripts/conda-packages.sh" "$home" dpcpp_linux-64 intel-opencl-rt

cmake --install "$build" --prefix "$temporary/prefix" >/dev/null
export OCL_ICD_VENDORS="$home/etc/OpenCL/vendors" AUTOKERNEL_CACHE_DIR="$build/test-cache/autokernel"
unset OCL_ICD_FILENAMES
run=(micromamba run --prefix "$home")
with_its_libraries=("${run[@]}" env "LD_LIBRARY_PATH=$home/lib")
# The archive was built against the system's C library, which is newer than the environment's.
"${run[@]}" env -u CXXFLAGS -u LDFLAGS cmake -S "$checkout/examples/sycl_interop" -B "$temporary/build" \
  -DCMAKE_PREFIX_PATH="$temporary/prefix" -DCMAKE_CXX_COMPILER=icpx -DCMAKE_CXX_FLAGS=--sysroot=/
"${run[@]}" cmake --build "$temporary/build"
"${with_its_libraries[@]}" "$temporary/build/sycl_interop" | tee "$work/output"
grep -q '^Right, on Intel' "$work/output" || refuse "it did not run on Intel's runtime"
"${with_its_libraries[@]}" "$build/bin/autokernel" verify --backend opencl --device 'Intel(R) OpenCL'
