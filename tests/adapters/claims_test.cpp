#include "src/adapters/onnx/claims.h"

#include <gtest/gtest.h>

#include <numeric>

#include "tests/support/operand.h"

namespace autokernel::onnx {
namespace {

using testing::Random;

TEST(Partitions, HoldEachClaimedNodeOnceAndNeverFormACycle) {
  Random random(2);
  for (int round = 0; round < 300; ++round) {
    Model model;
    model.values.assign(15, {"", AK_F32});
    std::vector<bool> claimed;
    for (int64_t i = 0; i < 14; ++i) {
      const auto earlier = [&] {
        return static_cast<int>(random.between(std::max<int64_t>(i - 4, 0), i));
      };
      model.nodes.push_back({"", "Add", 14, nullptr, {earlier()}, {static_cast<int>(i) + 1}});
      (random.one_in(3) ? model.nodes.back().captured : model.nodes.back().inputs)
          .push_back(earlier());
      claimed.push_back(!random.one_in(3));
    }
    // With each partition as its first node, no node may reach itself.
    std::vector<int> unit(14);
    std::iota(unit.begin(), unit.end(), 0);
    std::vector<bool> taken(14);
    for (const std::vector<int>& partition : partitions_of(model, claimed)) {
      for (const int node : partition) {
        unit[node] = partition[0];
        taken[node].flip();
      }
    }
    ASSERT_EQ(taken, claimed);
    std::vector<uint32_t> reads(14);
    for (int pass = 0; pass < 14; ++pass) {
      for (int node = 0; node < 14; ++node) {
        for (const auto& sources : {model.nodes[node].inputs, model.nodes[node].captured}) {
          for (const int value : sources) {
            if (value > 0 && unit[value - 1] != unit[node])
              reads[unit[node]] |= reads[unit[value - 1]] | 1U << unit[value - 1];
          }
        }
        ASSERT_EQ((reads[unit[node]] >> unit[node]) & 1, 0U);
      }
    }
  }
}

}  // namespace
}  // namespace autokernel::onnx
