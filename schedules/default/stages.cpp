#include "schedules/default/stages.h"

#include "schedules/funcs.h"

namespace autokernel::schedules::nests {
namespace {

bool uses(const Values& indices, const std::string& variable) {
  return std::any_of(indices.begin(), indices.end(),
                     [&](const Expr& index) { return ir::expr_uses_var(index, variable); });
}

bool uses_rvar(const Values& indices, const ir::Definition& stage) {
  const auto& rvars = stage.schedule().rvars();
  return std::any_of(rvars.begin(), rvars.end(),
                     [&](const auto& rvar) { return uses(indices, rvar.var); });
}

void for_each_call(const ir::Definition& stage, const std::function<void(const ir::Call*)>& visit) {
  Values all = stage.values();
  all.insert(all.end(), stage.args().begin(), stage.args().end());
  all.push_back(stage.predicate());
  for (const Expr& value : all) for_each_node<ir::Call>(ir::substitute_in_all_lets(value), visit);
}

// Replaces the values' reads of `func`. Integer lets are filled in, so that indices are whole.
Values with_own_reads(Values values, const std::string& func,
                      const std::function<Expr(const ir::Call*)>& replace) {
  struct Replacer : ir::IRGraphMutator {
    std::function<Expr(const ir::Call*)> replacement;
    using IRGraphMutator::visit;
    Expr visit(const ir::Call* call) override {
      const Expr inner = IRGraphMutator::visit(call);
      return replacement(inner.as<ir::Call>());
    }
  } replacer;
  replacer.replacement = [&](const ir::Call* call) {
    return call->name == func ? replace(call) : Expr(call);
  };
  for (Expr& value : values)
    value =
        ir::common_subexpression_elimination(replacer.mutate(ir::substitute_in_all_lets(value)));
  return values;
}

// How many steps of the scan the read lies behind; negative if that is not known.
int64_t steps_behind(const ir::Call* read, const ir::Definition& stage, const Scan& scan) {
  const Expr gap = (stage.args()[scan.axis] - read->args[scan.axis]) * scan.direction;
  return ir::as_const_int(ir::simplify(gap)).value_or(-1);
}

}  // namespace

std::vector<Read> distinct_reads(const ir::Function& func, const ir::Definition& stage) {
  std::vector<Read> reads;
  for_each_call(stage, [&](const ir::Call* call) {
    const bool is_func = call->call_type == ir::Call::Halide && call->name != func.name();
    const bool is_known = std::any_of(reads.begin(), reads.end(), [&](const Read& read) {
      return read.name == call->name &&
             std::equal(read.indices.begin(), read.indices.end(), call->args.begin(),
                        [](const Expr& a, const Expr& b) { return ir::graph_equal(a, b); });
    });
    if ((is_func || call->call_type == ir::Call::Image) && !is_known)
      reads.push_back({call->name, call->args});
  });
  return reads;
}

bool scatters(const ir::Function& func) {
  return std::any_of(func.updates().begin(), func.updates().end(), [&](const auto& stage) {
    return pure_variables(func, stage).size() < func.args().size();
  });
}

int usual_extent(const Expr& extent) {
  constexpr int kOfBuffer = 256, kOfAttribute = 9, kLargest = 1 << 16;
  if (const auto known = ir::as_const_int(ir::simplify(extent)))
    return static_cast<int>(std::clamp<int64_t>(*known, 1, kLargest));
  bool is_of_buffer = false;
  for_each_node<ir::Variable>(extent, [&](const ir::Variable* variable) {
    is_of_buffer |= variable->param.defined() && variable->param.is_buffer();
  });
  return is_of_buffer ? kOfBuffer : kOfAttribute;
}

bool is_contraction(const ir::Function& func) {
  constexpr int kFewestTerms = 16;
  if (scatters(func)) return false;
  for (const ir::Definition& stage : func.updates()) {
    double terms = 1;
    for (const auto& rvar : stage.schedule().rvars()) terms *= usual_extent(rvar.extent);
    std::vector<Read> reads = distinct_reads(func, stage);
    const auto has_only = [&](const std::string& axis, const std::string& other) {
      return std::any_of(reads.begin(), reads.end(), [&](const Read& read) {
        return uses_rvar(read.indices, stage) && uses(read.indices, axis) &&
               !uses(read.indices, other);
      });
    };
    for (const std::string& a : func.args()) {
      for (const std::string& b : func.args()) {
        if (terms >= kFewestTerms && has_only(a, b) && has_only(b, a)) return true;
      }
    }
  }
  return false;
}

bool is_window(const ir::Function& func, const ir::Definition& stage, const std::string& rvar) {
  for (const Read& read : distinct_reads(func, stage)) {
    for (const Expr& index : read.indices) {
      for (const std::string& axis : func.args()) {
        if (!reads_func(index) && uses({index}, rvar) && uses({index}, axis)) return true;
      }
    }
  }
  return false;
}

std::optional<Scan> scan_of(const ir::Function& func, const ir::Definition& stage) {
  const auto& rvars = stage.schedule().rvars();
  if (rvars.size() != 1 || !ir::is_const_one(stage.predicate()) ||
      pure_variables(func, stage).size() + 1 != func.args().size()) {
    return std::nullopt;
  }
  for (size_t axis = 0; axis < func.args().size(); ++axis) {
    const Expr index = stage.args()[axis];
    if (!ir::expr_uses_var(index, rvars[0].var) || reads_func(index)) continue;
    const int64_t step = ir::as_const_int(step_of(index, rvars[0].var)).value_or(0);
    const Scan scan{axis, static_cast<int>(step)};
    bool looks_back = std::abs(step) == 1;
    for_each_call(stage, [&](const ir::Call* call) {
      if (call->name == func.name()) looks_back &= steps_behind(call, stage, scan) >= 0;
    });
    if (looks_back) return scan;
  }
  return std::nullopt;
}

std::optional<Reducer> reducer_of(const ir::Function& func, const ir::Definition& stage) {
  bool steers_itself = false;
  Values steering = stage.args();
  steering.push_back(stage.predicate());
  for (const Expr& each : steering) {
    for_each_node<ir::Call>(
        each, [&](const ir::Call* call) { steers_itself |= call->name == func.name(); });
  }
  if (steers_itself) return std::nullopt;
  std::vector<std::string> rvars;
  for (const auto& rvar : stage.schedule().rvars()) rvars.push_back(rvar.var);
  Values values = stage.values();
  if (const std::optional<Scan> scan = scan_of(func, stage)) {
    bool looks_further = false;
    values = with_own_reads(values, func.name(), [&](const ir::Call* read) {
      const int64_t behind = steps_behind(read, stage, *scan);
      looks_further |= behind > 1;
      if (behind == 0) return ir::Variable::make(read->type, "own_value");
      return ir::Call::make(func, stage.args(), read->value_index);
    });
    if (looks_further || values.size() > 1) return std::nullopt;
  }
  return Reducer::of(func.name(), stage.args(), values, rvars);
}

void reduce_point_by_point(ir::Function func) {
  ir::Function point(ir::unique_name(func.name() + "_point"));
  point.define(func.args(), func.values());
  const auto moved = [&](const Values& values) {
    return with_own_reads(values, func.name(), [&](const ir::Call* read) {
      return ir::Call::make(point, read->args, read->value_index);
    });
  };
  for (const ir::Definition& stage : func.updates()) {
    // An RDom's condition that reads the Func itself belongs to that Func.
    bool is_bound = false;
    for_each_node<ir::Call>(stage.predicate(),
                            [&](const ir::Call* call) { is_bound |= call->name == func.name(); });
    if (is_bound) return;
    ir::ReductionDomain domain;
    for_each_node<ir::Variable>(stage, [&](const ir::Variable* variable) {
      if (variable->reduction_domain.defined()) domain = variable->reduction_domain;
    });
    if (!domain.defined() && !stage.schedule().rvars().empty()) return;
    point.define_update(stage.args(), moved(stage.values()), domain);
  }
  for (int i = 0; i < func.outputs(); ++i)
    func.definition().values()[i] = ir::Call::make(point, func.definition().args(), i);
  // Halide has no call that takes an update away.
  const_cast<std::vector<ir::Definition>&>(func.updates()).clear();
}

void hide_reductions(const Halide::Pipeline& pipeline) {
  for (ir::Function func : funcs_of(pipeline)) {
    for (size_t i = 0; i < func.updates().size() && !scatters(func); ++i) {
      for (Expr& value : func.update(static_cast<int>(i)).values())
        value = ir::Call::make(value.type(), kHidden, {value}, ir::Call::PureExtern);
    }
  }
}

void start_within_scan(ir::Function func) {
  if (func.updates().empty()) return;
  ir::Definition& stage = func.update(0);
  const std::optional<Scan> scan = scan_of(func, stage);
  bool is_undefined = false;
  for_each_node<ir::Call>(func.definition(), [&](const ir::Call* call) {
    is_undefined |= call->is_intrinsic(ir::Call::undef) || call->is_intrinsic(ir::Call::random);
  });
  if (!scan || is_undefined) return;
  const std::string axis = func.args()[scan->axis];
  const Expr place = stage.args()[scan->axis];
  const ir::ReductionVariable& rvar = stage.schedule().rvars()[0];
  Expr first = ir::substitute(rvar.var, rvar.min, place);
  Expr last = ir::substitute(rvar.var, rvar.min + rvar.extent - 1, place);
  if (scan->direction < 0) std::swap(first, last);
  for (const std::string& other : func.args()) {
    if (ir::expr_uses_var(first, other)) return;
  }
  stage.values() = with_own_reads(stage.values(), func.name(), [&](const ir::Call* read) {
    if (steps_behind(read, stage, *scan) != 0) return Expr(read);
    return ir::substitute(axis, place, func.values()[read->value_index]);
  });
  func.definition().predicate() = variable_of(axis) < first || last < variable_of(axis);
}

}  // namespace autokernel::schedules::nests
