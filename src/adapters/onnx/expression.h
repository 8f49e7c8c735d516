// Lets a rule be written as a formula.
#pragma once

#include "src/adapters/onnx/rule.h"

namespace autokernel::onnx {

// A value of the graph. Its node is added when it is first needed, so that the last can give the
// output itself, and fuse with what follows.
class Expression {
 public:
  using List = std::vector<Expression>;

  Expression(Site& site, std::string name);  // An empty name is an absent input.

  // A node that reads this and then `others`. Attribute strings must last until it is added.
  Expression operator()(const char* op, List others = {}, Attributes attributes = {}) const;

  const std::string& name() const;
  void give(size_t output = 0) const;  // If the node has that output.

  // Constants.
  Expression number(double value) const;  // f32.
  Expression integer(int64_t value, DLDataType type = AK_I64) const;
  Expression list(const Shape& values) const;
  Expression absent() const { return {*site_, ""}; }

  Expression as(DLDataType type) const;
  Expression extents(int64_t start = 0, int64_t end = AK_MAX_RANK) const;
  Expression extent(int64_t axis) const {
    return extents(axis, axis == -1 ? AK_MAX_RANK : axis + 1);
  }
  Expression count(int64_t start = 0, int64_t end = AK_MAX_RANK) const;  // Also a list of one.
  Expression counted() const;  // From 0 up to this, in i64.

  // The shape is these lists, one after another.
  Expression reshaped(const List& lists) const;
  Expression shaped(const Shape& shape) const;  // 0 keeps an extent.
  Expression transposed(const Shape& axes) const { return (*this)("transpose", {list(axes)}); }
  Expression unsqueezed(const Shape& axes) const { return (*this)("unsqueeze", {list(axes)}); }
  Expression squeezed(const Shape& axes) const { return (*this)("squeeze", {list(axes)}); }
  Expression part(int64_t axis, int64_t start, int64_t end = INT64_MAX, int64_t step = 1) const;
  Expression at(int64_t axis, int64_t index) const;
  Expression reduced(const char* function, const Shape& axes, bool keeps_axes = true) const;

 private:
  struct Step {
    const char* op;
    List inputs;
    Attributes attributes;
    std::string name;
  };

  Graph::Names input_names() const;

  Site* site_;
  std::shared_ptr<Step> step_;
};

inline Expression operand(Site& site, size_t index) { return {site, site.in(index)}; }
Expression concatenated(const Expression::List& parts, int64_t axis = 0);

inline Expression where(const Expression& condition, const Expression& x, const Expression& y) {
  return condition("where", {x, y});
}

#define AUTOKERNEL_OPERATOR(symbol, op)                                         \
  inline Expression operator symbol(const Expression& x, const Expression& y) { \
    return x(op, {y});                                                          \
  }                                                                             \
  inline Expression operator symbol(const Expression& x, double y) {            \
    return x(op, {x.number(y)});                                                \
  }                                                                             \
  inline Expression operator symbol(double x, const Expression& y) { return y.number(x)(op, {y}); }
AUTOKERNEL_OPERATOR(+, "add")
AUTOKERNEL_OPERATOR(-, "subtract")
AUTOKERNEL_OPERATOR(*, "multiply")
AUTOKERNEL_OPERATOR(/, "divide")
AUTOKERNEL_OPERATOR(<, "less")
AUTOKERNEL_OPERATOR(>, "greater")
AUTOKERNEL_OPERATOR(==, "equal")
#undef AUTOKERNEL_OPERATOR

// The translation of a node whose output is a formula of its first input.
std::function<void(Site&)> formula(std::function<Expression(Site&, const Expression&)> of);

}  // namespace autokernel::onnx
