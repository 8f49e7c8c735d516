// An index past its axis is an error, wherever it is kept.
#include "tests/ops/layer_test.h"

namespace autokernel::testing {
namespace {

using ::testing::Each;

class Indices : public OnTarget {
 protected:
  std::array<float, 5> table_{0, 10, 20, 30, 40};
  std::vector<float> result_ = std::vector<float>(700, -1);
  const Tensor data_{table_.data(), {5}}, output_{result_.data(), {700}};
};

TEST_P(Indices, OnTheHostAreRefusedBeforeAnythingIsWritten) {
  NEEDS_KERNELS(ak_gather_op(), AK_I32);
  std::vector<int64_t> indices(700, -5);
  for (const int64_t bad : {int64_t{5}, int64_t{-6}, int64_t{1} << 32, INT64_MIN}) {
    indices[699] = bad;
    EXPECT_REFUSED(gather(context(), data_, Tensor(indices.data(), {700}), output_),
                   AK_INVALID_ARGUMENT, concat("an index is ", bad, "; expected -5 to 4"));
    EXPECT_THAT(result_, Each(-1));
  }
}

TEST_P(Indices, OnTheDeviceAreRefusedByTheNextWaitAndOnlyByThat) {
  NEEDS_KERNELS(ak_gather_op(), AK_I32);
  const DeviceTensor data(context(), data_), output(context(), output_);
  const auto check_type = [&](auto bad) {
    std::vector<decltype(bad)> values(700, -1);
    const Tensor host(values.data(), {700});
    const DeviceTensor indices(context(), host);
    const Arguments arguments{{data, indices}, {output}};
    const Plan plan(context(), ak_gather_op(), arguments);
    const std::vector<ak_address> addresses = arguments.addresses();
    const Sequence sequence(context(), {{plan.get(), addresses.data(), 3}});
    const std::vector<std::function<void()>> ways{[&] { gather(context(), data, indices, output); },
                                                  [&] { sequence.run(); }};
    for (const auto& run : ways) {
      values[400] = bad;
      context().copy(host, indices);
      EXPECT_REFUSED((run(), context().synchronize()), AK_INVALID_ARGUMENT,
                     concat("an index is ", bad));
      values[400] = 4;
      context().copy(host, indices);
      run();
      context().copy(output, output_);
      EXPECT_THAT(result_, Each(40));
    }
  };
  for (const int32_t bad : {5, -6}) check_type(bad);
  for (const int64_t bad : {int64_t{5}, (int64_t{1} << 32) + 1, INT64_MIN}) check_type(bad);
}

TEST_P(Indices, InAResamplingTableAreCheckedToo) {
  NEEDS_KERNELS(ak_resample_op(), AK_F32);
  const int32_t row = 0, column = 5;
  const float one = 1;
  const DeviceTensor columns(context(), Tensor(&column, {1, 1}));
  const Tensor weight(&one, {1, 1});
  const Arguments arguments{
      {Tensor(table_.data(), {1, 1, 1, 5}), Tensor(&row, {1, 1}), weight, columns, weight},
      {Tensor(result_.data(), {1, 1, 1, 1})}};
  EXPECT_REFUSED(call(context(), ak_resample_op(), arguments), AK_INVALID_ARGUMENT,
                 "an index is 5");
  EXPECT_EQ(result_[0], -1);
}

ON_EVERY_TARGET(Indices);

}  // namespace
}  // namespace autokernel::testing
