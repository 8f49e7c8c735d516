#include "src/tools/files/array.h"

#include <sys/stat.h>

#include <filesystem>

#include "autokernel/ops.h"
#include "src/tools/files/file.h"
#include "src/tools/files/formats.h"

namespace autokernel::files {
namespace {

namespace fs = std::filesystem;

bool is_png_name(const std::string& path) {
  const std::string extension = fs::path(path).extension();
  if (strcasecmp(extension.c_str(), ".png") == 0) return true;
  if (strcasecmp(extension.c_str(), ".npy") == 0) return false;
  reject("the output's name must end in .png or .npy");
}

}  // namespace

void check_size(const Shape& shape) {
  double count = 1;
  for (const int64_t extent : shape) count *= static_cast<double>(std::max<int64_t>(extent, 1));
  if (count > AK_MAX_ELEMENTS) {
    fail(AK_TOO_LARGE, "shape ", shape_text(shape), " is past the limit of ", AK_MAX_ELEMENTS,
         " elements");
  }
}

Array::Array(DLDataType type, const Shape& shape) : tensor(nullptr, type, shape) {
  check_size(shape);
  memory.reset(new uint8_t[bytes()]);
  tensor.data = memory.get();
}

Array gamma_table_for(const Tensor& image, double gamma) {
  Array table(image.dtype, {int64_t{1} << image.dtype.bits});
  check(ak_gamma_table(gamma, &table.tensor));
  return table;
}

Array read_array(const std::string& path) {
  return about(path, [&] {
    const File file(std::fopen(path.c_str(), "rb"));
    if (!file) fail_with_errno("open");
    Source source{file.get(), std::string(kSignatureBytes, '\0'), std::nullopt};
    source.signature.resize(std::fread(source.signature.data(), 1, kSignatureBytes, file.get()));
    if (std::ferror(file.get()) != 0) fail_with_errno("read");
    std::error_code unknown;
    if (const uintmax_t size = fs::file_size(path, unknown); !unknown) source.size = size;

    const auto starts_like = [&](std::string_view magic) {
      const size_t length = std::min(magic.size(), source.signature.size());
      return source.signature.compare(0, length, magic, 0, length) == 0;
    };
    if (source.signature.empty()) reject("the file is empty");
    if (!starts_like("\x89PNG") && !starts_like("\x93NUMPY"))
      reject("it is not a PNG or .npy file");
    if (source.signature.size() < kSignatureBytes) reject("the file is truncated");
    Array array = starts_like("\x89PNG") ? read_png(source) : read_npy(source);

    // As numpy.save leaves them when it is called again on an open file.
    source.signature.resize(std::fread(source.signature.data(), 1, kSignatureBytes, file.get()));
    if (source.signature.size() == kSignatureBytes &&
        (starts_like("\x89PNG") || starts_like("\x93NUMPY")))
      reject("it holds several arrays or images, and all but the first would be lost");
    return array;
  });
}

void check_output(const std::string& path, const Tensor& tensor) {
  about(path, [&] {
    if (is_png_name(path)) check_png_can_hold(tensor);
  });
}

void write_array(const std::string& path, const Array& array) {
  check_output(path, array.tensor);
  about(path, [&] {
    replace_file(
        path, [&](std::FILE* file) { (is_png_name(path) ? write_png : write_npy)(file, array); });
  });
}

}  // namespace autokernel::files
