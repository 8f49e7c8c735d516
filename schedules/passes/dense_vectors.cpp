#include "schedules/passes/dense_vectors.h"

#include <map>
#include <optional>

#include "schedules/passes/row_starts.h"

namespace autokernel::schedules {
namespace {

using Halide::Int;
using Strides = std::map<std::string, Expr>;

struct LoopShape {
  Strides unit_strides;                    // Each run-time stride, mapped to 1.
  std::vector<std::string> input_strides;  // Those that only loads use.
  bool is_sum = false;
};

// Null if the loop has a branch or an index, such as a clamped one, that vectors cannot follow.
std::optional<LoopShape> shape_of(const ir::For* loop) {
  bool branches = false;
  for_each_node<ir::IfThenElse>(loop->body, [&](const ir::IfThenElse*) { branches = true; });
  if (branches) return std::nullopt;
  LoopShape shape;
  for (const Access& access : accesses_in(loop->body)) {
    if (reads_memory(access.index)) continue;  // A table look-up is a gather at any stride.
    const Expr step = step_of(access.index, loop->name);
    const auto* stride = step.as<ir::Variable>();
    if (stride != nullptr && stride->name != loop->name) {
      if (shape.unit_strides.emplace(stride->name, 1).second && !access.is_store) {
        shape.input_strides.push_back(stride->name);
      }
    } else if (ir::is_const_zero(step)) {
      shape.is_sum |= access.is_store;
    } else if (!ir::is_const_one(step)) {
      return std::nullopt;
    }
  }
  return shape;
}

Stmt mark_aligned(const Stmt& statement, int lanes) {
  const auto alignment = [lanes](const auto* op) {
    const auto* ramp = op->index.template as<ir::Ramp>();
    return ramp != nullptr && ir::is_const_one(ramp->stride) ? ir::ModulusRemainder(lanes, 0)
                                                             : op->alignment;
  };
  const Stmt loads_done = replace_nodes<ir::Load>(statement, [&](const ir::Load* op) {
    return ir::Load::make(op->type, op->name, op->index, op->image, op->param, op->predicate,
                          alignment(op));
  });
  return replace_nodes<ir::Store>(loads_done, [&](const ir::Store* op) {
    return ir::Store::make(op->name, op->value, op->index, op->param, op->predicate, alignment(op));
  });
}

Stmt with_indices_spelt_out(const Stmt& statement) {
  const auto in_body = [](const auto* let, auto whole) {
    return let->value.template as<ir::Ramp>() != nullptr
               ? ir::substitute(let->name, let->value, let->body)
               : std::move(whole);
  };
  return replace_nodes<ir::LetStmt>(
      replace_nodes<ir::Let>(statement,
                             [&](const ir::Let* let) { return in_body(let, Expr(let)); }),
      [&](const ir::LetStmt* let) { return in_body(let, Stmt(let)); });
}

class LoopVectorizer {
 public:
  LoopVectorizer(const ir::For* loop, const DenseVectors& options)
      : loop_(loop),
        options_(options),
        lane_(ir::Variable::make(Int(32), loop->name + ".lane")),
        count_(variable_of(ir::unique_name(loop->name + ".count"))) {}

  Stmt rewrite(const LoopShape& shape) const {
    std::vector<Strides> versions{shape.unit_strides};
    for (const std::string& stride : shape.input_strides) {
      if (!options_.broadcasts) break;
      versions.push_back(shape.unit_strides);
      versions.back()[stride] = 0;
    }
    if (options_.masked_tail && !shape.is_sum &&
        tail_of(ir::substitute(shape.unit_strides, loop_->body)).defined())
      return with_masked_tail(versions);
    Stmt vectors;
    Expr any_taken = ir::const_false();
    for (auto strides = versions.rbegin(); strides != versions.rend(); ++strides) {
      const Stmt body = ir::substitute(*strides, loop_->body);
      const Expr taken = condition_for(*strides, body, count_ > 0);
      vectors =
          ir::IfThenElse::make(taken, shape.is_sum ? vector_sum(body) : vector_loop(body), vectors);
      any_taken = any_taken || taken;
    }
    const bool no_tail = options_.overlap_tail && !shape.is_sum;
    return with_scalars(
        vectors,
        ir::simplify(select(any_taken, no_tail ? loop_->extent : count_ * options_.lanes, 0)));
  }

 private:
  Stmt tail_of(const Stmt& body) const {
    const Expr done = count_ * options_.lanes;
    return in_first_lanes(vector_at(loop_->min + done, body), loop_->extent - done);
  }

  // A load of what a masked store has just written is slow, so one or two elements stay scalars.
  Stmt with_masked_tail(const std::vector<Strides>& versions) const {
    const Expr is_masked = loop_->extent - count_ * options_.lanes > 2;
    Stmt vectors;
    Expr any_taken = ir::const_false();
    for (auto strides = versions.rbegin(); strides != versions.rend(); ++strides) {
      const Stmt body = ir::substitute(*strides, loop_->body);
      const Expr taken = condition_for(*strides, body, loop_->extent > 2);
      vectors = ir::IfThenElse::make(
          taken,
          ir::Block::make(whole_vectors(body), ir::IfThenElse::make(is_masked, tail_of(body))),
          vectors);
      any_taken = any_taken || taken;
    }
    return with_scalars(
        vectors, select(any_taken, select(is_masked, loop_->extent, count_ * options_.lanes), 0));
  }

  Stmt with_scalars(const Stmt& vectors, const Expr& done) const {
    const Stmt scalars = with_bounds(loop_, loop_->min + done, loop_->extent - done, loop_->body);
    return ir::LetStmt::make(count_.as<ir::Variable>()->name, loop_->extent / options_.lanes,
                             ir::Block::make(vectors, scalars));
  }

  Expr condition_for(const Strides& strides, const Stmt& body, Expr condition) const {
    for (const auto& [name, value] : strides) {
      condition = condition && ir::Variable::make(Int(32), name) == value;
    }
    for (const Access& access : accesses_in(body)) {
      if (!options_.aligned || reads_memory(access.index) ||
          !ir::is_const_one(step_of(access.index, loop_->name))) {
        continue;
      }
      condition =
          condition && ir::substitute(loop_->name, loop_->min, access.index) % options_.lanes == 0;
    }
    return ir::simplify(condition);
  }

  // `body` for the elements from `first` on, as one vector.
  Stmt vector_at(const Expr& first, const Stmt& body) const {
    const Stmt vector =
        as_one_vector(loop_->name + ".lane", options_.lanes,
                      ir::substitute(loop_->name, first + lane_, body), loop_->device_api);
    return options_.aligned ? mark_aligned(vector, options_.lanes) : vector;
  }

  Stmt whole_vectors(const Stmt& body) const {
    const std::string name = loop_->name + ".vector";
    const Expr first = loop_->min + ir::Variable::make(Int(32), name) * options_.lanes;
    const Stmt vectors =
        ir::For::make(name, 0, count_, ir::ForType::Serial, Halide::Partition::Never,
                      loop_->device_api, vector_at(first, body));
    return options_.clamped_rows ? with_row_starts_fixed(vectors.as<ir::For>()) : vectors;
  }

  Stmt vector_loop(const Stmt& body) const {
    if (!options_.overlap_tail) return whole_vectors(body);
    const Stmt last = vector_at(loop_->min + loop_->extent - options_.lanes, body);
    return ir::Block::make(whole_vectors(body),
                           ir::IfThenElse::make(loop_->extent % options_.lanes != 0, last));
  }

  Stmt vector_sum(const Stmt& body) const {
    const std::string name = ir::unique_name("partial_sums");
    std::vector<Stmt> updates;
    std::vector<Stmt> totals;
    Halide::Type vector;
    for_each_node<ir::Store>(without_any_lets(body), [&](const ir::Store* store) {
      const auto* sum = store->value.as<ir::Add>();
      const auto is_total = [&](const Expr& operand) {
        const auto* load = operand.as<ir::Load>();
        return load != nullptr && load->name == store->name && ir::equal(load->index, store->index);
      };
      if (sum == nullptr || is_total(sum->a) == is_total(sum->b)) {
        stop("vectorize_where_dense", loop_->name + " writes one element, but not as a sum");
      }
      vector = sum->type.with_lanes(options_.lanes);
      const int first = static_cast<int>(updates.size()) * options_.lanes;
      const bool total_first = is_total(sum->a);
      const Expr term = ir::common_subexpression_elimination(total_first ? sum->b : sum->a);
      const Expr partial =
          ir::Load::make(sum->type, name, lane_ + first, {}, {}, ir::const_true(), {});
      const Expr total =
          (total_first ? sum->a : sum->b) +
          ir::VectorReduce::make(ir::VectorReduce::Add, load_registers(name, vector, first), 1);
      updates.push_back(
          ir::Store::make(name, partial + term, lane_ + first, {}, ir::const_true(), {}));
      totals.push_back(ir::Store::make(store->name, total, store->index, store->param,
                                       store->predicate, store->alignment));
    });
    const Halide::Type all = vector.with_lanes(static_cast<int>(updates.size()) * options_.lanes);
    return with_registers(
        name, all,
        ir::Block::make({store_registers(name, ir::make_zero(all)),
                         whole_vectors(ir::Block::make(updates)), ir::Block::make(totals)}));
  }

  const ir::For* loop_;
  DenseVectors options_;
  Expr lane_;
  Expr count_;  // Of whole vectors.
};

}  // namespace

Stmt in_first_lanes(const Stmt& vector, const Expr& count) {
  bool is_dense = true;
  const auto mask_for = [&](const auto* op) {
    const int lanes = op->index.type().lanes();
    if (lanes == 1) return op->predicate;
    const auto* ramp = op->index.template as<ir::Ramp>();
    is_dense = is_dense && ramp != nullptr && ir::is_const_one(ramp->stride) &&
               ir::is_const_one(op->predicate);
    return ir::Ramp::make(0, 1, lanes) < ir::Broadcast::make(count, lanes);
  };
  // An index that is shared may have been given a name.
  const Stmt loads_done =
      replace_nodes<ir::Load>(with_indices_spelt_out(vector), [&](const ir::Load* op) {
        return ir::Load::make(op->type, op->name, op->index, op->image, op->param, mask_for(op),
                              op->alignment);
      });
  const Stmt result = replace_nodes<ir::Store>(loads_done, [&](const ir::Store* op) {
    return ir::Store::make(op->name, op->value, op->index, op->param, mask_for(op), op->alignment);
  });
  return is_dense ? result : Stmt();
}

void vectorize_where_dense(const Halide::Pipeline& pipeline, const std::string& variable,
                           const DenseVectors& options) {
  add_pass(pipeline, [variable, options](const Stmt& statement) {
    bool found = false;
    const Stmt result = replace_nodes<ir::For>(statement, [&](const ir::For* loop) -> Stmt {
      if (!is_loop_over(loop, variable)) return loop;
      const std::optional<LoopShape> shape = shape_of(loop);
      if (!shape) return loop;
      found = true;
      return LoopVectorizer(loop, options).rewrite(*shape);
    });
    if (!found) stop("vectorize_where_dense", "no loop over " + variable + " can be made dense");
    return result;
  });
}

}  // namespace autokernel::schedules
