#pragma once

#include "autokernel/builtins.h"
#include "autokernel/handles.hpp"

namespace autokernel {

struct PoolOptions : ak_pool_options {
  PoolOptions(int32_t height, int32_t width) : ak_pool_options(ak_pool_defaults(height, width)) {}
};

inline Report pool(const Context& context, const char* function, const Tensor& input,
                   const Tensor& output, const PoolOptions& options) {
  return detail::reported(ak_pool, context, function, &input, &output, &options);
}

}  // namespace autokernel
