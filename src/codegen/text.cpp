#include "src/codegen/text.h"

#include <filesystem>
#include <fstream>

namespace autokernel::codegen {

std::string literal(const std::string& text) {
  std::string result = "\"";
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    if (byte == '\n') {
      result += "\\n\"\n\"";
    } else if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\' || byte == '?') {
      char escape[8];
      std::snprintf(escape, sizeof escape, "\\%03o", byte);
      result += escape;
    } else {
      result += character;
    }
  }
  return result + "\"";
}

void write_file(const std::string& path, const std::string& contents) {
  const std::string temporary = path + ".tmp";
  if (!(std::ofstream(temporary) << contents << std::flush)) {
    throw std::runtime_error("cannot write " + path);
  }
  std::filesystem::rename(temporary, path);
}

}  // namespace autokernel::codegen
