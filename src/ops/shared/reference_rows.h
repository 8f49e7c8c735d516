// For the references of ops that work along one axis.
#pragma once

#include <numeric>
#include <tuple>

#include "src/ops/shared/reference.h"

namespace autokernel::reference {

// Gives `formula` the row through each element along `axis`, once for each row, and has it fill in
// the row's values and bounds.
template <class Formula>
void map_rows(const ak_op_call& call, int axis, double* values, double* bounds, Formula&& formula) {
  const ak_tensor& input = *call.inputs[0];
  const Tensor dense(nullptr, AK_F32, shape_of(input));
  for_each_index(dense.sliced(axis, 0, 1), [&](Index index) {
    std::vector<double> row;
    for (index[axis] = 0; index[axis] < input.shape[axis]; ++index[axis])
      row.push_back(read_element(input, index));
    const auto at = formula(row);
    for (index[axis] = 0; index[axis] < input.shape[axis]; ++index[axis]) {
      const int64_t place = offset_of(dense, index);
      std::tie(values[place], bounds[place]) = at(row[index[axis]], index);
    }
  });
}

inline double larger(double a, double b) { return a < b || std::isnan(b) ? b : a; }

}  // namespace autokernel::reference
