// Convolution, and the pooling that shares its windows.
#include "src/graph/plan/ops/windows.h"

namespace autokernel::graph {
namespace {

// A node's first attributes, as those of the two kernels' ops. Each has a value for both axes.
enum WindowAttribute : uint8_t {
  kStride = 0,
  kDilation = 2,
  kPadBefore = 4,
  kPadAfter = 6,
  kWindowCount = 8
};

// One axis of a window, with any automatic padding worked out.
struct Slide {
  Slide(const Query& query, int axis, int64_t taps)
      : inputs(as_images(query.shape(0))[2 + axis]),
        stride(query.node.attributes[kStride + axis].integer),
        dilation(query.node.attributes[kDilation + axis].integer),
        before(query.node.attributes[kPadBefore + axis].integer),
        after(query.node.attributes[kPadAfter + axis].integer),
        reach((taps - 1) * dilation + 1) {
    const std::string_view padding = query.node.text("padding");
    if (padding == "explicit") return;
    const int64_t total = std::max<int64_t>((inputs - 1) / stride * stride + reach - inputs, 0);
    before = (total + (padding == "same_lower" ? 1 : 0)) / 2;
    after = total - before;
  }

  // How far the padded input reaches past a first window.
  int64_t room() const { return inputs + before + after - reach; }

  int64_t inputs, stride, dilation, before, after, reach;
};

void set_window(Call& call, const Node& node, const std::array<Slide, 2>& slides) {
  for (int axis = 0; axis < 2; ++axis) {
    call.set(node.attributes[kStride + axis]);
    call.set(node.attributes[kDilation + axis]);
    call.set(int_attribute(node.attributes[kPadBefore + axis].name, slides[axis].before));
    call.set(int_attribute(node.attributes[kPadAfter + axis].name, slides[axis].after));
  }
}

void check_count(const ak_attribute& attribute, int64_t least) {
  constexpr int64_t kMost = 1 << 30;
  if (attribute.integer < least || attribute.integer > kMost)
    reject(attribute.name, " is ", attribute.integer, "; expected ", least, " to ", kMost);
}

void check_window(Outline& outline) {
  for (int i = 0; i < kWindowCount; ++i)
    check_count(outline.node.attributes[i], i < kPadBefore ? 1 : 0);
  choice_of(outline.node.attribute("padding"), {"explicit", "same", "same_lower"});
}

Dims images(const Query& query, size_t input, int rank = 4) {
  if (query.shape(input).size() != rank)
    reject(input == 0 ? "the input has" : "the weights have", " shape ", query.shape(input).text(),
           "; expected ", rank, " axes");
  return as_images(query.shape(input));
}

void check_conv(Outline& outline) {
  for (const size_t input : {kData, kBias}) outline.require_type(input, {AK_F32});
  outline.require_type(kWeights, {AK_F32, AK_F16, AK_BF16});
  const int rank = std::max(outline.input(kData).rank, outline.input(kWeights).rank);
  check_filters(outline, AK_F32, rank == AK_OPEN || rank == 3 ? rank : 4);
  outline.require_rank(kBias, 1, 1);
}

// Whether the node runs on gemm's kernels, which are the tuned ones.
bool runs_as_gemm(const Query& query) {
  return is_pointwise(query.node, as_images(query.shape(kWeights))) &&
         !(query.node.packed && query.node.packed->tensor().rank == 4);
}

void convolve(const Site& site, const Epilogue& epilogue, const Ref& x, const Ref& result,
              const Slide& down) {
  const Dims size = as_images(site.shape(kWeights));
  Ref weights =
      site.node.packed ? Ref(site.node.packed->tensor(), kAbsent) : as_images(site.input(kWeights));
  if (runs_as_gemm(site)) {
    if (!site.node.packed)
      weights = site.build.reshaped(weights, {size[0], size[1]}).with_axes({1, 0});
    return convolve_points(site.build, epilogue, x, weights, result);
  }
  Call call = epilogue.call(ak_conv_op(), x, weights,
                            epilogue.residual ? &*epilogue.residual : nullptr, result);
  set_window(call, site.node, {down, Slide(site, 1, size[3])});
  call.set(site.node.attribute("groups"));
  call.set(int_attribute("allow_f16", site.allowed().allow_f16));
  call.set(int_attribute("allow_winograd", site.allowed().forbid_winograd == 0 ? 1 : 0));
  if (site.allowed().allow_bf16 != 0) call.set(int_attribute("allow_bf16", 1));
  site.build.call(call);
}

Slide slide_down(const Query& conv) { return {conv, 0, as_images(conv.shape(kWeights))[2]}; }

// One filter leaves a tile's other columns idle. As a matrix of overlapping windows times a vector,
// it has the vectors run along its taps or its outputs.
void filter_signal(const Site& site, const Epilogue& epilogue, const Ref& result) {
  Builder& build = site.build;
  const Ref x = as_images(site.input(kData)), filter = as_images(site.input(kWeights));
  const Slide slide(site, 1, filter.shape[3]);
  const int64_t channels = x.shape[1], depth = channels * filter.shape[3];
  const Ref padded =
      build.temporary(AK_F32, {x.shape[0], channels, 1, slide.before + slide.inputs + slide.after},
                      channels_last());
  for (const Ref& margin :
       {padded.part(3, 0, slide.before), padded.part(3, slide.before + slide.inputs, slide.after)})
    build.copy(build.number(0).spread(Dims(margin)), margin);
  build.copy(x, padded.part(3, slide.before, slide.inputs));
  Ref windows = padded;
  windows.shape[1] = depth, windows.strides[1] = slide.dilation;
  windows.shape[3] = result.shape[3], windows.strides[3] = slide.stride * channels;
  convolve_points(build, epilogue, windows,
                  build.reshaped(filter.with_axes(channels_last()), {depth, 1}), result);
}

void emit_conv(Site& site) {
  Epilogue epilogue(site, 1);
  if (epilogue.residual) epilogue.residual = as_images(*epilogue.residual);
  const Ref x =
      runs_as_gemm(site) && !site.build.on_cpu() ? as_images(site.input(kData)) : for_windows(site);
  const Ref result =
      as_images(site.result(site.result_shape().size() == 3 ? Order{0, 2, 1} : channels_last()));
  const Dims shape(result);
  if (site.shape(kData).count(1) == 0) {  // Each output is then its bias.
    return convolve_points(site.build, epilogue,
                           site.build.temporary(AK_F32, {shape[0], 0, shape[2], shape[3]}),
                           site.build.temporary(AK_F32, {0, shape[1]}), result);
  }
  if (!site.node.packed && !is_empty(result) &&
      is_one_filter(site.node, site.shape(kWeights), site.shapes.target()) &&
      same_type(site.type(kWeights), AK_F32))
    return filter_signal(site, epilogue, result);
  convolve(site, epilogue, x, result, slide_down(site));
}

void check_pool(Outline& outline) {
  outline.require_type(0, {AK_F32, AK_U8, AK_I8});
  outline.require_rank(0, 4, 4);
  outline.give(outline.input(0).type, 4);
  check_window(outline);
  for (const char* size : {"size_y", "size_x"}) check_count(outline.node.attribute(size), 1);
  choice_of(outline.node.attribute("function"), {"max", "average"});
  choice_of(outline.node.attribute("overhang"), {"refuse", "pad", "skip"});
}

std::array<Slide, 2> pool_slides(const Query& query) {
  return {Slide(query, 0, query.node.integer("size_y")),
          Slide(query, 1, query.node.integer("size_x"))};
}

// With an overhang allowed, the division is towards zero. So a window that overhangs by less than a
// stride still gives an output, as in OCR of a short line, and by less than two gives none.
void infer_pool(Query& query) {
  const Dims x = images(query, 0);
  const bool rounds_up = query.node.integer("round_up") != 0;
  Dims& shape = query.result_shape() = {x[0], x[1]};
  for (const Slide& slide : pool_slides(query)) {
    const int64_t room = slide.room();
    int64_t count = (room + (rounds_up && room > 0 ? slide.stride - 1 : 0)) / slide.stride + 1;
    if (count < 0 || (room < 0 && query.node.text("overhang") == "refuse"))
      reject("the window spans ", slide.reach, ", and the padded input has ", slide.reach + room);
    if (rounds_up && count > 1 && (count - 1) * slide.stride - slide.before >= slide.inputs)
      --count;
    shape.push_back(count);
  }
}

void emit_pool(Site& site) {
  const Node& node = site.node;
  const Ref& result = site.result(channels_last());
  if (is_empty(result)) return;
  std::array<Slide, 2> slides = pool_slides(site);
  double counted_share = 1;
  for (Slide& slide : slides) {
    const int64_t room = slide.room();
    if (room >= 0 || node.integer("round_up") != 0) continue;
    slide.after -= room;
    const int64_t overhanging = (-room - 1) / slide.dilation + 1,
                  taps = (slide.reach - 1) / slide.dilation + 1;
    counted_share *= 1 - static_cast<double>(overhanging) / static_cast<double>(taps);
  }
  const Ref x = for_windows(site);
  Call call(ak_pool_op(), {&x}, result);
  set_window(call, node, slides);
  for (const char* name : {"function", "size_y", "size_x", "round_up", "count_padding"})
    call.set(node.attribute(name));
  if (node.text("function") == "max" || node.integer("count_padding") == 0 ||
      node.text("overhang") != "skip")
    counted_share = 1;
  if (!is_real(x.dtype)) {
    call.set(float_attribute("input_scale", node.real("input_scale") / counted_share));
    for (const char* name : {"input_zero_point", "output_scale", "output_zero_point"})
      call.set(node.attribute(name));
  }
  site.build.call(call);
  if (counted_share == 1 || !is_real(x.dtype)) return;
  const Ref share = site.build.number(static_cast<float>(counted_share));
  site.build.call({ak_binary_op(), {&result, &share}, result, {function_attribute("divide")}});
}

}  // namespace

Dims as_images(const Dims& shape) {
  return shape.size() == 3 ? Dims{shape[0], shape[1], 1, shape[2]} : shape;
}

Ref as_images(const Ref& tensor) {
  if (tensor.rank != 3) return tensor;
  Ref result = tensor;
  result.rank = 4;
  result.shape[3] = std::exchange(result.shape[2], 1);
  result.strides[3] = std::exchange(result.strides[2], tensor.strides[2] * tensor.shape[2]);
  return result;
}

// Vectors run along the channels, so with enough of them a copy pays.
Ref for_windows(const Site& site) {
  const Ref x = as_images(site.input(0));
  return x.shape[1] >= 8 && x.strides[1] != 1 ? site.build.arranged(x, channels_last()) : x;
}

void convolve_points(Builder& build, const Epilogue& epilogue, const Ref& x, const Ref& matrix,
                     const Ref& images) {
  const Dims shape(images);
  const auto as_rows = [&](const Ref& pictures) {
    return build.reshaped(pictures.with_axes(channels_last()),
                          {shape[0], shape[2] * shape[3], pictures.shape[1]});
  };
  const Ref rows = as_rows(x);
  const std::optional<Ref> residual =
      epilogue.residual ? std::optional(as_rows(*epilogue.residual)) : std::nullopt;
  build.fill_as(images.with_axes(channels_last()), {shape[0], shape[2] * shape[3], shape[1]},
                [&](const Ref& result) {
                  build.call(epilogue.call(ak_gemm_op(), rows, matrix,
                                           residual ? &*residual : nullptr, result));
                });
}

bool is_one_filter(const Node& node, const Dims& weights, const Target& target) {
  return target.on_cpu() && weights.size() == 3 && weights[0] == 1 && weights[2] > 1 &&
         (weights[1] == 1 || node.attributes[kDilation + 1].integer == 1);
}

bool has_bands(const Query& conv) {
  const Slide down = slide_down(conv);
  return std::max(down.before, down.after) < down.reach;
}

Rows rows_read(const Query& conv, const Rows& written) {
  const Slide down = slide_down(conv);
  const int64_t start = written.first * down.stride - down.before,
                first = std::max<int64_t>(start, 0);
  return {first,
          std::min(start + (written.count - 1) * down.stride + down.reach, down.inputs) - first};
}

void convolve_band(const Site& conv, const Epilogue& epilogue, const Ref& x, const Ref& result,
                   int64_t first_row) {
  Slide down = slide_down(conv);
  down.before = std::max<int64_t>(down.before - first_row * down.stride, 0);
  down.after = (result.shape[2] - 1) * down.stride + down.reach - down.before - x.shape[2];
  convolve(conv, epilogue, x, result, down);
}

void infer_conv(Query& query) {
  const int rank = query.shape(kWeights).size() == 3 && query.node.op->is("conv") ? 3 : 4;
  const Dims x = images(query, kData, rank), weights = images(query, kWeights, rank);
  const int64_t groups = query.node.integer("groups");
  if (x[1] != weights[1] * groups) {
    reject("the input has shape ", x.text(), "; expected ", weights[1] * groups,
           " channels for weights of shape ", weights.text(), " and groups = ", groups);
  }
  Dims& shape = query.result_shape() = {x[0], weights[0]};
  for (int axis = 0; axis < 2; ++axis) {
    const Slide slide(query, axis, weights[2 + axis]);
    if (slide.room() < 0) reject("the window is larger than the padded input, of ", x.text());
    shape.push_back(slide.room() / slide.stride + 1);
  }
  if (rank == 3 && shape[2] != 1) reject("a signal has no top or bottom to pad");
  if (rank == 3) shape = {shape[0], shape[1], shape[3]};
}

void check_filters(Outline& outline, DLDataType result, int rank) {
  check_window(outline);
  for (const size_t input : {kData, kWeights}) outline.require_rank(input, rank, rank);
  check_count(outline.node.attribute("groups"), 1);
  outline.give(result, rank);
}

void set_filter_window(Call& call, const Query& query) {
  const Dims size = as_images(query.shape(kWeights));
  set_window(call, query.node, {Slide(query, 0, size[2]), Slide(query, 1, size[3])});
  call.set(query.node.attribute("groups"));
}

std::vector<ak_attribute> window_attributes(const ak_op* op, int count,
                                            const std::vector<ak_attribute>& own) {
  std::vector<ak_attribute> attributes = attributes_of(op);
  attributes.resize(count);
  attributes.insert(attributes.end(), own.begin(), own.end());
  attributes.push_back(string_attribute("padding", "explicit"));
  return attributes;
}

bool is_pointwise(const Node& node, const Dims& weights) {
  const auto all_are = [&](int first, int last, int64_t value) {
    return std::all_of(&node.attributes[first], &node.attributes[last],
                       [value](const ak_attribute& each) { return each.integer == value; });
  };
  return weights.size() == 4 && weights[2] == 1 && weights[3] == 1 && node.integer("groups") == 1 &&
         all_are(kStride, kDilation, 1) && all_are(kPadBefore, kWindowCount, 0);
}

bool gains_much_from_winograd(const Node& node, const Dims& weights, const Target& target) {
  // Wider layers have small images, and the method makes their weights larger.
  constexpr int64_t kMostPairs = 96 << 10;
  const auto is_one = [](const ak_attribute& each) { return each.integer == 1; };
  return target.options.forbid_winograd == 0 && weights.size() == 4 && weights[2] == 3 &&
         weights[3] == 3 && weights.count(0, 2) <= kMostPairs && node.integer("groups") == 1 &&
         std::all_of(node.attributes.data(), &node.attributes[kPadBefore], is_one);
}

std::vector<ak_attribute> packing_attributes(const Node& node, const Dims& weights,
                                             const Target& target) {
  const bool in_bf16 = target.multiplies_bf16();
  const bool may_transform =
      in_bf16 ? !target.has(AK_FEATURE_AMX) && gains_much_from_winograd(node, weights, target)
              : target.options.forbid_winograd == 0;
  std::vector<ak_attribute> attributes(node.attributes.data(), &node.attributes[kPadBefore]);
  attributes.insert(attributes.end(), {node.attribute("groups"),
                                       int_attribute("allow_tf32", target.options.allow_tf32),
                                       int_attribute("allow_winograd", may_transform ? 1 : 0),
                                       int_attribute("allow_bf16", in_bf16 ? 1 : 0)});
  return attributes;
}

const Operators& window_operators() {
  static const Operators all{{"conv", 2, 3, check_conv, infer_conv, emit_conv, 0, 0,
                              window_attributes(ak_conv_op(), kWindowCount + 1, {}),
                              [](const Query& q) { return epilogue_suits(q, 1); }},
                             {"pool", 1, 1, check_pool, infer_pool, emit_pool, 0, 0,
                              window_attributes(ak_pool_op(), ak_pool_op()->attribute_count,
                                                {string_attribute("overhang", "refuse")})}};
  return all;
}

}  // namespace autokernel::graph
