#include "src/adapters/ggml/buffers.h"

#include <sys/mman.h>

#include <atomic>
#include <map>
#include <mutex>

namespace autokernel::ggml {
namespace {

constexpr size_t kAlignment = 256;
constexpr int64_t kPanelRows = 16;

std::atomic<uint64_t> generation{0};

bool is_packable(const ggml_tensor& tensor) {
  return encoding_of(tensor.type) != nullptr && tensor.ne[2] * tensor.ne[3] == 1 &&
         ggml_is_contiguous(&tensor) && !ggml_is_empty(&tensor) && fits_when_packed(tensor);
}

size_t packed_bytes(const ggml_tensor& tensor) {
  return is_packable(tensor) ? GGML_PAD(tensor.ne[1], kPanelRows) * tensor.nb[1]
                             : ggml_nbytes(&tensor);
}

Tensor blocks_at(const void* data, const ggml_tensor& matrix) {
  Tensor blocks(data, AK_U8,
                {matrix.ne[1], matrix.ne[0] / ggml_blck_size(matrix.type),
                 static_cast<int64_t>(ggml_type_size(matrix.type))});
  blocks.strides[0] = static_cast<int64_t>(matrix.nb[1]);
  return blocks;
}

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

// Each matrix is packed into the place that ggml has given it.
class Storage {
 public:
  explicit Storage(size_t bytes) : pages_(bytes) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage() { forget(); }

  static Storage& of(ggml_backend_buffer_t buffer) {
    return *static_cast<Storage*>(buffer->context);
  }

  void* base() const { return pages_.data(); }

  void forget() {
    const std::lock_guard lock(mutex_);
    packed_.clear();
    ++generation;
  }

  Tensor weights(const ggml_tensor& matrix) {
    const std::lock_guard lock(mutex_);
    const auto found = packed_.find(matrix.data);
    return found != packed_.end() ? found->second.tensor() : blocks_at(matrix.data, matrix);
  }

  void pack(const ggml_tensor& matrix, const void* bytes) {
    const Context& packer = context();
    const std::lock_guard lock(mutex_);
    packed_.erase(matrix.data);
    ++generation;
    place_ = matrix.data, room_ = packed_bytes(matrix);
    packed_.emplace(matrix.data,
                    PackedWeights(packer, ak_gguf_matmul_op(), blocks_at(bytes, matrix),
                                  {string_attribute("encoding", encoding_of(matrix.type))}));
    place_ = nullptr;
  }

  std::vector<char> unpacked(const ggml_tensor& matrix) {
    std::vector<char> bytes(ggml_nbytes(&matrix));
    gguf_unpack(context(), weights(matrix), encoding_of(matrix.type),
                blocks_at(bytes.data(), matrix));
    return bytes;
  }

 private:
  const Context& context() {
    const std::lock_guard lock(mutex_);
    if (context_) return *context_;
    const ak_allocator allocator{
        sizeof allocator,
        [](void* user, size_t bytes, size_t alignment) {
          auto& self = *static_cast<Storage*>(user);
          if (self.place_ != nullptr && bytes == self.room_)
            return std::exchange(self.place_, nullptr);
          void* other = std::aligned_alloc(alignment, GGML_PAD(bytes, alignment));
          self.others_.push_back(other);
          return other;
        },
        [](void* user, void* memory) {
          std::vector<void*>& others = static_cast<Storage*>(user)->others_;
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

  Pages pages_;
  std::mutex mutex_;
  void* place_ = nullptr;  // Of the matrix that is being packed.
  size_t room_ = 0;
  std::vector<void*> others_;
  std::optional<Context> context_;
  std::map<const void*, PackedWeights> packed_;
};

// ggml gives these functions no way to fail.
template <class Work>
void or_abort(Work&& work) {
  try {
    work();
  } catch (const std::exception& error) {
    GGML_ABORT("%s: %s", kName, error.what());
  }
}

void write(ggml_backend_buffer_t buffer, ggml_tensor* tensor, const void* source, size_t offset,
           size_t size) {
  if (!is_packed(*tensor))
    return void(std::memcpy(static_cast<char*>(tensor->data) + offset, source, size));
  or_abort([&] {
    const ggml_tensor& matrix = whole_of(*tensor);
    if (size == ggml_nbytes(&matrix)) return Storage::of(buffer).pack(matrix, source);
    std::vector<char> bytes = Storage::of(buffer).unpacked(matrix);
    std::memcpy(&bytes[tensor->view_offs + offset], source, size);
    Storage::of(buffer).pack(matrix, bytes.data());
  });
}

void read(ggml_backend_buffer_t buffer, const ggml_tensor* tensor, void* destination, size_t offset,
          size_t size) {
  if (!is_packed(*tensor))
    return void(std::memcpy(destination, static_cast<char*>(tensor->data) + offset, size));
  or_abort([&] {
    std::memcpy(destination,
                &Storage::of(buffer).unpacked(whole_of(*tensor))[tensor->view_offs + offset], size);
  });
}

ggml_backend_buffer_t allocate(ggml_backend_buffer_type_t type, size_t bytes) {
  ggml_backend_buffer_i functions{};
  functions.free_buffer = [](ggml_backend_buffer_t buffer) { delete &Storage::of(buffer); };
  functions.get_base = [](ggml_backend_buffer_t buffer) { return Storage::of(buffer).base(); };
  functions.set_tensor = write;
  functions.get_tensor = read;
  functions.memset_tensor = [](ggml_backend_buffer_t buffer, ggml_tensor* tensor, uint8_t value,
                               size_t offset, size_t size) {
    or_abort(
        [&] { write(buffer, tensor, std::vector<uint8_t>(size, value).data(), offset, size); });
  };
  functions.clear = [](ggml_backend_buffer_t buffer, uint8_t value) {
    Storage::of(buffer).forget();
    std::memset(Storage::of(buffer).base(), value, buffer->size);
  };
  try {
    return ggml_backend_buffer_init(type, functions, new Storage(bytes), bytes);
  } catch (const std::exception& error) {
    complain(error.what());
    return nullptr;
  }
}

ggml_backend_buffer_type buffer_type(bool packs) {
  ggml_backend_buffer_type type{};
  type.device = device();
  type.iface.alloc_buffer = allocate;
  type.iface.get_alignment = [](ggml_backend_buffer_type_t) { return kAlignment; };
  type.iface.is_host = [](ggml_backend_buffer_type_t own) { return own == plain_buffer_type(); };
  type.iface.get_name = [](ggml_backend_buffer_type_t own) {
    return own == plain_buffer_type() ? kName : "AutoKernel_Packed";
  };
  if (packs)
    type.iface.get_alloc_size = [](ggml_backend_buffer_type_t, const ggml_tensor* tensor) {
      return packed_bytes(*tensor);
    };
  return type;
}

}  // namespace

ggml_backend_buffer_type_t plain_buffer_type() {
  static ggml_backend_buffer_type type = buffer_type(false);
  return &type;
}

ggml_backend_buffer_type_t packed_buffer_type() {
  static ggml_backend_buffer_type type = buffer_type(true);
  return &type;
}

const char* encoding_of(ggml_type type) {
  switch (type) {
    case GGML_TYPE_Q4_0:
      return "q4_0";
    case GGML_TYPE_Q5_0:
      return "q5_0";
    case GGML_TYPE_Q8_0:
      return "q8_0";
    case GGML_TYPE_Q4_K:
      return "q4_k";
    case GGML_TYPE_Q5_K:
      return "q5_k";
    case GGML_TYPE_Q6_K:
      return "q6_k";
    default:
      return nullptr;
  }
}

bool fits_when_packed(const ggml_tensor& matrix) {
  return (matrix.ne[1] + kPanelRows) * static_cast<int64_t>(matrix.nb[1]) <= AK_MAX_ELEMENTS;
}

bool is_packed(const ggml_tensor& tensor) {
  const ggml_tensor& whole = whole_of(tensor);
  return whole.buffer != nullptr && whole.buffer->buft == packed_buffer_type() &&
         is_packable(whole);
}

Tensor weights_of(const ggml_tensor& matrix) {
  return is_packed(matrix) && matrix.data != nullptr ? Storage::of(matrix.buffer).weights(matrix)
                                                     : blocks_at(matrix.data, matrix);
}

uint64_t weights_generation() { return generation; }

}  // namespace autokernel::ggml
