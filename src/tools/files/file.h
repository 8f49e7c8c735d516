// Files whose failures have a message, and that are never left half written.
#pragma once

#include <cerrno>
#include <cstring>
#include <functional>
#include <memory>

#include "autokernel/error.hpp"

namespace autokernel::files {

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

[[noreturn]] inline void fail_with_errno(const char* action) {
  reject("cannot ", action, " it: ", std::strerror(errno));
}

// Puts `path` before the message of what `work` throws.
template <class Work>
auto about(const std::string& path, Work&& work) {
  try {
    return work();
  } catch (const Error& error) {
    fail(error.status(), path, ": ", error.what());
  }
}

void replace_file(const std::string& given, const std::function<void(std::FILE*)>& write);

// These name the file in their errors.
std::string read_text(const std::string& path);
void write_text(const std::string& path, const std::string& text);

}  // namespace autokernel::files
