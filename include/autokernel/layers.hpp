// The ops of autokernel/layers.h, in the C++ API.
#pragma once

#include "autokernel/autokernel.hpp"

namespace autokernel {

namespace detail {

template <class Function, class... Arguments>
Report reported(Function function, const Context& context, Arguments... arguments) {
  Report report;
  check(function(context.get(), arguments..., &report));
  return report;
}

}  // namespace detail

// With the defaults, "clamp" is ReLU.
inline Report unary(const Context& context, const char* function, const Tensor& input,
                    const Tensor& output, float p = 0, float q = HUGE_VALF) {
  return detail::reported(ak_unary, context, function, &input, &output, p, q);
}

inline Report binary(const Context& context, const char* function, const Tensor& x, const Tensor& y,
                     const Tensor& z) {
  return detail::reported(ak_binary, context, function, &x, &y, &z);
}

inline Report compare(const Context& context, const char* function, const Tensor& x,
                      const Tensor& y, const Tensor& z) {
  return detail::reported(ak_compare, context, function, &x, &y, &z);
}

inline Report where(const Context& context, const Tensor& condition, const Tensor& x,
                    const Tensor& y, const Tensor& z) {
  return detail::reported(ak_where, context, &condition, &x, &y, &z);
}

inline Report cast(const Context& context, const Tensor& input, const Tensor& output) {
  return detail::reported(ak_cast, context, &input, &output);
}

inline Report strided_copy(const Context& context, const Tensor& input, const Tensor& output) {
  return detail::reported(ak_strided_copy, context, &input, &output);
}

inline Report gather(const Context& context, const Tensor& data, const Tensor& indices,
                     const Tensor& output, int32_t axis = 0) {
  return detail::reported(ak_gather, context, &data, &indices, &output, axis);
}

inline Report reduce(const Context& context, const char* function, const Tensor& input,
                     const Tensor& output) {
  return detail::reported(ak_reduce, context, function, &input, &output);
}

inline Report softmax(const Context& context, const Tensor& input, const Tensor& output,
                      int32_t axis = -1) {
  return detail::reported(ak_softmax, context, &input, &output, axis);
}

inline Report layer_norm(const Context& context, const Tensor& input, const Tensor& scale,
                         const std::optional<Tensor>& bias, const Tensor& output,
                         float epsilon = 1e-5F) {
  return detail::reported(ak_layer_norm, context, &input, &scale, bias ? &*bias : nullptr, &output,
                          epsilon);
}

inline Report batch_norm(const Context& context, const Tensor& input, const Tensor& scale,
                         const Tensor& bias, const Tensor& mean, const Tensor& variance,
                         const Tensor& output, float epsilon = 1e-5F) {
  return detail::reported(ak_batch_norm, context, &input, &scale, &bias, &mean, &variance, &output,
                          epsilon);
}

inline Report attention(const Context& context, const Tensor& query, const Tensor& key,
                        const Tensor& value, const std::optional<Tensor>& mask,
                        const Tensor& output, float scale) {
  return detail::reported(ak_attention, context, &query, &key, &value, mask ? &*mask : nullptr,
                          &output, scale);
}

struct ConvOptions : ak_conv_options {
  ConvOptions() : ak_conv_options(ak_conv_defaults()) {}
};

inline Report conv(const Context& context, const Tensor& input, const Tensor& weights,
                   const Tensor& output, const ConvOptions& options = ConvOptions()) {
  return detail::reported(ak_conv, context, &input, &weights, &output, &options);
}

struct PoolOptions : ak_pool_options {
  PoolOptions(int32_t height, int32_t width) : ak_pool_options(ak_pool_defaults(height, width)) {}
};

inline Report pool(const Context& context, const char* function, const Tensor& input,
                   const Tensor& output, const PoolOptions& options) {
  return detail::reported(ak_pool, context, function, &input, &output, &options);
}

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

// To the output's size, between half-pixel centres. `mode` is "linear" or "nearest".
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
