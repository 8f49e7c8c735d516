#include "benchmarks/gallery/plain_loops.h"

#include <algorithm>
#include <cmath>

namespace autokernel::benchmarks {
namespace {

using Inputs = const std::vector<Tensor>&;

template <class T = float>
T* row_of(const Tensor& tensor, int64_t row = 0) {
  return static_cast<T*>(tensor.data) + row * tensor.strides[0];
}

int extent(const Tensor& tensor, int axis) { return static_cast<int>(tensor.shape[axis]); }

void row_rms_norm(Inputs in, const Tensor& out) {
  const int width = extent(out, 1);
  const float* gain = row_of(in[1]);
  for (int row = 0; row < extent(out, 0); ++row) {
    const float* x = row_of(in[0], row);
    float* __restrict y = row_of(out, row);
    float squares = 0;
    for (int i = 0; i < width; ++i) squares += x[i] * x[i];
    const float scale = 1 / std::sqrt(squares / static_cast<float>(width) + 1e-6F);
    for (int i = 0; i < width; ++i) y[i] = x[i] * scale * gain[i];
  }
}

void row_layer_norm(Inputs in, const Tensor& out) {
  const int width = extent(out, 1);
  const float *gain = row_of(in[1]), *bias = row_of(in[2]);
  for (int row = 0; row < extent(out, 0); ++row) {
    const float* x = row_of(in[0], row);
    float* __restrict y = row_of(out, row);
    float mean = 0, squares = 0;
    for (int i = 0; i < width; ++i) mean += x[i];
    mean /= static_cast<float>(width);
    for (int i = 0; i < width; ++i) squares += (x[i] - mean) * (x[i] - mean);
    const float scale = 1 / std::sqrt(squares / static_cast<float>(width) + 1e-5F);
    for (int i = 0; i < width; ++i) y[i] = (x[i] - mean) * scale * gain[i] + bias[i];
  }
}

void row_softmax(Inputs in, const Tensor& out) {
  const int width = extent(out, 1);
  for (int row = 0; row < extent(out, 0); ++row) {
    const float* x = row_of(in[0], row);
    float* __restrict y = row_of(out, row);
    float peak = x[0], total = 0;
    for (int i = 0; i < width; ++i) peak = std::max(peak, x[i]);
    for (int i = 0; i < width; ++i) total += y[i] = std::exp(x[i] - peak);
    for (int i = 0; i < width; ++i) y[i] /= total;
  }
}

void gated_gelu(Inputs in, const Tensor& out) {
  const float *x = row_of(in[0]), *value = row_of(in[1]);
  float* __restrict y = row_of(out);
  for (int i = 0, count = extent(out, 0); i < count; ++i) {
    const float inner = 0.7978846F * (x[i] + 0.044715F * x[i] * x[i] * x[i]);
    y[i] = 0.5F * x[i] * (1 + std::tanh(inner)) * value[i];
  }
}

void matvec_i8(Inputs in, const Tensor& out) {
  const int8_t* vector = row_of<int8_t>(in[1]);
  for (int row = 0, depth = extent(in[1], 0); row < extent(out, 0); ++row) {
    const int8_t* weights = row_of<int8_t>(in[0], row);
    int32_t sum = 0;
    for (int k = 0; k < depth; ++k) sum += weights[k] * vector[k];
    *row_of<int32_t>(out, row) = sum;
  }
}

void dense_relu(Inputs in, const Tensor& out) {
  const int width = extent(out, 1), depth = extent(in[0], 1);
  for (int row = 0; row < extent(out, 0); ++row) {
    const float *x = row_of(in[0], row), *weights = row_of(in[1]);
    float* __restrict y = row_of(out, row);
    std::fill_n(y, width, 0.0F);
    for (int64_t k = 0; k < depth; ++k) {
      for (int i = 0; i < width; ++i) y[i] += x[k] * weights[k * width + i];
    }
    for (int i = 0; i < width; ++i) y[i] = std::max(y[i], 0.0F);
  }
}

void distances(Inputs in, const Tensor& out) {
  const int depth = extent(in[0], 1);
  for (int query = 0; query < extent(out, 0); ++query) {
    for (int point = 0; point < extent(out, 1); ++point) {
      const float *a = row_of(in[0], query), *b = row_of(in[1], point);
      float sum = 0;
      for (int k = 0; k < depth; ++k) sum += std::abs(a[k] - b[k]);
      row_of(out, query)[point] = sum;
    }
  }
}

void embed(Inputs in, const Tensor& out) {
  const int width = extent(out, 1);
  const float scale = std::sqrt(static_cast<float>(width));
  for (int place = 0; place < extent(out, 0); ++place) {
    const float* x =
        row_of(in[0], std::min<int>(*row_of<uint8_t>(in[1], place), extent(in[0], 0) - 1));
    float* __restrict y = row_of(out, place);
    for (int i = 0; i < width; ++i) y[i] = x[i] * scale;
  }
}

void best_class(Inputs in, const Tensor& out) {
  const int width = extent(in[0], 1);
  for (int row = 0; row < extent(out, 0); ++row) {
    const float* x = row_of(in[0], row);
    int best = 0;
    float peak = x[0];
    for (int i = 1; i < width; ++i) {
      if (x[i] > peak) peak = x[best = i];
    }
    *row_of<int32_t>(out, row) = best;
  }
}

void column_means(Inputs in, const Tensor& out) {
  const int width = extent(out, 0), height = extent(in[0], 0);
  float* __restrict y = row_of(out);
  const float* x = row_of(in[0]);
  std::fill_n(y, width, 0.0F);
  for (int64_t row = 0; row < height; ++row) {
    for (int i = 0; i < width; ++i) y[i] += x[row * width + i];
  }
  for (int i = 0; i < width; ++i) y[i] /= static_cast<float>(height);
}

void sharpen_pixels(Inputs in, const Tensor& out) {
  const int height = extent(out, 0), step = extent(out, 2), width = extent(out, 1) * step;
  for (int row = 0; row < height; ++row) {
    const uint8_t *up = row_of<uint8_t>(in[0], std::max(row - 1, 0)),
                  *x = row_of<uint8_t>(in[0], row);
    const uint8_t* down = row_of<uint8_t>(in[0], std::min(row + 1, height - 1));
    uint8_t* __restrict y = row_of<uint8_t>(out, row);
    const auto pixel = [&](int i, int left, int right) {
      const auto sharp =
          static_cast<int16_t>(2 * x[i] - (x[left] + x[right] + up[i] + down[i]) / 4);
      y[i] = static_cast<uint8_t>(std::clamp<int16_t>(sharp, 0, 255));
    };
    for (int i = 0; i < step; ++i) pixel(i, i, i + step);
    for (int i = step; i < width - step; ++i) pixel(i, i - step, i + step);
    for (int i = width - step; i < width; ++i) pixel(i, i - step, i);
  }
}

void grey(Inputs in, const Tensor& out) {
  const uint8_t* x = row_of<uint8_t>(in[0]);
  uint8_t* __restrict y = row_of<uint8_t>(out);
  for (int64_t i = 0, count = element_count(out); i < count; ++i)
    y[i] = static_cast<uint8_t>((77 * x[3 * i] + 150 * x[3 * i + 1] + 29 * x[3 * i + 2]) >> 8);
}

// A padded copy keeps the clamps out of the loops.
void corners(Inputs in, const Tensor& out) {
  const int64_t height = extent(out, 0), width = extent(out, 1), stride = width + 4;
  static std::vector<float> padded, dx, dy;
  for (auto* plane : {&padded, &dx, &dy}) plane->resize(stride * (height + 4));
  for (int64_t y = 0; y < height + 4; ++y) {
    const float* from = row_of(in[0], std::clamp<int64_t>(y - 2, 0, height - 1));
    float* to = &padded[y * stride];
    std::copy_n(from, width, to + 2);
    to[0] = to[1] = from[0];
    to[width + 2] = to[width + 3] = from[width - 1];
  }
  const float* p = padded.data();
  float* __restrict gx = dx.data(), * __restrict gy = dy.data();
  for (int64_t i = stride + 1; i < stride * (height + 3) - 1; ++i) {
    const float *up = p + i - stride, *down = p + i + stride;
    gx[i] = up[1] - up[-1] + 2 * (p[i + 1] - p[i - 1]) + down[1] - down[-1];
    gy[i] = down[-1] - up[-1] + 2 * (down[0] - up[0]) + down[1] - up[1];
  }
  for (int64_t y = 0; y < height; ++y) {
    float* __restrict response = row_of(out, y);
#pragma GCC ivdep  // NOLINT(clang-diagnostic-unknown-pragmas)
    for (int64_t x = 0; x < width; ++x) {
      float a = 0, b = 0, c = 0;
      for (int near = 0; near < 9; ++near) {
        const int64_t i = (y + 1 + near / 3) * stride + x + 1 + near % 3;
        a += gx[i] * gx[i];
        b += gy[i] * gy[i];
        c += gx[i] * gy[i];
      }
      response[x] = a * b - c * c - 0.04F * (a + b) * (a + b);
    }
  }
}

void quarter_turn(Inputs in, const Tensor& out) {
  const int64_t height = extent(out, 0), width = extent(out, 1);
  const float* x = row_of(in[0]);
  for (int64_t row = 0; row < height; ++row) {
    float* __restrict y = row_of(out, row);
    for (int64_t i = 0; i < width; ++i) y[i] = x[(width - 1 - i) * height + row];
  }
}

void equalize(Inputs in, const Tensor& out) {
  const int64_t count = element_count(out);
  const uint8_t* x = row_of<uint8_t>(in[0]);
  uint8_t* __restrict y = row_of<uint8_t>(out);
  int counts[256] = {};
  uint8_t table[256];
  for (int64_t i = 0; i < count; ++i) ++counts[x[i]];
  for (int level = 0, below = 0; level < 256; ++level) {
    below += counts[level];
    table[level] =
        static_cast<uint8_t>(static_cast<float>(below) * (255.0F / static_cast<float>(count)));
  }
  for (int64_t i = 0; i < count; ++i) y[i] = table[x[i]];
}

void bilinear(Inputs in, const Tensor& out) {
  const int height = extent(in[0], 0), width = extent(in[0], 1), columns = extent(out, 1);
  const auto source = [](int i) { return (static_cast<float>(i) + 0.5F) * (4.0F / 3) - 0.5F; };
  for (int row = 0; row < extent(out, 0); ++row) {
    const int top = static_cast<int>(source(row));
    const float *a = row_of(in[0], top), *b = row_of(in[0], std::min(top + 1, height - 1));
    const float down = source(row) - static_cast<float>(top);
    float* __restrict y = row_of(out, row);
    for (int i = 0; i < columns; ++i) {
      const int left = static_cast<int>(source(i)), right = std::min(left + 1, width - 1);
      const float across = source(i) - static_cast<float>(left);
      const float upper = a[left] + (a[right] - a[left]) * across;
      y[i] = upper + (b[left] + (b[right] - b[left]) * across - upper) * down;
    }
  }
}

void fir(Inputs in, const Tensor& out) {
  const int length = extent(out, 1), count = extent(in[1], 0);
  const float* taps = row_of(in[1]);
  for (int channel = 0; channel < extent(out, 0); ++channel) {
    const float* x = row_of(in[0], channel);
    float* __restrict y = row_of(out, channel);
    for (int time = 0; time < length; ++time) {
      float sum = 0;
      for (int tap = 0; tap < count; ++tap) sum += taps[tap] * x[time + tap];
      y[time] = sum;
    }
  }
}

void running_sum(Inputs in, const Tensor& out) {
  for (int channel = 0, length = extent(out, 1); channel < extent(out, 0); ++channel) {
    const float* x = row_of(in[0], channel);
    float* __restrict y = row_of(out, channel);
    float sum = 0;
    for (int time = 0; time < length; ++time) y[time] = sum += x[time];
  }
}

void energy(Inputs in, const Tensor& out) {
  for (int channel = 0, length = extent(in[0], 1); channel < extent(out, 0); ++channel) {
    const float* x = row_of(in[0], channel);
    float sum = 0;
    for (int time = 0; time < length; ++time) sum += x[time] * x[time];
    *row_of(out, channel) = sum;
  }
}

}  // namespace

const std::map<std::string, PlainLoop>& plain_loops() {
  static const std::map<std::string, PlainLoop> all{{"row_rms_norm", row_rms_norm},
                                                    {"row_layer_norm", row_layer_norm},
                                                    {"row_softmax", row_softmax},
                                                    {"gated_gelu", gated_gelu},
                                                    {"matvec_i8", matvec_i8},
                                                    {"dense_relu", dense_relu},
                                                    {"distances", distances},
                                                    {"embed", embed},
                                                    {"best_class", best_class},
                                                    {"column_means", column_means},
                                                    {"sharpen_pixels", sharpen_pixels},
                                                    {"grey", grey},
                                                    {"corners", corners},
                                                    {"quarter_turn", quarter_turn},
                                                    {"equalize", equalize},
                                                    {"bilinear", bilinear},
                                                    {"fir", fir},
                                                    {"running_sum", running_sum},
                                                    {"energy", energy}};
  return all;
}

}  // namespace autokernel::benchmarks
