// The ops' property tests show that the passes keep results. These show that each one stops the
// build where its pattern is missing.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "schedules/elements.h"
#include "schedules/passes/block_order.h"
#include "schedules/passes/branches.h"
#include "schedules/passes/byte_permutes.h"
#include "schedules/passes/dense_vectors.h"
#include "schedules/passes/double_buffer.h"
#include "schedules/passes/feedback.h"
#include "schedules/passes/gpu_fixes.h"
#include "schedules/passes/line_prefetch.h"
#include "schedules/passes/long_sums.h"
#include "schedules/passes/parallel_loops.h"
#include "schedules/passes/persistent_blocks.h"
#include "schedules/passes/prefetch.h"
#include "schedules/passes/private_slots.h"
#include "schedules/passes/reciprocals.h"
#include "schedules/passes/registers.h"
#include "schedules/passes/shared_offsets.h"
#include "schedules/passes/stack_slots.h"
#include "schedules/passes/tile_versions.h"
#include "schedules/passes/transposes.h"

namespace autokernel::schedules {
namespace {

using namespace Halide;
using ::testing::HasSubstr;

class Passes : public ::testing::Test {
 protected:
  // Why lowering stopped; empty if it did not.
  static std::string refusal(Pipeline pipeline, const Target& target) {
    try {
      pipeline.compile_to_module(pipeline.infer_arguments(), "f", target);
      return "";
    } catch (const std::runtime_error& error) {
      return error.what();
    }
  }

  // Each of 32 threads reads element `read` of a stage that the whole block computes.
  Pipeline block_stage(MemoryType memory, const Expr& read) {
    Func stage("stage");
    const Var block("block");
    const Var thread("thread");
    stage(x_, block) = input_(block * 32 + x_);
    output_(x_) = stage(read, x_ / 32);
    output_.bound(x_, 0, 64).gpu_tile(x_, block, thread, 32);
    stage.compute_at(output_, block).store_in(memory).bound(x_, 0, 32).gpu_threads(x_);
    return {output_};
  }

  ImageParam input_{Float(32), 1, "input"};
  Var x_{"x"};
  Func output_{"output"};
  const Target cpu_{"x86-64-linux-avx2-no_runtime"};
  const Target gpu_{"x86-64-linux-opencl-no_runtime"};
};

TEST_F(Passes, SharedOffsetsNeedsRowsThatMoveAlike) {
  output_(x_) = input_(x_) + input_(2 * x_);
  const Pipeline pipeline(output_);
  share_row_offsets(pipeline, "input", "x");
  EXPECT_THAT(refusal(pipeline, cpu_), HasSubstr("the rows move differently"));
}

TEST_F(Passes, CarriesNeedTheLoopOfTheirSum) {
  const RDom k(0, input_.width(), "k");
  output_(x_) += input_(k);
  const Pipeline pipeline(output_);
  carry_long_sums(pipeline, {"output", "absent", "absent"});
  EXPECT_THAT(refusal(pipeline, cpu_), HasSubstr("carry_long_sums"));
}

TEST_F(Passes, BandsNeedBlocksAcrossAndDown) {
  const RDom step(0, 99, "step");
  output_(x_) += input_(x_ + step);
  output_.update().gpu_tile(x_, Var("block"), Var("thread"), 32);
  const Pipeline pipeline(output_);
  order_blocks_in_bands(pipeline, step.x.name(), 4);
  EXPECT_THAT(refusal(pipeline, gpu_), HasSubstr("not two loops over blocks"));
}

TEST_F(Passes, DenseVectorsNeedsIndicesThatStepEvenly) {
  output_(x_) = input_(clamp(x_ * x_, 0, 99));
  const Pipeline pipeline(output_);
  vectorize_where_dense(pipeline, "x", {8});
  EXPECT_THAT(refusal(pipeline, cpu_), HasSubstr("no loop over x can be made dense"));
}

TEST_F(Passes, DenseVectorsReordersOnlySums) {
  const RDom k(0, 100, "k");
  const RVar step("step");
  output_() = 0.0F;
  output_() = output_() * 0.5F + input_(k);
  output_.update().rename(k, step);
  const Pipeline pipeline(output_);
  vectorize_where_dense(pipeline, "step", {8});
  EXPECT_THAT(refusal(pipeline, cpu_), HasSubstr("not as a sum"));
}

TEST_F(Passes, BytePermutesNeedALookUpOfBytes) {
  const ImageParam keys(UInt(8), 1);
  output_(x_) = input_(keys(x_));
  const Pipeline pipeline(output_);
  use_byte_permutes(pipeline, "x", cpu_);
  EXPECT_THAT(refusal(pipeline, cpu_), HasSubstr("no loop over x looks up bytes"));
}

TEST_F(Passes, RegistersCannotHoldAnIndexThatMoves) {
  output_(x_) = 0.0F;
  output_(x_) += input_(x_);
  output_.update().rename(x_, Var("element"));
  const Pipeline pipeline(output_);
  accumulate_in_registers(pipeline, output_.name(), "element");
  EXPECT_THAT(refusal(pipeline, cpu_), HasSubstr("moves with"));
}

TEST_F(Passes, AThreadKeepsWhatItAloneUses) {
  const Pipeline pipeline = block_stage(MemoryType::Register, x_ % 32);
  keep_each_threads_share(pipeline, "stage");
  EXPECT_EQ(refusal(pipeline, gpu_), "");
}

TEST_F(Passes, AThreadCannotKeepWhatAnotherWrote) {
  const Pipeline pipeline = block_stage(MemoryType::Register, 31 - x_ % 32);
  keep_each_threads_share(pipeline, "stage");
  EXPECT_THAT(refusal(pipeline, gpu_), HasSubstr("a thread reads what another thread wrote"));
}

TEST_F(Passes, DoubleBufferingNeedsItsLoop) {
  const Pipeline pipeline = block_stage(MemoryType::GPUShared, 31 - x_ % 32);
  double_buffer(pipeline, "step");
  EXPECT_THAT(refusal(pipeline, gpu_), HasSubstr("there is no loop over step"));
}

TEST_F(Passes, BranchesMustBeTheSameInEveryLane) {
  output_(x_) = branch(input_(x_) > 0, input_(x_ + 1), 0.0F);
  output_.vectorize(x_, 8);
  const Pipeline pipeline(output_);
  take_branches(pipeline);
  EXPECT_THAT(refusal(pipeline, cpu_), HasSubstr("lanes may disagree"));
}

TEST_F(Passes, ABranchLeavesOnlyLoopsThatDoNotDecideIt) {
  output_(x_) = branch(input_(x_) > 0, input_(x_ + 1), 0.0F);
  const Pipeline pipeline(output_);
  branch_outside(pipeline, x_.name());
  EXPECT_THAT(refusal(pipeline, cpu_), HasSubstr("branch"));
}

TEST_F(Passes, ParallelLoopsCollapseOnlyWithNothingBetweenThem) {
  Func stage("stage");
  const Var y("y");
  stage(y) = input_(y) * 2;
  output_(x_, y) = stage(y) + x_;
  output_.parallel(x_).parallel(y);
  stage.compute_at(output_, y);
  const Pipeline pipeline(output_);
  collapse_parallel_loops(pipeline);
  EXPECT_THAT(refusal(pipeline, cpu_), HasSubstr("is not directly inside"));
}

TEST_F(Passes, PrefetchesNeedDenseLoads) {
  output_(x_) = input_(x_);
  const Pipeline ahead(output_);
  prefetch_ahead(ahead, input_.name(), "x", 4);
  EXPECT_THAT(refusal(ahead, cpu_), HasSubstr("no loop over x loads vectors"));
}

TEST_F(Passes, AStencilsPrefetchNeedsVectorLoads) {
  output_(x_) = input_(x_);
  const Pipeline pipeline(output_);
  prefetch_rows_below(pipeline, input_, "x", 2);
  EXPECT_THAT(refusal(pipeline, cpu_), HasSubstr("no loop over x loads vectors"));
}

TEST_F(Passes, SeparateSlotsAreAllMadeBeforeAnyIsFreed) {
  output_(x_) = input_(x_);
  const Pipeline pipeline(output_);
  add_pass(pipeline, [](const Stmt&) {
    const auto cleared = [](const char* name, Type type) {
      return with_registers(name, type, store_registers(name, ir::make_zero(type)));
    };
    return ir::Block::make(cleared("sums", Float(32, 8)), cleared("term", Float(32)));
  });
  separate_stack_slots(pipeline);
  std::string order;
  add_pass(pipeline, [&](const Stmt& statement) {
    const auto* outer = statement.as<ir::Allocate>();
    if (outer == nullptr) return statement;
    for_each_node<ir::Allocate>(statement,
                                [&](const ir::Allocate* op) { order += " +" + op->name; });
    for_each_node<ir::Free>(outer->body, [&](const ir::Free* op) { order += " -" + op->name; });
    return statement;
  });
  EXPECT_EQ(refusal(pipeline, cpu_), "");
  EXPECT_EQ(order, " +term +sums -sums -term");
}

TEST_F(Passes, TransposesNeedACopyThatWritesAlongItsInnerLoop) {
  const ImageParam matrix(Float(32), 2, "matrix");
  const Var y("y");
  output_(x_, y) = matrix(y, x_);
  output_.bound(x_, 0, 16).never_partition_all();
  const Pipeline pipeline(output_);
  transpose_in_registers(pipeline, "y", "x", 8);
  EXPECT_EQ(refusal(pipeline, cpu_), "");
  Pipeline reversed(output_);
  transpose_in_registers(reversed, "x", "y", 8);
  EXPECT_THAT(refusal(reversed, cpu_), HasSubstr("no loop over x is a transposing copy"));
}

TEST_F(Passes, HeightsNeedGuardsThatDoNotMove) {
  RDom k(0, 100, "k");
  k.where(input_(k) > 0);
  output_() = 0.0F;
  output_() += input_(k);
  output_.update().rename(k, RVar("step"));
  const Pipeline pipeline(output_);
  one_version_per_height(pipeline, "step");
  EXPECT_THAT(refusal(pipeline, cpu_), HasSubstr("not the guard of all further rows"));
}

TEST_F(Passes, StoresAreVersionedOnlyAfterAStage) {
  output_(x_) = input_(x_);
  const Pipeline pipeline(output_);
  version_stores_for_cases(pipeline, output_.name(), {});
  EXPECT_THAT(refusal(pipeline, cpu_), HasSubstr("no stage is consumed"));
}

TEST_F(Passes, SumsStartInRegistersOnlyFromZero) {
  const RDom k(0, 10, 0, 10, "k");
  Func sums("sums");
  sums() = 1.0F;
  sums() += input_(k.x + 10 * k.y);
  output_() = sums();
  sums.compute_root().update().rename(k.x, RVar("step")).rename(k.y, RVar("block"));
  const Pipeline pipeline(output_);
  accumulate_in_registers(pipeline, sums.name(), "step");
  start_sums_in_registers(pipeline, sums.name(), "block");
  EXPECT_THAT(refusal(pipeline, cpu_), HasSubstr("the sums must start at zero"));
}

TEST_F(Passes, AKernelsCheckMustBeProved) {
  const Param<int> reach("reach");
  Func stage("stage");
  const Var thread("thread");
  stage(x_) = input_(x_);
  output_(x_) = stage(x_) + stage(x_ + reach);
  output_.gpu_tile(x_, thread, 32);
  stage.compute_at(output_, thread).bound_extent(x_, 2);
  const Pipeline pipeline(output_);
  add_gpu_fixes(pipeline, gpu_);
  EXPECT_THAT(refusal(pipeline, gpu_), HasSubstr("cannot prove its check"));
}

TEST_F(Passes, OnlyDivisorsThatThreadsShareBecomeReciprocals) {
  const auto divisions = [&](const Expr& divisor) {
    Func quotients("quotients");
    quotients(x_) = x_ / divisor + x_ % divisor;
    quotients.gpu_tile(x_, Var("thread"), 32);
    const Pipeline pipeline(quotients);
    int count = 0;
    add_pass(pipeline, [&](const Stmt& statement) {
      return replace_gpu_kernels(divide_by_reciprocals(statement), [&](const ir::For* kernel) {
        for_each_node<ir::Div>(kernel->body, [&](const ir::Div*) { ++count; });
        for_each_node<ir::Mod>(kernel->body, [&](const ir::Mod*) { ++count; });
        return Stmt(kernel);
      });
    });
    EXPECT_EQ(refusal(pipeline, gpu_), "");
    return count;
  };
  const Param<int> width("width");
  EXPECT_EQ(divisions(width), 0);
  EXPECT_GT(divisions(width + x_), 0);
  EXPECT_GT(divisions(cast<int>(input_(0))), 0);
}

TEST_F(Passes, BlocksKeepRunningAndPrefetchOnlyInAKernelWithTheLoop) {
  const Pipeline running = block_stage(MemoryType::GPUShared, x_ % 32);
  keep_blocks_running(running, "absent", {4});
  EXPECT_THAT(refusal(running, gpu_), HasSubstr("no GPU kernel has a loop over absent"));

  const RDom step(0, 99, "step");
  Func sums("sums");
  sums(x_) += input_(x_ + step);
  sums.update().gpu_tile(x_, Var("block"), Var("thread"), 32);
  const Pipeline prefetching(sums);
  prefetch_steps_ahead(prefetching, step.x.name(), {{"table", ir::const_true()}}, 2);
  EXPECT_THAT(refusal(prefetching, gpu_), HasSubstr("the loop does not read table"));
}

TEST_F(Passes, OnlyWholeVectorsAreIndexedInSharedMemory) {
  const auto refusal_with = [&](int lanes, bool is_named) {
    Func own("own"), output("output");
    const Var slot("slot"), lane("lane"), thread("thread");
    own(x_, slot) = cast<float>(input_(x_) + slot);
    output(x_) = own(x_, clamp(cast<int>(input_(0)), 0, 3));
    output.split(x_, x_, lane, lanes, Halide::TailStrategy::RoundUp)
        .vectorize(lane)
        .gpu_tile(x_, thread, 32, Halide::TailStrategy::RoundUp);
    own.compute_at(output, thread).store_in(MemoryType::Register).vectorize(x_, lanes);
    const Pipeline pipeline(output);
    index_in_shared_memory(pipeline, is_named ? own.name() : "other", 0, 32);
    return refusal(pipeline, gpu_);
  };
  EXPECT_EQ(refusal_with(4, true), "");
  EXPECT_THAT(refusal_with(2, true), HasSubstr("is not accessed in whole vectors"));
  EXPECT_THAT(refusal_with(4, false), HasSubstr("other has no such elements"));
}

TEST_F(Passes, FeedbackNeedsAStandInThatIsStoredLikeTheState) {
  const RDom step(0, 9, "step");
  Func state("state"), stand_in("stand_in");
  stand_in(x_) = input_(x_);
  state(x_) = 0.0F;
  state(x_) = stand_in(x_) + input_(step);
  output_(x_) = state(x_);
  state.compute_root();
  const Pipeline pipeline(output_);
  feed_back(pipeline, state, stand_in);
  EXPECT_THAT(refusal(pipeline, cpu_), HasSubstr("are not stored alike"));
}

}  // namespace
}  // namespace autokernel::schedules
