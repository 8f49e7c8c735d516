// The discrete Fourier transform, as matmuls by small matrices: n log n work for any length.
#include <complex>

#include "src/graph/plan/builder.h"

namespace autokernel::graph {
namespace {

struct Complex {
  template <class View>
  Complex each(View&& view) const {
    return {view(real), view(imaginary)};
  }

  Ref real, imaginary;
};

class Fourier {
 public:
  explicit Fourier(Builder& build) : build_(build) {}

  // Along the rows of a matrix. Swapping the parts before and after gives the inverse, unscaled.
  Complex of(const Complex& x) {
    constexpr int64_t kLargestRadix = 64, kLongestPrime = 256;
    const int64_t rows = x.real.shape[0], length = x.real.shape[1];
    int64_t radix = std::min(length, kLargestRadix);
    while (length % radix != 0) --radix;
    if (radix == 1 && length > kLongestPrime) return by_chirp(x);
    if (radix == 1 || radix == length)
      return matmul(x, roots(length, length, length), {rows, length});
    const int64_t rest = length / radix;
    const Dims split{rows, radix, rest};
    const Complex columns = matmul(roots(radix, radix, radix), shaped(x, split), split);
    const Complex inner =
        of(shaped(times(columns, roots(radix, rest, length)), {rows * radix, rest}));
    return shaped(shaped(inner, split).each([](const Ref& r) { return r.with_axes({0, 2, 1}); }),
                  {rows, length});
  }

  // With zeros after the end of each row, or cut short.
  Ref fitted(const Ref& x, int64_t length) {
    if (x.shape[1] >= length) return x.part(1, 0, length);
    const Ref result = build_.temporary(AK_F32, {x.shape[0], length});
    const Ref rest = result.part(1, x.shape[1], length - x.shape[1]);
    build_.copy(x, result.part(1, 0, x.shape[1]));
    build_.copy(build_.number(0).spread(Dims(rest)), rest);
    return result;
  }

 private:
  // `turns` gives each element's angle, as a share of the circle.
  template <class Turns>
  Complex on_circle(int64_t rows, int64_t columns, Turns&& turns) {
    const Array parts(AK_F32, {2, rows * columns});
    auto* numbers = static_cast<float*>(parts.data);
    for (int64_t i = 0; i < rows * columns; ++i) {
      const std::complex<double> point =
          std::polar(1.0, -2 * M_PI * turns(i / columns, i % columns));
      numbers[i] = static_cast<float>(point.real());
      numbers[rows * columns + i] = static_cast<float>(point.imag());
    }
    const Ref table = build_.table(parts);
    return shaped({table.part(0, 0, 1), table.part(0, 1, 1)}, {rows, columns});
  }

  static double share(int64_t count, int64_t period) {
    return static_cast<double>(count % period) / static_cast<double>(period);
  }

  Complex roots(int64_t rows, int64_t columns, int64_t period) {
    return on_circle(rows, columns,
                     [=](int64_t row, int64_t column) { return share(row * column, period); });
  }

  Complex shaped(const Complex& x, const Dims& shape) {
    return x.each([&](const Ref& part) { return build_.reshaped(part, shape); });
  }

  Complex times(const Complex& a, const Complex& b) {
    const Complex result =
        a.each([&](const Ref& part) { return build_.temporary(AK_F32, Dims(part)); });
    const std::vector<Ref> parts{a.real, a.imaginary, b.real, b.imaginary};
    build_.compute("multiply x0 x2; multiply x1 x3; subtract #0 #1", parts, result.real);
    build_.compute("multiply x0 x3; multiply x1 x2; add #0 #1", parts, result.imaginary);
    return result;
  }

  Complex matmul(const Complex& a, const Complex& b, const Dims& shape) {
    const auto gemm = [&](const Ref& left, const Ref& right, const Ref* addend) {
      const Ref sums = build_.temporary(AK_F32, shape);
      build_.call({ak_gemm_op(), {&left, &right, nullptr, addend}, sums});
      return sums;
    };
    const Ref squares = gemm(a.imaginary, b.imaginary, nullptr),
              mixed = gemm(a.real, b.imaginary, nullptr);
    build_.compute("negate x0", {squares}, squares);
    return {gemm(a.real, b.real, &squares), gemm(a.imaginary, b.real, &mixed)};
  }

  // Bluestein's method: a convolution with a chirp, whose length has only small factors.
  Complex by_chirp(const Complex& x) {
    const int64_t length = x.real.shape[1];
    int64_t padded = 1;
    while (padded < 2 * length) padded *= 2;
    check_size({x.real.shape[0], padded});
    const auto turns = [=](int64_t index) { return share(index * index, 2 * length); };
    const Complex chirp = on_circle(1, length, [&](int64_t, int64_t i) { return turns(i); });
    const Complex filter =
        on_circle(1, padded, [&](int64_t, int64_t i) { return -turns(std::min(i, padded - i)); });
    const Complex signal =
        times(x, chirp).each([&](const Ref& part) { return fitted(part, padded); });
    const Complex spectrum = times(of(signal), of(filter));
    const Complex swapped = of({spectrum.imaginary, spectrum.real});
    return times(Complex{swapped.imaginary, swapped.real}.each([&](const Ref& part) {
      const Ref scaled = build_.temporary(AK_F32, Dims(x.real));
      build_.compute("divide x0 x1",
                     {part.part(1, 0, length), build_.number(static_cast<float>(padded))}, scaled);
      return scaled;
    }),
                 chirp);
  }

  Builder& build_;
};

struct Transform {
  explicit Transform(const Query& query)
      : is_inverse(query.node.integer("inverse") != 0),
        is_one_sided(query.node.integer("one_sided") != 0) {
    const Dims& shape = query.shape(0);
    if (shape.size() < 2 || shape.back() < 1 || shape.back() > 2)
      reject("x has shape ", shape.text(), "; expected a last axis of 1 or 2, for the parts");
    const Dims axes = query.node.has_input(2) ? query.list(2) : Dims{-2}, lengths = query.list(1);
    if (axes.size() != 1 || lengths.size() > 1)
      reject("the axis or the length is a list; expected one integer");
    axis = axis_in(axes[0], shape.size());
    if (axis == shape.size() - 1) reject("axis ", axis, " holds the parts");
    length = !lengths.empty() ? lengths[0] : gives_reals() ? 2 * (shape[axis] - 1) : shape[axis];
    if (length < 1 || length > AK_MAX_ELEMENTS)
      reject("the length is ", length, "; expected 1 to ", AK_MAX_ELEMENTS);
  }

  bool gives_reals() const { return is_inverse && is_one_sided; }

  bool is_inverse, is_one_sided;
  int axis;
  int64_t length;
};

void check_dft(Outline& outline) {
  outline.require_type(0, {AK_F32});
  for (const size_t list : {1, 2}) outline.length_of(list);
  outline.give(AK_F32, outline.input(0).rank);
}

void infer_dft(Query& query) {
  const Transform transform(query);
  Dims& shape = query.result_shape() = query.shape(0);
  shape[transform.axis] =
      transform.is_one_sided && !transform.is_inverse ? transform.length / 2 + 1 : transform.length;
  shape[shape.size() - 1] = transform.gives_reals() ? 1 : 2;
}

// Each frequency of one side stands for its mirror image too, if it has one.
Ref doubled(Builder& build, const Ref& side, int64_t length) {
  Shape counts(side.shape[1], 2);
  counts[0] = 1;
  if (length % 2 == 0) counts.back() = 1;
  const Array weights(AK_F32, {side.shape[1]});
  std::copy(counts.begin(), counts.end(), static_cast<float*>(weights.data));
  const Ref result = build.temporary(AK_F32, Dims(side));
  build.compute("multiply x0 x1", {side, build.table(weights)}, result);
  return result;
}

void emit_dft(Site& site) {
  Builder& build = site.build;
  const Transform transform(site);
  const int last = site.shape(0).size() - 1;
  Order order{last};
  for (int axis = 0; axis < last; ++axis) {
    if (axis != transform.axis) order.push_back(axis);
  }
  order.push_back(transform.axis);
  const Ref x = site.input(0).with_axes(order), result = site.result().with_axes(order);
  if (is_empty(result)) return;
  Fourier fourier(build);
  const int64_t rows = Dims(x).count(1, last), length = transform.length;
  const auto part = [&](int64_t index) {
    if (index == x.shape[0]) return build.number(0).spread({rows, length});
    Ref own = build.reshaped(x.part(0, index, 1), {rows, x.shape[last]});
    if (transform.gives_reals()) own = doubled(build, fourier.fitted(own, length / 2 + 1), length);
    return fourier.fitted(own, length);
  };
  const int64_t first = transform.is_inverse ? 1 : 0;
  const Complex sums = fourier.of(Complex{part(first), part(1 - first)}.each(
      [&](const Ref& r) { return build.arranged(r, {}); }));
  const Ref divisor = build.number(transform.is_inverse ? static_cast<float>(length) : 1);
  for (int64_t index = 0; index < result.shape[0]; ++index) {
    const Ref place = result.part(0, index, 1);
    const Ref kept = (index == first ? sums.real : sums.imaginary).part(1, 0, result.shape[last]);
    build.compute("divide x0 x1", {build.reshaped(kept, Dims(place)), divisor}, place);
  }
}

}  // namespace

const Operators& fourier_operators() {
  static const Operators all{{"dft",
                              1,
                              3,
                              check_dft,
                              infer_dft,
                              emit_dft,
                              0,
                              0b110,
                              {int_attribute("inverse", 0), int_attribute("one_sided", 0)}}};
  return all;
}

}  // namespace autokernel::graph
