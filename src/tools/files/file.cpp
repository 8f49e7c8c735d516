#include "src/tools/files/file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

namespace autokernel::files {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLongestText = size_t{64} << 20;

mode_t mode_for(const fs::path& path) {
  struct stat existing{};
  if (stat(path.c_str(), &existing) == 0) {
    if (!S_ISREG(existing.st_mode)) reject("it exists and is not a regular file");
    if (access(path.c_str(), W_OK) != 0) fail_with_errno("write");
    return existing.st_mode & 0777;
  }
  const mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

}  // namespace

void replace_file(const std::string& given, const std::function<void(std::FILE*)>& write) {
  std::error_code ignored;
  const fs::path resolved = fs::canonical(given, ignored);  // A link keeps pointing at its file.
  const fs::path path = resolved.empty() ? fs::path(given) : resolved;
  const mode_t mode = mode_for(path);
  std::string temporary = path.parent_path() / ".autokernel-XXXXXX";
  const int descriptor = mkstemp(temporary.data());
  if (descriptor < 0) fail_with_errno("create");
  try {
    const File file(fdopen(descriptor, "wb"));
    if (!file) fail_with_errno("create");
    write(file.get());
    if (std::ferror(file.get()) != 0 || std::fflush(file.get()) != 0 || fsync(descriptor) != 0) {
      fail_with_errno("write");
    }
    fchmod(descriptor, mode);  // Some file systems have no modes.
    if (std::rename(temporary.c_str(), path.c_str()) != 0) fail_with_errno("replace");
  } catch (...) {
    unlink(temporary.c_str());
    throw;
  }
}

std::string read_text(const std::string& path) {
  return about(path, [&] {
    const File file(std::fopen(path.c_str(), "rb"));
    if (!file) fail_with_errno("open");
    std::string text;
    while (std::feof(file.get()) == 0) {
      char piece[4096];
      text.append(piece, std::fread(piece, 1, sizeof piece, file.get()));
      if (std::ferror(file.get()) != 0) fail_with_errno("read");
      if (text.size() > kLongestText) fail(AK_TOO_LARGE, "it is past the limit of 64 MB");
    }
    return text;
  });
}

void write_text(const std::string& path, const std::string& text) {
  about(path, [&] {
    replace_file(path, [&](std::FILE* file) { std::fwrite(text.data(), 1, text.size(), file); });
  });
}

}  // namespace autokernel::files
