#include "schedules/default/channels.h"

namespace autokernel::schedules::nests {
namespace {

bool is_open(const Touch& touch, int least_rank) {
  const Halide::Parameter& buffer = touch.parameter;
  return buffer.defined() && buffer.dimensions() >= least_rank &&
         !buffer.stride_constraint(1).defined() && !ir::is_const(buffer.extent_constraint(0));
}

bool is_image(const Touch& touch) { return is_open(touch, 3) && touch.type.bits() == 8; }

}  // namespace

void Channels::notice(const Nest& nest) {
  const std::string& variable = nest.loops[0].name;
  const std::vector<Touch> touches = touches_of(nest.body);
  notice_picked(touches, variable);
  std::set<std::string> dense;
  bool has_image = false, has_window = false;
  for (const Touch& touch : touches) {
    has_window |= touch.stride(variable) == Touch::kScattered && !reads_memory(touch.index);
    if (!is_open(touch, 3) || touch.stride(variable) != Touch::kDense) continue;
    dense.insert(touch.buffer);
    has_image |= is_image(touch);
  }
  if (has_image && !has_window) buffers_.insert(dense.begin(), dense.end());
}

void Channels::notice_picked(const std::vector<Touch>& touches, const std::string& variable) {
  for (const Touch& touch : touches) {
    const std::string stride = touch.buffer + ".stride.1";
    if (!is_open(touch, 2) || touch.stride(variable) < Touch::kFar) continue;
    const Expr pixel = slope_of(touch.index, stride);
    if (!pixel.defined() || !ir::expr_uses_var(pixel, variable)) continue;
    std::map<std::string, Expr> no_strides;
    for (int axis = 1; axis < touch.parameter.dimensions(); ++axis)
      no_strides[touch.buffer + ".stride." + std::to_string(axis)] = 0;
    const auto channel = ir::as_const_int(ir::simplify(ir::substitute(no_strides, touch.index)));
    if (channel) last_picked_ = std::max(last_picked_, *channel);
    if (channel || is_image(touch)) buffers_.insert(touch.buffer);
  }
}

std::vector<int> Channels::counts() const {
  if (buffers_.empty() || last_picked_ > 3) return {};
  if (last_picked_ == 1 || last_picked_ == 3) return {static_cast<int>(last_picked_) + 1};
  return {3, 4};
}

Layout Channels::layout_for(int count) const {
  Layout known;
  for (const std::string& buffer : buffers_)
    known[buffer + ".extent.0"] = known[buffer + ".stride.1"] = count;
  return known;
}

}  // namespace autokernel::schedules::nests
