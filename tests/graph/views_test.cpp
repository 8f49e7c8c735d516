#include "src/graph/ir/views.h"

#include <gtest/gtest.h>

#include "tests/support/shapes.h"

namespace autokernel::graph {
namespace {

using testing::Random;

std::vector<int64_t> offsets_in(const Tensor& tensor) {
  std::vector<int64_t> offsets;
  for_each_index(tensor, [&](const Index& at) { offsets.push_back(offset_of(tensor, at)); });
  return offsets;
}

TEST(Views, AReshapeKeepsTheElementsInOrderOrSaysThatItCannot) {
  Random random(1);
  int kept = 0;
  for (int round = 0; round < 500; ++round) {
    const testing::Operand x(AK_U8, testing::any_shape(random), testing::any_layout(random),
                             random);
    Shape shape;
    int64_t left = element_count(x.view);
    while (shape.size() < 5) {
      const int64_t extent = random.between(1, 6);
      if (left % extent == 0) left /= shape.emplace_back(extent);
    }
    shape.push_back(left);
    const std::optional<Tensor> view =
        restrided(x.view, Dims(shape.data(), shape.data() + shape.size()));
    EXPECT_TRUE(view || !is_dense(x.view));
    if (!view) continue;
    ++kept;
    ASSERT_EQ(offsets_in(*view), offsets_in(x.view));
  }
  EXPECT_GT(kept, 150);
}

}  // namespace
}  // namespace autokernel::graph
