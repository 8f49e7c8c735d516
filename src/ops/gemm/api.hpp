#pragma once

#include "autokernel/builtins.h"
#include "autokernel/handles.hpp"

namespace autokernel {

struct GemmOptions : ak_gemm_options {
  GemmOptions() : ak_gemm_options(ak_gemm_defaults()) {}
};

inline Report gemm(const Context& context, const Tensor& a, const Tensor& b, const Tensor& c,
                   const GemmOptions& options = GemmOptions()) {
  return detail::reported(ak_gemm, context, &a, &b, &c, &options);
}

}  // namespace autokernel
