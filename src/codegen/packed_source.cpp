#include "src/codegen/packed_source.h"

#include <zlib.h>

#include <stdexcept>

#include "src/codegen/text.h"

namespace autokernel::codegen {

std::string packed_literal(const std::string& source) {
  uLongf size = compressBound(source.size());
  std::string packed(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(packed.data()), &size,
                reinterpret_cast<const Bytef*>(source.data()), source.size(),
                Z_BEST_COMPRESSION) != Z_OK) {
    throw std::runtime_error("cannot compress a kernel's source");
  }
  packed.resize(size);
  return text_of("{", literal(packed), ", ", source.size(), ", ", size, "}");
}

}  // namespace autokernel::codegen
