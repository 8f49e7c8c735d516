// Writing generated source.
#pragma once

#include <sstream>
#include <string>

namespace autokernel::codegen {

template <class... Parts>
std::string text_of(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

// A C string literal that holds exactly `text`.
std::string literal(const std::string& text);

void write_file(const std::string& path, const std::string& contents);

}  // namespace autokernel::codegen
