// An op with a host side of its own, on add's kernels.
#include "tests/support/on_target.h"

namespace autokernel::testing {
namespace {

// Of vectors: x + u + v, and x + x. Packing adds u and v once.
struct TwoSums {
  enum Operand : uint8_t { kX, kU, kV, kShifted, kDoubled };

  static constexpr const char* name = "two_sums";
  static constexpr const char* summary = "";
  static constexpr ak_operand inputs[] = {
      {"x", "", 0}, {"u", "", AK_OPERAND_WEIGHTS}, {"v", "", AK_OPERAND_WEIGHTS}};
  static constexpr ak_operand outputs[] = {{"shifted", "", 0}, {"doubled", "", 0}};

  static std::vector<Tensor> infer(const ak_op_call& call) {
    return std::vector<Tensor>(2, Tensor(nullptr, AK_F32, shape_of(*call.inputs[kX])));
  }

  static void add(Planner& planner, int64_t count, Operand a, Operand b, Operand sum) {
    planner.launch({"rows", "any_rank"}, {"f32",
                                          {View(a).dimension(count, 1), View(b).dimension(count, 1),
                                           View(sum).dimension(count, 1)}});
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    const int64_t count = call.inputs[kX]->shape[0];
    add(planner, count, kX, kU, kShifted);
    if (call.inputs[kV]->layout != AK_LAYOUT_FIRST_OP_DEFINED)
      add(planner, count, kShifted, kV, kShifted);
    add(planner, count, kX, kX, kDoubled);
  }

  static Tensor pack(const ak_op_call& call, Planner& planner) {
    Tensor both(nullptr, AK_F32, shape_of(*call.inputs[kU]));
    both.layout = AK_LAYOUT_FIRST_OP_DEFINED;
    add(planner, both.shape[0], kU, kV, kShifted);
    return both;
  }

  static void reference(const ak_op_call& call, int32_t output, double* values, double* bounds) {
    for_each_index(*call.inputs[kX], [&](const Index& at) {
      const auto element = [&](Operand input) { return read_element(*call.inputs[input], at); };
      values[at[0]] = element(kX) + (output == 0 ? element(kU) + element(kV) : element(kX));
      bounds[at[0]] = 1e-5;
    });
  }

  static void samples(Samples& samples) {
    const Tensor vector = Samples::dense(AK_F32, {40});
    samples.add_with_outputs({vector, vector, vector}, {vector, vector});
  }
};

using HostSides = OnTarget;

TEST_P(HostSides, MayPackSeveralTensorsAndGiveSeveralOutputs) {
  const ak_op op = define_op<TwoSums>(*ak_add_op()->kernels);
  std::array<float, 5> numbers{1, 20, 300};
  const auto at = [&](size_t index) { return Tensor(&numbers[index], {1}); };
  Arguments arguments{{at(0), at(1), at(2)}, {at(3), at(4)}};
  call(context(), &op, arguments);
  EXPECT_THAT(numbers, ::testing::ElementsAre(1, 20, 300, 321, 2));
  const PackedWeights packed(context(), &op, arguments);
  packed.replace_weights(arguments);
  numbers = {4};
  EXPECT_EQ(call(context(), &op, arguments).backend, GetParam().backend);
  EXPECT_THAT(numbers, ::testing::ElementsAre(4, 0, 0, 324, 8));
}

ON_EVERY_TARGET(HostSides);

}  // namespace
}  // namespace autokernel::testing
