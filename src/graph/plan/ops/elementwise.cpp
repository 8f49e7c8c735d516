// Elementwise ops. Alone, most have a kernel of their own. Chains of them run as one program.
#include "schedules/contract.h"
#include "src/graph/plan/ops/casts.h"

namespace autokernel::graph {
namespace {

int joint_rank(const Outline& outline) {
  int rank = 0;
  for (size_t i = 0; i < outline.node.inputs.size(); ++i) {
    if (outline.input(i).rank == AK_OPEN) return AK_OPEN;
    rank = std::max(rank, outline.input(i).rank);
  }
  return rank;
}

// All inputs have the same one of `types`.
void check_alike(Outline& outline, std::initializer_list<DLDataType> types, bool compares = false) {
  if (types.size() > 0) outline.require_type(0, types);
  for (size_t i = 1; i < outline.node.inputs.size(); ++i)
    outline.require_type(i, {outline.input(0).type});
  outline.give(compares ? AK_BOOL : outline.input(0).type, joint_rank(outline));
}

void of_floats(Outline& outline) { check_alike(outline, {AK_F32}); }
void of_numbers(Outline& outline) {
  if (!is_integer(outline.input(0).type)) outline.require_type(0, {AK_F32, AK_I32, AK_I64});
  check_alike(outline, {});
}
void of_integers(Outline& outline) {
  if (!is_integer(outline.input(0).type)) outline.require_type(0, {AK_I32, AK_I64});
  check_alike(outline, {});
}
void of_bools(Outline& outline) { check_alike(outline, {AK_BOOL}); }
void compares(Outline& outline) {
  if (!is_integer(outline.input(0).type))
    outline.require_type(0, {AK_F32, AK_I32, AK_I64, AK_BOOL});
  check_alike(outline, {}, true);
}

void check_where(Outline& outline) {
  const DLDataType type = outline.input(1).type;
  outline.require_type(0, {AK_BOOL});
  outline.require_type(2, {type});

  outline.give(type, joint_rank(outline));
}

void run_formula(Site& site, const Formula& formula) {
  const ak_op* op = ak_elementwise_op();
  std::array<const Ref*, AK_MAX_OPERANDS> inputs{};
  Dims joint;
  for (int i = 0; i < op->input_count; ++i) {
    if (formula.inputs[i] == kAbsent) continue;
    inputs[i] = &site.build.ref(formula.inputs[i]);
    joint = joint_shape(joint, site.shapes[formula.inputs[i]]);
  }
  // A number in the program may have had axes.
  site.build.fill_as(site.result(site.order_like(inputs)), joint, [&](const Ref& result) {
    Call call(op, {}, result, {string_attribute("program", formula.kept_text)});
    std::copy_n(inputs.begin(), op->input_count, call.operands.begin());
    site.build.call(call);
  });
}

void emit_formula(Site& site) { run_formula(site, *site.build.formula(site.node, 0)); }

// There, a program reads and writes any floats, where other kernels would need casts.
bool mixes_types_on_cuda(const Site& site) {
  const DLDataType stored = site.shapes.graph().values[site.node.outputs[0]].stored_type();
  for (size_t i = 0; i < site.node.inputs.size() && site.shapes.target().on_cuda(); ++i) {
    if (!site.number(i) && !same_type(site.input(i).dtype, stored)) return true;
  }
  return false;
}

void emit_unary(Site& site) {
  if (mixes_types_on_cuda(site)) return emit_formula(site);
  std::array<float, 2> parameters{};
  for (size_t i = 1; i < site.node.inputs.size(); ++i) {
    parameters[i - 1] = site.number(i).value_or(NAN);
    if (std::isnan(parameters[i - 1])) return emit_formula(site);
  }
  const Ref x = site.input(0).spread(site.result_shape());
  site.build.call({ak_unary_op(),
                   {&x},
                   site.result(site.order_like({&x})),
                   {function_attribute(site.node.op->name), float_attribute("p", parameters[0]),
                    float_attribute("q", parameters[1])}});
}

void call_on_pair(Site& site, const ak_op* op, const char* function, const Ref& x, const Ref& y) {
  Call call(op, {&x, &y}, site.result(site.order_like({&x, &y})));
  if (function != nullptr) call.set(function_attribute(function));
  site.build.call(call);
}

// Gives `fill` memory for the result, which is wider than a narrow integer.
template <class Fill>
void fill_wide(Site& site, const Order& order, Fill&& fill) {
  const DLDataType type = site.result_type();
  if (type.bits >= 32) return fill(site.result(order));
  const Ref wide = site.build.temporary(AK_I32, site.result_shape(), order);
  fill(wide);
  site.yield(low_bits(wide, type));
}

void call_on_integers(Site& site, const char* function, const Ref& x, const Ref& y) {
  const Ref left = widened(site.build, x), right = widened(site.build, y);
  if (same_type(site.result_type(), AK_BOOL))
    return call_on_pair(site, ak_integer_op(), function, left, right);
  fill_wide(site, site.order_like({&x, &y}), [&](const Ref& result) {
    site.build.call({ak_integer_op(), {&left, &right}, result, {function_attribute(function)}});
  });
}

void call_affine(Site& site, const Ref& input, float scale, float shift) {
  const Ref x = input.spread(site.result_shape());
  site.build.call(
      {ak_unary_op(),
       {&x},
       site.result(site.order_like({&x})),
       {function_attribute("affine"), float_attribute("p", scale), float_attribute("q", shift)}});
}

void emit_binary(Site& site) {
  const char* function = site.node.op->name;
  const Ref &x = site.input(0), &y = site.input(1);
  if (!is_real(x.dtype)) return call_on_integers(site, function, x, y);
  if (site.node.op->is("remainder") || mixes_types_on_cuda(site)) return emit_formula(site);
  // A number stays in f32, which these take as a parameter.
  if (const size_t given = site.number(1) ? 1 : 0;
      x.dtype.bits != y.dtype.bits && site.number(given)) {
    const float number = *site.number(given);
    const bool adds = site.node.op->is("add");
    if (!std::isfinite(number) || !(adds || site.node.op->is("multiply")))
      return emit_formula(site);
    return call_affine(site, site.input(1 - given), adds ? 1 : number, adds ? number : -0.0F);
  }
  if (site.node.op->is("add")) return call_on_pair(site, ak_add_op(), nullptr, x, y);
  call_on_pair(site, ak_binary_op(), function, x, y);
}

void emit_power(Site& site) {
  const float exponent = site.number(1).value_or(0);
  if (exponent == 3 || mixes_types_on_cuda(site)) return emit_formula(site);
  if (exponent != 2) return emit_binary(site);
  const Ref x = site.input(0).spread(site.result_shape());
  call_on_pair(site, ak_binary_op(), "multiply", x, x);
}

void emit_comparison(Site& site) {
  const Operator& op = *site.node.op;
  const Ref &x = site.input(0), &y = site.input(1);
  if (same_type(x.dtype, AK_BOOL)) return emit_formula(site);
  if (is_real(x.dtype) || same_type(x.dtype, AK_I32))
    return call_on_pair(site, ak_compare_op(), op.name, x, y);
  if (op.is("greater") || op.is("greater_equal"))
    return call_on_integers(site, op.is("greater") ? "less" : "less_equal", y, x);
  emit_binary(site);
}

void emit_sign_change(Site& site) {
  if (is_real(site.type(0))) return emit_formula(site);
  const bool negates = site.node.op->is("negate");
  const Ref x = widened(site.build, site.input(0)), zero = site.build.integer(0, x.dtype);
  if (negates || site.type(0).code == kDLUInt)
    return call_on_integers(site, negates ? "subtract" : "add", zero, x);
  const Ref negative = site.build.temporary(x.dtype, site.shape(0));
  site.build.call({ak_integer_op(), {&zero, &x}, negative, {function_attribute("subtract")}});
  call_on_integers(site, "maximum", x, negative);
}

void emit_where(Site& site) {
  // A program has too few inputs for three bools.
  if (same_type(site.result_type(), AK_BOOL) && site.build.formula(site.node, 0) != nullptr)
    return emit_formula(site);
  const Ref& condition = site.input(0);
  if (same_type(site.result_type(), AK_F32) &&
      site.input(1).dtype.bits + site.input(2).dtype.bits < 64)
    return emit_formula(site);
  const Ref x = widened(site.build, site.input(1)), y = widened(site.build, site.input(2));
  fill_wide(site, site.order_like({&x, &y, &condition}), [&](const Ref& result) {
    site.build.call({ak_where_op(), {&condition, &x, &y}, result});
  });
}

// A scale and a shift by numbers, as follow some networks' activations, have a kernel of their own.
bool emits_affine(Site& site) {
  const std::vector<Node>& parts = site.node.parts;
  if (parts.size() != 2 || !parts[0].op->is("multiply") || !parts[1].op->is("add")) return false;
  const Query product{site.shapes, parts[0]}, sum{site.shapes, parts[1]};
  const size_t factor = product.number(1) ? 1 : 0,
               addend = parts[1].inputs[0] == parts[0].outputs[0] ? 1 : 0;
  const std::optional<float> scale = product.number(factor), shift = sum.number(addend);
  if (!scale || !shift || !std::isfinite(*scale) || !std::isfinite(*shift)) return false;
  call_affine(site, site.build.ref(parts[0].inputs[1 - factor]), *scale, *shift);
  return true;
}

// Whether they lie as CUDA's quicker kernels need them: in whole vectors along one axis, or else
// the same all along it.
bool lie_in_vectors(const std::vector<Ref>& inputs, const Dims& shape) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    const auto suits = [&](const Ref& each) {
      return each.strides[axis] == 0 || each.strides[axis] == 1;
    };
    const auto is_flat = [&](const Ref& each) {
      return !repeats(each) && is_dense(permuted(each, order_of(each)));
    };
    const int64_t run =
        std::all_of(inputs.begin(), inputs.end(), is_flat) ? shape.count() : shape[axis];
    if (shape[axis] > 1 && run % contract::accumulator::kLanes == 0 &&
        std::all_of(inputs.begin(), inputs.end(), suits))
      return true;
  }
  return false;
}

// A step of those kernels' programs costs most of what a pass over 16 bits does.
bool beats_its_steps_on_cuda(const Site& site) {
  if (!site.shapes.target().on_cuda()) return false;
  const std::vector<Node>& parts = site.node.parts;
  bool pays = parts.size() >= 4 || (parts[0].op->is("multiply") && parts[1].op->is("add")) ||
              site.shapes.graph().values[site.node.outputs[0]].stored_type().bits == 32;
  std::vector<Ref> inputs;
  for (size_t i = 0; i < site.node.inputs.size(); ++i) {
    const auto gives_it = [&](const Node& part) { return part.outputs[0] == site.node.inputs[i]; };
    if (site.shape(i).count() == 1 || std::any_of(parts.begin(), parts.end(), gives_it)) continue;
    pays |= inputs.emplace_back(site.input(i).spread(site.result_shape())).dtype.bits == 32;
  }
  return pays && lie_in_vectors(inputs, site.result_shape());
}

// A costly step on a small tensor would be repeated for each element that it is broadcast to.
void emit_chain(Site& site) {
  if (emits_affine(site)) return;
  constexpr int64_t kFewestElements = 8192, kRepeats = 4, kManyElements = 1 << 17;
  const std::vector<Node>& parts = site.node.parts;
  const int64_t count = site.result_shape().count();
  const uint64_t all = ~uint64_t{0} >> (64 - parts.size());
  uint64_t large = all;
  for (size_t i = 0; i < parts.size() && count >= kFewestElements; ++i) {
    if (site.shapes[parts[i].outputs[0]].count() * kRepeats <= count) large &= ~(uint64_t{1} << i);
  }
  if (site.build.formula(site.node, large) == nullptr) large = all;
  // A GPU's memory is quicker than most programs, so there only launches are worth saving.
  const bool is_slow =
      !site.build.on_cpu() && count >= kManyElements && !beats_its_steps_on_cuda(site);
  const bool runs_apart =
      (large & (large - 1)) == 0 ||
      (is_slow && std::none_of(parts.begin(), parts.end(),
                               [](const Node& part) { return part.op->emit == emit_formula; }));
  for (size_t i = 0; i < parts.size(); ++i) {
    if (runs_apart || ((large >> i) & 1) == 0) site.build.Builder::emit(parts[i]);
  }
  if (!runs_apart) run_formula(site, *site.build.formula(site.node, large));
}

Operator pointwise(const char* name, int inputs, void (*check)(Outline&), void (*emit)(Site&)) {
  return {name, inputs, inputs, check, broadcast_inputs, emit, Operator::kElementwise};
}

Operators all_elementwise() {
  Operators all{pointwise("divide", 2, of_floats, emit_binary),
                pointwise("power", 2, of_floats, emit_power),
                pointwise("where", 3, check_where, emit_where),
                pointwise(
                    "is_nan", 1, [](Outline& o) { check_alike(o, {AK_F32}, true); }, emit_formula),
                pointwise("not", 1, of_bools, emit_formula),
                {"elementwise chain", 0, 0, nullptr, nullptr, emit_chain}};
  const auto add = [&](std::initializer_list<const char*> names, int inputs,
                       void (*check)(Outline&), void (*emit)(Site&)) {
    for (const char* name : names) all.push_back(pointwise(name, inputs, check, emit));
  };
  add({"add", "subtract", "multiply", "maximum", "minimum", "remainder"}, 2, of_numbers,
      emit_binary);
  add({"quotient", "modulo", "bit_and", "bit_or", "bit_xor", "shift_left", "shift_right"}, 2,
      of_integers, emit_binary);
  add({"equal", "less", "less_equal", "greater", "greater_equal"}, 2, compares, emit_comparison);
  add({"negate", "abs"}, 1, of_numbers, emit_sign_change);
  add({"and", "or"}, 2, of_bools, emit_formula);
  add({"floor", "ceil", "round", "sin", "cos", "atan", "log", "log1p", "expm1"}, 1, of_floats,
      emit_formula);
  for (const char* name : contract::kUnary) {
    for (const auto& function : contract::interpreter::kFunctions) {
      if (function.name == name) add({name}, function.operands, of_floats, emit_unary);
    }
  }
  return all;
}

}  // namespace

const Operators& elementwise_operators() {
  static const Operators all = all_elementwise();
  return all;
}

}  // namespace autokernel::graph
