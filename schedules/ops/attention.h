// Attention for a few queries and a block of keys at a time, whose scores stay in a cache or in
// shared memory.
#pragma once

#include "schedules/ops/conv.h"
#include "schedules/ops/reduction.h"

namespace autokernel::schedules {

struct WidenedOperand {
  Expr operator()(const std::vector<Expr>& at) const {
    return branch(is_narrow, Element::named("f16").widened(halves(at), target), floats(at));
  }

  Halide::ImageParam floats, halves;
  Expr is_narrow;
  Halide::Target target;
};

// The expressions are over the variables x, y, z, b, i and j.
struct AttentionOperands {
  WidenedOperand key;    // (key, feature, batch, batch)
  WidenedOperand value;  // (feature, key, batch, batch)
  Expr length;
  Expr task_rows;
  Expr has_mask;
  std::function<Expr(const Expr&)> addend;  // Of a key that exists.
};

// Each is over (key in its block or feature, y, z, block, batch, batch). The two reductions lack
// the first of those, and `queries` and `merged` the block.
struct AttentionStages {
  Halide::Func queries{"queries"}, scores{"scores"}, logits{"logits"}, peak, weights{"weights"},
      total, mixed{"mixed"}, blocks{"blocks"}, merged{"merged"};
};

class AttentionSchedule {
 public:
  virtual ~AttentionSchedule() = default;

  // The keys of a block.
  const Expr& span() const { return span_; }

  // Along a block's keys.
  Halide::Func reduce(const std::string& name, const Reduction& how, const Halide::Func& source);

  // What a score's sum starts from: 0, for a key that counts.
  virtual Expr first_score() const { return 0.0F; }

  virtual void apply(const Halide::Pipeline& pipeline, AttentionStages stages,
                     Halide::Func output) = 0;

  // The operands by block, which may be read past their ends.
  Halide::Func key{"key_read"}, value{"value_read"}, addend{"addend"};

 protected:
  // `lanes` keys are reduced side by side, and a block is a `multiple` of keys.
  AttentionSchedule(const AttentionOperands& operands, int lanes, int multiple);

  Expr keys() const { return operands_.key.floats.width(); }
  Expr source_of(const Expr& in_block) const { return b_ * span_ + in_block; }

  const Halide::Var x_{"x"}, y_{"y"}, z_{"z"}, b_{"b"}, i_{"i"}, j_{"j"};
  AttentionOperands operands_;
  int lanes_;
  Expr span_;
  std::vector<Halide::Func> shares_;  // Each reduction's, with x as the lane.
};

std::unique_ptr<AttentionSchedule> attention_on_cpu(const AttentionOperands&, bool splits_keys,
                                                    const Halide::Target&);
std::unique_ptr<AttentionSchedule> attention_on_gpu(const AttentionOperands&, int block_rows,
                                                    const Halide::Target&);

}  // namespace autokernel::schedules
