// Attention for a few queries at a time, whose scores stay in a cache or in shared memory.
#pragma once

#include "schedules/ops/conv.h"
#include "schedules/ops/reduction.h"

namespace autokernel::schedules {

struct AttentionOperands {
  Halide::ImageParam key;    // (key, feature, batch, batch)
  Halide::ImageParam value;  // (feature, key, batch, batch)
  Halide::Func mask;         // (key, query, batch, batch)
  Expr no_key;               // What is added to a score past the last key.
  Expr task_rows;
};

// Each is over (key or feature, query, batch, batch), less the first for the two reductions.
struct AttentionStages {
  Halide::Func queries{"queries"}, scores{"scores"}, logits{"logits"}, peak, weights{"weights"},
      total, mixed{"mixed"};
};

class AttentionSchedule {
 public:
  static std::unique_ptr<AttentionSchedule> make(const AttentionOperands& operands, int block_rows,
                                                 const Halide::Target& target);
  virtual ~AttentionSchedule() = default;

  // Along each query's keys.
  Halide::Func reduce(const std::string& name, const Reduction& how, const Halide::Func& source);

  virtual void apply(const Halide::Pipeline& pipeline, AttentionStages stages,
                     Halide::Func output) = 0;

  // The operands, which may be read past the end of dimension 0.
  Halide::Func key{"key_read"}, value{"value_read"}, addend{"addend"};

 protected:
  // `lanes` keys are reduced side by side, and the keys are padded to `multiple`.
  AttentionSchedule(const AttentionOperands& operands, int lanes, int multiple);

  static Halide::Func repeating_the_last_column(const Halide::ImageParam& matrix, bool on_cpu);

  // The last step of a schedule.
  void carry_sums(const Halide::Pipeline& pipeline, const AttentionStages& stages) const;

  AttentionOperands operands_;
  int lanes_;
  Expr padded_keys_;
  std::vector<Halide::Func> shares_;  // Each reduction's, as (lane, query, batch, batch).
  std::vector<Halide::Func> summed_shares_;
};

std::unique_ptr<AttentionSchedule> attention_on_cpu(const AttentionOperands&,
                                                    const Halide::Target&);
std::unique_ptr<AttentionSchedule> attention_on_gpu(const AttentionOperands&, int block_rows,
                                                    const Halide::Target&);

}  // namespace autokernel::schedules
