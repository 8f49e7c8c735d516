#include "src/adapters/onnx/expression.h"

namespace autokernel::onnx {

Expression::Expression(Site& site, std::string name)
    : site_(&site), step_(std::make_shared<Step>(Step{nullptr, {}, {}, std::move(name)})) {}

Expression Expression::operator()(const char* op, List others, Attributes attributes) const {
  Expression result = absent();
  others.insert(others.begin(), *this);
  *result.step_ = {op, std::move(others), std::move(attributes), ""};
  return result;
}

Graph::Names Expression::input_names() const {
  Graph::Names names;
  for (const Expression& input : step_->inputs) names.push_back(input.name());
  return names;
}

const std::string& Expression::name() const {
  if (step_->name.empty() && step_->op != nullptr)
    step_->name = site_->step(step_->op, input_names(), step_->attributes);
  return step_->name;
}

void Expression::give(size_t output) const {
  if (!site_->node.has_output(output)) return;
  const DLDataType type = *site_->output(output).type;
  // A formula with constants in it may have become f32.
  const Expression last = is_real(type) && type.bits == 16 ? as(type)
                          : step_->name.empty()            ? *this
                                                           : (*this)("identity");
  site_->give(last.step_->op, last.input_names(), last.step_->attributes, output);
  last.step_->name = site_->out(output);
}

Expression Expression::number(double value) const {
  return {*site_, site_->graph.number(static_cast<float>(value))};
}

Expression Expression::integer(int64_t value, DLDataType type) const {
  return {*site_, site_->graph.constant(Tensor(&value, type, {}))};
}

Expression Expression::list(const Shape& values) const {
  return {*site_, site_->graph.list(values)};
}

Expression Expression::as(DLDataType type) const {
  return (*this)("cast", {},
                 {string_attribute("to", site_->texts.insert(type_name(type)).first->c_str())});
}

Expression Expression::extents(int64_t start, int64_t end) const {
  return (*this)("shape", {}, {int_attribute("start", start), int_attribute("end", end)});
}

Expression Expression::count(int64_t start, int64_t end) const {
  return extents(start, end)("product").unsqueezed({0});
}

Expression Expression::counted() const { return integer(0)("range", {*this, integer(1)}); }

Expression Expression::reshaped(const List& lists) const {
  return (*this)("reshape", {concatenated(lists)});
}

Expression Expression::shaped(const Shape& shape) const {
  return (*this)("reshape", {list(shape)}, {int_attribute("copy_zeros", 1)});
}

Expression Expression::part(int64_t axis, int64_t start, int64_t end, int64_t step) const {
  return (*this)("slice", {list({start}), list({end}), list({axis}), list({step})});
}

Expression Expression::at(int64_t axis, int64_t index) const {
  return (*this)("gather", {integer(index)}, {int_attribute("axis", axis)});
}

Expression Expression::reduced(const char* function, const Shape& axes, bool keeps_axes) const {
  return (*this)(
      "reduce", {list(axes)},
      {string_attribute("function", function), int_attribute("keep_axes", keeps_axes ? 1 : 0)});
}

Expression concatenated(const Expression::List& parts, int64_t axis) {
  if (parts.size() == 1) return parts[0];
  return parts[0]("concat", {parts.begin() + 1, parts.end()}, {int_attribute("axis", axis)});
}

std::function<void(Site&)> formula(std::function<Expression(Site&, const Expression&)> of) {
  return [of = std::move(of)](Site& site) { of(site, operand(site, 0)).give(); };
}

}  // namespace autokernel::onnx
