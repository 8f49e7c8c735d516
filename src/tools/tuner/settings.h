#pragma once

#include "autokernel/op.hpp"

namespace autokernel::tuner {

// An attribute, from NAME=VALUE. The result points into `setting`.
inline ak_attribute parse_setting(const ak_op& op, const std::string& setting) {
  const size_t equals = setting.find('=');
  if (equals == std::string::npos) reject("--set got \"", setting, "\"; expected NAME=VALUE");
  const std::string name = setting.substr(0, equals);
  const char* text = setting.c_str() + equals + 1;
  for (int i = 0; i < op.attribute_count; ++i) {
    ak_attribute value = op.attributes[i].default_value;
    if (name != value.name) continue;
    if (value.type == AK_ATTRIBUTE_STRING) return string_attribute(value.name, text);
    char* end = nullptr;
    if (value.type == AK_ATTRIBUTE_INT) value.integer = std::strtoll(text, &end, 10);
    if (value.type == AK_ATTRIBUTE_FLOAT) value.real = std::strtod(text, &end);
    if (end != text && end != nullptr && *end == '\0') return value;
    reject(name, " is \"", text, "\"; expected ",
           value.type == AK_ATTRIBUTE_INT ? "an integer" : "a number");
  }
  reject(op.name, " has no attribute \"", name, "\"; `autokernel ops` lists those it has");
}

}  // namespace autokernel::tuner
