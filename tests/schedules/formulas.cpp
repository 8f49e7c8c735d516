// Formulas with no schedule, which between them reach every form of the default one.
#include "Halide.h"

namespace {

using namespace Halide;

// Halide registers generators before main().
// NOLINTBEGIN(bugprone-throwing-static-initialization)
const Var x("x"), y("y"), c("c"), n("n");

Expr extent(const ImageParam& buffer, int axis) { return buffer.dim(axis).extent(); }

struct Result {
  Func func;
  std::vector<Expr> extents;
};

using Inputs = const std::vector<ImageParam>&;

struct Formula {
  const char* name;
  std::vector<std::pair<Type, int>> inputs;
  std::pair<Type, int> output;
  Result (*define)(Inputs);
};

const Type f32 = Float(32), u8 = UInt(8), i8 = Int(8), i16 = Int(16), i32 = Int(32);

Func define(const std::vector<Var>& axes, const Expr& value) {
  Func func;
  func(axes) = value;
  return func;
}

Result total(Inputs in) {
  const RDom all(in[0]);
  return {define({}, sum(in[0](all.x, all.y) * in[0](all.x, all.y))), {}};
}

Result spread(Inputs in) {
  const RDom all(0, in[0].width());
  Func range;
  range(y) = Tuple(in[0](0, y), in[0](0, y));
  range(y) = Tuple(min(range(y)[0], in[0](all, y)), max(range(y)[1], in[0](all, y)));
  return {define({y}, cast<int>(range(y)[1]) - range(y)[0]), {in[0].height()}};
}

// Bytes have many ties, of which the first must win.
Result darkest(Inputs in) {
  const RDom all(in[0]);
  const Tuple found = argmin(in[0](all.x, all.y) / 64);
  return {define({}, found[0] + found[1] * in[0].width()), {}};
}

Result column_peaks(Inputs in) {
  const RDom rows(0, in[0].height());
  return {define({x}, argmax(in[0](x, rows))[0]), {in[0].width()}};
}

Result column_softmax(Inputs in) {
  const RDom rows(0, in[0].height());
  const Func peak = define({x}, maximum(in[0](x, rows)));
  const Func weight = define({x, y}, exp(in[0](x, y) - peak(x)));
  return {define({x, y}, weight(x, y) / sum(weight(x, rows))), {}};
}

Result log_sum_exp(Inputs in) {
  const RDom all(0, in[0].width());
  const Func peak = define({y}, maximum(in[0](all, y)));
  return {define({y}, peak(y) + log(sum(exp(in[0](all, y) - peak(y))))), {in[0].height()}};
}

Result instance_norm(Inputs in) {
  const RDom plane(0, in[0].width(), 0, in[0].height());
  const Expr count = in[0].width() * in[0].height();
  const Func mean = define({c}, sum(in[0](plane.x, plane.y, c)) / count);
  const Func centred = define({x, y, c}, in[0](x, y, c) - mean(c));
  const Func variance = define({c}, sum(pow(centred(plane.x, plane.y, c), 2)) / count);
  return {define({x, y, c}, centred(x, y, c) / sqrt(variance(c) + 0.01F)), {}};
}

Result causal_mean(Inputs in) {
  RDom before(0, in[0].width());
  before.where(before <= y);
  Func running;
  running(y) += in[0](before, y);
  return {define({y}, running(y) / (y + 1)), {in[0].height()}};
}

Result positives(Inputs in) {
  RDom all(0, in[0].width());
  all.where(in[0](all, y) > 0);
  Func places;
  places(y) += all % 7;
  return {places, {in[0].height()}};
}

Result differences(Inputs in) {
  const RDom all(0, in[0].width());
  const Expr other = in[0](all, min(y + 1, in[0].height() - 1));
  return {define({y}, sum(cast<int>(absd(in[0](all, y), other)))), {in[0].height()}};
}

Result nibble_matvec(Inputs in) {
  const RDom k(0, in[0].width() * 2);
  const Expr weight = cast<int>((in[0](k / 2, y) >> cast<uint8_t>(k % 2 * 4)) & 15) - 8;
  ImageParam(in[1]).dim(0).set_extent(in[0].width() * 2);
  return {define({y}, sum(weight * in[1](k))), {in[0].height()}};
}

Result matmul_i8(Inputs in) {
  const RDom k(0, in[0].width());
  ImageParam(in[1]).dim(0).set_extent(in[0].width());
  return {define({x, y}, sum(cast<int>(in[0](k, y)) * in[1](k, x))),
          {min(in[1].height(), 1024), in[0].height()}};
}

Result min_plus(Inputs in) {
  const RDom k(0, in[0].width());
  return {define({x, y}, minimum(in[0](k, y) + in[1](x, min(k, in[1].height() - 1)))),
          {min(in[1].width(), 1024), in[0].height()}};
}

Result cosines(Inputs in) {
  const RDom k(0, in[0].width());
  const Func length = define({y}, sqrt(sum(in[0](k, y) * in[0](k, y)) + 0.01F));
  return {define({x, y}, sum(in[0](k, x) * in[0](k, y)) / (length(x) * length(y))),
          {min(in[0].height(), 512), in[0].height()}};
}

Result nearest(Inputs in) {
  const RDom k(0, in[0].width()), centre(0, min(in[1].height(), 64));
  ImageParam(in[1]).dim(0).set_extent(in[0].width());
  const Func distance = define({c, y}, sum(abs(in[0](k, y) - in[1](k, c))));
  return {define({y}, minimum(distance(centre, y))), {in[0].height()}};
}

Result attend(Inputs in) {
  const RDom k(0, in[0].width()), key(0, min(in[0].height(), 300));
  const Func score = define({x, y}, sum(in[0](k, x) * in[0](k, y)) / in[0].width());
  const Func peak = define({y}, maximum(score(key, y)));
  const Func weight = define({x, y}, exp(score(x, y) - peak(y)));
  return {define({x, y}, sum(weight(key, y) * in[0](x, key)) / sum(weight(key, y))), {}};
}

Result convolve(Inputs in) {
  const RDom tap(0, 3, 0, 3, 0, in[0].channels());
  const Func padded = BoundaryConditions::constant_exterior(in[0], 0);
  ImageParam(in[1]).dim(0).set_extent(9).dim(1).set_extent(in[0].channels());
  const Expr weight = in[1](tap.x + 3 * tap.y, tap.z, c);
  return {define({x, y, c}, sum(padded(x + tap.x - 1, y + tap.y - 1, tap.z) * weight)),
          {in[0].width(), in[0].height(), in[1].channels()}};
}

Result depthwise(Inputs in) {
  const RDom tap(0, 3, 0, 3);
  const Func padded = BoundaryConditions::constant_exterior(in[0], 0);
  ImageParam(in[1]).dim(0).set_extent(9).dim(1).set_extent(in[0].channels());
  return {
      define({x, y, c}, sum(padded(x + tap.x - 1, y + tap.y - 1, c) * in[1](tap.x + 3 * tap.y, c))),
      {}};
}

Result max_pool(Inputs in) {
  const RDom tap(0, 2, 0, 2);
  return {define({x, y, c}, maximum(in[0](2 * x + tap.x, 2 * y + tap.y, c))),
          {in[0].width() / 2, in[0].height() / 2, in[0].channels()}};
}

Result gaussian(Inputs in) {
  const RDom tap(-3, 7);
  const Func padded = BoundaryConditions::repeat_edge(in[0]);
  const Func weight = define({x}, exp(-x * x / 4.0F) / 3.5F);
  const Func rows = define({x, y}, sum(weight(tap) * padded(x + tap, y)));
  return {define({x, y}, sum(weight(tap) * rows(x, y + tap))), {}};
}

Result blur_pixels(Inputs in) {
  const Func padded = BoundaryConditions::repeat_edge(in[0]);
  const Func wide = define({c, x, y}, cast<uint16_t>(padded(c, x, y)));
  const Func rows =
      define({c, x, y}, wide(c, x - 2, y) + 4 * (wide(c, x - 1, y) + wide(c, x + 1, y)) +
                            6 * wide(c, x, y) + wide(c, x + 2, y));
  const Expr both = rows(c, x, y - 2) + 4 * (rows(c, x, y - 1) + rows(c, x, y + 1)) +
                    6 * rows(c, x, y) + rows(c, x, y + 2);
  return {define({c, x, y}, cast<uint8_t>(both >> 8)), {}};
}

Result median(Inputs in) {
  const Func padded = BoundaryConditions::mirror_interior(in[0]);
  const auto middle = [](const Expr& a, const Expr& b, const Expr& d) {
    return max(min(a, b), min(max(a, b), d));
  };
  const Func rows = define({x, y}, middle(padded(x - 1, y), padded(x, y), padded(x + 1, y)));
  return {define({x, y}, middle(rows(x, y - 1), rows(x, y), rows(x, y + 1))), {}};
}

Result doubled(Inputs in) {
  return {define({x, y}, in[0](x / 2, y / 2)), {2 * in[0].width(), 2 * in[0].height()}};
}

Result rotary(Inputs in) {
  const Expr angle = y * pow(100.0F, -(x / 2) * 2.0F / in[0].width()) / in[0].height();
  const Expr even = in[0](x / 2 * 2, y, c), odd = in[0](x / 2 * 2 + 1, y, c);
  const Func cosine = define({x, y}, cos(angle)), sine = define({x, y}, sin(angle));
  return {define({x, y, c}, select(x % 2 == 0, even * cosine(x, y) - odd * sine(x, y),
                                   odd * cosine(x, y) + even * sine(x, y))),
          {in[0].width() / 2 * 2, in[0].height(), in[0].channels()}};
}

Result angles(Inputs in) {
  return {define({x}, atan2(in[0](x), in[1](x)) + atan(9 * in[0](x)) + tan(in[1](x)) +
                          sin(40 * in[0](x))),
          {}};
}

Result to_planes(Inputs in) {
  return {define({x, y, c}, in[0](c, x, y) / 255.0F - 0.25F * c),
          {extent(in[0], 1), extent(in[0], 2), extent(in[0], 0)}};
}

Result swap_channels(Inputs in) {
  ImageParam(in[0]).dim(0).set_extent(3);
  return {define({c, x, y}, in[0](2 - c, x, y)), {}};
}

Result magnitudes(Inputs in) {
  return {define({x}, hypot(in[0](0, x), in[0](1, x))), {in[0].height()}};
}

Result flip_bytes(Inputs in) {
  return {define({x, y}, in[0](y, x)), {in[0].height(), in[0].width()}};
}

Result gamma(Inputs in) {
  const Func table = define({x}, cast<uint8_t>(255 * sqrt(x / 255.0F) + 0.37F));
  return {define({x}, table(cast<int>(in[0](x)))), {}};
}

Result float_bins(Inputs in) {
  const RDom all(0, in[0].width());
  Func counts;
  counts(x) = 0;
  counts(clamp(cast<int>(in[0](all) * 32) + 32, 0, 63)) += 1;
  return {counts, {64}};
}

Result segment_sums(Inputs in) {
  const RDom rows(0, in[0].height());
  Func sums;
  sums(x, y) = 0.0F;
  sums(x, cast<int>(in[1](rows)) % 8) += in[0](x, rows);
  ImageParam(in[1]).dim(0).set_extent(in[0].height());
  return {sums, {in[0].width(), 8}};
}

Result integral(Inputs in) {
  const RDom across(1, in[0].width() - 1), down(1, in[0].height() - 1);
  Func sums;
  sums(x, y) = cast<int>(in[0](x, y));
  sums(across, y) += sums(across - 1, y);
  sums(x, down) += sums(x, down - 1);
  return {sums, {}};
}

Result later_peak(Inputs in) {
  const RDom step(3, in[0].width() - 3);  // For the narrowest rows, its extent is negative.
  const Expr at = in[0].width() - 1 - step;
  Func peak;
  peak(x, y) = in[0](x, y);
  peak(at, y) = max(peak(at, y), peak(at + 1, y));
  return {peak, {}};
}

Result smoothed(Inputs in) {
  const RDom time(0, in[0].width());
  Func state;
  state(x, y) = 0.0F;
  state(time, y) = 0.9F * state(time - 1, y) + 0.1F * in[0](time, y);
  return {define({x, y}, state(x, y)), {}};
}

const std::vector<Formula> kFormulas{
    {"total", {{f32, 2}}, {f32, 0}, total},
    {"spread", {{i16, 2}}, {i32, 1}, spread},
    {"darkest", {{u8, 2}}, {i32, 0}, darkest},
    {"column_peaks", {{u8, 2}}, {i32, 1}, column_peaks},
    {"column_softmax", {{f32, 2}}, {f32, 2}, column_softmax},
    {"log_sum_exp", {{f32, 2}}, {f32, 1}, log_sum_exp},
    {"instance_norm", {{f32, 3}}, {f32, 3}, instance_norm},
    {"causal_mean", {{f32, 2}}, {f32, 1}, causal_mean},
    {"positives", {{f32, 2}}, {i32, 1}, positives},
    {"differences", {{u8, 2}}, {i32, 1}, differences},
    {"nibble_matvec", {{u8, 2}, {f32, 1}}, {f32, 1}, nibble_matvec},
    {"matmul_i8", {{u8, 2}, {i8, 2}}, {i32, 2}, matmul_i8},
    {"min_plus", {{f32, 2}, {f32, 2}}, {f32, 2}, min_plus},
    {"cosines", {{f32, 2}}, {f32, 2}, cosines},
    {"nearest", {{f32, 2}, {f32, 2}}, {f32, 1}, nearest},
    {"attend", {{f32, 2}}, {f32, 2}, attend},
    {"convolve", {{f32, 3}, {f32, 3}}, {f32, 3}, convolve},
    {"depthwise", {{f32, 3}, {f32, 2}}, {f32, 3}, depthwise},
    {"max_pool", {{f32, 3}}, {f32, 3}, max_pool},
    {"gaussian", {{f32, 2}}, {f32, 2}, gaussian},
    {"blur_pixels", {{u8, 3}}, {u8, 3}, blur_pixels},
    {"median", {{u8, 2}}, {u8, 2}, median},
    {"doubled", {{f32, 2}}, {f32, 2}, doubled},
    {"turn_pairs", {{f32, 3}}, {f32, 3}, rotary},
    {"angles", {{f32, 1}, {f32, 1}}, {f32, 1}, angles},
    {"to_planes", {{u8, 3}}, {f32, 3}, to_planes},
    {"swap_channels", {{u8, 3}}, {u8, 3}, swap_channels},
    {"magnitudes", {{f32, 2}}, {f32, 1}, magnitudes},
    {"flip_bytes", {{u8, 2}}, {u8, 2}, flip_bytes},
    {"gamma_curve", {{u8, 1}}, {u8, 1}, gamma},
    {"float_bins", {{f32, 1}}, {i32, 1}, float_bins},
    {"segment_sums", {{f32, 2}, {u8, 1}}, {f32, 2}, segment_sums},
    {"integral", {{u8, 2}}, {i32, 2}, integral},
    {"later_peak", {{f32, 2}}, {f32, 2}, later_peak},
    {"smoothed", {{f32, 2}}, {f32, 2}, smoothed}};

class FromFormula : public Generator<FromFormula> {
 public:
  void configure() {
    for (const auto& [type, rank] : formula->inputs)
      inputs_.push_back(add_input<Buffer<>>("in" + std::to_string(inputs_.size()), type, rank));
    output_ = add_output<Buffer<>>("out", formula->output.first, formula->output.second);
  }

  void generate() {
    std::vector<ImageParam> inputs;
    inputs.reserve(inputs_.size());
    for (auto* input : inputs_) inputs.push_back(*input);
    const Result result = formula->define(inputs);
    *output_ = result.func;
    for (size_t axis = 0; axis < result.extents.size(); ++axis)
      output_->dim(static_cast<int>(axis)).set_extent(result.extents[axis]);
  }

  const Formula* formula = nullptr;

 private:
  std::vector<Input<Buffer<>>*> inputs_;
  Output<Buffer<>>* output_ = nullptr;
};

const bool kAreRegistered = [] {
  for (const Formula& formula : kFormulas) {
    Internal::GeneratorRegistry::register_factory(
        formula.name, [&](const GeneratorContext& context) {
          auto generator = FromFormula::create(context, formula.name, formula.name);
          generator->formula = &formula;
          return generator;
        });
  }
  return true;
}();

// NOLINTEND(bugprone-throwing-static-initialization)

}  // namespace
