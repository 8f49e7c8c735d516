#include <numeric>

#include "tests/support/on_target.h"

namespace autokernel::testing {
namespace {

using ::testing::Each;

// x += x, and then y = x times ones, in slices where there are any, so that it needs temporaries.
class Sequences : public OnTarget {
 protected:
  static constexpr int64_t kSide = 32, kDepth = 2048;

  void check_on(const Context& own) {
    std::vector<float> ones(kSide * kDepth, 1), result(kSide * kSide);
    const DeviceTensor x(own, Tensor(ones.data(), {kSide, kDepth})),
        b(own, Tensor(ones.data(), {kDepth, kSide}));
    const DeviceTensor y(own, AK_F32, {kSide, kSide});
    const Arguments sum{{x, x}, {x}}, product{{x, b}, {y}};
    const Plan first(own, ak_add_op(), sum), second(own, ak_gemm_op(), product);
    const Sequence sequence(own, {{first.get(), sum.addresses().data(), 3},
                                  {second.get(), product.addresses().data(), 3}});
    launches_.clear();
    for (const float factor : {2.0F, 4.0F}) {
      sequence.run();
      own.copy(y, Tensor(result.data(), {kSide, kSide}));
      EXPECT_THAT(result, Each(factor * kDepth));
    }
  }

  std::vector<std::string> launches_;
};

TEST_P(Sequences, MakeTheirRunsInOrderEachTimeAndOnCudaAsOneLaunch) {
  ContextOptions traced = options();
  traced.trace_user = &launches_;
  traced.trace = [](const ak_event* event, void* user) {
    if (event->kind == AK_EVENT_LAUNCH)
      static_cast<std::vector<std::string>*>(user)->emplace_back(event->kernel);
  };
  check_on(Context(traced));
  if (GetParam().backend == AK_BACKEND_CUDA) {
    EXPECT_THAT(launches_, ::testing::ElementsAre("graph", "graph"));
  } else {
    EXPECT_GE(launches_.size(), 4U);
  }
}

TEST_P(Sequences, GiveWhatTheirRunsDoOneByOneHoweverTheseShareMemory) {
  constexpr int64_t kRows = 12, kLength = 4096;
  std::vector<float> expected(kRows * kLength), result(expected.size());
  std::iota(expected.begin(), expected.end(), 0.0F);
  const DeviceTensor rows(context(), Tensor(expected.data(), {kRows, kLength}));
  const auto sum_of = [&](int64_t a, int64_t b, int64_t c) {
    return Arguments{{rows.sliced(0, a, 1), rows.sliced(0, b, 1)}, {rows.sliced(0, c, 1)}};
  };
  const Plan plan(context(), ak_add_op(), sum_of(0, 1, 2));
  Random random(5);
  std::vector<std::vector<ak_address>> addresses(120);
  std::vector<ak_planned_run> runs;
  for (std::vector<ak_address>& own : addresses) {
    const int64_t a = random.between(0, kRows - 1), b = random.between(0, kRows - 1),
                  c = random.between(0, kRows - 1);
    own = sum_of(a, b, c).addresses();
    runs.push_back({plan.get(), own.data(), 3});
    for (int64_t i = 0; i < kLength; ++i)
      expected[c * kLength + i] = expected[a * kLength + i] + expected[b * kLength + i];
  }
  Sequence(context(), runs).run();
  context().copy(rows, Tensor(result.data(), {kRows, kLength}));
  EXPECT_EQ(result, expected);
}

TEST_P(Sequences, TakeHostTensorsToo) {
  float value = 1;
  const Tensor x(&value, {1});
  const Arguments sum{{x, x}, {x}};
  const Plan plan(context(), ak_add_op(), sum);
  const std::vector<ak_address> addresses = sum.addresses();
  Sequence(context(), std::vector<ak_planned_run>(3, {plan.get(), addresses.data(), 3})).run();
  EXPECT_EQ(value, 8);
  EXPECT_REFUSED(Sequence(context(), {{plan.get(), addresses.data(), 2}}), AK_INVALID_ARGUMENT,
                 "run 0 of the sequence: got 2 addresses");
  EXPECT_REFUSED(Sequence(Context(options()), {{plan.get(), addresses.data(), 3}}),
                 AK_INVALID_ARGUMENT, "another context");
  EXPECT_REFUSED(Sequence(context(), {{nullptr, addresses.data(), 3}}), AK_INVALID_ARGUMENT,
                 "plan is null");
}

ON_EVERY_TARGET(Sequences);

}  // namespace
}  // namespace autokernel::testing
