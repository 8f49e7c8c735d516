#pragma once

#include <memory>
#include <string>

#include "autokernel/tensor.hpp"

namespace autokernel::files {

struct PngChunk {
  std::string name;
  std::vector<uint8_t> data;
};

// A host tensor that owns its memory, and what else its file said.
struct Array {
  // Dense and uninitialised. Refuses a shape past the size limit before it allocates.
  Array(DLDataType type, const Shape& shape);

  size_t bytes() const { return element_count(tensor) * element_bytes(tensor); }

  std::shared_ptr<uint8_t[]> memory;
  Tensor tensor;
  bool has_alpha = false;  // The last channel is a PNG's alpha.
  std::vector<PngChunk> chunks;
};

// The gamma table for an image of u8 or u16.
Array gamma_table_for(const Tensor& image, double gamma);

// Refuses a shape past the size limit.
void check_size(const Shape& shape);

// Reads a PNG or a .npy file, whatever it is called. A PNG is height x width x channels.
Array read_array(const std::string& path);

// Throws unless `path` names a format that can hold `tensor`.
void check_output(const std::string& path, const Tensor& tensor);

// Writes a dense array in the format that `path` ends with. The file is replaced atomically.
void write_array(const std::string& path, const Array& array);

}  // namespace autokernel::files
