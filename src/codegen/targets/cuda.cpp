#include "schedules/passes/inline_ptx.h"
#include "src/codegen/device_source.h"

namespace autokernel::codegen {

std::string finished_ptx(std::string source, const std::vector<DeviceFunction>& functions) {
  // LLVM before 21, which a Halide built from source may have, flushes subnormals.
  if (source.find(".ftz") != std::string::npos) source = ir::replace_all(source, ".ftz", "");
  for (const DeviceFunction& function : functions) {
    if (function.group_size.empty()) continue;
    source.insert(position_of(source, "\n{", position_of(source, ".entry " + function.name + "(")),
                  "\n.maxntid " + function.group_size);
  }
  return schedules::with_inline_ptx_expanded(source);
}

}  // namespace autokernel::codegen
