#include "src/codegen/device_source.h"

namespace autokernel::codegen {

std::string finished_metal(std::string source, const std::vector<DeviceFunction>& functions) {
  for (const DeviceFunction& function : functions) {
    source = ir::replace_all(source, "kernel void " + function.name + "(",
                             "kernel void " + function.final_name + "(");
  }
  return source;
}

}  // namespace autokernel::codegen
