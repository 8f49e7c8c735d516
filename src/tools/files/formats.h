#pragma once

#include <cstdio>
#include <optional>

#include "src/tools/files/array.h"

namespace autokernel::files {

// An open file whose first kSignatureBytes have been read.
constexpr size_t kSignatureBytes = 8;
struct Source {
  std::FILE* file;
  std::string signature;
  std::optional<uint64_t> size;  // Unknown for a pipe.
};

Array read_png(const Source& source);
Array read_npy(const Source& source);

void check_png_can_hold(const Tensor& tensor);
void write_png(std::FILE* file, const Array& array);
void write_npy(std::FILE* file, const Array& array);

}  // namespace autokernel::files
