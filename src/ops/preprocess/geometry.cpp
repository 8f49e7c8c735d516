#include "src/ops/preprocess/geometry.h"

#include "schemas/preprocess.h"

namespace autokernel::ops {

Geometry::Geometry(const ak_op_call& call, const Frame& frame) {
  using namespace schema::preprocess;
  const int64_t turns = call.attributes[kTurns].integer & 3;
  const int flip = choice_of(call.attributes[kFlip], {"none", "horizontal", "vertical"});
  is_transposed = turns % 2 == 1;
  for (int i = 0; i < 2; ++i) {
    const ak_attribute &start = call.attributes[kCropTop + i],
                       &length = call.attributes[kCropHeight + i];
    const int64_t side = i == 0 ? frame.height : frame.width;
    const std::string in_frame = concat(", in a frame that is ", side, i == 0 ? " high" : " wide");
    if (start.integer < 0 || start.integer >= side)
      reject(start.name, " is ", start.integer, "; expected 0 to ", side - 1, in_frame);
    const int64_t rest = side - start.integer;
    if (length.integer < 0 || length.integer > rest) {
      reject(length.name, " is ", length.integer, "; expected at most ", rest, " from ", start.name,
             " ", start.integer, in_frame);
    }
    const bool runs_across = (i == 1) != is_transposed;
    const ak_attribute& outputs = call.attributes[runs_across ? kWidth : kHeight];
    if (outputs.integer < 0 || outputs.integer > kLongestSide)
      reject(outputs.name, " is ", outputs.integer, "; expected 0 to ", kLongestSide);
    Axis& axis = axes[i];
    axis.start = start.integer;
    axis.length = length.integer > 0 ? length.integer : rest;
    axis.is_reversed = (turns == 2 || turns == 1 + 2 * i) != (flip == (runs_across ? 1 : 2));
    axis.outputs = axis.pictured = outputs.integer > 0 ? outputs.integer : axis.length;
    axis.first_output = 0;
  }
  if (call.attributes[kLetterbox].integer == 0) return;
  const bool rows_fit = axes[0].outputs * axes[1].length <= axes[1].outputs * axes[0].length;
  const Axis& full = axes[rows_fit ? 0 : 1];
  Axis& other = axes[rows_fit ? 1 : 0];
  other.pictured =
      std::max<int64_t>((2 * other.length * full.outputs + full.length) / (2 * full.length), 1);
  other.first_output = (other.outputs - other.pictured) / 2;
}

}  // namespace autokernel::ops
