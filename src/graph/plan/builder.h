// The second half of binding: ops give their results memory, and ask for calls that fill it.
#pragma once

#include "src/graph/plan/formula.h"
#include "src/graph/plan/shapes.h"

namespace autokernel::graph {

// A view of a block of memory, from whose start its byte offset counts. With no block, it has an
// address of its own.
struct Ref : Tensor {
  Ref() = default;
  Ref(const Tensor& view, int memory) : Tensor(view), block(memory) {}

  Ref viewed_as(const Tensor& view) const { return {view, block}; }
  Ref spread(const Dims& extents) const { return viewed_as(spread_to(*this, extents)); }
  Ref with_axes(const Dims& axes) const { return viewed_as(permuted(*this, axes)); }
  Ref part(int axis, int64_t start, int64_t count, int64_t step = 1) const {
    return viewed_as(sliced(axis, count > 0 ? start : 0, count, step));
  }
  Ref flipped(int axis) const { return part(axis, shape[axis] - 1, shape[axis], -1); }

  int block = kAbsent;
};

// One call of an op. It refers to its operands, and its strings last as long as the binding.
struct Call {
  Call(const ak_op* definition, std::initializer_list<const Ref*> sources, const Ref& result,
       std::initializer_list<ak_attribute> settings = {})
      : op(definition), output_count(1) {
    std::copy(sources.begin(), sources.end(), operands.begin());
    operands[op->input_count] = &result;
    for (const ak_attribute& each : settings) set(each);
  }

  void set(const ak_attribute& attribute) { attributes.at(attribute_count++) = attribute; }

  // Calls `use` with the call's C form.
  template <class Use>
  ak_status with_c_arguments(Use&& use) const {
    std::array<const ak_tensor*, AK_MAX_OPERANDS> tensors{};
    std::copy(operands.begin(), operands.end(), tensors.begin());
    const ak_arguments arguments{sizeof arguments,  op->input_count, output_count,
                                 attribute_count,   tensors.data(),  &tensors[op->input_count],
                                 attributes.data(), nullptr};
    return use(&arguments);
  }

  const ak_op* op;
  std::array<const Ref*, AK_MAX_OPERANDS> operands{};  // By the op's schema.
  int output_count;
  std::array<ak_attribute, AK_MAX_ATTRIBUTES> attributes;
  int attribute_count = 0;
  bool is_needless_in_place = false;  // A copy whose result may turn out to be its source.
};

class Builder {
 public:
  explicit Builder(Shapes& shapes) : shapes_(shapes) {}
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  virtual ~Builder() = default;

  // A fused node whose shapes do not suit it is emitted in parts.
  virtual void emit(const Node& node);

  virtual bool on_cpu() const = 0;
  virtual const Ref& ref(int value) = 0;
  virtual const Ref& set_ref(int value, const Ref& ref) = 0;

  // Memory for a value, in its reader's result if that suits `order`. Asked again, it is the same.
  virtual const Ref& place(int value, const Order& order);

  virtual Ref temporary(DLDataType type, const Dims& shape, const Order& order = {}) = 0;
  virtual Ref table(const Array& elements) = 0;
  virtual void record(const Call& call) = 0;
  void call(const Call& call);

  // The program of those of a node's parts that have a bit in `mask`; null if it is too large.
  const Formula* formula(const Node& node, uint64_t mask);

  // Runs a program of the `elementwise` op, whose x0, x1 and so on are `floats`.
  void compute(const std::string& program, const std::vector<Ref>& floats, const Ref& result,
               const Ref* condition = nullptr);

  void copy(const Ref& source, const Ref& destination);
  Ref number(float value) { return table(Array::copy_of(Tensor(&value, {}))); }

  Ref integer(int64_t value, DLDataType type) {
    return table(Array::of_integers({value}, {}, type));
  }
  Ref scalar(double value, DLDataType type);

  // Between types of float.
  void convert(const Ref& source, const Ref& destination);

  // These copy only if they must.
  Ref as_type(const Ref& floats, DLDataType type);
  Ref reshaped(const Ref& value, const Dims& shape);
  Ref arranged(const Ref& value, const Order& order);

  // Has `fill` write `destination` as a tensor of `shape`, by way of a copy if no strides can.
  template <class Fill>
  void fill_as(const Ref& destination, const Dims& shape, Fill&& fill) {
    if (const std::optional<Tensor> view = restrided(destination, shape))
      return fill(destination.viewed_as(*view));
    const Ref dense = temporary(destination.dtype, shape);
    fill(dense);
    copy(reshaped(dense, Dims(destination)), destination);
  }

  // Where a value would lie in its reader's result; null if it has no such place.
  std::optional<Ref> home_of(int value, const Order& order);

  // Where each input of a concatenation starts along its axis.
  std::unordered_map<const Node*, std::unordered_map<int, int64_t>> starts;

 protected:
  Shapes& shapes_;

 private:
  void emit_on_f32(Site& site);

  bool takes_halves_ = false;  // The node that is being emitted.
  std::map<std::pair<const Node*, uint64_t>, std::optional<Formula>> formulas_;
  std::set<std::string> programs_;  // Equal ones have one address, and so share their plans.
};

// Makes each call at once, on elements that are known.
class HostBuilder final : public Builder {
 public:
  using Builder::Builder;

  Array elements_of(int value);

  bool on_cpu() const override { return true; }
  const Ref& ref(int value) override;
  const Ref& set_ref(int value, const Ref& ref) override { return refs_[value] = ref; }
  Ref temporary(DLDataType type, const Dims& shape, const Order& order) override {
    return table(Array(type, shape, order));
  }
  Ref table(const Array& elements) override;
  void record(const Call& call) override;

 private:
  std::map<int, Ref> refs_;
  std::vector<Array> blocks_;
};

// A node whose inputs have memory.
struct Site : Query {
  const Ref& input(size_t index) const { return build.ref(node.inputs[index]); }
  const Ref* optional(size_t index) const {
    return node.has_input(index) ? &input(index) : nullptr;
  }
  const ak_network_options& allowed() const { return shapes.target().options; }

  // Memory for a result, or else a view that is the result.
  const Ref& result(const Order& order = {}, size_t output = 0) const {
    return build.place(node.outputs[output], order);
  }
  // For an op that writes any order equally well. The caller's memory is row-major.
  bool gives_output() const { return shapes.graph().values[node.outputs[0]].is_output; }
  const Ref& result_preferably(const Order& order) const {
    return result(gives_output() ? Order() : order);
  }
  void yield(const Ref& view, size_t output = 0) const {
    build.set_ref(node.outputs[output], view);
  }

  // That of the first of these that has the result's shape.
  template <class Refs = std::initializer_list<const Ref*>>
  Order order_like(const Refs& refs) const {
    for (const Ref* each : refs) {
      if (each != nullptr && Dims(*each) == result_shape() && !repeats(*each))
        return order_of(*each);
    }
    return {};
  }

  Builder& build;
};

bool is_same_view(const Ref& a, const Ref& b);

// For an op that is to give this type of float.
inline ak_attribute to_attribute(DLDataType type) {
  return string_attribute("to", type.bits == 32 ? "f32" : same_type(type, AK_F16) ? "f16" : "bf16");
}

inline ak_attribute function_attribute(const char* name) {
  return string_attribute("function", name);
}

}  // namespace autokernel::graph
