#include "src/adapters/onnxruntime/cuda_memory.h"

namespace autokernel::onnx {
namespace {

constexpr uint32_t kNvidia = 0x10de;

class Transfer : public OrtDataTransferImpl {
 public:
  explicit Transfer(const CudaAllocators& gpus) : OrtDataTransferImpl{}, gpus_(gpus) {
    ort_version_supported = ORT_API_VERSION;
    Release = [](OrtDataTransferImpl* self) noexcept { delete static_cast<Transfer*>(self); };
    CanCopy = [](const OrtDataTransferImpl* self, const OrtMemoryDevice* from,
                 const OrtMemoryDevice* to) noexcept {
      bool can = false;
      std::array<char, AK_MESSAGE_SIZE> ignored;
      capture(ignored.data(),
              [&] { can = static_cast<const Transfer*>(self)->can_copy(from, to); });
      return can;
    };
    CopyTensors = [](OrtDataTransferImpl* self, const OrtValue** from, OrtValue** to,
                     OrtSyncStream**, size_t count) noexcept {
      return status_of([&] {
        for (size_t i = 0; i < count; ++i) static_cast<Transfer*>(self)->copy(from[i], to[i]);
      });
    };
  }

 private:
  static bool is_host(const OrtMemoryDevice* place) {
    return Ort::GetEpApi().MemoryDevice_GetDeviceType(place) == OrtMemoryInfoDeviceType_CPU ||
           Ort::GetEpApi().MemoryDevice_GetMemoryType(place) == OrtDeviceMemoryType_HOST_ACCESSIBLE;
  }

  CudaAllocator* gpu_of(const OrtMemoryDevice* place) const {
    const OrtEpApi& api = Ort::GetEpApi();
    const uint32_t vendor = api.MemoryDevice_GetVendorId(place);
    if (is_host(place) || api.MemoryDevice_GetDeviceType(place) != OrtMemoryInfoDeviceType_GPU ||
        (vendor != kNvidia && vendor != 0))
      return nullptr;
    for (const auto& gpu : gpus_) {
      if (static_cast<uint32_t>(gpu->index()) == api.MemoryDevice_GetDeviceId(place))
        return gpu.get();
    }
    return nullptr;
  }

  bool can_copy(const OrtMemoryDevice* from, const OrtMemoryDevice* to) const {
    const auto is_usable = [&](const OrtMemoryDevice* place) {
      return is_host(place) || gpu_of(place) != nullptr;
    };
    return is_usable(from) && is_usable(to) && !(is_host(from) && is_host(to));
  }

  // As bytes, since ONNX Runtime has types that we lack.
  void copy(const OrtValue* from, OrtValue* to) const {
    const auto bytes = static_cast<int64_t>(Ort::ConstValue(from).GetTensorSizeInBytes());
    const auto side = [&](const OrtValue* value) {
      CudaAllocator* gpu = gpu_of(Ort::GetEpApi().Value_GetMemoryDevice(value));
      const void* data = Ort::ConstValue(value).GetTensorRawData();
      return std::pair(gpu, gpu != nullptr ? gpu->context().wrap(data, AK_U8, {bytes})
                                           : Tensor(data, AK_U8, {bytes}));
    };
    const auto [reader, source] = side(from);
    const auto [writer, destination] = side(to);
    for (CudaAllocator* gpu : {reader, writer}) {
      if (gpu != nullptr) gpu->wait_for_streams();
    }
    const Context context = (writer != nullptr ? writer : reader)->context();
    if (reader != nullptr && writer != nullptr && reader != writer) {
      std::vector<uint8_t> between(bytes);
      reader->context().copy(source, Tensor(between.data(), {bytes}));
      return context.copy(Tensor(between.data(), {bytes}), destination);
    }
    if (on_host(source) || on_host(destination)) return context.copy(source, destination);
    strided_copy(context, source, destination);
    context.synchronize();
  }

  const CudaAllocators& gpus_;
};

}  // namespace

CudaAllocator::CudaAllocator(int32_t index, uint32_t vendor)
    : OrtAllocator{},
      index_(index),
      info_("Cuda", OrtMemoryInfoDeviceType_GPU, vendor, index, OrtDeviceMemoryType_DEFAULT, 0,
            OrtDeviceAllocator) {
  version = ORT_API_VERSION;
  Alloc = [](OrtAllocator* self, size_t bytes) {
    void* memory = nullptr;
    std::array<char, AK_MESSAGE_SIZE> ignored;
    capture(ignored.data(), [&] { memory = static_cast<CudaAllocator*>(self)->allocate(bytes); });
    return memory;
  };
  Free = [](OrtAllocator* self, void* memory) {
    std::array<char, AK_MESSAGE_SIZE> ignored;
    capture(ignored.data(), [&] { static_cast<CudaAllocator*>(self)->release(memory); });
  };
  Info = [](const OrtAllocator* self) { return static_cast<const CudaAllocator*>(self)->info(); };
}

Context CudaAllocator::context() {
  const std::lock_guard lock(mutex_);
  if (!context_) {
    const std::string name = concat(index_);
    const ak_handles default_stream{sizeof(ak_handles), nullptr, nullptr};
    ContextOptions options(AK_BACKEND_CUDA, AK_FALLBACK_NEVER);
    options.device = name.c_str();
    options.borrow = &default_stream;
    context_.emplace(options);
  }
  return *context_;
}

std::shared_ptr<Context> CudaAllocator::copy_after(void* stream) {
  auto waiter = std::make_shared<Context>(context().on_queue(stream));
  const std::lock_guard lock(mutex_);
  const auto has_ended = [](const std::weak_ptr<Context>& each) { return each.expired(); };
  streams_.erase(std::remove_if(streams_.begin(), streams_.end(), has_ended), streams_.end());
  streams_.push_back(waiter);
  return waiter;
}

void CudaAllocator::wait_for_streams() {
  std::unique_lock lock(mutex_);
  const std::vector<std::weak_ptr<Context>> streams = streams_;
  lock.unlock();
  for (const std::weak_ptr<Context>& each : streams) {
    const std::shared_ptr<Context> stream = each.lock();
    const ak_status status = stream ? ak_synchronize(stream->get()) : AK_OK;
    // A stream that is being captured runs nothing, and cannot be waited for.
    if (status != AK_UNSUPPORTED) check(status);
  }
}

void* CudaAllocator::allocate(size_t bytes) {
  // Four sizes to an octave, so that changing shapes meet the same few.
  int64_t step = 64;
  const auto wanted = static_cast<int64_t>(bytes / sizeof(float) + 1);
  while (8 * step < wanted) step *= 2;
  const int64_t floats = (wanted + step - 1) / step * step;
  const std::lock_guard lock(mutex_);
  if (idle_.count(floats) == 0) {
    while (idle_floats_ > 2 * most_lent_floats_) idle_floats_ -= idle_.extract(idle_.begin()).key();
    try {
      idle_.emplace(floats, DeviceTensor(context(), AK_F32, Shape{floats}));
    } catch (const Error&) {
      idle_.clear();
      idle_floats_ = 0;
      idle_.emplace(floats, DeviceTensor(context(), AK_F32, Shape{floats}));
    }
    idle_floats_ += floats;
  }
  auto block = idle_.extract(floats);
  idle_floats_ -= floats;
  most_lent_floats_ = std::max(most_lent_floats_, lent_floats_ += floats);
  void* memory = block.mapped().data;
  lent_.emplace(memory, std::move(block.mapped()));
  return memory;
}

void CudaAllocator::release(void* memory) {
  const std::lock_guard lock(mutex_);
  auto block = lent_.extract(memory);
  if (!block) return;
  const int64_t floats = block.mapped().shape[0];
  lent_floats_ -= floats;
  idle_.emplace(floats, std::move(block.mapped()));
  idle_floats_ += floats;
}

CudaAllocators cuda_allocators(bool names_vendor) {
  CudaAllocators gpus;
  for (const ak_device_info& device : devices()) {
    if (device.backend == AK_BACKEND_CUDA && device.unavailable_reason[0] == '\0')
      gpus.push_back(std::make_unique<CudaAllocator>(device.index, names_vendor ? kNvidia : 0));
  }
  return gpus;
}

OrtDataTransferImpl* new_cuda_transfer(const CudaAllocators& gpus) { return new Transfer(gpus); }

}  // namespace autokernel::onnx
