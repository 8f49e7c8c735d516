# The checks that need a Mac: Apple's compilers, and Metal itself.
name: macOS

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  verify:
    # A hosted runner's GPU is virtual. Set the MACOS_RUNNER variable to use a Mac of your own.
    runs-on: ${{ vars.MACOS_RUNNER || 'macos-15' }}
    timeout-minutes: 120
    env:
      MTL_DEBUG_LAYER: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Build for macOS
        run: make macos
      - name: List the devices
        run: build/macos/install/bin/autokernel devices
      - name: Verify the CPU
        run: build/macos/install/bin/autokernel verify --backend cpu
      - name: Verify Metal, from source
        run: build/macos/install/bin/autokernel verify --backend metal
      - name: Verify Metal, from the metallib
        env:
          AUTOKERNEL_METALLIB: build/macos/install/metal/autokernel.metallib
        run: |
          build/macos/install/bin/autokernel verify --backend metal
          build/macos/bin/example_metal | grep -w cached
      - name: Link an op library, and tune an op
        run: |
          export PATH=$PWD/build/toolchain/bin:$PATH CMAKE_PREFIX_PATH=$PWD/build/macos/install
          tool=build/macos/install/bin/autokernel
          cmake -S examples/custom_op -B build/op -G Ninja -DAUTOKERNEL_TOOLCHAIN_DIR="$PWD/build/toolchain"
          cmake --build build/op
          $tool verify box_blur --load build/op/libbox_blur.dylib
          $tool tune add --build build/macos --backend cpu --shape 4096,4096 --seconds 20 --table build/add.json
      - name: Install the wheel
        run: |
          python -m pip install ".[onnxruntime]" -r examples/classify/requirements.txt
          python examples/classify/classify.py assets/coffee.png
      - name: Build for iOS
        run: |
          make ios CMAKE_ARGS="-DAUTOKERNEL_HOST_BUILD=$PWD/build/macos"
          test -s build/ios/install/metal/autokernel.metallib
