#include <numeric>
#include <tuple>

#include "src/graph/rule.h"

namespace autokernel::graph {
namespace {

enum Input : uint8_t { kImage, kCrop, kScales, kSizes };

std::vector<float> reals(const Site& site, Input input) {
  std::vector<float> values;
  if (!site.node.has_input(input)) return values;
  const Ref& list = site.input(input);
  for_each_index(list, [&](const Index& index) {
    values.push_back(static_cast<float>(read_element(list, index)));
  });
  return values;
}

int64_t extent_from(float value) {
  if (!(value >= 0 && value <= static_cast<float>(AK_MAX_ELEMENTS)))
    reject("an axis would have ", value, " elements");
  return static_cast<int64_t>(value);
}

class Resizing {
 public:
  explicit Resizing(Site& site)
      : site_(site),
        mode_(site.node.text("mode", "nearest")),
        coordinates_(site.node.text("coordinate_transformation_mode", "half_pixel")),
        rounding_(site.node.text("nearest_mode", "round_prefer_floor")) {
    const Ref& x = site.input(kImage);
    for (const int64_t extent : shape_of(x)) axes_.push_back(unchanged(extent));
    Shape all(x.rank);
    std::iota(all.begin(), all.end(), 0);
    const Shape named = site.node.get("axes", Shape{});
    const Order chosen = axes_in(named.empty() ? all : named, x.rank);
    read_extents(chosen);
    const std::vector<float> crop = reals(site, kCrop);
    const bool crops = coordinates_ == "tf_crop_and_resize";
    if (crops && crop.size() != 2 * chosen.size())
      reject("roi needs a start and an end for each axis");
    for (size_t i = 0; i < chosen.size(); ++i) {
      ak_resize_axis& axis = axes_[chosen[i]];
      if (crops)
        std::tie(axis.crop_start, axis.crop_end) = std::pair(crop[i], crop[i + chosen.size()]);
      if (!changes(axis)) continue;
      axis.mode = mode_.c_str();
      axis.coordinates = coordinates_.c_str();
      axis.rounding = rounding_for(axis);
      axis.antialias = site.node.integer("antialias", 0) != 0 ? 1 : 0;
      axis.exclude_outside = site.node.integer("exclude_outside", 0) != 0 ? 1 : 0;
    }
  }

  Ref result() {
    Ref x = site_.input(kImage);
    Shape shape;
    for (const ak_resize_axis& axis : axes_) shape.push_back(axis.outputs);
    if (dense_bytes(Tensor(nullptr, AK_F32, shape)) == 0) return Ref(Array(AK_F32, shape));
    if (x.rank == 4 && !changes(axes_[0]) && !changes(axes_[1])) {
      x = resampled(x, axes_[2], axes_[3]);
    } else {
      for (int axis = 0; axis < x.rank; ++axis) x = changes(axes_[axis]) ? along(x, axis) : x;
    }
    for (int axis = 0; axis < x.rank && coordinates_ == "tf_crop_and_resize"; ++axis)
      x = filled_outside(x, axis);
    return x;
  }

 private:
  static ak_resize_axis unchanged(int64_t extent) {
    ak_resize_axis axis = ak_resize_defaults(extent, extent);
    axis.mode = "nearest";
    return axis;
  }

  // Without a mode, ONNX Runtime rounds as opset 10 did.
  const char* rounding_for(const ak_resize_axis& axis) const {
    if (mode_ != "nearest") return "floor";
    if (rounding_.empty()) return axis.scale < 1 ? "ceil" : "floor";
    return rounding_.c_str();
  }

  static bool changes(const ak_resize_axis& axis) {
    return axis.outputs != axis.inputs || axis.scale != 1 || axis.crop_start != 0 ||
           axis.crop_end != 1;
  }

  void read_extents(const Order& chosen) {
    std::vector<float> scales = reals(site_, kScales);
    const Shape sizes = site_.list(kSizes).value_or(Shape{});
    if (scales.size() + sizes.size() != chosen.size() || (!scales.empty() && !sizes.empty())) {
      reject("expected either scales or sizes, for ", chosen.size(), " axes");
    }
    for (size_t i = 0; i < sizes.size(); ++i)
      scales.push_back(ak_resize_defaults(axes_[chosen[i]].inputs, sizes[i]).scale);
    const std::string policy = site_.node.text("keep_aspect_ratio_policy", "stretch");
    const bool keeps_ratio = !sizes.empty() && policy != "stretch";
    const auto [least, most] = std::minmax_element(scales.begin(), scales.end());
    for (size_t i = 0; i < chosen.size(); ++i) {
      ak_resize_axis& axis = axes_[chosen[i]];
      axis.scale = !keeps_ratio ? scales[i] : policy == "not_larger" ? *least : *most;
      const float exact = axis.scale * static_cast<float>(axis.inputs);
      axis.outputs = keeps_ratio     ? extent_from(std::round(exact))
                     : sizes.empty() ? extent_from(exact)
                                     : sizes[i];
    }
  }

  Ref resampled(const Ref& images, const ak_resize_axis& down, const ak_resize_axis& across) {
    Inputs inputs{images};
    for (const ak_resize_axis* axis : {&down, &across}) {
      const ResizeTable table(*axis);
      inputs.insert(inputs.end(),
                    {Ref(Array::copy_of(table.sources())), Ref(Array::copy_of(table.weights()))});
    }
    return site_.build.call(ak_resample_op(), inputs, {}, channels_last());
  }

  // As images of one column, whose channels are all the later axes.
  Ref along(const Ref& x, int axis) {
    Shape shape = shape_of(x), columns{1, shape[axis], 1, 1};
    for (int other = 0; other < x.rank; ++other)
      columns[other < axis ? 0 : 3] *= other == axis ? 1 : shape[other];
    const Ref flat = site_.build.reshaped(x, columns);
    const Ref result =
        resampled(flat.viewed_as(permuted(flat, {0, 3, 1, 2})), axes_[axis], unchanged(1));
    shape[axis] = axes_[axis].outputs;
    return site_.build.reshaped(result.viewed_as(permuted(result, channels_last())), shape);
  }

  Ref filled_outside(const Ref& x, int axis) {
    const ResizeTable table(axes_[axis]);
    Shape inside(x.shape[axis]);
    for_each_index(table.weights(), [&](const Index& at) {
      inside[at[0]] |= read_element(table.weights(), at) != 0 ? 1 : 0;
    });
    if (std::count(inside.begin(), inside.end(), 0) == 0) return x;
    Shape shape(x.rank - axis, 1);
    shape[0] = x.shape[axis];
    return site_.build.call(ak_where_op(),
                            {known_integers(inside, shape, AK_BOOL), x,
                             known_scalar(site_.node.get("extrapolation_value", 0.0F))});
  }

  Site& site_;
  std::string mode_, coordinates_, rounding_;
  std::vector<ak_resize_axis> axes_;
};

void check_resize(const Candidate& candidate) {
  takes_f32_first(candidate);
  const std::string mode = candidate.node.text("mode", "nearest");
  if (mode != "nearest" && mode != "linear")
    decline("its mode is ", mode, "; expected nearest or linear");
}

}  // namespace

const Rules& resize_rules() {
  static const Rules rules{{"Resize", 11, check_resize,
                            [](Site& s) { return std::vector{Resizing(s).result()}; }, 0b1110}};
  return rules;
}

}  // namespace autokernel::graph
