#include "runtime/core/fork_guard.h"

#include "runtime/core/backend.h"
#include "runtime/core/per_process.h"

namespace autokernel::runtime {
namespace {

[[noreturn]] void refuse_child() {
  fail(AK_UNAVAILABLE,
       "the driver was started before this process was forked, and does not work in a child");
}

class GuardedRecording final : public Recording {
 public:
  explicit GuardedRecording(std::unique_ptr<Recording> recording)
      : recording_(recording.release()) {}
  ~GuardedRecording() override {
    if (generation_ == fork_generation()) delete recording_;
  }

  void replay() override {
    if (generation_ != fork_generation()) refuse_child();
    recording_->replay();
  }

 private:
  Recording* const recording_;
  const unsigned generation_ = fork_generation();
};

class ForkGuard final : public Device {
 public:
  explicit ForkGuard(std::unique_ptr<Device> device) : device_(device.release()) {}
  ~ForkGuard() override {
    if (ours()) delete device_;
  }

  void* allocate(size_t bytes) override { return usable().allocate(bytes); }
  void release(void* memory) noexcept override {
    if (ours()) device_->release(memory);
  }
  void upload(const void* source, ak_address destination, size_t bytes) override {
    usable().upload(source, destination, bytes);
  }
  void upload_aside(const void* source, ak_address destination, size_t bytes) override {
    usable().upload_aside(source, destination, bytes);
  }

  void download(ak_address source, void* destination, size_t bytes) override {
    usable().download(source, destination, bytes);
  }
  void check_memory(const char* name, void* memory, uint64_t end) override {
    usable().check_memory(name, memory, end);
  }
  void load(const ak_kernel& kernel, const GpuLaunch& launch) override {
    usable().load(kernel, launch);
  }
  void launch(const ak_kernel& kernel, const GpuLaunch& launch) override {
    usable().launch(kernel, launch);
  }
  void synchronize() override { usable().synchronize(); }
  ak_handles handles() const noexcept override { return device_->handles(); }
  QueueState queue_state() noexcept override {
    return ours() ? device_->queue_state() : QueueState::kOrdered;
  }
  std::unique_ptr<Recording> record(const std::function<Branches()>& prepare) override {
    std::unique_ptr<Recording> recording = usable().record(prepare);
    return recording != nullptr ? std::make_unique<GuardedRecording>(std::move(recording))
                                : nullptr;
  }
  std::unique_ptr<Device> on_queue(void* queue) override {
    return guarded_against_fork(usable().on_queue(queue));
  }

 private:
  bool ours() const { return generation_ == fork_generation(); }
  Device& usable() const {
    if (!ours()) refuse_child();
    return *device_;
  }

  Device* const device_;
  const unsigned generation_ = fork_generation();
};

}  // namespace

std::unique_ptr<Driver> load_unless_inherited(ak_backend backend,
                                              std::unique_ptr<Driver> (*load)()) {
  // By back end: one more than the generation that loaded it, or 0.
  static std::array<std::atomic<unsigned>, kMostBackends> loaders;
  const unsigned self = fork_generation() + 1;
  const unsigned loader = loaders[backend];
  if (loader != 0 && loader != self) refuse_child();
  std::unique_ptr<Driver> driver = load();
  loaders[backend] = self;
  return driver;
}

std::unique_ptr<Device> guarded_against_fork(std::unique_ptr<Device> device) {
  return std::make_unique<ForkGuard>(std::move(device));
}

}  // namespace autokernel::runtime
