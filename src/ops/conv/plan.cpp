// Brings a convolution into the kernels' form, and chooses among them.
#include <numeric>

#include "src/ops/conv/bands.h"
#include "src/ops/shared/strided_pack.h"

namespace autokernel::ops::convolution {
namespace {

constexpr int64_t kTaskFilters = contract::kTaskFilters;

// A thread pays for itself from about this many multiply-adds on.
constexpr double kWorkPerThread = 140e3;

// A task's share of the input: a quarter of a small second-level cache.
constexpr double kTaskInputFloats = 32768;

bool is_in_panels(const Filters& filters) { return filters.weights.layout >= kPanels; }

// Depthwise weights are one panel of all the filters.
Tensor panels_for(const Filters& filters) {
  const int64_t depth = filters.channels * filters.weights.shape[2] * filters.weights.shape[3];
  if (filters.is_depthwise()) return {nullptr, AK_F32, {1, 1, depth, filters.groups}};
  return {nullptr,
          filters.weights.dtype,
          {filters.groups, divide_up(filters.count, kPanelWidth), depth, kPanelWidth}};
}

std::string types_for(const Filters& filters) {
  return filters.weights.dtype.bits == 32 ? "f32" : "f32_" + type_name(filters.weights.dtype);
}

class Plan {
 public:
  Plan(const ak_op_call& call, const Band& band, Planner& planner)
      : band_(band),
        problem_(band.problem),
        filters_(problem_.filters),
        output_(Tensor(*call.outputs[0]).sliced(2, 0, problem_.down.outputs)),
        // What is never read is described by the output, which has the right extents.
        residual_(problem_.epilogue.residual.value_or(output_)),
        residual_place_(problem_.epilogue.residual ? kResidual : kOutput),
        allows_tf32_(call.attributes[kAllowTf32].integer != 0),
        allows_f16_(call.attributes[kAllowF16].integer != 0),
        planner_(planner),
        work_(static_cast<double>(element_count(output_)) * static_cast<double>(filters_.depth)) {}

  void launch() const {
    if (filters_.is_transformed())
      return launch_winograd(problem_, output_, on_images(kWorkPerThread), planner_);
    if (filters_.has_narrow_groups() && launch_grouped()) return;
    filters_.is_depthwise() ? launch_depthwise() : launch_matmuls();
  }

 private:
  Launch with_window(double work_per_thread) const {
    Launch launch{types_for(filters_), {}, {}, planner_.threads_for(work_, work_per_thread)};
    describe_window(launch, problem_.across, problem_.down);
    return launch;
  }

  Launch on_images(double work_per_thread) const {
    Launch launch = with_window(work_per_thread);
    launch.bind("input", image_view(kInput, problem_.input))
        .bind("residual", image_view(residual_place_, residual_))
        .bind("output", image_view(kOutput, output_));
    problem_.epilogue.describe(launch, output_, [](int32_t operand, const Tensor& vector) {
      return View(operand).dimension(vector.shape[1], vector.strides[1]);
    });
    return launch;
  }

  void launch_depthwise() const {
    const Tensor& weights = filters_.weights;
    const Index strides =
        is_in_panels(filters_)
            ? Index{1, 0, weights.shape[3] * filters_.groups, filters_.groups}
            : Index{weights.strides[0], 0, weights.strides[2], weights.strides[3]};
    View taps(kWeights);
    for (const int axis : {0, 3, 2}) taps.dimension(weights.shape[axis], strides[axis]);
    const Launch launch = on_images(kWorkPerThread / 4).bind("weights", taps);
    // It writes some outputs twice, and a residual may be the output.
    const Epilogue& epilogue = problem_.epilogue;
    if (!epilogue.residual && ((!epilogue.scales && launch_sliding(launch)) ||
                               planner_.try_launch("dense_depthwise", launch)))
      return;
    planner_.launch({"depthwise"}, launch);
  }

  bool launch_grouped() const {
    View taps(kWeights);
    for (const int axis : {0, 1, 3, 2})
      taps.dimension(filters_.weights.shape[axis], filters_.weights.strides[axis]);
    Launch launch = on_images(kWorkPerThread).bind("weights", taps);
    cut_into_blocks(launch);
    return planner_.try_launch("grouped", launch.set("group_filters", filters_.count));
  }

  // A GPU's thread takes four channels.
  void cut_into_blocks(Launch& launch) const {
    constexpr int64_t kMostAcross = 32, kThreads = 128;
    const auto evenly = [](int64_t count, int64_t most) {
      return divide_up(count, divide_up(count, most));
    };
    const int64_t across = evenly(divide_up(output_.shape[1], 4), kMostAcross);
    launch.set("task_channels", 4 * across)
        .set("task_rows", evenly(output_.shape[2], kThreads / across));
  }

  // Rows share the work on their columns, so tasks take several. A small image has too few for many
  // threads, which then share out its channels too, in runs of whole cache lines.
  void cut_for_sliding(Launch& launch) const {
    constexpr int64_t kMostRows = 4, kChannelRun = 64;
    if (!planner_.on_cpu()) return cut_into_blocks(launch);
    const int64_t wanted = launch.threads > 1 ? 3 * int64_t{launch.threads} : 1;
    const int64_t images = output_.shape[0], height = output_.shape[2];
    const int64_t rows = std::clamp<int64_t>(images * height / wanted, 1, kMostRows);
    const int64_t parts = divide_up(wanted, images * divide_up(height, rows));
    launch.set("task_rows", rows)
        .set("task_channels",
             divide_up(divide_up(output_.shape[1], parts), kChannelRun) * kChannelRun);
  }

  // The columns that lie a dilation apart are an image of their own, with a window that has no
  // gaps.
  bool launch_sliding(Launch whole) const {
    cut_for_sliding(whole);
    constexpr int kFewestColumns = 4, kMostPhases = 64;
    const Slide& across = problem_.across;
    const int step = across.dilation;
    if (step == 1) return planner_.try_launch("sliding_depthwise", whole);
    if (across.stride != 1 || std::min(across.inputs, across.outputs) / step < kFewestColumns ||
        step > kMostPhases)
      return false;
    for (int phase = 0; phase < step; ++phase) {
      const int first = (phase - across.before % step + step) % step;
      const auto columns = [&](const Tensor& images, int32_t place, int start) {
        View view = image_view(place, images);
        view.offset = start * images.strides[3];
        view.extents[1] = divide_up(images.shape[3] - start, step);
        view.strides[1] *= step;
        return view;
      };
      Launch launch = whole;
      launch.bind("input", columns(problem_.input, kInput, first))
          .bind("output", columns(output_, kOutput, phase))
          .set("dilation_x", 1)
          .set("pad_x", (first - phase + across.before) / step);
      if (phase > 0) {
        planner_.launch({"sliding_depthwise"}, launch);
      } else if (!planner_.try_launch("sliding_depthwise", launch)) {
        return false;
      }
    }
    return true;
  }

  void launch_matmuls() const {
    // The output's pixels, in the order x, y, image, as few loops.
    std::vector<Axis> pixels;
    for (const int axis : {3, 2, 0}) {
      const Axis next{output_.shape[axis], {residual_.strides[axis], output_.strides[axis]}};
      if (next.extent == 1) continue;
      const auto continues = [&](int which) {
        return pixels.back().strides[which] * pixels.back().extent == next.strides[which];
      };
      if (!pixels.empty() && continues(0) && continues(1)) {
        pixels.back().extent *= next.extent;
      } else {
        pixels.push_back(next);
      }
    }
    const int64_t launches = pixels.size() > 2 ? output_.shape[0] : 1;
    pixels.resize(2);
    for (int64_t image = 0; image < launches; ++image)
      launch_images(pixels, image, output_.shape[0] / launches);
  }

  void launch_images(const std::vector<Axis>& pixels, int64_t first, int64_t images) const {
    const Tensor& input = problem_.input;
    const auto result_view = [&](int32_t place, const Tensor& tensor, size_t which) {
      View view =
          View(place).dimension(filters_.count, tensor.strides[1]).dimensions(pixels, which);
      view.offset = first * tensor.strides[0] + band_.first_output_row * tensor.strides[2];
      return view.dimension(filters_.groups, filters_.count * tensor.strides[1]);
    };
    View source =
        image_view(kInput, input).dimension(filters_.groups, filters_.channels * input.strides[1]);
    source.extents[0] = filters_.channels;
    source.extents[3] = images;
    source.offset = first * input.strides[0] + band_.first_input_row * input.strides[2];
    Launch launch = with_window(kWorkPerThread);
    launch.bind("input", source)
        .bind("weights", is_in_panels(filters_) ? live_panels()
                                                : filter_view(filters_.weights, filters_.groups))
        .bind("residual", result_view(residual_place_, residual_, 0))
        .bind("output", result_view(kOutput, output_, 1));
    problem_.epilogue.describe(launch, output_, [&](int32_t operand, const Tensor& vector) {
      return View(operand)
          .dimension(filters_.count, vector.strides[1])
          .dimension(filters_.groups, filters_.count * vector.strides[1]);
    });
    launch.set("channels", filters_.channels)
        .set("width", output_.shape[3])
        .set("height", output_.shape[2]);
    launch.set("pixel_step", input.strides[3])
        .set("task_rows", task_rows(pixels, launch.threads))
        .set("slices", 1)
        .set("units", planner_.parallelism());
    if (planner_.on_cpu()) return launch_on_cpu(launch, images);
    launch_on_gpu(launch, pixels);
  }

  View live_panels() const {
    View panels = packed_view(kWeights, panels_for(filters_));
    panels.extents[1] = filters_.depth;
    panels.offset = band_.first_weight * kPanelWidth;
    return panels;
  }

  bool fits_padded(int64_t images) const {
    const auto padded = [](const Slide& slide) {
      return static_cast<double>(slide.inputs) + slide.before + slide.after;
    };
    return padded(problem_.across) * padded(problem_.down) *
               static_cast<double>(images * problem_.input.shape[1]) <=
           AK_MAX_ELEMENTS;
  }

  void launch_on_cpu(const Launch& launch, int64_t images) const {
    const Slide &across = problem_.across, &down = problem_.down;
    const Tensor& input = problem_.input;
    const bool is_padded = across.before + across.after > 0 || down.before + down.after > 0;
    const bool is_deep = filters_.depth > deepest_plain_sum();
    const bool packed = is_in_panels(filters_), has_plain_panels = packed && !is_deep;
    // With few filters, tiles that fit them save more than a copy of the input costs.
    if (has_plain_panels && filters_.count <= int64_t{2} * kPanelWidth && fits_padded(images)) {
      if (filters_.count <= kPanelWidth && planner_.try_launch("thin_packed", launch)) return;
      if (planner_.try_launch("narrow_packed", launch)) return;
    }
    if (has_plain_panels && !is_padded && (input.strides[1] == 1 || filters_.channels == 1) &&
        input.strides[3] >= 0) {
      Launch in_place = launch;
      ak_view& rows = in_place.views[0];
      rows.extents[0] += (across.inputs - 1) * input.strides[3];
      rows.strides[0] = rows.extents[1] = 1;
      if (planner_.try_launch("direct_packed", in_place)) return;
    }
    if (!fits_padded(images)) {
      fail(AK_TOO_LARGE, "input, with its padding, is past the limit of ", AK_MAX_ELEMENTS,
           " elements");
    }
    if (!packed) packed_view(kWeights, panels_for(filters_));
    std::vector<const char*> variants;
    if (has_plain_panels && suits_narrow_tiles(filters_.count)) variants.push_back("narrow_packed");
    if (!is_deep) variants.push_back(packed ? "padded_packed" : "padded");
    variants.push_back(packed ? "deep_packed" : "deep");
    planner_.launch(variants, launch);
  }

  // Few enough for the cache, and for each thread to have several tasks.
  int64_t task_rows(const std::vector<Axis>& pixels, int32_t threads) const {
    const double row_floats =
        static_cast<double>(filters_.channels) * problem_.across.stride * problem_.down.stride;
    const auto most = static_cast<int64_t>(std::clamp(kTaskInputFloats / row_floats, 64.0, 1024.0));
    const int64_t others =
        divide_up(filters_.count, kTaskFilters) * filters_.groups * pixels[1].extent;
    int64_t for_threads = threads > 1 ? divide_up(4 * int64_t{threads}, others) : 1;
    // Each cut through the pixels has another thread read the same weights, from far away.
    if (filters_.count > pixels[0].extent)
      for_threads = std::min(for_threads, threads / std::gcd<int64_t>(threads, others));
    return divide_up(pixels[0].extent, std::max(divide_up(pixels[0].extent, most), for_threads));
  }

  void launch_on_gpu(Launch launch, const std::vector<Axis>& pixels) const {
    const int64_t elements =
        element_count(problem_.input) + element_count(filters_.weights) + element_count(output_);
    const std::string types = type_name(output_.dtype);
    const auto launch_first_of = [&](int bits, const char* factors) {
      const Outline product{
          pixels[0].extent,
          filters_.count,
          filters_.depth,
          pixels[1].extent * filters_.groups,
          bits,
          true,
          true,
          false,
          allows_tf32_,
          element_bytes(output_) * elements,
          divide_up(filters_.channels, 64) * 64 * problem_.across.size * problem_.down.size};
      for (const Choice& choice :
           tiled_choices(product, ak_conv_kernels, types, factors, planner_)) {
        if (planner_.try_launch(choice.variant.c_str(), launch.set("slices", choice.cut.slices)))
          return true;
      }
      return false;
    };
    if (output_.dtype.bits == 16) {
      if (!launch_first_of(16, "") && !launch_first_of(16, "padded")) Planner::give_up();
      return;
    }
    // Converting the input pays where several taps read each pixel.
    const bool f16_pays = !allows_tf32_ || filters_.depth > filters_.channels;
    if ((allows_f16_ && f16_pays && planner_.capability() > 0 && launch_first_of(16, "f16")) ||
        launch_first_of(32, ""))
      return;
    Planner::give_up();
  }

  const Band& band_;
  const Problem& problem_;
  const Filters& filters_;
  Tensor output_;
  Tensor residual_;
  int32_t residual_place_;
  bool allows_tf32_;
  bool allows_f16_;
  Planner& planner_;
  double work_;
};

}  // namespace

View filter_view(const Tensor& weights, int64_t groups) {
  const int64_t count = weights.shape[0] / groups;
  View view(kWeights);
  for (const int axis : {1, 3, 2}) view.dimension(weights.shape[axis], weights.strides[axis]);
  return view.dimension(count, weights.strides[0]).dimension(groups, count * weights.strides[0]);
}

View packed_view(int32_t place, const Tensor& packed) {
  if (element_count(packed) > AK_MAX_ELEMENTS) {
    fail(AK_TOO_LARGE, "weights, padded to whole panels, is past the limit of ", AK_MAX_ELEMENTS,
         " elements");
  }
  View view(place);
  for (int axis = packed.rank - 1; axis >= 0; --axis)
    view.dimension(packed.shape[axis], packed.strides[axis]);
  return view;
}

void plan(const ak_op_call& call, Planner& planner) {
  const Band whole{Problem(call)};
  const Filters& filters = whole.problem.filters;
  if (filters.is_in_bf16()) return launch_in_bf16(call, whole.problem, planner);
  std::vector<Band> bands;
  if (is_in_panels(filters) && !filters.is_depthwise()) bands = bands_of(whole.problem);
  if (bands.empty()) return Plan(call, whole, planner).launch();
  for (const Band& band : bands) Plan(call, band, planner).launch();
}

Tensor pack(const ak_op_call& call, Planner& planner) {
  const Filters filters(call);
  const bool is_narrow = filters.weights.dtype.bits == 16;
  // Only the usual tiles read narrow weights. For other kernels, each call widens them.
  if (is_narrow &&
      (planner.on_cpu() ? filters.is_depthwise() || filters.depth > deepest_plain_sum()
                        : planner.capability() == 0 && !same_type(filters.weights.dtype, AK_F16)))
    return filters.weights;
  if (!planner.on_cpu()) {
    // Tiles read them along the depth, and the other kernels along the filters.
    const bool is_grouped = planner.capability() > 0 && filters.has_narrow_groups() &&
                            call.attributes[kStrideX].integer <= 2 &&
                            call.attributes[kDilationX].integer == 1;
    const bool is_tf32 = call.attributes[kAllowTf32].integer != 0 && planner.capability() > 0;
    return pack_strided(
        planner, kWeights, filters.weights, kOutput,
        filters.channels == 1 || is_grouped ? std::vector{1, 2, 3, 0} : std::vector{0, 2, 3, 1},
        is_tf32 && !is_narrow && filters.channels > 1);
  }
  if (!is_narrow && suits_winograd(call, filters)) return pack_for_winograd(filters, planner);
  if (const std::optional<Tensor> rounded = pack_in_bf16(call, filters, planner)) return *rounded;
  Tensor panels = panels_for(filters);
  panels.layout = kPanels + filters.groups;
  if (is_empty(filters.weights)) return panels;
  planner.launch({"pack"},
                 {types_for(filters),
                  {filter_view(filters.weights, panels.shape[0]), packed_view(kOutput, panels)},
                  {},
                  planner.threads_for(static_cast<double>(element_count(panels)), 64e3)});
  return panels;
}

}  // namespace autokernel::ops::convolution
