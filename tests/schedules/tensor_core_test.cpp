// gemm's tests show that these steps keep results on a GPU. These show what they emit, and that
// they stop the build where their pattern is missing.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "schedules/layouts.h"
#include "schedules/passes/async_staging.h"
#include "schedules/passes/inline_ptx.h"
#include "schedules/passes/matrix_instructions.h"
#include "schedules/passes/turing.h"

namespace autokernel::schedules {
namespace {

using namespace Halide;
using ::testing::HasSubstr;
using ::testing::Not;

// One block's product of two 64 by 128 matrices of bf16, with one thing at a time done wrong.
struct TensorCores : ::testing::Test {
  // The PTX, or why the build stopped.
  std::string build() const {
    const Target target("x86-64-linux-cuda-cuda_capability_50-no_runtime");
    const Element element = Element::named(type);
    const Var x("x"), y("y"), k("k"), block("block"), thread("thread");
    const RDom r(0, 64, 0, 2, "r");
    Func left("left"), right("right"), sums("sums"), output("output");
    ImageParam a(UInt(16), 4, "a"), b(UInt(16), 4, "b");
    const auto read = [&](const ImageParam& input, const Var& row) {
      return box_rows.empty()
                 ? input(k, row, 0, 0)
                 : element_or_zero(input, {k, row, 0, 0}, input.width(), input.height());
    };
    left(k, y) = read(a, y) + cast<uint16_t>(added_to_a);
    right(k, x) = read(b, x);
    const auto factor = [&](const Func& tile, const Var& at) {
      return element.widened(tile(r.y * 64 + r.x, at), target);
    };
    sums(x, y) = start;
    sums(x, y) += factor(left, y) * factor(right, x) * scale;
    output(x, y) = sums(x, y);

    const MatrixTile tile{by_warp_groups, 64, 64, 16, 64};
    output.bound(x, 0, 128)
        .bound(y, 0, 64)
        .split(x, block, x, 64)
        .reorder(x, y, block)
        .gpu_blocks(block);
    hold_as_fragments(output, x, y, thread,
                      reads_fragments ? tile : MatrixTile{false, 64, 64, 32, 32});
    sums.compute_at(output, block).store_in(MemoryType::Register);
    for (Stage stage : {Stage(sums), sums.update()}) {
      stage.fuse(x, y, x)
          .split(x, x, thread, 128, TailStrategy::RoundUp)
          .reorder(x, thread)
          .gpu_threads(thread);
    }
    sums.update().reorder(r.x, x, thread, r.y);
    for (const ImageParam& input : {a, b}) {
      any_strides({input});
      if (aligned) whole_vectors(input, 0, 8);
    }
    for (Func tile_of : {left, right}) {
      tile_of.compute_at(sums, r.y).store_in(MemoryType::Register);
      box_rows.empty() ? copy_in_vectors(tile_of, thread, 128, false)
                       : copy_in_boxes(tile_of, thread, false);
    }
    Pipeline pipeline(output);
    try {
      use_matrix_instructions(
          pipeline, {tile, element, sums.name(), {left.name(), true}, {right.name(), b_along_k}},
          r.y.name(), target);
      stage_asynchronously(
          pipeline,
          {{left.name(), right.name()}, r.y.name(), slots, true, by_warp_groups, box_rows});
      const Buffer<> code =
          pipeline.compile_to_module({a, b}, "f", target).get_device_code_buffer();
      return with_inline_ptx_expanded(static_cast<const char*>(code.data()));
    } catch (const std::runtime_error& error) {
      return error.what();
    }
  }

  const char* type = "bf16";
  bool by_warp_groups = true;
  bool reads_fragments = true;
  bool aligned = true;
  bool b_along_k = true;
  int added_to_a = 0;
  int slots = 3;
  std::vector<int> box_rows;
  float start = 0;
  float scale = 1;
};

TEST_F(TensorCores, EmitWgmmaForHopperAndMmaForOthers) {
  EXPECT_THAT(build(),
              AllOf(HasSubstr(".target sm_90a"), HasSubstr("m64n64k16.f32.bf16.bf16"),
                    HasSubstr("cp.async.cg"), Not(HasSubstr("ak_ptx_")), Not(HasSubstr("fma."))));
  by_warp_groups = false;
  EXPECT_THAT(build(), AllOf(HasSubstr(".target sm_80"), HasSubstr("mma.sync.aligned.m16n8k16"),
                             Not(HasSubstr("wgmma"))));
}

TEST_F(TensorCores, AreLoweredForTuringOnlyInItsTypes) {
  by_warp_groups = false;
  EXPECT_THAT([&] { lowered_for_turing(build()); },
              ::testing::ThrowsMessage<std::runtime_error>(HasSubstr("Turing cannot run")));
  type = "f16";
  const std::string lowered = lowered_for_turing(build());
  EXPECT_THAT(lowered,
              AllOf(HasSubstr(".target sm_75"), HasSubstr("m16n8k8"), Not(HasSubstr("cp.async"))));
  // A step's loads are in flight while it multiplies.
  EXPECT_LT(lowered.rfind("@!zeros ld.global"), lowered.rfind("st.shared.v4.b32 [%copy"));
  EXPECT_LT(lowered.find("mma.sync"), lowered.rfind("st.shared.v4.b32 [%copy"));
}

TEST_F(TensorCores, LetTheCopyEngineFillOnlyWholeBoxesOfPlainElements) {
  box_rows = {64, 64};
  EXPECT_THAT(build(), AllOf(HasSubstr("cp.async.bulk.tensor"), HasSubstr(".b8 tile_map1[128]\n)"),
                             Not(HasSubstr("cp.async.cg")), Not(HasSubstr("ak_element_at"))));
  box_rows = {64, 32};
  EXPECT_THAT(build(), HasSubstr("not laid out as boxes are"));
  added_to_a = 1;
  EXPECT_THAT(build(), HasSubstr("is not an element_or_zero()"));
}

TEST_F(TensorCores, NeedAPlainProduct) {
  scale = 3;
  EXPECT_THAT(build(), HasSubstr("the update is not sum + a * b"));
}

TEST_F(TensorCores, NeedSumsThatStartAtZero) {
  start = 1;
  EXPECT_THAT(build(), HasSubstr("the sums must start at zero"));
}

TEST_F(TensorCores, NeedTilesInTheStatedLayout) {
  b_along_k = false;
  EXPECT_THAT(build(), HasSubstr("not laid out as the instructions need"));
}

TEST_F(TensorCores, NeedEachThreadToReadItsOwnSums) {
  reads_fragments = false;
  EXPECT_THAT(build(), HasSubstr("a thread reads a sum that it does not hold"));
}

TEST_F(TensorCores, StageOnlyPlainAlignedCopiesThroughEnoughSlots) {
  slots = 2;
  EXPECT_THAT(build(), HasSubstr("too few slots"));
  slots = 3;
  aligned = false;
  EXPECT_THAT(build(), HasSubstr("may not start on 16 bytes"));
  aligned = true;
  added_to_a = 1;
  EXPECT_THAT(build(), HasSubstr("is not a plain copy"));
}

}  // namespace
}  // namespace autokernel::schedules
