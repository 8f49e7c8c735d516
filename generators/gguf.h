// Weights in GGUF's encodings, as gguf_pack.cpp leaves them.
#pragma once

#include "schedules/elements.h"
#include "schedules/ieee.h"
#include "schedules/ops/conv.h"

namespace autokernel::generators {

using namespace schedules;

inline contract::Encoding encoding_named(const std::string& name) {
  for (const contract::Encoding& each : contract::kEncodings) {
    if (name == each.name) return each;
  }
  throw std::runtime_error("\"" + name + "\" names an unknown encoding");
}

// One column's block. A weight is step (stored - middle) + offset, with both those of its run.
class GgufBlock {
 public:
  using Field = std::function<Expr(const Expr&)>;

  GgufBlock(const contract::Encoding& encoding, Field word, Field half)
      : encoding_(encoding), word_(std::move(word)), half_(std::move(half)) {}

  // Four neighbouring weights, a byte each.
  Expr quad(const Expr& which, const Expr& run) const {
    if (encoding_.bits == 8) return word_(which);
    if (encoding_.runs() == 1) {
      const Expr low = nibbles(encoding_.words() - 4 + which % 4, which / 4);
      return encoding_.bits == 4 ? low : low | high_bits(0, which, 1);
    }
    if (encoding_.bits == 6) {
      const Expr place = run % 2 * 4 + which, quarter = run % 8 / 2;
      return nibbles(run / 8 * 16 + quarter % 2 * 8 + place, quarter / 2) |
             high_bits(32 + run / 8 * 8 + place, 2 * quarter, 3);
    }
    const Expr low = nibbles(encoding_.words() - 32 + run / 2 * 8 + which, run % 2);
    return encoding_.bits == 4 ? low : low | high_bits(3 + which, run, 1);
  }

  Expr step(const Expr& run) const {
    if (encoding_.runs() == 1) return half_(0);
    const Expr multiple =
        encoding_.has_minima()
            ? six_bits(run, 0)
            : Halide::cast<int>(word_(48 + run / 4) << unsigned_of(24 - run % 4 * 8)) >> 24;
    return ieee::mul(half_(0), Halide::cast<float>(multiple));
  }

  // Both products are exact.
  Expr offset(const Expr& run) const {
    return ieee::sub(ieee::mul(step(run), static_cast<float>(1 << (encoding_.bits - 1))),
                     ieee::mul(half_(1), Halide::cast<float>(six_bits(run, 1))));
  }

  Expr weight(const Expr& k, const Expr& run) const {
    const Expr steps = quad(k / 4, run) >> unsigned_of(k % 4 * 8) & 255;
    const Expr centred =
        ieee::sub(raised(steps), 0x1p23F + static_cast<float>(1 << (encoding_.bits - 1)));
    return encoding_.has_minima() ? step(run) * centred + offset(run)
                                  : ieee::mul(step(run), centred);
  }

 private:
  static Expr unsigned_of(const Expr& value) { return Halide::cast<uint32_t>(value); }

  Expr nibbles(const Expr& word, const Expr& which) const {
    return word_(word) >> unsigned_of(4 * which) & 0x0f0f0f0f;
  }

  Expr high_bits(const Expr& word, const Expr& first, int mask) const {
    return word_(word) >> unsigned_of(max(first - 4, 0)) << unsigned_of(max(4 - first, 0)) &
           mask * 0x10101010;
  }

  // A run's scale, or its minimum. Those of the last four runs are spread over two words.
  Expr six_bits(const Expr& run, int kind) const {
    const Expr shift = unsigned_of(run % 4 * 8), own = word_(kind) >> shift;
    return Halide::cast<int>(
        select(run < 4, own & 63, (word_(2) >> (shift + 4 * kind) & 15) | (own >> 2 & 48)));
  }

  contract::Encoding encoding_;
  Field word_, half_;
};

// These are some of its generator's inputs.
struct GgufPanels {
  // Unless it `is_certain`, the buffers may be another encoding's, with fewer fields.
  GgufBlock block(const contract::Encoding& encoding, const Expr& index, const Expr& column,
                  const Halide::Target& target, bool is_certain = true) const {
    const auto field = [=](const Halide::ImageParam& packed, const Expr& which) {
      return packed(column % kPanelWidth,
                    is_certain ? within(which, packed.dim(1).extent())
                               : clamp(which, 0, packed.dim(1).extent() - 1),
                    within(index, packed.dim(2).extent()),
                    min(column / kPanelWidth, packed.dim(3).extent() - 1));
    };
    return {encoding, [=](const Expr& which) { return field(words, which); },
            [=](const Expr& which) {
              return Element::named("f16").widened(field(halves, which), target);
            }};
  }

  // (column in its panel, word or f16 scale, block, panel)
  Halide::GeneratorInput<Halide::Buffer<uint32_t, 4>> words{"words"};
  Halide::GeneratorInput<Halide::Buffer<uint16_t, 4>> halves{"halves"};
};

}  // namespace autokernel::generators
