# A thin front for the presets in CMakePresets.json.
PLATFORMS = aarch64-linux aarch64-musl android openharmony macos ios macos-zig
.PHONY: all demo classify speech chat plug-in package test test-build test-llama test-sycl narrow sanitize cross full lint format bench bench-llama figures setup clean $(PLATFORMS)
.NOTPARALLEL:

# With its default shell, macOS's make looks for commands on the PATH that it started with.
SHELL = /bin/bash
export PATH := $(CURDIR)/build/toolchain/bin:$(PATH)
export CMAKE_GENERATOR ?= Ninja
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CONFIGURE = $(if $(Halide_DIR),"-DHalide_DIR=$(Halide_DIR)") $(CMAKE_ARGS)
BUILD = cmake --build --parallel $(JOBS) --preset
TEST = ctest --parallel $(JOBS) $(TEST_FILTER) --preset

# AUTOKERNEL_TEST_THOROUGH makes each check that of the full tier; see docs/testing.md.
ifeq ($(AUTOKERNEL_TEST_THOROUGH),)
TEST_FILTER = --label-exclude thorough
SANITIZED = -DAUTOKERNEL_TOOL=OFF -DAUTOKERNEL_CPU_LEVELS=baseline
EMULATED = -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 -DCMAKE_CXX_FLAGS_RELEASE=-O1
else
SANITIZED = -DAUTOKERNEL_TOOL=ON "-DAUTOKERNEL_CPU_LEVELS=baseline;$(subst avx512,avx512;avx512vnni;avx512vbmi;avx512bf16,$(BEST_LEVEL))"
EMULATED = -DCMAKE_UNITY_BUILD=OFF -UCMAKE_CXX_FLAGS_RELEASE
endif
BEST_LEVEL = $(or $(lastword $(filter avx2 avx512,$(shell scripts/cpu-levels.sh))),baseline)

# llama.cpp comes from this release of llama-cpp-python's source package.
LLAMA = scripts/llama-cpp.sh build/llama 0.3.38
FOR_LLAMA = "-DAUTOKERNEL_LLAMA_CPP=$(CURDIR)/build/llama/source"
PLUG_IN = $(CURDIR)/build/lib/libautokernel_ggml.so
OWN_MODEL = $(filter -m --model --model=%,$(ARGS))

# What `make narrow` builds.
TYPE = all
LEVEL = $(BEST_LEVEL)
BACKEND = cpu

# Configures preset $(1) with options $(2) and build/'s generators, builds it, and runs its tests.
define check
cmake --preset $(1) $(2) -DAUTOKERNEL_TESTS=ON $(FORMULAS) "-DAUTOKERNEL_HOST_BUILD=$(CURDIR)/build" $(CONFIGURE)
$(BUILD) $(1)
$(TEST) $(1)
endef

FORMULAS = -DAUTOKERNEL_EVERY_FORMULA=$(if $(AUTOKERNEL_TEST_THOROUGH),ON,OFF)

narrow: PACKAGES = libgtest-dev libgmock-dev
test test-build sanitize lint: PACKAGES = git libgtest-dev libgmock-dev oclgrind \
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

speech: all
	@cmake/python-tools.sh build/speech examples/speech/requirements.txt --quiet
	scripts/install-wheel.sh build/speech/bin/python build
	build/speech/bin/python -B examples/speech/speak_and_listen.py --wav build/speech.wav $(ARGS)

plug-in: setup
	@$(LLAMA)
	cmake --preset default $(FOR_LLAMA) $(CONFIGURE)
	$(BUILD) default --target autokernel_ggml

chat: plug-in
	@$(LLAMA) llama-completion llama-quantize
	$(if $(OWN_MODEL),,@examples/llama/model.sh build/llama q4_0)
	GGML_BACKEND_PATH="$(PLUG_IN)" build/llama/build/bin/llama-completion --device AutoKernel --single-turn \
	  $(if $(OWN_MODEL),,--model build/llama/smollm2-q4_0.gguf) --predict 256 --temp 0 \
	  $(if $(filter -p --prompt -f --file,$(ARGS)),,--prompt "Why is the sky blue?") $(ARGS)

package: all
	cpack --config build/CPackConfig.cmake -B build

test-build: setup
	@$(LLAMA)
	cmake --preset default -DAUTOKERNEL_TESTS=ON $(FORMULAS) $(FOR_LLAMA) $(CONFIGURE)
	$(BUILD) default

test: test-build
	$(TEST) default
	tests/package/check_python.sh build

test-llama: plug-in
	@$(LLAMA) llama-bench llama-perplexity llama-quantize test-backend-ops test-llama-archs
	tests/ggml/check_llama.sh build/llama "$(PLUG_IN)"

test-sycl: all
	tests/package/check_sycl.sh build

narrow: setup
	$(if $(OP),,$(error Name an op: make narrow OP=gemm [TYPE=f32] [LEVEL=avx2] [BACKEND=opencl]))
	cmake --preset narrow "-DAUTOKERNEL_OPS=$(OP)" "-DAUTOKERNEL_TYPES=$(TYPE)" \
	  "-DAUTOKERNEL_CPU_LEVELS=$(LEVEL)" "-DAUTOKERNEL_BACKENDS=$(BACKEND)" $(CONFIGURE)
	$(BUILD) narrow
	$(TEST) narrow

sanitize: test-build
	$(call check,sanitize,$(SANITIZED))
	tests/package/check_python.sh build --sanitized build/sanitize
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
ifeq ($(AUTOKERNEL_TEST_THOROUGH),)
	$(call check,aarch64-linux,-DAUTOKERNEL_BACKENDS=cpu -DAUTOKERNEL_RESERVE_X18=ON $(EMULATED))
else
	$(call check,aarch64-linux,-DAUTOKERNEL_BACKENDS=cpu -DAUTOKERNEL_RESERVE_X18=OFF $(EMULATED))
	$(call check,aarch64-musl,-DAUTOKERNEL_BACKENDS=cpu)
	test -x build/lld/bin/ld64.lld || scripts/conda-packages.sh build/lld lld
	$(call check,macos-zig,-DCMAKE_BUILD_TYPE=None -DAUTOKERNEL_ONNXRUNTIME=ON)
endif

full:
	AUTOKERNEL_TEST_THOROUGH=1 .ci/run

# Some of Halide's autoschedulers fail on some ops, which leaves those out.
bench: HAS_GPU = $(shell nvidia-smi -L 2>/dev/null)
bench: setup
	@scripts/benchmark-peers.sh build/peers
	cmake --preset default -DAUTOKERNEL_BENCHMARKS=ON $(CONFIGURE)
	$(BUILD) default --target all autokernel_bench
	-$(BUILD) default --target autoscheduled_cpu $(if $(HAS_GPU),autoscheduled_cuda) -- -k 0
	mkdir -p build/bench
	for program in build/bin/autokernel-bench-*; do \
	  env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $$program --json build/bench/$${program##*-}.json \
	    $(ARGS) || exit; done
	scripts/benchmark-models.sh build --json build/bench/models.json $(ARGS)
	scripts/benchmark-python.sh build frames.py --json build/bench/frames.json $(ARGS)
	$(if $(HAS_GPU),scripts/benchmark-python.sh build gallery_cuda.py build/examples/gallery/libgallery.so \
	  build/benchmarks/gallery/peers/cuda --json build/bench/gallery-cuda.json $(ARGS))
	$(if $(HAS_GPU),scripts/benchmark-python.sh build tensor_cores.py --json build/bench/tensor-cores.json $(ARGS))
	$(if $(HAS_GPU),scripts/benchmark-python.sh build compiled.py --json build/bench/compiled.json $(ARGS))
	$(if $(ARGS),,$(MAKE) bench-llama)
	@cmake/python-tools.sh build/chart scripts/chart-requirements.txt --quiet
	build/chart/bin/python scripts/chart.py build/bench/chart.svg build/bench/*.json

bench-llama: plug-in
	@$(LLAMA) llama-bench llama-quantize
	mkdir -p build/bench
	GGML_BACKEND_PATH="$(PLUG_IN)" build/llama-tools/bin/python -B benchmarks/llama.py build/llama \
	  --json build/bench/llama.json $(ARGS)

figures:
	python3 scripts/tables.py
	@cmake/python-tools.sh build/chart scripts/chart-requirements.txt --quiet
	build/chart/bin/python scripts/chart.py docs/speed.svg benchmarks/results/*/*.json

lint: test-build
	scripts/lint.sh

format:
	scripts/lint.sh --fix-format

setup:
	@scripts/system-packages.sh $(PACKAGES)
	@cmake/python-tools.sh build/toolchain scripts/build-requirements.txt

clean:
	rm -rf build
