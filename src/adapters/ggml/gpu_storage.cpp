#include "src/adapters/ggml/storage.h"

namespace autokernel::ggml {
namespace {

// ggml adds offsets to a buffer's address, and OpenCL's memory has none. So each buffer gets a
// range of its own, above any that a process can map.
char* unused_addresses(size_t bytes) {
  static std::atomic<uintptr_t> next{uintptr_t{1} << 62};
  return reinterpret_cast<char*>(next.fetch_add(GGML_PAD(bytes, kAlignment) + kAlignment));
}

class GpuStorage final : public Storage {
 public:
  GpuStorage(Device& device, size_t bytes)
      : device_(device),
        bytes_(bytes),
        memory_(device.context(), AK_I32, {static_cast<int64_t>(bytes / 4 + 1)}),
        base_(unused_addresses(bytes)) {
    device_.bytes_held += bytes_;
  }
  GpuStorage(const GpuStorage&) = delete;
  GpuStorage& operator=(const GpuStorage&) = delete;
  ~GpuStorage() override { device_.bytes_held -= bytes_; }

  void* base() const override { return base_; }

  Tensor located(const Tensor& view) const override {
    Tensor result = view;
    result.byte_offset += static_cast<char*>(view.data) - base_;
    result.data = memory_.data, result.device = memory_.device;
    return result;
  }

  void write(void* address, const void* source, size_t size) override {
    in_pieces(address, source, size,
              [&](const Tensor& own, const Tensor& host) { device_.context().copy(host, own); });
  }

  void read(const void* address, void* destination, size_t size) override {
    in_pieces(address, destination, size,
              [&](const Tensor& own, const Tensor& host) { device_.context().copy(own, host); });
  }

  // GPUs read the form that the CPU packs.
  Tensor pack(const Tensor& blocks, const char* encoding, void* address, size_t size) override {
    const PackedWeights weights(host(), ak_gguf_matmul_op(), blocks,
                                {string_attribute("encoding", encoding)});
    Tensor described = weights.tensor();
    write(address, std::exchange(described.data, address), size);
    return described;
  }

  const Context& host() override {
    return host_ ? *host_ : host_.emplace(ContextOptions(AK_BACKEND_CPU));
  }

 private:
  // Each is within the limit of elements.
  template <class Copy>
  void in_pieces(const void* address, const void* host, size_t size, Copy&& copy) const {
    constexpr size_t kPiece = size_t{1} << 30;
    for (size_t done = 0; done < size; done += kPiece) {
      const auto piece = [&](const void* start) {
        return Tensor(static_cast<const char*>(start) + done, AK_U8,
                      {static_cast<int64_t>(std::min(kPiece, size - done))});
      };
      copy(located(piece(address)), piece(host));
    }
  }

  Device& device_;
  size_t bytes_;
  DeviceTensor memory_;
  char* base_;
  std::optional<Context> host_;
};

}  // namespace

std::unique_ptr<Storage> gpu_storage(Device& device, size_t bytes) {
  return std::make_unique<GpuStorage>(device, bytes);
}

}  // namespace autokernel::ggml
