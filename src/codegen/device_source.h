#pragma once

#include "src/codegen/instance.h"

namespace autokernel::codegen {

struct DeviceFunction {
  std::string name;  // Halide's.
  std::string final_name;
  std::string group_size;  // "256, 1, 1"; empty unless it is constant.
};

// What differs between the GPU targets. Each has a file in targets/.
struct DeviceLanguage {
  Halide::Target::Feature feature;
  const char* name;    // Halide's, for its runtime module.
  const char* suffix;  // Of a copy of the source, for the vendor's compiler. Null for none.
  bool hashes_names;
  std::string (*finished)(std::string source, const std::vector<DeviceFunction>& functions);
};

const DeviceLanguage& language_of(const Halide::Target& target);

std::string finished_metal(std::string source, const std::vector<DeviceFunction>& functions);
std::string finished_opencl(std::string source, const std::vector<DeviceFunction>& functions);
std::string finished_ptx(std::string source, const std::vector<DeviceFunction>& functions);

// Stops the build if `text` is not there.
size_t position_of(const std::string& source, const std::string& text, size_t from = 0);

// A GPU module's OpenCL C, PTX or Metal, with each kernel told its constant group size, so that
// the driver's compiler can share out the registers.
std::string device_source(const Halide::Module& lowered);

// The name that this source gives the kernel which Halide calls `name`. Metal's have a hash of the
// source, so that all ops fit in one metallib, and a stale one has none of them.
std::string device_function(const Halide::Module& lowered, const std::string& name);

}  // namespace autokernel::codegen
