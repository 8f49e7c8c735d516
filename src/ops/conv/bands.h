// A widely dilated window lies mostly in the padding, and skipping those taps saves most of its
// work.
#pragma once

#include "src/ops/conv/problem.h"

namespace autokernel::ops::convolution {

// Some rows of the output, as a convolution of their own with just the taps that reach the image.
struct Band {
  Problem problem;
  int64_t first_output_row = 0;
  int64_t first_input_row = 0;
  int64_t first_weight = 0;  // Along a filter's depth.
};

// None unless they save enough.
std::vector<Band> bands_of(const Problem& whole);

}  // namespace autokernel::ops::convolution
