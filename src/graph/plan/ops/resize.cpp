#include "src/graph/plan/builder.h"

namespace autokernel::graph {
namespace {

enum ResizeInput : uint8_t { kImage, kScaleList, kSizeList, kAxisList, kCropList };

std::vector<float> reals(const Query& query, ResizeInput input) {
  std::vector<float> values;
  if (!query.node.has_input(input)) return values;
  const Array& list = *query.known(input);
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
  explicit Resizing(const Query& query) : query_(query) {
    const Node& node = query.node;
    for (const int64_t extent : query.shape(kImage)) axes_.push_back(unchanged(extent));
    const Dims named = query.list(kAxisList);
    const int rank = query.shape(kImage).size();
    const Dims chosen = axes_in(named.empty() ? first_axes(rank) : named, rank);
    read_extents(chosen);
    const std::vector<float> crop = reals(query, kCropList);
    if (crops() && crop.size() != size_t{2} * chosen.size())
      reject("the crop needs a start and an end for each axis");
    for (int i = 0; i < chosen.size(); ++i) {
      ak_resize_axis& axis = axes_[chosen[i]];
      if (crops())
        std::tie(axis.crop_start, axis.crop_end) = std::pair(crop[i], crop[i + chosen.size()]);
      if (!changes(axis)) continue;
      axis.mode = node.attribute("mode").string;
      axis.coordinates = node.attribute("coordinates").string;
      axis.cubic_coefficient = node.real("cubic_coefficient");
      axis.rounding = rounding_for(axis);
      axis.antialias = node.integer("antialias") != 0 ? 1 : 0;
      axis.exclude_outside = node.integer("exclude_outside") != 0 ? 1 : 0;
    }
  }

  Dims shape() const {
    Dims result;
    for (const ak_resize_axis& axis : axes_) result.push_back(axis.outputs);
    return result;
  }

  void emit(Site& site) const {
    Builder& build = site.build;
    Ref x = site.input(kImage);
    if (shape().count() == 0) return site.yield(site.result());
    if (x.rank == 4 && !changes(axes_[0]) && !changes(axes_[1]) && !crops()) {
      if (suits_two_passes(site)) return enlarge_in_two_passes(site);
      return resample(build, x, axes_[2], axes_[3], site.result(channels_last()));
    }
    for (int axis = 0; axis < x.rank; ++axis) x = changes(axes_[axis]) ? along(build, x, axis) : x;
    for (int axis = 0; axis < x.rank && crops(); ++axis) x = filled_outside(build, x, axis);
    site.yield(x);
  }

 private:
  static ak_resize_axis unchanged(int64_t extent) {
    ak_resize_axis axis = ak_resize_defaults(extent, extent);
    axis.mode = "nearest";
    return axis;
  }

  bool crops() const { return query_.node.text("coordinates") == "tf_crop_and_resize"; }

  const char* rounding_for(const ak_resize_axis& axis) const {
    if (query_.node.text("mode") != "nearest") return "floor";
    if (query_.node.text("rounding") == "by_scale") return axis.scale < 1 ? "ceil" : "floor";
    return query_.node.attribute("rounding").string;
  }

  static bool changes(const ak_resize_axis& axis) {
    return axis.outputs != axis.inputs || axis.scale != 1 || axis.crop_start != 0 ||
           axis.crop_end != 1;
  }

  void read_extents(const Dims& chosen) {
    std::vector<float> scales = reals(query_, kScaleList);
    const Shape sizes = query_.list(kSizeList).vector();
    if (scales.size() + sizes.size() != static_cast<size_t>(chosen.size()) ||
        (!scales.empty() && !sizes.empty())) {
      reject("expected either scales or sizes, for ", chosen.size(), " axes");
    }
    for (size_t i = 0; i < sizes.size(); ++i)
      scales.push_back(
          ak_resize_defaults(axes_[chosen[static_cast<int>(i)]].inputs, sizes[i]).scale);
    const std::string_view policy = query_.node.text("aspect");
    const bool keeps_ratio = !sizes.empty() && policy != "stretch";
    const auto [least, most] = std::minmax_element(scales.begin(), scales.end());
    for (int i = 0; i < chosen.size(); ++i) {
      ak_resize_axis& axis = axes_[chosen[i]];
      axis.scale = !keeps_ratio ? scales[i] : policy == "not_larger" ? *least : *most;
      const float exact = axis.scale * static_cast<float>(axis.inputs);
      axis.outputs = keeps_ratio     ? extent_from(std::round(exact))
                     : sizes.empty() ? extent_from(exact)
                                     : sizes[i];
    }
  }

  // Whether each input gives the same number of outputs in a row, as they are.
  static bool only_repeats(const ak_resize_axis& axis, const ResizeTable& table) {
    if (axis.outputs % axis.inputs != 0 || table.sources().shape[1] != 1) return false;
    const Shape sources = integers_in(table.sources());
    for (int64_t i = 0; i < axis.outputs; ++i) {
      if (sources[i] != i / (axis.outputs / axis.inputs)) return false;
    }
    return true;
  }

  static void repeat(Builder& build, const Ref& x, const Ref& result) {
    const int64_t *in = x.shape, *out = result.shape;
    const Dims blocks{in[0], in[1], in[2], out[2] / in[2], in[3], out[3] / in[3]};
    build.copy(build.reshaped(x, {in[0], in[1], in[2], 1, in[3], 1}).spread(blocks),
               build.reshaped(result, blocks));
  }

  static void resample(Builder& build, const Ref& pictures, const ak_resize_axis& down,
                       const ak_resize_axis& across, const Ref& result) {
    const ResizeTable rows(down), columns(across);
    if (only_repeats(down, rows) && only_repeats(across, columns))
      return repeat(build, pictures, result);
    const auto table = [&](const Tensor& elements) {
      return build.table(Array::copy_of(elements));
    };
    const Ref tables[] = {table(rows.sources()), table(rows.weights()), table(columns.sources()),
                          table(columns.weights())};
    build.call(
        {ak_resample_op(), {&pictures, &tables[0], &tables[1], &tables[2], &tables[3]}, result});
  }

  bool suits_two_passes(const Site& site) const {
    return site.build.on_cpu() && same_type(site.type(kImage), AK_F32) &&
           query_.node.text("mode") != "nearest" && axes_[2].outputs >= 2 * axes_[2].inputs &&
           changes(axes_[3]);
  }

  // The few rows are widened first. Each row of the result is then a sum of whole rows, whose
  // vectors are full however few the channels are, in either layout.
  void enlarge_in_two_passes(Site& site) const {
    Builder& build = site.build;
    const Ref& x = site.input(kImage);
    const Dims size{x.shape[0], x.shape[1], x.shape[2], axes_[3].outputs};
    const Ref wide = build.temporary(AK_F32, size, channels_last());
    resample(build, x, unchanged(size[2]), axes_[3], wide);
    const Ref& result = site.result_preferably(channels_last());
    const auto sum_rows = [&](const Ref& rows, const Ref& sums) {
      resample(build, rows, axes_[2], unchanged(sums.shape[3]), sums);
    };
    if (site.gives_output())
      return sum_rows(build.arranged(wide, {}).with_axes({0, 3, 2, 1}),
                      result.with_axes({0, 3, 2, 1}));
    if (!is_dense(permuted(result, channels_last()))) return sum_rows(wide, result);
    const auto as_column = [&](const Ref& images) {
      return build
          .reshaped(images.with_axes(channels_last()),
                    {size[0], images.shape[2], 1, size[3] * size[1]})
          .with_axes({0, 3, 1, 2});
    };
    sum_rows(as_column(wide), as_column(result));
  }

  // As images of one column, whose channels are all the later axes.
  Ref along(Builder& build, const Ref& x, int axis) const {
    Dims shape(x);
    const auto as_columns = [&](const Ref& each) {
      return build
          .reshaped(each, {shape.count(0, axis), each.shape[axis], 1, shape.count(axis + 1)})
          .with_axes({0, 3, 1, 2});
    };
    shape[axis] = axes_[axis].outputs;
    check_size(shape);
    const Ref result = build.temporary(x.dtype, shape);
    resample(build, as_columns(x), axes_[axis], unchanged(1), as_columns(result));
    return result;
  }

  Ref filled_outside(Builder& build, const Ref& x, int axis) const {
    const ResizeTable table(axes_[axis]);
    Shape inside(x.shape[axis]);
    for_each_index(table.weights(), [&](const Index& at) {
      inside[at[0]] |= read_element(table.weights(), at) != 0 ? 1 : 0;
    });
    if (std::count(inside.begin(), inside.end(), 0) == 0) return x;
    Dims shape{x.shape[axis]};
    while (shape.size() < x.rank - axis) shape.push_back(1);
    const Ref flags = build.table(Array::of_integers(inside, shape, AK_BOOL));
    const Ref filler = build.number(query_.node.real("outside"));
    const Ref result = build.temporary(AK_F32, Dims(x));
    build.call({ak_where_op(), {&flags, &x, &filler}, result});
    return result;
  }

  const Query& query_;
  std::vector<ak_resize_axis> axes_;
};

void check_resize(Outline& outline) {
  outline.require_type(kImage, {AK_F32, AK_U8, AK_I8});
  if (outline.node.text("coordinates") == "tf_crop_and_resize")
    outline.require_type(kImage, {AK_F32});
  for (const size_t list : {kSizeList, kAxisList}) outline.length_of(list);
  choice_of(outline.node.attribute("mode"), {"nearest", "linear", "cubic"});
  choice_of(outline.node.attribute("aspect"), {"stretch", "not_larger", "not_smaller"});
  outline.give(outline.input(kImage).type, outline.input(kImage).rank);
}

}  // namespace

const Operators& resize_operators() {
  static const Operators all{
      {"resize",
       1,
       5,
       check_resize,
       [](Query& q) { q.result_shape() = Resizing(q).shape(); },
       [](Site& s) { Resizing(s).emit(s); },
       Operator::kMayAlias,
       0b11110,
       {string_attribute("mode", "linear"), string_attribute("coordinates", "half_pixel"),
        string_attribute("rounding", "round_prefer_floor"), string_attribute("aspect", "stretch"),
        int_attribute("antialias", 0), int_attribute("exclude_outside", 0),
        float_attribute("outside", 0), float_attribute("cubic_coefficient", -0.75)}}};
  return all;
}

}  // namespace autokernel::graph
