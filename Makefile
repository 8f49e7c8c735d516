# A thin front for the presets in CMakePresets.json.
PLATFORMS = aarch64-linux aarch64-musl android openharmony macos ios macos-zig
.PHONY: all demo classify package test test-build test-sycl sanitize cross lint lint-build format bench setup clean $(PLATFORMS)
.NOTPARALLEL:

# With its default shell, macOS's make looks for commands on the PATH that it started with.
SHELL = /bin/bash
export PATH := $(CURDIR)/build/toolchain/bin:$(PATH)
export CMAKE_GENERATOR ?= Ninja
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CONFIGURE = $(if $(Halide_DIR),"-DHalide_DIR=$(Halide_DIR)") $(CMAKE_ARGS)
BUILD = cmake --build --parallel $(JOBS) --preset
TEST = ctest --parallel $(JOBS) --preset
FROM_HOST = -DAUTOKERNEL_TESTS=ON "-DAUTOKERNEL_HOST_BUILD=$(CURDIR)/build" $(CONFIGURE)

# docs/testing.md says what AUTOKERNEL_TEST_THOROUGH adds.
ifeq ($(AUTOKERNEL_TEST_THOROUGH),)
TEST_FILTER = --exclude-regex 'FetchContent|FromAGitUrl'
ASAN_LEVELS = baseline
ASAN_SUITES = device_tests layer_tests graph_tests runtime_tests thread_tests metal_tests vendor_tests sanitizer_probe
ASAN_TARGETS = --target $(ASAN_SUITES)
# Device kernels are not instrumented, and lowering the CPU level needs a higher one.
ASAN_FILTER = --label-regex '$(subst $() ,|,$(ASAN_SUITES))' \
  --exclude-regex '^(Gemm|Sharpen)\..*/(metal_stand_in|opencl_cpu)|CpuLevel.CanBeLowered'
GLIBC_FILTER = --exclude-regex '^(Gemm\.(Is|Matches)|Windows\.Conv)'
else
ASAN_LEVELS = baseline;$(if $(shell grep -ls avx512f /proc/cpuinfo),avx512;avx512vbmi,avx2)
endif

test test-build sanitize lint lint-build: PACKAGES = git libgtest-dev libgmock-dev oclgrind \
  $(if $(shell command -v javac),,default-jdk-headless)
cross: PACKAGES = g++-aarch64-linux-gnu qemu-user googletest
aarch64-linux: PACKAGES = g++-aarch64-linux-gnu
android: SDK = ANDROID_NDK_HOME
openharmony: SDK = OHOS_SDK
bench: PACKAGES = libclblast-dev

all: setup
	cmake --preset default $(CONFIGURE)
	$(BUILD) default

# A folder that is configured already keeps its ops.
demo: setup
	cmake $(if $(wildcard build/build.ninja build/Makefile),-B build,--preset demo) $(CONFIGURE)
	$(BUILD) default --target autokernel_demo autokernel_tool
	build/bin/autokernel-demo assets/coffee.png build/demo.png

classify: all
	@cmake/python-tools.sh build/classify examples/classify/requirements.txt --quiet
	scripts/install-wheel.sh build/classify/bin/python build
	build/classify/bin/python -B examples/classify/classify.py $(or $(ARGS),assets/coffee.png)

package: all
	cpack --config build/CPackConfig.cmake -B build

test-build: setup
	cmake --preset default -DAUTOKERNEL_TESTS=ON $(CONFIGURE)
	$(BUILD) default

test: test-build
	$(TEST) default $(TEST_FILTER)
	tests/package/check_python.sh build

test-sycl: all
	tests/package/check_sycl.sh build

sanitize: test-build
	cmake --preset sanitize "-DAUTOKERNEL_CPU_LEVELS=$(ASAN_LEVELS)" $(FROM_HOST)
	$(BUILD) sanitize $(ASAN_TARGETS)
	$(TEST) sanitize $(ASAN_FILTER)
	cmake --preset threads $(FROM_HOST)
	$(BUILD) threads
	$(TEST) threads

$(PLATFORMS): setup
	$(if $(SDK),$(if $($(SDK)),,$(error Set $(SDK); see docs/phones.md)))
	cmake --preset $@ $(CONFIGURE)
	$(BUILD) $@
	cmake --install build/$@

# The emulator has no GPU, so its builds are for the CPU alone.
cross: setup
	cmake --preset default $(CONFIGURE)
	$(BUILD) default --target autokernel_generators
	cmake --preset aarch64-linux -DAUTOKERNEL_BACKENDS=cpu $(FROM_HOST)
	$(BUILD) aarch64-linux
	$(TEST) aarch64-linux $(GLIBC_FILTER)
	cmake --preset aarch64-musl -DAUTOKERNEL_BACKENDS=cpu $(FROM_HOST)
	$(BUILD) aarch64-musl
	$(TEST) aarch64-musl
	cmake --preset macos-zig -DCMAKE_BUILD_TYPE=None $(FROM_HOST)
	$(BUILD) macos-zig
	$(TEST) macos-zig

bench: setup
	@scripts/benchmark-peers.sh build/peers
	cmake --preset default -DAUTOKERNEL_BENCHMARKS=ON $(CONFIGURE)
	$(BUILD) default --target all autokernel_bench
	mkdir -p build/bench
	for program in build/bin/autokernel-bench-*; do \
	  env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $$program --json build/bench/$${program##*-}.json \
	    $(ARGS) || exit; done
	scripts/benchmark-models.sh build --json build/bench/models.json $(ARGS)
	@cmake/python-tools.sh build/chart scripts/chart-requirements.txt --quiet
	build/chart/bin/python scripts/chart.py build/bench/chart.svg build/bench/*.json

lint-build: test-build
	cmake --preset default -DAUTOKERNEL_TESTS=ON -DAUTOKERNEL_BENCHMARKS=ON $(CONFIGURE)
	$(BUILD) default --target autokernel_bench

lint: lint-build
	scripts/lint.sh

format:
	scripts/lint.sh --fix-format

setup:
	@scripts/system-packages.sh $(PACKAGES)
	@cmake/python-tools.sh build/toolchain scripts/build-requirements.txt

clean:
	rm -rf build
