// The state of a fake CUDA or OpenCL driver. Its "device memory" is host memory, and it runs no
// kernel: a test says what a launch does.
#pragma once

#include <functional>
#include <string>
#include <vector>

struct FakeDriver {
  int fail_at = -1;           // The number of the one call that fails.
  std::string fail_function;  // Or: every call of this function fails.
  bool lose_device = false;   // After a failure, every call fails.
  int max_group_size = 1024;
  int max_kernel_group_size = 1024;
  int shared_bytes = 48 << 10;
  int capability = 88;
  bool capturing = false;     // CUDA's streams.
  bool out_of_order = false;  // OpenCL's queues.
  std::string version = "1.0";
  std::function<void()> on_launch;

  int calls = 0;
  std::string failed;  // The first function that did.
  int builds = 0;      // Attempts to build from source.
  int launches = 0;
  int waits = 0;
  int barriers = 0;
  void* last_queue = nullptr;  // Of a launch.
  int live_objects = 0;
  std::vector<void*> uploads;  // Where each one went.

  bool fails(const char* function) {
    const bool fail =
        calls++ == fail_at || fail_function == function || (lose_device && !failed.empty());
    if (fail && failed.empty()) failed = function;
    return fail;
  }

  void launch(void* queue) {
    last_queue = queue;
    ++launches;
    if (on_launch) on_launch();
  }
};

extern "C" FakeDriver* fake_driver();
