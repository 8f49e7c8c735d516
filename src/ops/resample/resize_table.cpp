// Coordinates are worked out in f32, as ONNX Runtime does, so that ties fall on the same side.
#include "src/ops/shared/loops.h"

namespace autokernel::ops {
namespace {

enum Coordinates : uint8_t {
  kHalfPixel,
  kSymmetric,
  kPyTorch,
  kCorners,
  kAsymmetric,
  kHalfPixelNearest,
  kCrop
};
enum Rounding : uint8_t { kPreferFloor, kPreferCeil, kFloor, kCeil };

int word_of(const char* name, const char* word, std::initializer_list<const char*> words) {
  if (word == nullptr) reject(name, " is null");
  return choice_of(string_attribute(name, word), words);
}

ak_resize_axis checked(const ak_resize_axis* given) {
  const ak_resize_axis axis =
      completed(given, "axis", AK_SIZE_THROUGH(ak_resize_axis, rounding), ak_resize_defaults(1, 1));
  if (axis.inputs < 1 || axis.inputs > AK_MAX_ELEMENTS || axis.outputs < 0) {
    reject("cannot resize ", axis.inputs, " elements to ", axis.outputs);
  }
  if (!(std::isfinite(axis.scale) && axis.scale > 0) && axis.outputs > 0) {
    reject("scale is ", axis.scale, "; expected a finite number above 0");
  }
  if (!std::isfinite(axis.crop_start) || !std::isfinite(axis.crop_end))
    reject("the crop is not finite");
  if (!std::isfinite(axis.cubic_coefficient)) reject("the cubic coefficient is not finite");
  return axis;
}

class Resizer {
 public:
  explicit Resizer(const ak_resize_axis* axis)
      : axis_(checked(axis)),
        reach_(word_of("mode", axis_.mode, {"nearest", "linear", "cubic"})),
        coordinates_(
            word_of("coordinates", axis_.coordinates,
                    {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                     "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"})),
        rounding_(word_of("rounding", axis_.rounding,
                          {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
        stretch_(axis_.antialias != 0 && axis_.scale < 1 && axis_.outputs > 0 ? 1.0 / axis_.scale
                                                                              : 1) {
    const double count = std::max(2 * std::ceil(reach_ * stretch_), 1.0);
    if (count * static_cast<double>(axis_.outputs) > AK_MAX_ELEMENTS) {
      fail(AK_TOO_LARGE, "the table is past the limit of ", AK_MAX_ELEMENTS, " elements");
    }
    taps_ = static_cast<int32_t>(count);
  }

  int32_t taps() const { return taps_; }

  void fill(int32_t* sources, float* weights) const {
    if (axis_.outputs > 0 && (sources == nullptr || weights == nullptr))
      reject("sources or weights is null");
    const auto last = static_cast<double>(axis_.inputs - 1);
    for (int64_t output = 0; output < axis_.outputs; ++output, sources += taps_, weights += taps_) {
      const double centre = source_of(static_cast<float>(output));
      const double first = reach_ > 0 ? std::floor(centre) + 1 - taps_ / 2.0 : nearest(centre);
      double total = 0;
      for (int32_t tap = 0; tap < taps_; ++tap) {
        const double place = first + tap, inside = std::clamp(place, 0.0, last);
        double weight = weight_at(std::fabs(place - centre) / stretch_);
        if (reach_ > 0 && axis_.exclude_outside != 0 && place != inside) weight = 0;
        sources[tap] = static_cast<int32_t>(inside);
        weights[tap] = static_cast<float>(weight);
        total += weights[tap];
      }
      const bool is_outside =
          total == 0 || (coordinates_ == kCrop && (centre < 0 || centre > last));
      for (int32_t tap = 0; tap < taps_; ++tap)
        weights[tap] = is_outside ? 0 : static_cast<float>(weights[tap] / total);
    }
  }

 private:
  float source_of(float output) const {
    const auto inputs = static_cast<float>(axis_.inputs),
               outputs = static_cast<float>(axis_.outputs);
    const float centre = (output + 0.5F) / axis_.scale;
    switch (coordinates_) {
      case kSymmetric:
        return inputs / 2 * (1 - outputs / (axis_.scale * inputs)) + centre - 0.5F;
      case kPyTorch:
        return outputs > 1 ? centre - 0.5F : 0;
      case kCorners:
        return outputs > 1 ? output * (inputs - 1) / (outputs - 1) : 0;
      case kAsymmetric:
        return output / axis_.scale;
      case kHalfPixelNearest:
        return centre;
      case kCrop:
        if (outputs <= 1) return (axis_.crop_start + axis_.crop_end) / 2 * (inputs - 1);
        return axis_.crop_start * (inputs - 1) +
               output * (axis_.crop_end - axis_.crop_start) * (inputs - 1) / (outputs - 1);
      default:
        return centre - 0.5F;
    }
  }

  double weight_at(double distance) const {
    if (reach_ < 2) return reach_ == 0 ? 1 : std::max(1 - distance, 0.0);
    const double a = axis_.cubic_coefficient, rest = std::max(2 - distance, 0.0);
    return distance < 1 ? ((a + 2) * distance - a - 3) * distance * distance + 1
                        : a * (distance - 1) * rest * rest;
  }

  double nearest(double place) const {
    constexpr double kTie = 1e-6;
    if (rounding_ == kPreferFloor) return std::ceil(place - 0.5 - kTie);
    if (rounding_ == kPreferCeil) return std::floor(place + 0.5 + kTie);
    return rounding_ == kFloor ? std::floor(place) : std::ceil(place);
  }

  ak_resize_axis axis_;
  int reach_;  // Of the filter that weighs the inputs, before it is stretched.
  int coordinates_;
  int rounding_;
  double stretch_;
  int32_t taps_;
};

}  // namespace
}  // namespace autokernel::ops

ak_resize_axis ak_resize_defaults(int64_t inputs, int64_t outputs) {
  const float scale = inputs > 0 ? static_cast<float>(outputs) / static_cast<float>(inputs) : 1;
  return {sizeof(ak_resize_axis), inputs, outputs, scale, "linear", "half_pixel",
          "round_prefer_floor",   0,      0,       0,     1,        -0.75};
}

ak_status ak_resize_taps(const ak_resize_axis* axis, int32_t* taps) {
  return autokernel::guarded([&] {
    if (taps == nullptr) autokernel::reject("taps is null");
    *taps = autokernel::ops::Resizer(axis).taps();
  });
}

ak_status ak_resize_table(const ak_resize_axis* axis, int32_t* sources, float* weights) {
  return autokernel::guarded([&] { autokernel::ops::Resizer(axis).fill(sources, weights); });
}
