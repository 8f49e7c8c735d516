#include "src/tools/tuner/call.h"

#include "src/tools/files/array.h"
#include "src/tools/files/file.h"
#include "src/tools/tuner/settings.h"

namespace autokernel::tuner {
namespace {

constexpr size_t kMostCalls = 10000;

Shape shape_in(const std::string& text) {
  Shape shape;
  for (const std::string& part : parts_of(text, "xX")) {
    const char* end = part.data() + part.size();
    if (std::from_chars(part.data(), end, shape.emplace_back()).ptr != end || shape.back() < 1)
      reject("\"", text, "\" is not a shape; expected positive extents, such as 64x32");
  }
  files::check_size(shape);
  return shape;
}

}  // namespace

std::vector<std::string> parts_of(const std::string& text, const char* separators) {
  std::vector<std::string> parts;
  for (size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
    end = text.find_first_of(separators, start);
    if (end != start && start < text.size()) parts.push_back(text.substr(start, end - start));
  }
  return parts;
}

Call::Call(const ak_op& op, const std::string& written) {
  const std::vector<std::string> words = parts_of(written, ", \t\"");
  text = joined(words, ",");
  files::about("shape " + text, [&] {
    DLDataType type = AK_F32;
    for (const std::string& word : words) {
      const size_t colon = word.find(':');
      if (word.find('=') != std::string::npos) {
        settings.push_back(word);
      } else if (word == "packed") {
        packed = true;
      } else if (word == "-") {
        inputs.emplace_back();
      } else {
        if (colon != std::string::npos) type = type_named(word.substr(0, colon));
        inputs.emplace_back(Tensor(nullptr, type, shape_in(word.substr(colon + 1))));
      }
    }
    if (packed && op.pack == nullptr) reject(op.name, " does not pack weights");
    for (const Tensor& output : arguments(op).outputs) files::check_size(shape_of(output));
  });
}

Arguments Call::arguments(const ak_op& op) const {
  Arguments result{inputs};
  for (const std::string& setting : settings)
    result.attributes.push_back(parse_setting(op, setting));
  result.outputs = infer(&op, result);
  return result;
}

std::vector<Call> calls_in(const ak_op& op, const Request& request) {
  std::vector<Call> calls;
  const auto add = [&](const std::string& written) {
    if (calls.size() == kMostCalls)
      fail(AK_TOO_LARGE, "there are more than ", kMostCalls, " shapes");
    calls.emplace_back(op, written);
  };
  for (const std::string& written : request.shapes) add(written);
  for (const std::string& path : request.shape_files) {
    std::string text = files::read_text(path);
    if (text.rfind("\xEF\xBB\xBF", 0) == 0) text.erase(0, 3);
    for (const std::string& line : parts_of(text, "\r\n")) {
      const std::string written = line.substr(0, line.find('#'));
      if (!parts_of(written, ", \t").empty()) files::about(path, [&] { add(written); });
    }
  }
  if (calls.empty()) reject("tune needs a --shape, or --shapes with at least one");
  return calls;
}

}  // namespace autokernel::tuner
