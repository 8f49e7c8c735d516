// gemm's own tiles, which gather each step of the patches as they stage it in shared memory.
#include "schedules/ops/conv.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {
namespace {

using Halide::Func;
using Halide::Var;

// For operands whose product is below 2^31. The division leaves the loop over `a`.
Expr small_quotient(const Expr& a, const Expr& b) {
  using Halide::cast;
  const Expr reciprocal = Expr(uint32_t{1} << 31) / max(cast<uint32_t>(b), 1) + 1;
  return cast<int>(cast<uint64_t>(cast<uint32_t>(a)) * reciprocal >> 31);
}

class GpuConv final : public ConvSchedule {
 public:
  GpuConv(ConvOperands operands, GemmTuning tuning, const Halide::Target& target)
      : operands_(std::move(operands)),
        tuning_(std::move(tuning)),
        target_(target),
        input_(as_factors(operands_.input)),
        weights_(as_factors(operands_.weights)) {}

  Func padded() const override {
    const Halide::ImageParam& input = operands_.input;
    const std::vector<Var> at = coordinates(5);
    const auto nearest = [&](int axis) { return clamp(at[axis], 0, input.dim(axis).extent() - 1); };
    Func result("padded");
    result(at) =
        select(at[1] == nearest(1) && at[2] == nearest(2),
               input_(at[0], nearest(1), nearest(2), nearest(3), at[4]), cast(input_.type(), 0));
    return result;
  }

  Func product(Func /*place*/, Func patches, std::vector<Var> at, Expr filters,
               Expr rows) override {
    // With few channels, a step has several taps, which read the same pixels.
    tuning_.cached = operands_.pads_channels;
    // Halide's own runtime cannot describe a buffer to the copy engine.
    const bool is_bulk = tuning_.bulk && target_.has_feature(Halide::Target::NoRuntime);
    tiles_ = GemmSchedule::make(
        is_bulk ? in_boxes(patches, filters, rows) : in_vectors(patches, filters, rows), tuning_,
        target_);
    const Expr k = tiles_->k();
    return tiles_->sum(tiles_->a()(k, at[1], at[2], at[3]) * tiles_->b()(at[0], k, at[2], at[3]),
                       at);
  }

  Expr finished_in_steps(const Finishing& how) override { return tiles_->finished_in_steps(how); }

  Expr narrowed(const Expr& value) const override { return tiles_->narrowed(value); }

  void apply(const Halide::Pipeline& pipeline, const GemmStages& stages) override {
    if (tuning_.bulk) {
      Halide::Pipeline(pipeline).add_requirement(operands_.weights.dim(4).extent() == 1,
                                                 "the copy engine takes only one group");
      Halide::Pipeline(pipeline).add_requirement(steps_ <= 1 << 15, "the patches are too deep");
    }
    tiles_->apply(pipeline, stages);
  }

 private:
  GemmBuffers in_vectors(const Func& patches, const Expr& filters, const Expr& rows) const {
    const Expr channels = padded_channels();
    const Expr depth = channels * operands_.across.size * operands_.down.size;
    const auto read = [=](int k_axis, const std::vector<Var>& point, int lanes) -> Expr {
      const Expr k = point[k_axis];
      const Expr vectors = channels / lanes;
      const Expr vector = clamp(k / lanes, 0, depth / lanes - 1);
      const Expr tap = quotient(vector, vectors), down = quotient(tap, operands_.across.size);
      const Expr c = within((vector - tap * vectors) * lanes + k % lanes, channels);
      const Expr u = within(tap - down * operands_.across.size, operands_.across.size);
      const Expr v = within(down, operands_.down.size);
      if (lanes > 1 && !operands_.pads_channels)
        whole_vectors(k_axis == 0 ? operands_.input : operands_.weights, 0, lanes);
      if (k_axis == 0) return patches(c, u, v, clamp(point[1], 0, rows - 1), point[2], point[3]);
      const Expr weight = weights_(c, u, v, clamp(point[0], 0, filters - 1), point[3]);
      // An asynchronous copy then skips it. Every block's would queue for the last filter's line.
      return tuning_.kind < GemmKind::kMma
                 ? weight
                 : select(point[0] < filters, weight, cast(weight.type(), 0));
    };
    return {operands_.input, operands_.weights, depth, operands_.slices, operands_.types, read};
  }

  // A step is up to 128 bytes of one tap's channels.
  GemmBuffers in_boxes(const Func& patches, const Expr& filters, const Expr& rows) {
    const WindowAxis &across = operands_.across, &down = operands_.down;
    const int step_depth = 128 / operands_.input.type().bytes();
    const Expr channels = operands_.input.width(), runs = (channels + step_depth - 1) / step_depth;
    const auto read = [=](int k_axis, const std::vector<Var>& point, int lanes) -> Expr {
      const Expr k = point[k_axis], step = k / step_depth;
      const Expr tap = small_quotient(step, runs), line = small_quotient(tap, across.size);
      // The last slice may have steps past the last tap. They read zeros from past the channels.
      const Expr run = select(line < down.size, step - tap * runs, runs);
      const Expr c = run * step_depth + k % step_depth,
                 u = within(tap - line * across.size, across.size),
                 v = clamp(line, 0, down.size - 1);
      whole_vectors(k_axis == 0 ? operands_.input : operands_.weights, 0, lanes);
      const Expr own = within(c, channels);
      if (k_axis == 1)
        return element_at(weights_(own, u, v, within(point[0], filters), 0), {c, point[0], u, v});
      return element_at(patches(own, u, v, within(point[1], rows), point[2], 0),
                        {c, point[1] + point[2] * rows, u, v});
    };
    steps_ = runs * across.size * down.size;
    return {operands_.input,  operands_.weights,         steps_ * step_depth,
            operands_.slices, operands_.types,           read,
            operands_.units,  {{1, {across, down}}, {3}}};
  }

  Expr padded_channels() const {
    const int lanes = operands_.pads_channels ? wide_lanes(target_, 2) : 1;
    return (operands_.input.width() + (lanes - 1)) / lanes * lanes;
  }

  // An asynchronous copy cannot convert or gather single elements, so a kernel of its own does.
  Func as_factors(const Halide::ImageParam& operand) const {
    if (operands_.types.a.stored() == operand.type() && !operands_.pads_channels) return operand;
    const std::vector<Var> at = coordinates(5);
    const int lanes = wide_lanes(target_, 2);
    Func narrowed(operand.name() + "_narrowed");
    const Expr own = operand(min(at[0], operand.width() - 1), at[1], at[2], at[3], at[4]);
    narrowed(at) = operands_.pads_channels
                       ? select(at[0] < operand.width(), own, cast(own.type(), 0))
                       : operands_.types.a.narrowed(operand(at), target_);
    for (int axis = 0; axis < 5; ++axis)
      narrowed.bound(
          at[axis], 0,
          axis == 0 && operands_.pads_channels ? padded_channels() : operand.dim(axis).extent());
    narrowed.compute_root()
        .align_storage(at[0], lanes)
        .vectorize(at[0], lanes, Halide::TailStrategy::RoundUp);
    flat_grid(narrowed, at, portable_group_size(target_), 1);
    return narrowed;
  }

  ConvOperands operands_;
  GemmTuning tuning_;
  Halide::Target target_;
  Func input_, weights_;
  Expr steps_ = 0;

  std::unique_ptr<GemmSchedule> tiles_;
};

}  // namespace

std::unique_ptr<ConvSchedule> conv_on_gpu(const ConvOperands& operands, const GemmTuning& tuning,
                                          const Halide::Target& target) {
  const bool is_tiled = tuning.kind == GemmKind::kTiled || tuning.kind >= GemmKind::kMma;
  if (!is_tiled || (!tuning.wide.empty() && tuning.wide.rfind("nt", 0) != 0))
    throw std::runtime_error("on a GPU, convolution has tiles that are narrow, \"nt\" or \"ntx\"");
  return std::make_unique<GpuConv>(operands, tuning, target);
}

}  // namespace autokernel::schedules
