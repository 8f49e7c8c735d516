#include "cuda/cuda_device.h"

namespace autokernel::runtime::cuda {
namespace {

class CudaDevice final : public Device {
 public:
  CudaDevice(std::shared_ptr<DriverContext> context, std::optional<Handle> borrowed)
      : context_(std::move(context)),
        api_(context_->api()),
        owns_stream_(!borrowed),
        stream_(borrowed.value_or(nullptr)) {
    if (owns_stream_) {
      context_->enter(
          [&] { api_.check(api_.stream_create(&stream_, kStreamNonBlocking), "cuStreamCreate"); });
      return;
    }
    Handle owner = owner_of_stream(api_, stream_);
    if (owner != nullptr && owner != context_->handle()) {
      reject("the stream belongs to another CUDA context");
    }
    context_->note_borrowed_stream();
  }

  ~CudaDevice() override {
    if (!owns_stream_) return;
    context_->enter_quietly([&] {
      api_.stream_synchronize(stream_);
      api_.stream_destroy(stream_);
    });
  }

  void* allocate(size_t bytes) override {
    Pointer memory = 0;
    context_->enter([&] {
      const RelaxedCapture relaxed(api_);
      api_.check(api_.allocate(&memory, bytes), "cuMemAlloc");
    });
    return reinterpret_cast<void*>(memory);
  }

  void release(void* memory) noexcept override {
    context_->enter_quietly([&] {
      api_.stream_synchronize(stream_);  // Enqueued work may still use it.
      api_.free(reinterpret_cast<Pointer>(memory));
    });
  }

  void upload(const void* source, ak_address destination, size_t bytes) override {
    context_->enter([&] {
      api_.check(api_.upload(position_of(kDLCUDA, destination), source, bytes, stream_),
                 "cuMemcpyHtoDAsync");
      wait();
    });
  }

  void download(ak_address source, void* destination, size_t bytes) override {
    context_->enter([&] {
      api_.check(api_.download(destination, position_of(kDLCUDA, source), bytes, stream_),
                 "cuMemcpyDtoHAsync");
      wait();
    });
  }

  void load(const ak_kernel& kernel, const GpuLaunch& launch) override {
    context_->enter([&] {
      require_group_size(kernel, launch,
                         context_->function(kernel, launch.function).max_group_size);
    });
  }

  void launch(const ak_kernel& kernel, const GpuLaunch& launch) override {
    // The generated array is this launch's own, so buffers are replaced where they stand.
    for (size_t i = 0; launch.sizes[i] != 0; ++i) {
      if (launch.is_buffer[i] == 0) continue;
      launch.arguments[i] = &static_cast<KernelBuffer*>(launch.arguments[i])->device;
    }
    context_->enter([&] {
      api_.check(
          api_.launch(context_->function(kernel, launch.function).handle, launch.grid[0],
                      launch.grid[1], launch.grid[2], launch.group[0], launch.group[1],
                      launch.group[2], launch.shared_bytes, stream_, launch.arguments, nullptr),
          "cuLaunchKernel", kernel.name);
    });
  }

  void synchronize() override {
    context_->enter([&] { wait(); });
  }

  ak_handles handles() const noexcept override {
    return {sizeof(ak_handles), context_->handle(), stream_};
  }

  QueueState queue_state() noexcept override {
    int status = 0;
    context_->enter_quietly([&] {
      // The default stream reports this error while a stream that it would wait for is capturing.
      if (api_.stream_capturing(stream_, &status) == kCaptureImplicit) status = 1;
    });
    if (status != 0) return QueueState::kCapturing;
    return reinterpret_cast<uintptr_t>(stream_) == kStreamPerThread ? QueueState::kOrderedPerThread
                                                                    : QueueState::kOrdered;
  }

  std::unique_ptr<Device> on_queue(void* queue) override { return make_device(context_, queue); }

 private:
  void wait() { api_.check(api_.stream_synchronize(stream_), "cuStreamSynchronize"); }

  const std::shared_ptr<DriverContext> context_;
  const Api& api_;
  const bool owns_stream_;
  Handle stream_;
};

}  // namespace

Handle owner_of_stream(const Api& api, Handle stream) {
  Handle context = nullptr;
  if (reinterpret_cast<uintptr_t>(stream) > kStreamPerThread) {
    api.check(api.stream_context(stream, &context), "cuStreamGetCtx");
  }
  return context;
}

std::unique_ptr<Device> make_device(std::shared_ptr<DriverContext> context,
                                    std::optional<Handle> borrowed) {
  return std::make_unique<CudaDevice>(std::move(context), borrowed);
}

}  // namespace autokernel::runtime::cuda
