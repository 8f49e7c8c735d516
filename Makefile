# A thin front for the presets in CMakePresets.json.
.PHONY: all demo test sanitize lint format bench setup clean
.NOTPARALLEL:

export PATH := $(CURDIR)/build/toolchain/bin:$(PATH)
export CMAKE_GENERATOR ?= Ninja
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CONFIGURE = $(if $(Halide_DIR),"-DHalide_DIR=$(Halide_DIR)") $(CMAKE_ARGS)
BUILD = cmake --build --parallel $(JOBS) --preset

test sanitize lint: PACKAGES = libgtest-dev libgmock-dev libbenchmark-dev
bench: PACKAGES = libbenchmark-dev

all: setup
	cmake --preset default $(CONFIGURE)
	$(BUILD) default

demo: setup
	cmake --preset default $(CONFIGURE)
	$(BUILD) default --target autokernel_demo autokernel_tool
	build/bin/autokernel-demo assets/coffee.png build/demo.png

test: setup
	cmake --preset default -DAUTOKERNEL_TESTS=ON $(CONFIGURE)
	$(BUILD) default
	ctest --preset default --parallel $(JOBS)

sanitize: setup
	cmake --preset sanitize $(CONFIGURE)
	$(BUILD) sanitize
	ctest --preset sanitize --parallel $(JOBS)

bench: setup
	@scripts/benchmark-peers.sh build/peers
	cmake --preset default -DAUTOKERNEL_BENCHMARKS=ON $(CONFIGURE)
	$(BUILD) default --target autokernel_bench
	for program in build/bin/autokernel-bench-*; do \
	  env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $$program $(ARGS) || exit; done

lint: setup
	cmake --preset default -DAUTOKERNEL_TESTS=ON -DAUTOKERNEL_BENCHMARKS=ON $(CONFIGURE)
	scripts/lint.sh

format:
	scripts/lint.sh --fix-format

setup:
	@scripts/system-packages.sh $(PACKAGES)
	@scripts/python-tools.sh build/toolchain cmake/toolchain-requirements.txt --no-deps

clean:
	rm -rf build
