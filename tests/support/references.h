// Each op from its definition in docs/ops.md, one element at a time. Nothing here is shared with
// the kernels, the ops' host sides or src/reference.
#pragma once

#include "tests/support/on_target.h"

namespace autokernel::testing {

// The element that `index`, in a shape of `rank`, broadcasts from.
double broadcast_at(const Operand& operand, const Index& index, int rank);

Reference sum_of(const Operand& x, const Operand& y, int rank);
Reference looked_up(const Operand& input, const Operand& table, int channel_axis);

// `row_axis` is followed by the column axis.
Reference sharpened(const Operand& image, int row_axis);

// The activations but clamp, of a sum that is within `tolerance`.
Expected activated(std::string_view activation, const Expected& sum, double slope);

struct Product {
  Operand a;
  Operand b;
  Operand c;
  std::optional<Operand> bias{};
  std::optional<Operand> residual{};
  bool transpose_a = false;
  bool transpose_b = false;
  float alpha = 1;
  float beta = 0;
  const char* activation = "none";
  float low = 0;
  float high = HUGE_VALF;
  bool packed = false;
  bool allow_tf32 = false;
  std::optional<Operand> scales{};
  std::optional<Operand> slopes{};

  // Allows TF32, and cuts the factors so that it loses nothing and the tolerance can stay.
  void use_tf32();

  Call call() const;
  Expected operator()(const Index& index) const;
};

// Dense and random.
Product plain_product(DLDataType type, int64_t m, int64_t n, int64_t k, Random& random);

}  // namespace autokernel::testing
