#pragma once

#include "runtime/core/cpu/thread_pool.h"
#include "runtime/core/kernel_host.h"

namespace autokernel::runtime {

// A kernel's temporaries: those outside its parallel loops, then a share for each thread.
struct ScratchLayout {
  int64_t shared_bytes = 0;
  int64_t thread_bytes = 0;

  int64_t total(int threads) const { return shared_bytes + threads * thread_bytes; }
};

// Scratch starts on a cache line, and generated code keeps each temporary on one.
constexpr size_t kScratchAlignment = 64;

// Runs a CPU kernel's parallel loops on a pool.
class CpuHost final : public KernelHost {
 public:
  CpuHost(ThreadPool& pool, int threads, char* scratch, ScratchLayout layout)
      : pool_(pool), threads_(threads), scratch_(scratch), layout_(layout) {}

  void* scratch(int64_t offset, int64_t /*bytes*/) noexcept override { return scratch_ + offset; }
  int parallel_for(Task task, int first, int count, uint8_t* closure) noexcept override;

  int task_count() const { return task_count_; }

 private:
  ThreadPool& pool_;
  int threads_;
  char* scratch_;
  ScratchLayout layout_;
  int task_count_ = 0;
};

// Rehearses a CPU kernel, to learn how much scratch it needs.
class CpuDryRun final : public KernelHost {
 public:
  bool is_dry_run() const noexcept override { return true; }
  void* scratch(int64_t offset, int64_t bytes) noexcept override;
  int parallel_for(Task task, int first, int count, uint8_t* closure) noexcept override;

  ScratchLayout layout() const { return layout_; }

 private:
  ScratchLayout layout_;
  bool in_task_ = false;
};

}  // namespace autokernel::runtime
