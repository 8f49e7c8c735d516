#include "runtime/backends/cuda/cuda_device.h"

#include <algorithm>

#include "runtime/backends/cuda/graph.h"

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

  void upload_aside(const void* source, ak_address destination, size_t bytes) override {
    context_->enter([&] {
      const RelaxedCapture relaxed(api_);
      CudaDevice(context_, std::nullopt).upload(source, destination, bytes);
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
    size_t count = 0;
    for (; launch.sizes[count] != 0; ++count) {
      if (launch.is_buffer[count] == 0) continue;
      launch.arguments[count] = &static_cast<KernelBuffer*>(launch.arguments[count])->device;
    }
    context_->enter([&] {
      if (launch.map_count == 0) return enqueue(kernel, launch, launch.arguments);
      std::array<TensorMap, kMostTileMaps> maps;
      std::array<void*, 256> arguments;
      if (count + kMostTileMaps > arguments.size())
        fail(AK_INTERNAL_ERROR, kernel.name, " has too many arguments");
      std::copy_n(launch.arguments, count, arguments.begin());
      for (int i = 0; i < launch.map_count; ++i) {
        encode(launch.maps[i], maps[i]);
        arguments[count + i] = &maps[i];
      }
      enqueue(kernel, launch, arguments.data());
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

  std::unique_ptr<Recording> record(const std::function<Branches()>& prepare) override {
    return record_graph(context_, stream_, prepare());
  }

  std::unique_ptr<Device> on_queue(void* queue) override { return make_device(context_, queue); }

 private:
  void enqueue(const ak_kernel& kernel, const GpuLaunch& launch, void** arguments) {
    const DriverContext::Function& function = context_->function(kernel, launch.function);
    const LaunchAttribute early;
    LaunchConfig how{{}, {}, static_cast<unsigned>(launch.shared_bytes), stream_, &early, 1};
    std::copy(launch.grid.begin(), launch.grid.end(), how.grid);
    std::copy(launch.group.begin(), launch.group.end(), how.group);
    api_.check(function.starts_early
                   ? api_.launch_with(&how, function.handle, arguments, nullptr)
                   : api_.launch(function.handle, how.grid[0], how.grid[1], how.grid[2],
                                 how.group[0], how.group[1], how.group[2], how.shared_bytes,
                                 stream_, arguments, nullptr),
               "cuLaunchKernel", kernel.name);
  }

  void encode(const TileMap& tiles, TensorMap& map) const {
    const uint32_t bytes = tiles.buffer->dtype.bits / 8;
    std::array<int, 4> order{tiles.dense_axis, 1 - tiles.dense_axis, 2, 3};
    if (tiles.row_axis == 3) order = {0, 3, 1, 2};

    std::array<uint64_t, 4> extents{};
    std::array<uint64_t, 4> strides{};
    for (size_t i = 0; i < order.size(); ++i) {
      const KernelDimension& axis = tiles.buffer->dimensions[order[i]];
      extents[i] = axis.extent;
      strides[i] = axis.extent > 1 ? uint64_t{bytes} * axis.stride : kWideAlignment;
    }
    const int unsigned_type = static_cast<int>(bytes / 2);  // 0, 1 and 2 are 8, 16 and 32 bits.
    void* const start = reinterpret_cast<void*>(tiles.buffer->device);
    const std::array<uint32_t, 4> box{tiles.row_bytes / bytes, static_cast<uint32_t>(tiles.rows), 1,
                                      1};
    const int swizzle = tiles.row_bytes == 64 ? kSwizzle64Bytes : kSwizzle128Bytes;
    const auto& [across, down] = tiles.windows;
    const std::array<uint32_t, 4> steps{1, static_cast<uint32_t>(std::max(across.stride, 1)),
                                        static_cast<uint32_t>(std::max(down.stride, 1)), 1};
    if (across.stride == 0) {
      return api_.check(
          api_.encode_tensor_map(&map, unsigned_type, 4, start, extents.data(), &strides[1],
                                 box.data(), steps.data(), 0, swizzle, kPromote128Bytes, 0),
          "cuTensorMapEncodeTiled");
    }
    const std::array lower{across.first, down.first}, upper{across.past_last, down.past_last};
    api_.check(api_.encode_im2col_map(&map, unsigned_type, 4, start, extents.data(), &strides[1],
                                      lower.data(), upper.data(), box[0], box[1], steps.data(), 0,
                                      swizzle, kPromote128Bytes, 0),
               "cuTensorMapEncodeIm2col");
  }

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
