// What has been measured, kept line by line so that an interrupted search can go on.
#pragma once

#include <map>
#include <optional>
#include <string>

namespace autokernel::tuner {

class Journal {
 public:
  explicit Journal(std::string path);

  // A speed is relative to the untuned choice, and 0 where the candidate does not take the call.
  std::optional<double> speed(const std::string& key) const;
  void record_speed(const std::string& key, double speed);

  // Empty unless the candidate was rejected.
  std::string rejection(const std::string& key) const;
  void record_rejection(const std::string& key, const std::string& cause);

  size_t count_starting_with(const std::string& prefix) const;

 private:
  void append(const std::string& line) const;

  std::string path_;
  std::map<std::string, double> speeds_;
  std::map<std::string, std::string> rejections_;
};

}  // namespace autokernel::tuner
