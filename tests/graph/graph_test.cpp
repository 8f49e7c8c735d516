// Graphs without a framework, so that the sanitizers and every back end see them.
#include <numeric>
#include <thread>

#include "src/graph/claims.h"
#include "src/graph/executor.h"
#include "src/graph/views.h"
#include "tests/graph/model.h"
#include "tests/support/on_target.h"
#include "tests/support/shapes.h"
#ifdef METAL_STAND_IN
#include "tests/metal/with_stand_in.h"
#endif

namespace autokernel::graph {
namespace {

using ::testing::ElementsAre;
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
    const std::optional<Tensor> view = restrided(x.view, shape);
    EXPECT_TRUE(view || !is_dense(x.view));
    if (!view) continue;
    ++kept;
    ASSERT_EQ(offsets_in(*view), offsets_in(x.view));
  }
  EXPECT_GT(kept, 150);
}

TEST(Partitions, HoldEachClaimedNodeOnceAndNeverFormACycle) {
  Random random(2);
  for (int round = 0; round < 300; ++round) {
    Model model;
    model.input();
    std::vector<bool> claimed;
    for (int64_t i = 0; i < 14; ++i) {
      const auto earlier = [&] {
        return static_cast<int>(random.between(std::max<int64_t>(i - 4, 0), i));
      };
      model.node("Add", {earlier()});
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

using Graphs = testing::OnTarget;

// Values live for random spans, so memory that is reused too early gives a wrong result.
TEST_P(Graphs, GiveWhatTheirNodesDoOneByOneWhileShapesChangeAndThreadsShareThem) {
  Random random(3);
  for (int round = 0; round < 6; ++round) {
    Model model;
    model.input();
    for (int i = 0; i < 20; ++i) {
      const char* op = random.pick({"Add", "Max", "Neg", "Transpose"});
      std::vector<int> sources{i, static_cast<int>(random.between(0, i))};
      sources.resize(op[0] == 'A' || op[0] == 'M' ? 2 : 1);
      model.node(op, sources);
    }
    model.outputs = {20, 7};
    Executor executor(model, std::make_shared<Engines>(options()));
    const auto check_side = [&](int64_t side) {
      std::vector<std::vector<float>> values(1, std::vector<float>(side * side));
      for (size_t i = 0; i < values[0].size(); ++i)
        values[0][i] = static_cast<float>(i * 7 % 13) - 6;
      for (const Node& node : model.nodes) {
        const std::vector<float> a = values[node.inputs.front()], b = values[node.inputs.back()];
        values.emplace_back();
        for (int64_t i = 0; i < side * side; ++i) {
          values.back().push_back(node.op == "Add"   ? a[i] + b[i]
                                  : node.op == "Max" ? std::max(a[i], b[i])
                                  : node.op == "Neg" ? -a[i]
                                                     : a[i % side * side + i / side]);
        }
      }
      EXPECT_THAT(run(executor, {Tensor(values[0].data(), {side, side})}, 2),
                  ElementsAre(values[20], values[7]));
    };
    std::vector<std::thread> threads;
    for (const int64_t side : {0, 3, 20, 20}) threads.emplace_back(check_side, side);
    for (std::thread& thread : threads) thread.join();
  }
}

TEST_P(Graphs, WorkShapesOutWithThePlanAndReshapeForNothing) {
  Model model;
  const int x = model.input();
  const int doubled = model.node("Conv", {x, model.constant<float>({2, 0}, {1, 1, 1, 2})},
                                 {{"pads", Shape{0, 0, 0, 1}}});
  const int extents = model.node("Shape", {doubled}, {{"start", int64_t{2}}}, AK_I64);
  const int reshaped = model.node(
      "Reshape",
      {doubled, model.node("Mul", {extents, model.constant<int64_t>({1, 1}, {2})}, {}, AK_I64)});
  model.outputs = {model.node("MatMul", {reshaped, model.constant<float>({1, 10}, {2})})};
  EXPECT_THAT(refusals_for(model), ::testing::Each(""));
  Executor executor(model, std::make_shared<Engines>(options()));
  const std::vector<float> pixels{1, 2, 3, 4};
  std::vector<std::string> places;
  const auto note = [&](const NodeRun& ran) { places.emplace_back(ran.where); };
  EXPECT_THAT(run(executor, {Tensor(pixels.data(), {1, 1, 2, 2})}, 1, note)[0],
              ElementsAre(42, 86));
  const char* backend = ak_backend_name(GetParam().backend);
  EXPECT_THAT(places, ElementsAre(backend, "plan", "plan", "view", backend));
  EXPECT_THAT(run(executor, {Tensor(pixels.data(), {1, 1, 1, 2})}, 1)[0], ElementsAre(42));
  EXPECT_REFUSED(run(executor, {Tensor(pixels.data(), {1, 1, 1, 3})}, 1), AK_INVALID_ARGUMENT,
                 "MatMul node \"n4\"");
}

// The weights are freed as they are packed, and the second shape makes the addend too large to
// fuse.
TEST_P(Graphs, FuseWhatFollowsAProductWhereTheShapesAllowIt) {
  Model model;
  const int x = model.input(), addend = model.input();
  const int one = model.constant<float>({1}, {1}), four = model.constant<float>({4}, {1});
  const int sums = model.node("Conv", {x, model.constant<float>({2, 4}, {1, 1, 1, 2})});
  const int normal =
      model.node("BatchNormalization", {sums, one, four, four, four}, {{"epsilon", 0.0F}});
  model.outputs = {model.node("Relu", {model.node("Add", {addend, normal})})};
  Executor executor(model, std::make_shared<Engines>(options()));
  const std::vector<float> pixels{1, 2, 3}, addends{-9, 1};
  std::vector<std::string> kernels;
  const auto note = [&](const NodeRun& ran) {
    kernels.push_back(ran.kernels.substr(0, ran.kernels.find('.')));
  };
  EXPECT_THAT(
      run(executor, {Tensor(pixels.data(), {1, 1, 1, 3}), Tensor(addends.data(), {2})}, 1, note)[0],
      ElementsAre(0, 11));
  EXPECT_THAT(std::exchange(kernels, {}),
              ElementsAre("conv", "fused into n0", "fused into n0", "fused into n0"));
  EXPECT_THAT(
      run(executor, {Tensor(pixels.data(), {1, 1, 1, 2}), Tensor(addends.data(), {2})}, 1, note)[0],
      ElementsAre(0, 8));
  EXPECT_THAT(kernels, ElementsAre("conv", "", "add", "unary"));
}

TEST_P(Graphs, RefuseAnIndexPastItsAxis) {
  Model model;
  model.outputs = {
      model.node("Gather", {model.constant<float>({5, 6, 7}, {3}), model.input(AK_I64)})};
  Executor executor(model, std::make_shared<Engines>(options()));
  std::array<int64_t, 2> indices{-3, 2};
  EXPECT_THAT(run(executor, {Tensor(indices.data(), {2})}, 1)[0], ElementsAre(5, 7));
  indices[1] = int64_t{1} << 32;
  EXPECT_REFUSED(run(executor, {Tensor(indices.data(), {2})}, 1), AK_INVALID_ARGUMENT,
                 "an index is 4294967296");
}

TEST_P(Graphs, RefuseAnIndexThatAKernelMadeAndThenGoOn) {
  Model model;
  const int indices = model.node("Cast", {model.input()}, {{"to", int64_t{7}}}, AK_I64);
  model.outputs = {model.node("Gather", {model.constant<float>({5, 6, 7}, {3}), indices})};
  Executor executor(model, std::make_shared<Engines>(options()));
  float index = 0;
  for (int round = 0; round < 4; ++round) {
    index = 3;
    EXPECT_REFUSED(run(executor, {Tensor(&index, {1})}, 1), AK_INVALID_ARGUMENT, "an index is 3");
    index = -2;
    EXPECT_THAT(run(executor, {Tensor(&index, {1})}, 1)[0], ElementsAre(6));
  }
}

TEST_P(Graphs, KeepABoundedNumberOfBytesOfWhatTheyWorkOutFromShapes) {
  Model model;
  const int x = model.input();
  const int twos =
      model.node("Expand", {model.constant<float>({2}, {1}), model.node("Shape", {x}, {}, AK_I64)});
  model.outputs = {model.node("Add", {x, model.node("Neg", {twos})})};
  const auto engines = std::make_shared<Engines>(options());
  std::atomic<size_t>& held = (on_cpu() ? engines->cpu : *engines->gpu).cached_bytes();
  {
    Executor executor(model, engines);
    const std::vector<float> input(3 << 20, 5);
    for (int64_t less = 0; less < (on_cpu() ? 5 : 0); ++less) {
      EXPECT_EQ(run(executor, {Tensor(input.data(), {(3 << 20) - less})}, 1)[0].back(), 3);
      EXPECT_LE(held, ProgramCache::kMostBytes);
    }
    for (const int64_t count : {1, 2}) run(executor, {Tensor(input.data(), {count})}, 1);
    EXPECT_GT(held, 0U);
  }
  EXPECT_EQ(held, 0U);
}

TEST_P(Graphs, StopWhenTheRunIsCancelled) {
  Model model;
  model.outputs = {model.node("Neg", {model.input()})};
  const float one = 1;
  float result = 0;
  Request request{{Tensor(&one, {})}, [&](size_t, const Shape&) { return &result; }};
  request.is_cancelled = [] { return true; };
  EXPECT_REFUSED(Executor(model, std::make_shared<Engines>(options())).run(request), AK_UNAVAILABLE,
                 "cancelled");
  EXPECT_EQ(result, 0);
}

#ifdef METAL_STAND_IN
class FailingGpu : public testing::WithStandIn {};

TEST_F(FailingGpu, LeavesTheWholeRunToTheCpuOnlyIfThatIsAllowed) {
  Model model;
  model.outputs = {model.node("Neg", {model.input()})};
  const float one = 1;
  float result = 0;
  const Request request{{Tensor(&one, {})}, [&](size_t, const Shape&) { return &result; }};
  metal().dispatches_fail = true;
  EXPECT_REFUSED(Executor(model, std::make_shared<Engines>(only_metal())).run(request),
                 AK_DEVICE_ERROR, "GPU Timeout");
  EXPECT_THAT(
      Executor(model, std::make_shared<Engines>(ContextOptions(AK_BACKEND_METAL))).run(request),
      ::testing::HasSubstr("GPU Timeout"));
  EXPECT_EQ(result, -1);
}

TEST_F(FailingGpu, TakesTensorsThatAreOnTheDeviceToTheCpuAndBack) {
  Model model;
  model.outputs = {model.node("Neg", {model.input()})};
  const auto engines = std::make_shared<Engines>(ContextOptions(AK_BACKEND_METAL));
  const Context& gpu = engines->gpu->context();
  float value = 3;
  const DeviceTensor x(gpu, Tensor(&value, {1})), y(gpu, AK_F32, {1});
  metal().pattern = "kernel void";
  metal().replacement = "no kernel";
  EXPECT_THAT(
      Executor(model, engines).run({{x}, [&](size_t, const Shape&) { return y.data; }, {}, true}),
      ::testing::HasSubstr("the C++ compiler failed"));
  gpu.copy(y, Tensor(&value, {1}));
  EXPECT_EQ(value, -3);
}
#endif

using testing::kTargets;
ON_EVERY_TARGET(Graphs);

}  // namespace
}  // namespace autokernel::graph
