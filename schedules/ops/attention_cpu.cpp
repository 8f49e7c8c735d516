#include "schedules/ops/attention.h"
#include "schedules/passes/branches.h"
#include "schedules/passes/dense_vectors.h"
#include "schedules/passes/registers.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {
namespace {

using Halide::Func;
using Halide::MemoryType;
using Halide::Stage;
using Halide::Var;

constexpr auto kGuard = Halide::TailStrategy::GuardWithIf;
constexpr auto kRoundUp = Halide::TailStrategy::RoundUp;

// A task packs one head's keys and values, and multiplies them in gemm's register tiles.
class CpuAttention final : public AttentionSchedule {
 public:
  CpuAttention(const AttentionOperands& operands, const Halide::Target& target)
      : AttentionSchedule(operands, target.natural_vector_size<float>(),
                          2 * target.natural_vector_size<float>()),
        target_(target),
        rows_(register_tile(target).rows),
        columns_(2 * lanes_),
        key_panels_(packed(operands.key, key)),
        value_panels_(packed(operands.value, value)) {
    const std::vector<Var> at = coordinates(4);
    const Halide::RDom real(0, operands.key.width(), "real_key");
    addend(at) = operands.no_key;
    addend(real, at[1], at[2], at[3]) = operands.mask(real, at[1], at[2], at[3]);
  }

  void apply(const Halide::Pipeline& pipeline, AttentionStages stages, Func output) override {
    const std::vector<Var> at = output.args();
    const Var task("task"), row("row"), element("element");
    output.split(at[0], tile_, element, columns_, kGuard)
        .split(at[1], strip_, row, rows_, kGuard)
        .split(strip_, task, strip_, max((operands_.task_rows - 1) / rows_ + 1, 1), kGuard)
        .reorder(element, row, tile_, strip_, task)
        .never_partition_all();
    fill_panels(pipeline, key_panels_.compute_at(output, task), operands_.key, target_);
    fill_panels(pipeline, value_panels_.compute_at(output, task), operands_.value, target_);

    // With the rows side by side, a tile needs one pointer for them.
    single_point(stages.queries, 2);
    stages.queries.compute_at(output, strip_)
        .bound_extent(at[1], rows_)
        .reorder_storage(at[1], at[0])
        .never_partition_all();
    for (Func func : {addend, stages.logits, stages.weights}) {
      const std::vector<Var> own = func.args();
      func.compute_at(output, strip_).bound(own[0], 0, padded_keys_).bound_extent(own[1], rows_);
      single_point(func, 2);
      func.never_partition_all();
    }
    addend.vectorize(addend.args()[0], lanes_, kRoundUp);
    addend.update().rename(addend.rvars()[0], Halide::RVar(element.name())).never_partition_all();
    stages.weights.vectorize(at[0], lanes_, kRoundUp);
    stages.logits.split(at[0], tile_, at[0], columns_, kRoundUp).reorder(at[0], at[1], tile_);
    unroll_tile(stages.logits, at);
    sum_in_registers(pipeline, stages.scores.compute_at(stages.logits, tile_));
    sum_in_registers(pipeline, stages.mixed.compute_at(output, tile_));
    for (Func shares : shares_) {
      const std::vector<Var> own = shares.args();
      shares.compute_at(output, strip_).bound_extent(own[1], rows_).vectorize(own[0]);
      shares.update().reorder(own[0], own[1], shares.rvars()[0]).vectorize(own[0]).unroll(own[1]);
    }
    for (Func total : {stages.peak, stages.total})
      total.compute_at(output, strip_).update().unroll(total.rvars()[0]);
    vectorize_where_dense(pipeline, element.name(), {lanes_});
    parallel_tasks(pipeline, output, {task, at[2], at[3]});
    carry_sums(pipeline, stages);
    take_branches(pipeline);
  }

 private:
  static Func packed(const Halide::ImageParam& matrix, const Func& reader) {
    const std::vector<Var> at = coordinates(4);
    Func panels =
        in_panels(repeating_the_last_column(matrix, true), kPanelWidth, matrix.name() + "_panels");
    reader(at) = panels(at[0] % kPanelWidth, at[1], at[0] / kPanelWidth, at[2], at[3]);
    return panels;
  }

  void unroll_tile(Stage stage, const std::vector<Var>& at) const {
    stage.vectorize(at[0], lanes_, kRoundUp).unroll(at[0]).unroll(at[1]).never_partition_all();
  }

  void sum_in_registers(const Halide::Pipeline& pipeline, Func sums) const {
    const std::vector<Var> at = sums.args();
    single_point(sums, 2);
    sums.store_in(MemoryType::Register)
        .align_bounds(at[0], columns_)
        .bound_extent(at[0], columns_)
        .bound_extent(at[1], rows_);
    unroll_tile(sums, at);
    unroll_tile(sums.update().reorder(at[0], at[1], sums.rvars()[0]), at);
    accumulate_in_registers(pipeline, sums.name(), sums.rvars()[0].name());
  }

  Halide::Target target_;
  int rows_, columns_;
  Func key_panels_, value_panels_;
  Var strip_{"strip"}, tile_{"tile"};
};

}  // namespace

std::unique_ptr<AttentionSchedule> attention_on_cpu(const AttentionOperands& operands,
                                                    const Halide::Target& target) {
  return std::make_unique<CpuAttention>(operands, target);
}

}  // namespace autokernel::schedules
