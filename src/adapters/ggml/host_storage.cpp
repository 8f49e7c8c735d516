#include <sys/mman.h>

#include "src/adapters/ggml/storage.h"

namespace autokernel::ggml {
namespace {

// Kernels stream through it, and with small pages they wait for the page tables.
class Pages {
 public:
  explicit Pages(size_t bytes)
      : bytes_(bytes),
        data_(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (data_ == MAP_FAILED) fail(AK_OUT_OF_MEMORY, "no memory is left for ", bytes, " bytes");
#ifdef MADV_HUGEPAGE
    madvise(data_, bytes, MADV_HUGEPAGE);
#endif
  }
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages() { munmap(data_, bytes_); }

  void* data() const { return data_; }

 private:
  size_t bytes_;
  void* data_;
};

class HostStorage final : public Storage {
 public:
  explicit HostStorage(size_t bytes) : pages_(bytes) {}

  void* base() const override { return pages_.data(); }
  Tensor located(const Tensor& view) const override { return view; }

  void write(void* address, const void* source, size_t size) override {
    std::memcpy(address, source, size);
  }
  void read(const void* address, void* destination, size_t size) override {
    std::memcpy(destination, address, size);
  }

  Tensor pack(const Tensor& blocks, const char* encoding, void* address, size_t size) override {
    const Context& packer = host();
    weights_.erase(address);
    place_ = address, room_ = size;
    PackedWeights weights(packer, ak_gguf_matmul_op(), blocks,
                          {string_attribute("encoding", encoding)});
    place_ = nullptr;
    return weights_.emplace(address, std::move(weights)).first->second.tensor();
  }

  // Its allocator gives a matrix its place.
  const Context& host() override {
    if (context_) return *context_;
    const ak_allocator allocator{
        sizeof allocator,
        [](void* user, size_t bytes, size_t alignment) {
          auto& self = *static_cast<HostStorage*>(user);
          if (self.place_ != nullptr && bytes == self.room_)
            return std::exchange(self.place_, nullptr);
          void* other = std::aligned_alloc(alignment, GGML_PAD(bytes, alignment));
          self.others_.push_back(other);
          return other;
        },
        [](void* user, void* memory) {
          std::vector<void*>& others = static_cast<HostStorage*>(user)->others_;
          const auto found = std::find(others.begin(), others.end(), memory);
          if (found == others.end()) return;
          std::free(memory);
          others.erase(found);
        },
        this};
    ContextOptions options(AK_BACKEND_CPU);
    options.host_allocator = &allocator;
    return context_.emplace(options);
  }

 private:
  Pages pages_;
  void* place_ = nullptr;  // Of the matrix that is being packed.
  size_t room_ = 0;
  std::vector<void*> others_;
  std::optional<Context> context_;
  std::map<const void*, PackedWeights> weights_;
};

}  // namespace

std::unique_ptr<Storage> host_storage(size_t bytes) { return std::make_unique<HostStorage>(bytes); }

}  // namespace autokernel::ggml
