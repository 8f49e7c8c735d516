#include "src/graph/plan/builder.h"

#include "schedules/contract.h"
#include "src/graph/plan/storage.h"

namespace autokernel::graph {

void Builder::emit(const Node& node) {
  Site site{{shapes_, node}, *this};
  if (!node.parts.empty() && node.op->suits != nullptr && !node.op->suits(site)) {
    for (const Node& part : node.parts) emit(part);
  } else if (on_cpu()) {
    node.op->emit(site);
  } else {
    const bool outer = std::exchange(takes_halves_, takes_halves(node));
    takes_halves_ ? node.op->emit(site) : emit_on_f32(site);
    takes_halves_ = outer;
  }
}

void Builder::emit_on_f32(Site& site) {
  std::vector<std::pair<int, Ref>> narrow;
  for (size_t i = 0; i < site.node.inputs.size(); ++i) {
    const int value = site.node.inputs[i];
    if (value == kAbsent || !shapes_.graph().values[value].stored || !is_half(ref(value).dtype))
      continue;
    narrow.emplace_back(value, ref(value));
    set_ref(value, as_type(narrow.back().second, AK_F32));
  }
  site.node.op->emit(site);
  for (const auto& [value, own] : narrow) set_ref(value, own);
}

void Builder::call(const Call& call) {
  takes_halves_ ? call_in_one_type(*this, call) : record(call);
}

void Builder::convert(const Ref& source, const Ref& destination) {
  const bool is_direct = same_type(source.dtype, AK_F32) || same_type(destination.dtype, AK_F32);
  const Ref from = is_direct ? source : as_type(source, AK_F32);

  if (!is_empty(from))
    record({ak_cast_op(), {&from}, destination, {to_attribute(destination.dtype)}});
}

Ref Builder::as_type(const Ref& floats, DLDataType type) {
  if (same_type(floats.dtype, type)) return floats;
  Ref once = floats;
  for (int axis = 0; axis < once.rank; ++axis) {
    if (once.strides[axis] == 0) once.shape[axis] = std::min<int64_t>(once.shape[axis], 1);
  }
  const Ref result = temporary(type, Dims(once), order_of(once));
  convert(once, result);
  return result.spread(Dims(floats));
}

std::optional<Ref> Builder::home_of(int value, const Order& order) {
  const Node* reader = shapes_.graph().values[value].home;
  if (reader == nullptr || shapes_[value].count() == 0) return std::nullopt;
  Site site{{shapes_, *reader}, *this};
  return reader->op->home(site, value, order);
}

const Ref& Builder::place(int value, const Order& order) {
  const Dims& shape = shapes_[value];
  const DLDataType type = shapes_.graph().values[value].stored_type();
  if (const std::optional<Ref> home = home_of(value, order); home && same_type(home->dtype, type)) {
    // Kernels write fastest along the axis that they asked to have innermost.
    const Order wanted = order.empty() ? first_axes(shape.size()) : order;
    int inner = wanted.size() - 1;
    while (inner >= 0 && shape[wanted[inner]] == 1) --inner;
    if (inner < 0 || home->strides[wanted[inner]] == 1) return set_ref(value, *home);
  }
  return set_ref(value, temporary(type, shape, order));
}

const Formula* Builder::formula(const Node& node, uint64_t mask) {
  const auto [entry, is_new] = formulas_.try_emplace({&node, mask});
  std::optional<Formula>& found = entry->second;
  if (is_new) {
    std::vector<const Node*> steps;
    for (size_t i = 0; i < node.parts.size(); ++i) {
      if (((mask >> i) & 1) != 0) steps.push_back(&node.parts[i]);
    }
    found = formula_of(shapes_.graph(), mask == 0 ? std::vector{&node} : steps);
    if (found) found->kept_text = programs_.insert(found->text).first->c_str();
  }
  return found ? &*found : nullptr;
}

void Builder::compute(const std::string& program, const std::vector<Ref>& floats, const Ref& result,
                      const Ref* condition) {
  Call step(ak_elementwise_op(), {}, result,
            {string_attribute("program", programs_.insert(program).first->c_str())});
  for (size_t i = 0; i < floats.size(); ++i) step.operands[i] = &floats[i];
  step.operands[contract::interpreter::kFloatInputs] = condition;
  call(step);
}

Ref Builder::scalar(double value, DLDataType type) {
  const Array element(type, {});
  write_element(element, {}, value);
  return table(element);
}

void Builder::copy(const Ref& source, const Ref& destination) {
  if (!is_empty(source)) call({ak_strided_copy_op(), {&source}, destination});
}

Ref Builder::reshaped(const Ref& value, const Dims& shape) {
  if (const std::optional<Tensor> view = restrided(value, shape)) return value.viewed_as(*view);
  return reshaped(arranged(value, {}), shape);
}

Ref Builder::arranged(const Ref& value, const Order& order) {
  if (is_dense(permuted(value, order))) return value;
  const Ref result = temporary(value.dtype, Dims(value), order);
  copy(value, result);
  return result;
}

bool is_same_view(const Ref& a, const Ref& b) {
  for (int axis = 0; axis < a.rank; ++axis) {
    if (a.shape[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return a.block == b.block && a.byte_offset == b.byte_offset;
}

Array HostBuilder::elements_of(int value) {
  const Ref& view = ref(value);
  return {view, blocks_[view.block].memory, blocks_[view.block].lifetime};
}

const Ref& HostBuilder::ref(int value) {
  const auto found = refs_.find(value);
  return found != refs_.end() ? found->second : set_ref(value, table(*shapes_.known(value)));
}

Ref HostBuilder::table(const Array& elements) {
  blocks_.push_back(elements);
  return {elements, static_cast<int>(blocks_.size()) - 1};
}

void HostBuilder::record(const Call& call) {
  check(call.with_c_arguments([&](const ak_arguments* arguments) {
    return ak_call(shapes_.target().host.get(), call.op, arguments, nullptr);
  }));
}

}  // namespace autokernel::graph
