#pragma once

#include "src/ops/preprocess/frame.h"
#include "src/ops/shared/reference_quantized.h"

namespace autokernel::reference {

// The steps one after another, each on a whole picture.
class Preprocessing {
 public:
  using Colour = std::array<double, 3>;

  explicit Preprocessing(const ak_op_call& call) : call_(call) {
    read_crop(ops::Frame(call));
    for (int64_t turn = 0; turn < (integer("turns") & 3); ++turn)
      remap(width_, height_, [&](int64_t y, int64_t x) { return at(height_ - 1 - x, y); });
    if (word("flip") == "horizontal")
      remap(height_, width_, [&](int64_t y, int64_t x) { return at(y, width_ - 1 - x); });
    if (word("flip") == "vertical")
      remap(height_, width_, [&](int64_t y, int64_t x) { return at(height_ - 1 - y, x); });
    resize(integer("height") > 0 ? integer("height") : height_,
           integer("width") > 0 ? integer("width") : width_);
  }

  Colour at(int64_t y, int64_t x) const { return pixels_[y * width_ + x]; }

  double roundings = 16;

 private:
  std::string_view word(const char* name) const { return attribute(call_, name).string; }
  int64_t integer(const char* name) const { return attribute(call_, name).integer; }

  template <class Source>
  void remap(int64_t height, int64_t width, const Source& source) {
    std::vector<Colour> pixels(height * width);
    for (int64_t i = 0; i < height * width; ++i) pixels[i] = source(i / width, i % width);
    pixels_ = std::move(pixels);
    height_ = height;
    width_ = width;
  }

  Colour from_yuv(const Colour& stored) const {
    const bool is_video = word("range") == "video";
    const double red = word("matrix") == "bt601" ? 0.299 : 0.2126,
                 blue = word("matrix") == "bt601" ? 0.114 : 0.0722;
    const double y = is_video ? std::max(stored[0] - 16, 0.0) * 255 / 219 : stored[0];
    const double spread = word("channels") == "grey" ? 0 : is_video ? 255.0 / 112 : 2;
    const double r = y + (stored[2] - 128) * spread * (1 - red),
                 b = y + (stored[1] - 128) * spread * (1 - blue);
    Colour colour{r, (y - red * r - blue * b) / (1 - red - blue), b};
    for (double& each : colour) each = std::clamp(each, 0.0, 255.0);
    return colour;
  }

  void read_crop(const ops::Frame& frame) {
    const int64_t top = integer("crop_top"), left = integer("crop_left");
    remap(integer("crop_height") > 0 ? integer("crop_height") : frame.height - top,
          integer("crop_width") > 0 ? integer("crop_width") : frame.width - left,
          [&](int64_t y, int64_t x) {
            Colour stored{};
            for (int i = 0; i < 3; ++i) {
              const ops::Plane& plane = frame.planes[i];
              const int64_t share = frame.is_yuv && i > 0 ? 2 : 1;
              const int64_t place = plane.offset + (top + y) / share * plane.row_stride +
                                    (left + x) / share * plane.step;
              stored[i] =
                  static_cast<uint8_t>(*element_address(*call_.inputs[plane.operand], place));
            }
            return frame.is_yuv ? from_yuv(stored) : stored;
          });
  }

  // Output `i` of `outputs`, from `inputs` pixels that `source` gives.
  template <class Source>
  Colour resampled(int64_t i, int64_t outputs, int64_t inputs, const Source& source) const {
    if (word("resize") == "nearest") return source(i * inputs / outputs);
    const double step = static_cast<double>(inputs) / static_cast<double>(outputs);
    const double length = word("resize") == "area" ? step : 1;
    const double low = (static_cast<double>(i) + 0.5) * step - length / 2;
    Colour sum{};
    for (auto j = static_cast<int64_t>(std::floor(low)); static_cast<double>(j) < low + length;
         ++j) {
      const double overlap = std::min(low + length, static_cast<double>(j + 1)) -
                             std::max(low, static_cast<double>(j));
      for (int c = 0; c < 3; ++c)
        sum[c] += overlap / length * source(std::clamp<int64_t>(j, 0, inputs - 1))[c];
    }
    return sum;
  }

  void resize(int64_t height, int64_t width) {
    int64_t rows = height, columns = width;
    const auto scaled = [](int64_t side, int64_t to, int64_t from) {
      return std::max<int64_t>(
          std::llround(static_cast<double>(side * to) / static_cast<double>(from)), 1);
    };
    if (integer("letterbox") != 0) {
      rows = std::min(height, scaled(height_, width, width_));
      columns = std::min(width, scaled(width_, height, height_));
    }
    roundings +=
        static_cast<double>(word("resize") == "area" ? height_ / rows + width_ / columns : 0);
    remap(rows, width_, [&](int64_t y, int64_t x) {
      return resampled(y, rows, height_, [&](int64_t j) { return at(j, x); });
    });
    remap(rows, columns, [&](int64_t y, int64_t x) {
      return resampled(x, columns, width_, [&](int64_t j) { return at(y, j); });
    });
    const double fill = number(call_, "fill");
    remap(height, width, [&](int64_t y, int64_t x) {
      y -= (height - rows) / 2;
      x -= (width - columns) / 2;
      return y >= 0 && y < rows && x >= 0 && x < columns ? at(y, x) : Colour{fill, fill, fill};
    });
  }

  const ak_op_call& call_;
  std::vector<Colour> pixels_;
  int64_t height_ = 0, width_ = 0;
};

inline void preprocess(const ak_op_call& call, double* values, double* bounds) {
  const Preprocessing picture(call);
  const ak_tensor& output = *call.outputs[0];
  const std::string_view channels = attribute(call, "channels").string;
  const bool is_planar = std::string_view(attribute(call, "axes").string) == "chw";
  for_each_index(output, [&](const Index& at) {
    const int64_t channel = at[is_planar ? 0 : 2];
    const auto [red, green, blue] = is_planar ? picture.at(at[1], at[2]) : picture.at(at[0], at[1]);
    const double value = channels == "grey" ? 0.299 * red + 0.587 * green + 0.114 * blue
                         : channel == 1     ? green
                         : (channel == 0) == (channels == "rgb") ? red
                                                                 : blue;
    const double mean = number(call, concat("mean_", channel)),
                 scale = number(call, concat("scale_", channel));
    const double exact = (value - mean) * scale;
    double error = picture.roundings * kRoundoff * (255 + std::fabs(mean)) * std::fabs(scale);
    if (!is_real(output.dtype))
      return Interval::around(exact, error).in_steps(1, 0, output.dtype).write(0, values, bounds);
    if (output.dtype.bits == 16) error += 0x1p-11 * std::fabs(exact) + 0x1p-25;
    *values++ = exact;
    *bounds++ = error;
  });
}

}  // namespace autokernel::reference
