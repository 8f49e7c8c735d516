#pragma once

#include "autokernel/builtins.h"
#include "autokernel/handles.hpp"

namespace autokernel {

class ResizeTable {
 public:
  explicit ResizeTable(const ak_resize_axis& axis) : outputs_(axis.outputs) {
    check(ak_resize_taps(&axis, &taps_));
    sources_.resize(outputs_ * taps_);
    weights_.resize(sources_.size());
    check(ak_resize_table(&axis, sources_.data(), weights_.data()));
  }

  Tensor sources() const { return {sources_.data(), {outputs_, taps_}}; }
  Tensor weights() const { return {weights_.data(), {outputs_, taps_}}; }

 private:
  int64_t outputs_;
  int32_t taps_ = 0;
  std::vector<int32_t> sources_;
  std::vector<float> weights_;
};

inline Report resample(const Context& context, const Tensor& input, const ResizeTable& rows,
                       const ResizeTable& columns, const Tensor& output) {
  const Tensor tables[] = {rows.sources(), rows.weights(), columns.sources(), columns.weights()};
  return detail::reported(ak_resample, context, &input, &tables[0], &tables[1], &tables[2],
                          &tables[3], &output);
}

// To the output's size, between half-pixel centres. `mode` is "linear", "cubic" or "nearest".
inline Report resize(const Context& context, const Tensor& input, const Tensor& output,
                     const char* mode = "linear") {
  if (input.rank != 4 || output.rank != 4) reject("resize: input and output must have 4 axes");
  const auto table = [&](int axis) {
    ak_resize_axis described = ak_resize_defaults(input.shape[axis], output.shape[axis]);
    described.mode = mode;
    return ResizeTable(described);
  };
  return resample(context, input, table(2), table(3), output);
}

}  // namespace autokernel
