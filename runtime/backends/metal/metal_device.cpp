#include "runtime/backends/metal/metal_device.h"

#include <cstring>

#include "runtime/backends/metal/command_queue.h"
#include "runtime/backends/metal/pipelines.h"
#include "runtime/core/memory_space.h"

namespace autokernel::runtime::metal {
namespace {

// On macOS a blit moves whole words.
constexpr size_t kWord = 4;

constexpr size_t kMostScalarBytes = 4096;  // For setBytes:.
constexpr size_t kGroupMemoryUnit = 16;

// What all queues of one device have in common.
struct Shared {
  Shared(std::shared_ptr<const Api> messages, Id handle, const DeviceSettings& settings)
      : api(std::move(messages)),
        device(api->retained(handle)),
        pipelines(*api, handle, settings) {}

  std::shared_ptr<const Api> api;
  Owned device;
  Pipelines pipelines;
};

// Halide's kernels take their scalars as one struct at index 0, and their buffers after it.
struct Scalars {
  Scalars(const ak_kernel& kernel, const GpuLaunch& launch) {
    for (size_t i = 0; launch.sizes[i] != 0; ++i) {
      if (launch.is_buffer[i] != 0) continue;
      const size_t start = round_up(size, launch.sizes[i]);
      size = start + launch.sizes[i];
      if (size > kMostScalarBytes) {
        fail(AK_UNSUPPORTED, kernel.name, " has over ", kMostScalarBytes, " bytes of scalars");
      }
      std::memcpy(&bytes[start], launch.arguments[i], launch.sizes[i]);
    }
    size = round_up(size, kWord);
  }

  std::array<char, kMostScalarBytes> bytes;
  size_t size = 0;
};

Size size_of(const std::array<int32_t, 3>& extents) {
  return {static_cast<Count>(extents[0]), static_cast<Count>(extents[1]),
          static_cast<Count>(extents[2])};
}

// One GPU may have several MTLDevice objects, when a debugging layer wraps it.
bool same_device(const Api& api, Id a, Id b) {
  return a == b || api.registry_id(a) == api.registry_id(b);
}

class MetalDevice final : public Device {
 public:
  MetalDevice(std::shared_ptr<Shared> shared, Owned queue, bool borrowed)
      : shared_(std::move(shared)),
        api_(*shared_->api),
        queue_(api_, std::move(queue)),
        borrowed_(borrowed) {}

  // Committed work keeps its objects alive, but on our own queue nobody else could wait for it.
  ~MetalDevice() override {
    std::array<char, AK_MESSAGE_SIZE> ignored;
    if (!borrowed_) capture(ignored.data(), [&] { queue_.finish(); });
  }

  // A discrete GPU would reach shared memory across the bus.
  void* allocate(size_t bytes) override {
    const bool unified = api_.has_unified_memory(device()) != 0;
    return new_buffer(round_up(bytes, kWord), unified ? Storage::kShared : Storage::kPrivate)
        .release();
  }

  // Command buffers retain what they use.
  void release(void* memory) noexcept override {
    const Api::Pool pool(api_);
    api_.adopted(memory).reset();
  }

  void upload(const void* source, ak_address destination, size_t bytes) override {
    if (is_shared(destination.data)) {
      std::memcpy(settled(destination), source, bytes);
      return;
    }
    const Words words = words_around(destination, bytes);
    const Owned staging = new_buffer(words.bytes, Storage::kShared);
    if (words.bytes != bytes) blit(words.start, {staging.get(), 0}, words.bytes);
    std::memcpy(settled({staging.get(), destination.byte_offset % kWord}), source, bytes);
    blit({staging.get(), 0}, words.start, words.bytes);
    queue_.finish();
  }

  void download(ak_address source, void* destination, size_t bytes) override {
    Owned staging = api_.adopted(nullptr);
    if (!is_shared(source.data)) {
      const Words words = words_around(source, bytes);
      staging = new_buffer(words.bytes, Storage::kShared);
      blit(words.start, {staging.get(), 0}, words.bytes);
      source = {staging.get(), source.byte_offset % kWord};
    }
    std::memcpy(destination, settled(source), bytes);
  }

  void check_memory(const char* name, void* memory, uint64_t end) override {
    const Api::Pool pool(api_);
    api_.require_kind(memory, api_.contents.selector(), name, "MTLBuffer");
    if (!same_device(api_, api_.device(memory), device())) {
      reject(name, " belongs to another Metal device");
    }
    if (api_.hazard_tracking(memory) == kUntracked) {
      reject(name, " is an untracked MTLBuffer, so Metal would not order the work on it");
    }
    const Count size = api_.length(memory);
    if (end > size) reject(name, " ends at byte ", end, " of a buffer of ", size, " bytes");
  }

  void load(const ak_kernel& kernel, const GpuLaunch& launch) override {
    require_group_size(kernel, launch,
                       shared_->pipelines.get(kernel, launch.function).max_group_size);
  }

  void launch(const ak_kernel& kernel, const GpuLaunch& launch) override {
    Id state = shared_->pipelines.get(kernel, launch.function).state.get();
    const Scalars scalars(kernel, launch);
    queue_.submit(kernel.name, api_.compute_encoder, [&](Id encoder) {
      api_.set_pipeline(encoder, state);
      Count index = 0;
      if (scalars.size > 0) api_.set_bytes(encoder, scalars.bytes.data(), scalars.size, index++);
      // Kernels add a view's offset themselves, so it needs no alignment.
      for (size_t i = 0; launch.sizes[i] != 0; ++i) {
        if (launch.is_buffer[i] == 0) continue;
        const auto* buffer = static_cast<const KernelBuffer*>(launch.arguments[i]);
        api_.set_buffer(encoder, reinterpret_cast<Id>(buffer->device), 0, index++);
      }
      // Every kernel declares this argument, and Metal takes a length of 0 as none.
      api_.set_group_memory(encoder, round_up(std::max(launch.shared_bytes, 1), kGroupMemoryUnit),
                            0);
      api_.dispatch(encoder, size_of(launch.grid), size_of(launch.group));
    });
  }

  void synchronize() override { queue_.finish(); }

  ak_handles handles() const noexcept override {
    return {sizeof(ak_handles), device(), queue_.handle()};
  }

  std::unique_ptr<Device> on_queue(void* queue) override {
    if (queue == nullptr) reject("the Metal queue is null");
    device_of(api_, {sizeof(ak_handles), device(), queue});
    return std::make_unique<MetalDevice>(shared_, api_.retained(queue), true);
  }

 private:
  struct Words {
    ak_address start;
    size_t bytes;
  };

  Id device() const { return shared_->device.get(); }
  bool is_shared(Id buffer) const { return api_.storage(buffer) == Storage::kShared; }

  Owned new_buffer(size_t bytes, Storage storage) const {
    const Api::Pool pool(api_);
    if (const Count limit = api_.largest_buffer(device()); bytes > limit) {
      fail(AK_OUT_OF_MEMORY, "a buffer of ", bytes, " bytes is past the device's limit of ", limit);
    }
    Owned buffer = api_.adopted(api_.new_buffer(device(), bytes, options_for(storage)));
    if (!buffer) fail(AK_OUT_OF_MEMORY, "Metal has no memory left for ", bytes, " bytes");
    return buffer;
  }

  // A place in a shared buffer, once the GPU has done with it.
  char* settled(ak_address address) {
    queue_.finish();
    const Api::Pool pool(api_);
    return static_cast<char*>(api_.contents(address.data)) + address.byte_offset;
  }

  Words words_around(ak_address address, size_t bytes) const {
    const size_t start = address.byte_offset / kWord * kWord;
    const size_t end = round_up(address.byte_offset + bytes, kWord);
    if (end > api_.length(address.data)) {
      fail(AK_UNSUPPORTED, "cannot copy the last bytes of an MTLBuffer that is not shared, unless ",
           "its length is a multiple of ", kWord);
    }
    return {{address.data, start}, end - start};
  }

  void blit(ak_address source, ak_address destination, size_t bytes) {
    queue_.submit("a copy", api_.blit_encoder, [&](Id encoder) {
      api_.copy(encoder, source.data, source.byte_offset, destination.data, destination.byte_offset,
                bytes);
    });
  }

  const std::shared_ptr<Shared> shared_;
  const Api& api_;
  CommandQueue queue_;
  const bool borrowed_;
};

}  // namespace

Id device_of(const Api& api, const ak_handles& handles) {
  if (handles.context != nullptr) {
    api.require_kind(handles.context, api.new_queue.selector(), "the device", "MTLDevice");
  }
  if (handles.queue == nullptr) return handles.context;
  api.require_kind(handles.queue, api.command_buffer.selector(), "the queue", "MTLCommandQueue");
  Id owner = api.device(handles.queue);
  if (handles.context != nullptr && !same_device(api, owner, handles.context)) {
    reject("the queue belongs to another Metal device");
  }
  return owner;
}

std::unique_ptr<Device> open_device(const std::shared_ptr<const Api>& api, Id device,
                                    const DeviceSettings& settings) {
  const Api::Pool pool(*api);
  const ak_handles lent = settings.borrowed != nullptr ? *settings.borrowed : ak_handles{};
  if (Id theirs = device_of(*api, lent)) device = theirs;
  Owned queue =
      lent.queue != nullptr ? api->retained(lent.queue) : api->adopted(api->new_queue(device));
  if (!queue) fail(AK_DEVICE_ERROR, "Metal gave no command queue");
  return std::make_unique<MetalDevice>(std::make_shared<Shared>(api, device, settings),
                                       std::move(queue), lent.queue != nullptr);
}

}  // namespace autokernel::runtime::metal
