// NumPy's .npy format, versions 1 to 3.
#include <regex>

#include "src/tools/files/formats.h"

namespace autokernel::files {
namespace {

// NumPy's own reader has this limit too.
constexpr size_t kLongestHeader = 10000;

// By DLPack's type code; 'b' is NumPy's bool.
constexpr std::string_view kKinds = "iuf??cb";

std::string read_text(std::FILE* file, size_t bytes) {
  std::string text(bytes, '\0');
  if (std::fread(text.data(), 1, bytes, file) != bytes)
    reject("the file is truncated in its header");
  return text;
}

std::string read_header(const Source& source) {
  const int version = static_cast<uint8_t>(source.signature[6]);
  if (version < 1 || version > 3) reject("it has .npy version ", version, "; expected 1, 2 or 3");
  uint32_t length = 0;
  const std::string field = read_text(source.file, version == 1 ? 2 : 4);
  std::memcpy(&length, field.data(), field.size());
  if (length > kLongestHeader) {
    reject("its header has ", length, " bytes; the limit is ", kLongestHeader);
  }
  return read_text(source.file, length);
}

std::smatch field(const std::string& header, const std::string& key, const std::string& value) {
  std::smatch match;
  std::regex_search(header, match, std::regex("['\"]" + key + "['\"]\\s{0,9}:\\s{0,9}" + value));
  return match;
}

Shape parse_shape(const std::string& header) {
  const std::smatch tuple = field(header, "shape", R"(\(([0-9L, ]{0,999})\))");
  if (tuple.empty()) reject("its header has no valid shape");
  const std::string text = tuple[1];
  const std::regex digits("[0-9]+");
  Shape shape;
  for (std::sregex_iterator number(text.begin(), text.end(), digits), end; number != end;
       ++number) {
    shape.push_back(std::strtoll(number->str().c_str(), nullptr, 10));  // Saturates.
  }
  return shape;
}

}  // namespace

Array read_npy(const Source& source) {
  const std::string header = read_header(source);
  const std::smatch type = field(header, "descr", R"(['"]([<>|=]?)([iufcb])(1|2|4|8|16)['"])");
  if (type.empty()) reject("it holds objects, text or records; expected plain numbers");
  const std::smatch fortran = field(header, "fortran_order", "(True|False)");
  if (fortran.empty()) reject("its header has no fortran_order");
  const Shape shape = parse_shape(header);
  check_size(shape);
  const size_t item = std::stoul(type[3]);
  const DLDataType dtype{static_cast<uint8_t>(kKinds.find(type[2].str())),
                         static_cast<uint8_t>(8 * item), 1};

  const uint64_t bytes = element_count(Tensor(nullptr, dtype, shape)) * item;
  const auto truncated = [&] {
    reject("the file is truncated: shape ", shape_text(shape), " of ", type_name(dtype), " needs ",
           bytes, " bytes");
  };
  if (source.size && *source.size < bytes) truncated();
  Array array(dtype, shape);
  if (std::fread(array.memory.get(), 1, bytes, source.file) != bytes) truncated();

  for (size_t at = 0; type[1] == ">" && at < bytes; at += item) {
    std::reverse(array.memory.get() + at, array.memory.get() + at + item);
  }
  int64_t stride = 1;
  for (size_t axis = 0; fortran[1] == "True" && axis < shape.size(); ++axis) {
    array.tensor.strides[axis] = stride;
    stride *= shape[axis];
  }
  return array;
}

void write_npy(std::FILE* file, const Array& array) {
  const Tensor& tensor = array.tensor;
  const int64_t item = element_bytes(tensor);
  std::string header =
      concat("{'descr': '", item == 1 ? "|" : "<", kKinds.substr(tensor.dtype.code, 1), item,
             "', 'fortran_order': False, 'shape': ",
             tensor.rank == 1 ? concat("(", tensor.shape[0], ",)") : shape_text(tensor), ", }");
  // The data starts on a multiple of 64 bytes.
  constexpr size_t kPreamble = kSignatureBytes + 2;
  header.resize((kPreamble + header.size()) / 64 * 64 + 63 - kPreamble, ' ');
  header += '\n';
  const auto length = static_cast<uint16_t>(header.size());
  std::fwrite("\x93NUMPY\x01\x00", 1, kSignatureBytes, file);
  std::fwrite(&length, sizeof length, 1, file);
  std::fwrite(header.data(), 1, header.size(), file);
  std::fwrite(array.memory.get(), 1, array.bytes(), file);
}

}  // namespace autokernel::files
