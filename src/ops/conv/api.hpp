#pragma once

#include "autokernel/builtins.h"
#include "autokernel/handles.hpp"

namespace autokernel {

struct ConvOptions : ak_conv_options {
  ConvOptions() : ak_conv_options(ak_conv_defaults()) {}
};

inline Report conv(const Context& context, const Tensor& input, const Tensor& weights,
                   const Tensor& output, const ConvOptions& options = ConvOptions()) {
  return detail::reported(ak_conv, context, &input, &weights, &output, &options);
}

}  // namespace autokernel
