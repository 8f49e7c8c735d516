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
TEST = ctest --parallel $(JOBS) $(TEST_FILTER) --preset

# docs/testing.md says what AUTOKERNEL_TEST_THOROUGH adds.
ifeq ($(AUTOKERNEL_TEST_THOROUGH),)
TEST_FILTER = --label-exclude thorough
SANITIZED = -DAUTOKERNEL_TOOL=OFF -DAUTOKERNEL_CPU_LEVELS=baseline
else
BEST_LEVELS = $(if $(shell grep -ls avx512f /proc/cpuinfo),avx512;avx512vbmi,avx2)
SANITIZED = -DAUTOKERNEL_TOOL=ON "-DAUTOKERNEL_CPU_LEVELS=baseline;$(BEST_LEVELS)"
endif

# Configures preset $(1) with options $(2) and build/'s generators, builds it, and runs its tests.
define check
cmake --preset $(1) $(2) -DAUTOKERNEL_TESTS=ON "-DAUTOKERNEL_HOST_BUILD=$(CURDIR)/build" $(CONFIGURE)
$(BUILD) $(1)
$(TEST) $(1)
endef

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
	$(TEST) default
	tests/package/check_python.sh build

test-sycl: all
	tests/package/check_sycl.sh build

sanitize: test-build
	$(call check,sanitize,$(SANITIZED))
	$(call check,threads)

$(PLATFORMS): setup
	$(if $(SDK),$(if $($(SDK)),,$(error Set $(SDK); see docs/phones.md)))
	cmake --preset $@ $(CONFIGURE)
	$(BUILD) $@
	cmake --install build/$@

# The emulator has no GPU, so its builds are for the CPU alone.
cross: setup
	cmake --preset default $(CONFIGURE)
	$(BUILD) default --target autokernel_generators
	$(call check,aarch64-linux,-DAUTOKERNEL_BACKENDS=cpu)
	$(call check,aarch64-musl,-DAUTOKERNEL_BACKENDS=cpu)
	$(call check,macos-zig,-DCMAKE_BUILD_TYPE=None)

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
