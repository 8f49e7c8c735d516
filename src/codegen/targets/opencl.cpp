#include "src/codegen/device_source.h"

namespace autokernel::codegen {
namespace {

// What schedules/elements.cpp calls. Unlike the half type, these conversions need no extension.
std::string half_helpers_for(const std::string& source) {
  std::string helpers;
  for (const std::string width : {"", "2", "3", "4", "8", "16"}) {
    if (source.find("_half" + width + "(") == std::string::npos) continue;
    helpers += ir::replace_all(
        "float# ak_from_half#(ushort# bits) { return vload_half#(0, (const half *)&bits); }\n"
        "ushort# ak_to_half#(float# value) {\n"
        " ushort# bits;\n vstore_half#_rte(value, 0, (half *)&bits);\n return bits;\n}\n",
        "#", width);
  }
  return helpers;
}

}  // namespace

std::string finished_opencl(std::string source, const std::vector<DeviceFunction>& functions) {
  for (const DeviceFunction& function : functions) {
    if (function.group_size.empty()) continue;
    source.insert(position_of(source, "__kernel void " + function.name + "("),
                  "__attribute__((reqd_work_group_size(" + function.group_size + ")))\n");
  }
  return source.insert(position_of(source, "\n") + 1, half_helpers_for(source));
}

}  // namespace autokernel::codegen
