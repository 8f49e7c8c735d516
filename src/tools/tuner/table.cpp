#include "src/tools/tuner/table.h"

#include <unistd.h>

#include <cmath>
#include <filesystem>

#include "src/tools/tuner/document.h"

namespace autokernel::tuner {
namespace {

namespace fs = std::filesystem;

std::string conditions_of(const Json& entry) {
  std::string text;
  for (const char* field : {"target", "device", "architecture", "types", "class"})
    text += entry.value(field, "") + '\n';
  return text;
}

// By their conditions.
std::map<std::string, Json> entries_in(const std::string& path, const std::string& op) {
  std::map<std::string, Json> entries;
  if (!fs::exists(path)) return entries;
  read_document(path, [&](const Json& table) {
    if (table.at("op") != op) reject("it is for ", table.at("op").dump(), ", not ", op);
    for (const Json& entry : table.at("entries")) entries.emplace(conditions_of(entry), entry);
  });
  return entries;
}

}  // namespace

void check_table(const std::string& path, const std::string& op) {
  entries_in(path, op);
  fs::path folder = fs::absolute(path).parent_path();
  while (!fs::exists(folder)) folder = folder.parent_path();
  if (!fs::is_directory(folder)) reject(path, ": ", folder.string(), " is not a folder");
  if (access(folder.c_str(), W_OK) != 0)
    files::about(path, [] { files::fail_with_errno("write"); });
}

void put_in_table(const std::string& path, const std::string& op, const Entry& entry) {
  Json json = Json::object();
  for (const auto& [field, value] : {std::pair{"target", entry.target},
                                     {"device", entry.device},
                                     {"architecture", entry.architecture},
                                     {"types", entry.types},
                                     {"class", entry.shape_class},
                                     {"variant", entry.variant}}) {
    if (!value.empty()) json[field] = value;
  }
  json["speed"] = std::round(entry.speed * 100) / 100;
  std::map<std::string, Json> entries = entries_in(path, op);
  entries.erase(conditions_of(json));
  if (!entry.variant.empty()) entries.emplace(conditions_of(json), json);
  fs::create_directories(fs::absolute(path).parent_path());
  const auto line_of = [](const auto& each) { return "\n  " + one_line(each.second); };
  files::write_text(path, concat("{\"format\": ", kFormat, ", \"op\": ", one_line(op),
                                 ", \"entries\": [", joined(entries, ",", line_of), "\n]}\n"));
}

}  // namespace autokernel::tuner
