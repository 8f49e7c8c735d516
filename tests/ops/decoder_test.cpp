// The small ops of a language model.
#include "tests/ops/layer_test.h"

namespace autokernel::testing {
namespace {

class DecoderOps : public LayerTest {
 protected:
  Shape rows_of(int64_t length) {
    return {random_.between(1, 2), random_.between(1, 3), random_.pick({1, 5, 18}), length};
  }
};

TEST_P(DecoderOps, RmsNormMatchesTheReferenceForAnyShapeAndLayout) {
  repeat(20, [&] {
    const Shape shape = rows_of(random_.pick({1, 15, 16, 70, 300}));
    const auto sometimes = [&] {
      return random_.one_in(3) ? std::nullopt : std::optional(filled(narrowed(shape)));
    };
    check_by_reference(
        {ak_rms_norm_op(), {filled(shape), sometimes(), sometimes()}, blank(AK_F32, shape)});
  });
}

TEST_P(DecoderOps, RmsNormAddsTheResidualFirstAndRunsInPlace) {
  const Operand x = listed({1, 3}, {2});
  check_call({ak_rms_norm_op(),
              {x, listed({1, 10}, {2}), listed({0, 4}, {2})},
              x,
              {float_attribute("epsilon", 0)}},
             [](const Index& at) { return Expected{at[0] == 0 ? 0.2 : 14, 1e-5}; });
}

TEST_P(DecoderOps, RotaryMatchesTheReferenceWholeOrPartialAndInPlace) {
  repeat(30, [&] {
    const int64_t pairs = random_.pick({1, 5, 16, 32});
    const Shape shape = rows_of(2 * pairs + random_.pick({0, 0, 3, 16})), angles{shape[2], pairs};
    const Operand x = filled(shape);
    check_by_reference({ak_rotary_op(),
                        {x, filled(angles), filled(angles)},
                        random_.one_in(3) ? x : blank(AK_F32, shape),
                        {string_attribute("pairing", random_.pick({"halves", "neighbours"}))}});
  });
}

TEST_P(DecoderOps, RotaryTurnsTheFirstOfAPairTowardsTheSecond) {
  for (const auto& [pairing, turned] :
       {std::pair("halves", Shape{-3, -4, 1, 2, 5}), {"neighbours", {-2, 1, -4, 3, 5}}}) {
    check_call({ak_rotary_op(),
                {listed({1, 2, 3, 4, 5}, {5}), listed({0, 0}, {2}), listed({1, 1}, {2})},
                blank(AK_F32, {5}),
                {string_attribute("pairing", pairing)}},
               [&turned = turned](const Index& at) {
                 return Expected{static_cast<double>(turned[at[0]])};
               });
  }
}

TEST_P(DecoderOps, GatedMatchesTheReferenceForEachFunction) {
  for (const char* function : {"silu", "gelu", "gelu_tanh", "relu", "sigmoid"}) {
    repeat(4, [&] {
      const Shape shape = rows_of(random_.pick({3, 16, 70}));
      check_by_reference({ak_gated_op(),
                          {blank(AK_F32, shape).fill([&] { return 12 * random_.real(); }),
                           filled(narrowed(shape))},
                          blank(AK_F32, shape),
                          {function_named(function)}});
    });
  }
}

TEST_P(DecoderOps, ScatterRowsWritesItsRowsAndNoOthers) {
  repeat(16, [&] {
    const Shape shape = rows_of(random_.pick({1, 16, 35}));
    const DLDataType type = random_.one_in(2) ? AK_F32 : AK_F16;
    const std::string name = type_name(type);
    const Operand positions =
        blank(random_.one_in(2) ? AK_I32 : AK_I64, {shape[0], 1, shape[2]}).fill([&] {
          return static_cast<double>(random_.between(-9, 8));
        });
    check_by_reference({ak_scatter_rows_op(),
                        {filled(shape), positions},
                        filled({shape[0], shape[1], 9, shape[3]}, type),
                        {int_attribute("capacity", 9), string_attribute("to", name.c_str())}});
  });
}

TEST_P(DecoderOps, APositionPastTheCapacityLeavesTheCacheWhole) {
  NEEDS_KERNELS(ak_scatter_rows_op(), AK_F32);
  const Operand cache = listed({1, 2}, {2, 1});
  EXPECT_REFUSED(scatter_rows(context(), listed({8, 9}, {2, 1}).view,
                              listed({1, 2}, {2}, AK_I32).view, cache.view, 2),
                 AK_INVALID_ARGUMENT, "positions");
  EXPECT_EQ(cache.at({1, 0}), 2);
}

ON_EVERY_TARGET(DecoderOps);

}  // namespace
}  // namespace autokernel::testing
