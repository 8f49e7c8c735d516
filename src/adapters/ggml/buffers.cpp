#include "src/adapters/ggml/buffers.h"

#include "src/adapters/ggml/storage.h"

namespace autokernel::ggml {
namespace {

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

Tensor packed_or_not(Storage& storage, const ggml_tensor& matrix) {
  const auto found = storage.packed.find(matrix.data);
  return found != storage.packed.end() ? found->second : blocks_at(matrix.data, matrix);
}

void pack(Storage& storage, const ggml_tensor& matrix, const void* bytes) {
  const std::lock_guard lock(storage.mutex);
  storage.packed.erase(matrix.data);
  ++generation;
  storage.packed[matrix.data] = storage.pack(blocks_at(bytes, matrix), encoding_of(matrix.type),
                                             matrix.data, packed_bytes(matrix));
}

std::vector<char> unpacked(Storage& storage, const ggml_tensor& matrix) {
  const std::lock_guard lock(storage.mutex);
  std::vector<char> stored(packed_bytes(matrix)), bytes(ggml_nbytes(&matrix));
  Tensor weights = packed_or_not(storage, matrix);
  storage.read(weights.data, stored.data(), stored.size());
  weights.data = stored.data();
  gguf_unpack(storage.host(), weights, encoding_of(matrix.type), blocks_at(bytes.data(), matrix));
  return bytes;
}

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
  or_abort([&] {
    Storage& storage = Storage::of(buffer);
    if (!is_packed(*tensor))
      return storage.write(static_cast<char*>(tensor->data) + offset, source, size);
    const ggml_tensor& matrix = whole_of(*tensor);
    if (size == ggml_nbytes(&matrix)) return pack(storage, matrix, source);
    std::vector<char> bytes = unpacked(storage, matrix);
    std::memcpy(&bytes[tensor->view_offs + offset], source, size);
    pack(storage, matrix, bytes.data());
  });
}

void read(ggml_backend_buffer_t buffer, const ggml_tensor* tensor, void* destination, size_t offset,
          size_t size) {
  or_abort([&] {
    Storage& storage = Storage::of(buffer);
    if (!is_packed(*tensor))
      return storage.read(static_cast<char*>(tensor->data) + offset, destination, size);
    std::memcpy(destination, &unpacked(storage, whole_of(*tensor))[tensor->view_offs + offset],
                size);
  });
}

void clear(ggml_backend_buffer_t buffer, uint8_t value) {
  or_abort([&] {
    Storage& storage = Storage::of(buffer);
    const std::lock_guard lock(storage.mutex);
    storage.packed.clear();
    ++generation;
    const std::vector<uint8_t> piece(std::min<size_t>(buffer->size, 1 << 20), value);
    for (size_t done = 0; done < buffer->size; done += piece.size())
      storage.write(static_cast<char*>(storage.base()) + done, piece.data(),
                    std::min(piece.size(), buffer->size - done));
  });
}

ggml_backend_buffer_t allocate(ggml_backend_buffer_type_t type, size_t bytes) {
  ggml_backend_buffer_i functions{};
  functions.free_buffer = [](ggml_backend_buffer_t buffer) {
    ++generation;
    delete &Storage::of(buffer);
  };
  functions.get_base = [](ggml_backend_buffer_t buffer) { return Storage::of(buffer).base(); };
  functions.set_tensor = write;
  functions.get_tensor = read;
  functions.memset_tensor = [](ggml_backend_buffer_t buffer, ggml_tensor* tensor, uint8_t value,
                               size_t offset, size_t size) {
    or_abort(
        [&] { write(buffer, tensor, std::vector<uint8_t>(size, value).data(), offset, size); });
  };
  functions.clear = clear;
  try {
    Device& device = Device::of(type->device);
    return ggml_backend_buffer_init(
        type, functions,
        (device.is_cpu() ? host_storage(bytes) : gpu_storage(device, bytes)).release(), bytes);
  } catch (const std::exception& error) {
    complain(error.what());
    return nullptr;
  }
}

// Null unless the tensor lies in one of our buffers.
ggml_backend_buffer_t own_buffer_of(const ggml_tensor& tensor) {
  ggml_backend_buffer_t buffer = whole_of(tensor).buffer;
  return buffer != nullptr && buffer->buft->iface.alloc_buffer == allocate ? buffer : nullptr;
}

bool packs(ggml_backend_buffer_type_t type) { return type == &Device::of(type->device).packed; }

}  // namespace

void define_buffer_types(Device& device) {
  ggml_backend_buffer_type& type = device.plain;
  type.device = &device.handle;
  type.iface.alloc_buffer = allocate;
  type.iface.get_alignment = [](ggml_backend_buffer_type_t) { return kAlignment; };
  type.iface.is_host = [](ggml_backend_buffer_type_t own) {
    return Device::of(own->device).is_cpu() && !packs(own);
  };
  type.iface.get_name = [](ggml_backend_buffer_type_t own) {
    const Device& owner = Device::of(own->device);
    return (packs(own) ? owner.packed_name : owner.name).c_str();
  };
  // OpenCL's kernels count a tensor's offset in 32 bits.
  if (!device.is_cpu()) {
    type.iface.get_max_size = [](ggml_backend_buffer_type_t own) {
      return size_t{Device::of(own->device).gpu->backend == AK_BACKEND_CUDA ? 4U : 1U} << 30;
    };
  }
  device.packed = type;
  device.packed.iface.get_alloc_size = [](ggml_backend_buffer_type_t, const ggml_tensor* tensor) {
    return packed_bytes(*tensor);
  };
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
  ggml_backend_buffer_t buffer = own_buffer_of(tensor);
  return buffer != nullptr && packs(buffer->buft) && is_packable(whole_of(tensor));
}

Tensor located(const ggml_tensor& tensor, const Tensor& view) {
  ggml_backend_buffer_t buffer = own_buffer_of(tensor);
  return buffer != nullptr && tensor.data != nullptr ? Storage::of(buffer).located(view) : view;
}

Tensor weights_of(const ggml_tensor& matrix) {
  if (!is_packed(matrix) || matrix.data == nullptr)
    return located(matrix, blocks_at(matrix.data, matrix));
  Storage& storage = Storage::of(matrix.buffer);
  const std::lock_guard lock(storage.mutex);
  return storage.located(packed_or_not(storage, matrix));
}

uint64_t weights_generation() { return generation; }

}  // namespace autokernel::ggml
