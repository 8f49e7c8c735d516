#include "src/tools/tuner/journal.h"

#include <fstream>

#include "src/tools/tuner/document.h"

namespace autokernel::tuner {

Journal::Journal(std::string path) : path_(std::move(path)) {
  std::ifstream file(path_);
  for (std::string line; std::getline(file, line);) {
    // A line that was cut short is measured again.
    const Json entry = Json::parse(line, nullptr, false);
    if (!entry.is_array() || entry.size() != 3 || entry[0] != kFormat || !entry[1].is_string())
      continue;
    if (entry[2].is_number()) speeds_[entry[1]] = entry[2];
    if (entry[2].is_string()) rejections_[entry[1]] = entry[2];
  }
}

std::optional<double> Journal::speed(const std::string& key) const {
  const auto found = speeds_.find(key);
  return found != speeds_.end() ? std::optional(found->second) : std::nullopt;
}

void Journal::record_speed(const std::string& key, double speed) {
  speeds_[key] = speed;
  append(one_line({kFormat, key, speed}));
}

std::string Journal::rejection(const std::string& key) const {
  const auto found = rejections_.find(key);
  return found != rejections_.end() ? found->second : "";
}

void Journal::record_rejection(const std::string& key, const std::string& cause) {
  rejections_[key] = cause;
  append(one_line({kFormat, key, cause}));
}

size_t Journal::count_starting_with(const std::string& prefix) const {
  return std::distance(speeds_.lower_bound(prefix), speeds_.lower_bound(prefix + '\x7f'));
}

void Journal::append(const std::string& line) const {
  if (!(std::ofstream(path_, std::ios::app) << '\n' << line << std::flush))
    reject("cannot write ", path_);
}

}  // namespace autokernel::tuner
