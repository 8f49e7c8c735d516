#include "runtime/call/cpu_host.h"

#include <algorithm>

namespace autokernel::runtime {
namespace {

class TaskHost final : public KernelHost {
 public:
  explicit TaskHost(char* scratch) : scratch_(scratch) {}
  void* scratch(int64_t offset, int64_t /*bytes*/) noexcept override { return scratch_ + offset; }

 private:
  char* scratch_;
};

struct Loop {
  Task task;
  int first;
  uint8_t* closure;
  char* thread_scratch;
  int64_t thread_bytes;
  std::atomic<int> result{0};
};

}  // namespace

int CpuHost::parallel_for(Task task, int first, int count, uint8_t* closure) noexcept {
  task_count_ += count;
  Loop loop{task, first, closure, scratch_ + layout_.shared_bytes, layout_.thread_bytes};
  const auto run_task = [](void* state, int index, int seat) {
    Loop& loop = *static_cast<Loop*>(state);
    TaskHost host(loop.thread_scratch + seat * loop.thread_bytes);
    if (const int result = loop.task(&host, loop.first + index, loop.closure)) loop.result = result;
  };
  pool_.run(threads_, count, run_task, &loop);
  return loop.result;
}

void* CpuDryRun::scratch(int64_t offset, int64_t bytes) noexcept {
  int64_t& high_water = in_task_ ? layout_.thread_bytes : layout_.shared_bytes;
  high_water = std::max(high_water, offset + bytes);
  return nullptr;
}

int CpuDryRun::parallel_for(Task task, int first, int count, uint8_t* closure) noexcept {
  in_task_ = true;
  const int result = KernelHost::parallel_for(task, first, count, closure);
  in_task_ = false;
  return result;
}

}  // namespace autokernel::runtime
