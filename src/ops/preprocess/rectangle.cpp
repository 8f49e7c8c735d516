#include "src/ops/preprocess/rectangle.h"

#include "src/ops/shared/bytes.h"

namespace autokernel::ops {
namespace {

namespace steps = schema::preprocess;

// Grey is Y alone.
void describe_yuv(const ak_op_call& call, Launch& launch) {
  const bool is_709 = choice_of(call.attributes[steps::kMatrix], {"bt601", "bt709"}) == 1;
  const bool is_full = choice_of(call.attributes[steps::kRange], {"video", "full"}) == 1;
  const float red = is_709 ? 0.2126F : 0.299F, blue = is_709 ? 0.0722F : 0.114F,
              green = 1 - red - blue;
  const float gain = output_channels(call) == OutputChannels::kGrey ? 0
                     : is_full                                      ? 2
                                                                    : 255.0F / 112;
  launch.set("black", is_full ? 0.0F : 16.0F).set("luma_gain", is_full ? 1 : 255.0F / 219);
  launch.set("red_by_v", gain * (1 - red)).set("green_by_v", -gain * (1 - red) * red / green);
  launch.set("blue_by_u", gain * (1 - blue)).set("green_by_u", -gain * (1 - blue) * blue / green);
}

class Rectangle {
 public:
  // A letterbox's bar is the frame's first pixel, with no weight.
  Rectangle(const ak_op_call& call, const Frame& frame, const Geometry& geometry, bool is_bar)
      : call_(call),
        frame_(frame),
        axes_(geometry.axes),
        is_transposed_(geometry.is_transposed),
        is_bar_(is_bar) {
    for (Geometry::Axis& axis : axes_) {
      if (is_bar) std::tie(axis.start, axis.length) = std::pair(0, 1);
    }
    frame_.is_yuv &= !is_bar;
    if (is_bar) frame_.planes.fill(frame.planes[0]);
    method_ = is_bar ? contract::kNearest
                     : choice_in(call.attributes[steps::kResize], contract::kResizes);
    // YUV's views start at a whole block of 2 x 2.
    const int share = frame_.is_yuv ? 2 : 1;
    top_ = axes_[0].start / share * share;
    left_ = axes_[1].start / share * share;
    height_ = axes_[0].start + axes_[0].length - top_;
    width_ = axes_[1].start + axes_[1].length - left_;
  }

  void launch(Planner& planner) const {
    if (axes_[0].pictured == 0 || axes_[1].pictured == 0) return;
    Launch launch = geometry(planner);
    launch.prepares = is_bar_;
    describe_yuv(call_, launch);
    describe_mixing(launch, false);
    if (planner.on_cpu() && (is_bar_ ? try_bar(planner, launch)
                                     : try_pairs(planner, launch) || try_rows(planner, launch)))
      return;
    bind_planes(launch, width_);
    planner.launch({"pixels"}, launch.set("is_yuv", frame_.is_yuv));
  }

 private:
  bool try_bar(Planner& planner, Launch launch) const {
    ak_view& output = launch.views[0];
    if (is_transposed_) {
      std::swap(output.extents[1], output.extents[2]);
      std::swap(output.strides[1], output.strides[2]);
    }
    return planner.try_launch("bar", launch);
  }

  bool try_pairs(Planner& planner, Launch launch) const {
    if (method_ == contract::kArea || width_ < 4 || height_ < 2) return false;
    if (!frame_.is_yuv) {
      return frame_.dense_channels >= 3 && bind_bytes(launch) &&
             planner.try_launch(is_transposed_ ? "turned_pairs" : "pairs", launch);
    }
    const Plane &u = frame_.planes[1], &v = frame_.planes[2];
    const bool alternate =
        u.operand == v.operand && u.step == 2 && std::abs(u.offset - v.offset) == 1;
    bind_planes(launch, width_);
    if (alternate) {
      const Plane both{u.operand, std::min(u.offset, v.offset), u.row_stride, 1};
      for (const char* name : {"second", "third"})
        launch.bind(name,
                    both.view(top_ / 2, left_, divide_up(height_, 2), divide_up(width_, 2) * 2));
    }
    launch.set("step", alternate ? 2 : 1).set("is_v_first", alternate && v.offset < u.offset);
    return planner.try_launch(is_transposed_ ? "turned_yuv_pairs" : "yuv_pairs", launch);
  }

  bool try_rows(Planner& planner, Launch launch) const {
    if (!frame_.is_yuv) return bind_bytes(launch) && planner.try_launch("rows", launch);
    const int64_t even_width = divide_up(width_, 2) * 2;
    bind_planes(launch, even_width);
    return left_ + even_width <= frame_.width &&
           planner.try_launch("yuv_rows", launch.set("step", 4));
  }

  void bind_planes(Launch& launch, int64_t first_width) const {
    const int share = frame_.is_yuv ? 2 : 1;
    launch.bind("first", frame_.planes[0].view(top_, left_, height_, first_width));
    for (int i = 1; i < 3; ++i) {
      launch.bind(i == 1 ? "second" : "third",
                  frame_.planes[i].view(top_ / share, left_ / share, divide_up(height_, share),
                                        divide_up(width_, share)));
    }
  }

  // The pixels as rows of bytes, if they are dense.
  bool bind_bytes(Launch& launch) const {
    const int64_t step = frame_.dense_channels;
    const Plane &red = frame_.planes[0], bytes{red.operand, 0, red.row_stride, 1};
    for (const char* name : {"first", "second", "third"})
      launch.bind(name, bytes.view(top_, left_ * step, height_, width_ * step));
    describe_mixing(launch.set("step", step).set("is_v_first", 0),
                    red.offset > frame_.planes[2].offset, step == 1);
    return step > 0;
  }

  Launch geometry(const Planner& planner) const {
    static constexpr const char* kNames[2][4] = {
        {"row_start", "row_length", "row_reversed", "row_taps"},
        {"column_start", "column_length", "column_reversed", "column_taps"}};
    const ak_tensor& output = *call_.outputs[0];
    Launch launch{!is_real(output.dtype) ? "u8" : output.dtype.bits == 16 ? "u8_f16" : "u8_f32"};
    launch.set("method", method_).set("flip", flip_of(output.dtype));
    const int channel_axis = gives_planes(call_) ? 0 : 2;
    // Grey is three channels in one place.
    View view(steps::kOutput);
    view.dimension(3, output.shape[channel_axis] == 1 ? 0 : output.strides[channel_axis]);
    double work = 1;
    for (const int i : {1, 0}) {
      const Geometry::Axis& axis = axes_[i];
      const int64_t stride =
          output.strides[(channel_axis == 0 ? 1 : 0) + (is_transposed_ ? 1 - i : i)];
      view.dimension(axis.pictured, stride).offset += axis.first_output * stride;
      const int64_t area_taps =
          divide_up(axis.length, axis.pictured) + (axis.length % axis.pictured != 0 ? 1 : 0);
      const int64_t taps = method_ == contract::kArea       ? area_taps
                           : method_ == contract::kBilinear ? 2
                                                            : 1;
      launch.set(kNames[i][0], axis.start - (i == 0 ? top_ : left_)).set(kNames[i][1], axis.length);
      launch.set(kNames[i][2], axis.is_reversed).set(kNames[i][3], taps);
      work *= static_cast<double>(i == 0 ? axis.pictured * taps : axis.length + 2 * axis.pictured);
    }
    launch.threads = planner.threads_for(work, 64e3);
    return launch.bind("output", view);
  }

  // Each output channel is a weighted sum of the three that the kernel has resized, plus a bias.
  void describe_mixing(Launch& launch, bool is_swapped, bool has_one = false) const {
    static constexpr const char* kNames[3][4] = {{"mix_00", "mix_01", "mix_02", "bias_0"},
                                                 {"mix_10", "mix_11", "mix_12", "bias_1"},
                                                 {"mix_20", "mix_21", "mix_22", "bias_2"}};
    const OutputChannels channels = output_channels(call_);
    for (int c = 0; c < 3; ++c) {
      const int own = channels == OutputChannels::kGrey ? 0 : c;
      std::array<float, 3> weights{0.299F, 0.587F, 0.114F};
      if (channels != OutputChannels::kGrey || has_one || is_bar_) {
        weights = {};
        weights[has_one ? 0 : channels == OutputChannels::kBgr ? 2 - c : c] = is_bar_ ? 0 : 1;
      }
      if (is_swapped) std::swap(weights[0], weights[2]);
      const float scale = finite_number(call_.attributes[steps::kScale0 + own]);
      const float start = is_bar_ ? finite_number(call_.attributes[steps::kFill]) : 0;
      for (int i = 0; i < 3; ++i) launch.set(kNames[c][i], weights[i] * scale);
      launch.set(kNames[c][3],
                 (start - finite_number(call_.attributes[steps::kMean0 + own])) * scale);
    }
  }

  const ak_op_call& call_;
  Frame frame_;
  std::array<Geometry::Axis, 2> axes_;
  bool is_transposed_, is_bar_;
  int method_;
  int64_t top_, left_, height_, width_;  // What the kernel sees of the frame.
};

}  // namespace

void launch_rectangle(Planner& planner, const ak_op_call& call, const Frame& frame,
                      const Geometry& geometry, bool is_bar) {
  Rectangle(call, frame, geometry, is_bar).launch(planner);
}

}  // namespace autokernel::ops
