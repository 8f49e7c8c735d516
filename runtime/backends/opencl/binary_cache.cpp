#include "runtime/backends/opencl/binary_cache.h"

#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <tuple>
#include <vector>

#include "autokernel/error.hpp"

namespace autokernel::runtime::opencl {
namespace {

constexpr int kFormatVersion = 1;
constexpr int kHeaderLines = 4;
constexpr std::streamoff kLargestEntry = 256 << 20;

// FNV-1a, 64 bits.
std::string digest(std::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  char text[17];
  std::snprintf(text, sizeof text, "%016" PRIx64, hash);
  return text;
}

std::string default_directory() {
  if (const char* chosen = std::getenv("AUTOKERNEL_CACHE_DIR")) return chosen;
  const char* xdg = std::getenv("XDG_CACHE_HOME");
  if (xdg != nullptr && *xdg == '/') return concat(xdg, "/autokernel");
  const char* home = std::getenv("HOME");
  return home != nullptr && *home != '\0' ? concat(home, "/.cache/autokernel") : "";
}

// Temporary files count too, since a writer that was killed leaves one.
void evict(const std::filesystem::path& folder, uint64_t most_bytes) {
  namespace fs = std::filesystem;
  std::vector<std::tuple<fs::file_time_type, uint64_t, std::string>> entries;
  uint64_t bytes = 0;
  std::error_code error, gone;
  for (fs::directory_iterator file(folder, error), end; !error && file != end;
       file.increment(error)) {
    const uint64_t size = file->file_size(gone);
    if (gone || file->path().filename().string().find(".bin") == std::string::npos) continue;
    entries.emplace_back(file->last_write_time(gone), size, file->path().string());
    bytes += size;
  }
  std::sort(entries.begin(), entries.end());
  for (const auto& [used, size, path] : entries) {
    if (bytes <= most_bytes) break;
    unlink(path.c_str());
    bytes -= size;
  }
}

}  // namespace

BinaryCache::BinaryCache(const char* directory, std::string device, uint64_t most_bytes)
    : directory_(directory != nullptr ? directory : default_directory()),
      device_(std::move(device)),
      most_bytes_(most_bytes) {
  std::replace(device_.begin(), device_.end(), '\n', ' ');
}

std::string BinaryCache::path_for(std::string_view source) const {
  return concat(directory_, "/opencl-v", kFormatVersion, "/", digest(device_), "-", digest(source),
                ".bin");
}

std::string BinaryCache::header_for(std::string_view source, std::string_view binary) const {
  return concat("autokernel-opencl-binary ", kFormatVersion, "\ndevice ", device_, "\nsource ",
                source.size(), " ", digest(source), "\nbinary ", binary.size(), " ", digest(binary),
                "\n");
}

std::optional<std::string> BinaryCache::load(std::string_view source) const {
  if (!enabled()) return std::nullopt;
  // The size is the open file's, because another process may replace the entry at any time.
  std::ifstream file(path_for(source), std::ios::binary | std::ios::ate);
  const std::streamoff size = file.tellg();
  if (size < 0 || size > kLargestEntry) return std::nullopt;
  std::string entry(size, '\0');
  file.seekg(0).read(entry.data(), size);

  size_t header_size = 0;
  for (int line = 0; line < kHeaderLines; ++line) header_size = entry.find('\n', header_size) + 1;
  std::string binary = entry.substr(header_size);
  // Drivers crash on damaged binaries, so they see only what matches its header exactly.
  if (entry.compare(0, header_size, header_for(source, binary)) != 0) return std::nullopt;
  utimes(path_for(source).c_str(), nullptr);  // Eviction goes by this.
  return binary;
}

void BinaryCache::store(std::string_view source, std::string_view binary) const {
  if (!enabled()) return;
  const std::filesystem::path path = path_for(source);
  std::error_code error;
  std::filesystem::create_directories(path.parent_path(), error);

  // Each writer has a file of its own until the rename, so readers never see half an entry.
  std::string temporary = path.string() + ".XXXXXX";
  const int file = mkstemp(temporary.data());
  if (file < 0) return;
  const std::string entry = concat(header_for(source, binary), binary);
  const bool written =
      write(file, entry.data(), entry.size()) == static_cast<ssize_t>(entry.size());
  if (close(file) != 0 || !written || std::rename(temporary.c_str(), path.c_str()) != 0) {
    unlink(temporary.c_str());
  }
  evict(path.parent_path(), most_bytes_);
}

}  // namespace autokernel::runtime::opencl
