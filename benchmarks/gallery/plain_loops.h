// The gallery's ops as a careful programmer would write them, and leave to the compiler.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "autokernel/tensor.hpp"

namespace autokernel::benchmarks {

// All tensors are dense.
using PlainLoop = void (*)(const std::vector<Tensor>& inputs, const Tensor& output);

const std::map<std::string, PlainLoop>& plain_loops();

}  // namespace autokernel::benchmarks
