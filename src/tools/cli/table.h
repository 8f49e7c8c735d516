#pragma once

#include <algorithm>
#include <iostream>
#include <string>
#include <vector>

#include "autokernel/context.h"
#include "autokernel/error.hpp"

namespace autokernel::cli {

using Row = std::vector<std::string>;

// Prints rows in aligned columns.
inline void print_table(const std::vector<Row>& rows, const char* indent = "") {
  std::vector<size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const Row& row : rows) {
    std::string line = indent;
    for (size_t i = 0; i < row.size(); ++i) {
      line += row[i] + std::string(std::max(widths[i], row[i].size()) + 2 - row[i].size(), ' ');
    }
    std::cout << line.erase(line.find_last_not_of(' ') + 1) << '\n';
  }
}

inline std::string fixed(double value, int decimals) {
  char text[48];
  std::snprintf(text, sizeof text, "%.*f", decimals, value);
  return text;
}

inline std::string milliseconds(double seconds) { return fixed(seconds * 1e3, 3) + " ms"; }

// "cuda:0 NVIDIA H100".
inline std::string device_label(const ak_device_info& device) {
  return concat(ak_backend_name(device.backend), ":", device.index, " ", device.name);
}

}  // namespace autokernel::cli
