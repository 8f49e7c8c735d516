// Convolution and pooling, along one to three axes.
#include <numeric>

#include "src/adapters/onnx/expression.h"

namespace autokernel::onnx {
namespace {

// A node's window. A list that the node lacks has its default.
struct Window {
  Window(const Node& node, size_t axes)
      : size(node.get("kernel_shape", Shape(axes, 1))),
        strides(node.get("strides", Shape(axes, 1))),
        dilations(node.get("dilations", Shape(axes, 1))),
        padding(node.text("auto_pad", "NOTSET")) {
    const Shape pads = padding == "NOTSET" || padding.empty() ? node.get("pads", Shape(2 * axes))
                                                              : Shape(2 * axes);
    if (size.size() != axes || strides.size() != axes || dilations.size() != axes ||
        pads.size() != 2 * axes)
      decline("its attributes are not all for ", axes, " axes");
    const auto middle = pads.begin() + static_cast<int64_t>(axes);
    before.assign(pads.begin(), middle);
    after.assign(middle, pads.end());
  }

  int axes() const { return static_cast<int>(size.size()); }
  bool pads_to_fit() const { return padding == "SAME_UPPER" || padding == "SAME_LOWER"; }

  // With these two of its axes as the graph's y and x. A negative one is an axis of one pixel.
  Attributes attributes(int y, int x) const {
    const auto of = [](const Shape& list, int axis, int64_t otherwise) {
      return axis < 0 ? otherwise : list[axis];
    };
    return {int_attribute("stride_y", of(strides, y, 1)),
            int_attribute("stride_x", of(strides, x, 1)),
            int_attribute("dilation_y", of(dilations, y, 1)),
            int_attribute("dilation_x", of(dilations, x, 1)),
            int_attribute("pad_top", of(before, y, 0)),
            int_attribute("pad_left", of(before, x, 0)),
            int_attribute("pad_bottom", of(after, y, 0)),
            int_attribute("pad_right", of(after, x, 0)),
            string_attribute("padding", !pads_to_fit()            ? "explicit"
                                        : padding == "SAME_UPPER" ? "same"
                                                                  : "same_lower")};
  }

  Shape size, strides, dilations, before, after;
  std::string padding;
};

Window checked_window(const Candidate& candidate) {
  const Node& node = candidate.node;
  auto axes = static_cast<int>(node.get("kernel_shape", Shape{}).size());
  for (size_t input = 0; input < 2 && axes < 1 && node.has_input(input); ++input)
    axes = candidate.input(input).rank - 2;
  if (axes < 1 || axes > 3) decline("it is not known to have 1 to 3 axes");
  return {node, static_cast<size_t>(axes)};
}

void check_window(const Candidate& candidate) {
  if (!picks_bytes(candidate)) takes_f32(candidate);
  if (candidate.node.has_output(1)) decline("it gives indices");
  checked_window(candidate);
}

// The planes under a window along the depth become channels, and its places become images.
Expression convolved_volumes(const Window& window, const Expression& x, const Expression& weights,
                             const Expression& bias, const Attributes& attributes) {
  const Expression stride = x.list({window.strides[0]}), dilation = x.list({window.dilations[0]}),
                   one = x.integer(1);
  Expression pads = x.list({window.before[0], window.after[0]});
  if (window.pads_to_fit()) {
    const Expression total = ((weights.extent(2) - one) * dilation -
                              (x.extent(2) - one)("modulo", {stride}))("maximum", {x.integer(0)});
    const Expression less = total("quotient", {x.integer(2)});
    pads = window.padding == "SAME_UPPER" ? concatenated({less, total - less})
                                          : concatenated({total - less, less});
  }
  const Expression planes =
      x("pad", {pads, x.absent(), x.list({2})})("unfold", {weights.extent(2), stride, dilation},
                                                {int_attribute("axis", 2)})
          .transposed({0, 2, 3, 4, 1, 5});
  const Expression images =
      planes.reshaped({planes.count(0, 2), planes.extents(2, 4), planes.count(4)})
          .transposed({0, 3, 1, 2});
  const Expression sums =
      images("conv",
             {weights.reshaped({weights.extent(0), weights.count(1, 3), weights.extents(3)}), bias},
             attributes);
  return sums.reshaped({planes.extents(0, 2), sums.extents(1)}).transposed({0, 2, 1, 3, 4});
}

Attributes filter_attributes(const Node& node, const Window& window) {
  Attributes attributes = window.attributes(window.axes() - 2, window.axes() - 1);
  attributes.push_back(int_attribute("groups", node.integer("group", 1)));
  return attributes;
}

Expression convolved(const Node& node, const Window& window, const Expression& x,
                     const Expression& weights, const Expression& bias) {
  const Attributes attributes = filter_attributes(node, window);
  return window.axes() < 3 ? x("conv", {weights, bias}, attributes)
                           : convolved_volumes(window, x, weights, bias, attributes);
}

void conv(Site& site) {
  const Window window = checked_window(site);
  if (window.axes() < 3)
    return site.give("conv", site.inputs(), filter_attributes(site.node, window));
  convolved(site.node, window, operand(site, 0), operand(site, 1), operand(site, 2)).give();
}

Attributes pool_attributes(const Node& node, const Window& window, int y, int x) {
  Attributes attributes = window.attributes(y, x);
  // ONNX Runtime lets a window overhang a short input. From opset 19 on, that part is no padding.
  attributes.insert(
      attributes.end(),
      {string_attribute("function", node.op == "MaxPool" ? "max" : "average"),
       int_attribute("size_y", y < 0 ? 1 : window.size[y]),
       int_attribute("size_x", x < 0 ? 1 : window.size[x]),
       int_attribute("round_up", node.integer("ceil_mode", 0)),
       int_attribute("count_padding",
                     node.integer("count_include_pad", node.op == "LpPool" ? 1 : 0)),
       string_attribute("overhang", node.version < 19 || node.op == "LpPool" ? "pad" : "skip")});
  return attributes;
}

// A volume's planes are pooled first, and then its depth.
Expression pooled(Site& site, const Expression& x) {
  const Window window = checked_window(site);
  const auto along = [&](const Expression& images, int down, int across) {
    return images("pool", {}, pool_attributes(site.node, window, down, across));
  };
  if (window.axes() == 1) return along(x.unsqueezed({2}), -1, 0).squeezed({2});
  if (window.axes() == 2) return along(x, 0, 1);
  const Expression planes =
      along(x.transposed({0, 2, 1, 3, 4})
                .reshaped({x.extent(0) * x.extent(2), x.extent(1), x.extents(3)}),
            1, 2);
  const Expression columns =
      along(planes.reshaped({x.extent(0), x.extent(2), x.extent(1), planes.count(2)})
                .transposed({0, 2, 1, 3}),
            0, -1);
  return columns.reshaped({columns.extents(0, 3), planes.extents(2)});
}

void pool(Site& site) {
  if (checked_window(site).axes() == 2)
    return site.give("pool", site.inputs(), pooling_of(site.node));
  pooled(site, operand(site, 0)).give();
}

Expression lp_pool(Site& site, const Expression& x) {
  const auto p = static_cast<double>(site.node.integer("p", 2));
  const Shape size = checked_window(site).size;
  const double taps = std::accumulate(size.begin(), size.end(), 1.0, std::multiplies<>());
  return (pooled(site, x("abs")("power", {x.number(p)})) * taps)("power", {x.number(1 / p)});
}

// A transposed convolution is an ordinary one with an output channel for each place in a stride,
// whose results are then interleaved. So it multiplies no zeros that a stride would put in.
class Transposed {
 public:
  explicit Transposed(const Candidate& candidate)
      : node_(candidate.node),
        window_(checked_window(candidate)),
        axes_(window_.axes()),
        extra_(node_.get("output_padding", Shape(axes_))),
        wanted_(node_.get("output_shape", Shape())) {
    const Shape& declared = candidate.input(1).shape;
    if (node_.attributes.count("kernel_shape") == 0)
      window_.size.assign(declared.size() < 2 ? declared.end() : declared.begin() + 2,
                          declared.end());
    if (window_.axes() != axes_ || *std::min_element(window_.size.begin(), window_.size.end()) < 1)
      decline("the size of its window is not known");
    if (wanted_.size() == size_t{2} + axes_) wanted_.erase(wanted_.begin(), wanted_.begin() + 2);
    if (static_cast<int>(extra_.size()) != axes_ ||
        (!wanted_.empty() && wanted_.size() != extra_.size()))
      decline("its attributes are not all for ", axes_, " axes");
    if (*std::min_element(window_.strides.begin(), window_.strides.end()) < 1)
      decline("a stride is less than 1");
  }

  Expression of(const Expression& x, const Expression& weights, const Expression& bias) const {
    const int64_t groups = node_.integer("group", 1);
    const Expression group_count = x.list({groups}), each = weights.extent(1);
    Window plain = window_;
    plain.padding = "NOTSET";
    plain.strides = plain.dilations = Shape(axes_, 1);
    int64_t places = 1;
    // (group, input, the window's axes, place and output)
    Shape order{0, 1};
    for (int axis = 0; axis < axes_; ++axis) order.push_back(3 + axis);
    order.push_back(2);
    Expression filters =
        weights.reshaped({group_count, x.list({-1}), weights.extents(1)}).transposed(order);
    for (int axis = axes_ - 1; axis >= 0; --axis) {
      filters = by_place(filters, axis);
      places *= window_.strides[axis];
      plain.before[axis] = taps(axis) - 1;
      plain.after[axis] = taps(axis) - 1 + overshoot(axis);
    }
    std::iota(order.begin(), order.end(), -1);
    order[0] = 0, order[1] = axes_ + 2;
    filters = filters.transposed(order);
    const Expression biases =
        !node_.has_input(2)
            ? bias
            : bias.shaped({groups, 1, -1})("broadcast", {x.list({1, places, 1})}).shaped({-1});
    Expression result =
        interleaved(convolved(node_, plain, x,
                              filters.reshaped({filters.count(0, 2), filters.extents(2)}), biases),
                    groups, each);
    for (int axis = 0; axis < axes_; ++axis) result = cropped(result, axis, x.extent(2 + axis));
    return result;
  }

 private:
  int64_t reach(int axis) const { return (window_.size[axis] - 1) * window_.dilations[axis] + 1; }
  int64_t taps(int axis) const { return (reach(axis) - 1) / window_.strides[axis] + 1; }

  // Strides past the last that an input reaches.
  int64_t overshoot(int axis) const {
    const int64_t stride = window_.strides[axis];
    const int64_t past =
        reach(axis) + extra_[axis] + (wanted_.empty() ? 0 : stride) - taps(axis) * stride;
    return (std::max<int64_t>(past, 0) + stride - 1) / stride;
  }

  // Spreads an axis of the filters by its dilation, reverses it, and moves its places to the last
  // axis.
  Expression by_place(const Expression& filters, int axis) const {
    const int64_t stride = window_.strides[axis], dilation = window_.dilations[axis],
                  size = window_.size[axis];
    Shape sources;
    for (int64_t tap = taps(axis) - 1; tap >= 0; --tap) {
      for (int64_t at = tap * stride; at < (tap + 1) * stride; ++at)
        sources.push_back(at % dilation == 0 ? std::min(at / dilation, size) : size);
    }
    const Expression with_zeros =
        filters("pad", {filters.list({0, 1}), filters.absent(), filters.list({2 + axis})});
    Shape order(axes_ + 4);
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin() + 3 + axis, order.begin() + 4 + axis, order.end() - 1);
    const Expression moved = with_zeros("gather", {filters.list(sources).shaped({-1, stride})},
                                        {int_attribute("axis", 2 + axis)})
                                 .transposed(order);
    return moved.reshaped({moved.extents(0, -2), moved.count(-2)});
  }

  // One axis at a time, with the channels last, where the last axis needs no copy.
  Expression interleaved(const Expression& sums, int64_t groups, const Expression& each) const {
    Shape order(axes_ + 2);
    std::iota(order.begin(), order.end(), 1);
    order[0] = 0, order.back() = 1;
    Expression x = sums.transposed(order);
    int64_t places = std::accumulate(window_.strides.begin(), window_.strides.end(), int64_t{1},
                                     std::multiplies<>());
    for (int axis = 0; axis < axes_; ++axis) {
      const int64_t stride = window_.strides[axis];
      const Expression rest = each * x.integer(places /= stride);
      x = x.reshaped({x.count(0, axis + 2), x.count(axis + 2, -1), x.list({groups, stride}), rest})
              .transposed({0, 3, 1, 2, 4})
              .reshaped({x.extents(0, axis + 1), x.extent(axis + 1) * x.integer(stride),
                         x.extents(axis + 2, -1), rest * x.integer(groups)});
    }
    std::iota(order.begin(), order.end(), -1);
    order[0] = 0, order[1] = axes_ + 1;
    return x.transposed(order);
  }

  Expression cropped(const Expression& x, int axis, const Expression& inputs) const {
    const int64_t stride = window_.strides[axis], spare = reach(axis) + extra_[axis] - stride;
    const Expression whole = inputs * x.integer(stride) + x.integer(spare);
    Expression start = x.list({window_.before[axis]}),
               length = whole - x.integer(window_.before[axis] + window_.after[axis]);
    if (!wanted_.empty() || window_.pads_to_fit()) {
      length = !wanted_.empty() ? x.list({wanted_[axis]})
                                : whole - x.integer(std::max<int64_t>(spare, 0));
      const Expression total = (whole - length)("maximum", {x.integer(0)});
      start =
          (total + x.integer(window_.padding == "SAME_UPPER" ? 0 : 1))("quotient", {x.integer(2)});
    }
    // A slice would quietly give less than is wanted.
    return x("slice", {start, start + length, x.list({2 + axis})})
        .reshaped({x.extents(0, 2 + axis), length, x.extents(3 + axis)});
  }

  const Node& node_;
  Window window_;
  int axes_;
  Shape extra_, wanted_;
};

}  // namespace

Attributes window_of(const Node& node) { return Window(node, 2).attributes(0, 1); }
Attributes filter_window_of(const Node& node) { return filter_attributes(node, Window(node, 2)); }
Attributes pooling_of(const Node& node) { return pool_attributes(node, Window(node, 2), 0, 1); }

const Rules& window_rules() {
  static const Rules rules{
      {"Conv", 1, check_window, conv},
      {"ConvTranspose", 1,
       [](const Candidate& c) { takes_f32(c), static_cast<void>(Transposed(c)); },
       formula([](Site& s, const auto& x) {
         return Transposed(s).of(x, operand(s, 1), operand(s, 2));
       })},
      {"MaxPool", 1, check_window, pool},
      {"AveragePool", 1, check_window, pool},
      {"LpPool", 2, [](const Candidate& c) { check_window(c), c.require_unset({"ceil_mode"}); },
       formula(lp_pool)}};
  return rules;
}

}  // namespace autokernel::onnx
