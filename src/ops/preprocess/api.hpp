#pragma once

#include "autokernel/builtins.h"
#include "autokernel/handles.hpp"

namespace autokernel {

struct PreprocessOptions : ak_preprocess_options {
  explicit PreprocessOptions(const char* of_frame)
      : ak_preprocess_options(ak_preprocess_defaults(of_frame)) {}
};

// `planes` are the image, and then any planes of chroma.
inline Report preprocess(const Context& context, const std::vector<Tensor>& planes,
                         const Tensor& output, const PreprocessOptions& options) {
  if (planes.size() > 3) reject("preprocess: got ", planes.size(), " planes; expected at most 3");
  const auto plane = [&](size_t i) { return i < planes.size() ? &planes[i] : nullptr; };
  return detail::reported(ak_preprocess, context, plane(0), plane(1), plane(2), &output, &options);
}

}  // namespace autokernel
