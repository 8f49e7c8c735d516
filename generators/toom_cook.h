// Winograd's three transforms along one axis, for a window of 3 taps and `side` outputs. Each works
// on polynomials at 0, at some pairs of opposite points, and at infinity.
#pragma once

#include <cmath>
#include <functional>

#include "Halide.h"

namespace autokernel::generators {

class ToomCook {
 public:
  using Expr = Halide::Expr;
  using Line = std::function<Expr(int)>;

  // These points lose several times less accuracy than the usual 1 and 2.
  explicit ToomCook(int side)
      : side_(side),
        points_(side == 2 ? std::vector<double>{0, 1, -1}
                          : std::vector<double>{0, 0.625, -0.625, 1.5, -1.5}) {
    if (side != 2 && side != 4) throw std::runtime_error("a Winograd tile's side is 2 or 4");
  }

  int points() const { return side_ + 2; }

  Expr of_pixels(const Expr& point, const Line& pixel) const {
    std::vector<Expr> rows;
    for (const double each : points_) {
      // Opposite points share their two halves.
      const std::vector<double> weights = vanishing_except(std::fabs(each));
      const Expr even = dot(weights, pixel, 0, 2), odd = dot(weights, pixel, 1, 2);
      rows.push_back(each < 0 ? even - odd : even + odd);
    }
    rows.push_back(dot(vanishing_except(HUGE_VAL), pixel));
    return Halide::mux(point, rows);
  }

  Expr of_taps(const Expr& point, const Line& tap) const {
    std::vector<Expr> rows;
    for (const double each : points_) {
      const double scale = scale_at(each);
      rows.push_back(dot({scale, scale * each, scale * each * each}, tap));
    }
    rows.push_back(tap(2));
    return Halide::mux(point, rows);
  }

  // Undoes of_taps().
  Expr to_taps(const Expr& tap, const Line& point) const {
    const auto middle = static_cast<float>(0.5 / (scale_at(points_[1]) * points_[1]));
    return Halide::mux(tap, {point(0) * static_cast<float>(1 / scale_at(0)),
                             (point(1) - point(2)) * middle, point(side_ + 1)});
  }

  Expr to_outputs(const Expr& output, const Line& product) const {
    std::vector<Expr> rows;
    for (int power = 0; power < side_; ++power) {
      Expr sum = power == 0 ? product(0) : power == side_ - 1 ? product(side_ + 1) : 0.0F;
      for (int at = 1; at < side_; at += 2) {
        sum += static_cast<float>(std::pow(points_[at], power)) *
               (power % 2 == 0 ? product(at) + product(at + 1) : product(at) - product(at + 1));
      }
      rows.push_back(sum);
    }
    return Halide::mux(output, rows);
  }

 private:
  double scale_at(double point) const {
    double scale = 1;
    for (const double other : points_) scale /= other == point ? 1 : point - other;
    return scale;
  }

  // The coefficients, lowest first, of the polynomial whose roots are the other points.
  std::vector<double> vanishing_except(double point) const {
    std::vector<double> result{1};
    for (const double root : points_) {
      if (root == point) continue;
      result.insert(result.begin(), 0);
      for (size_t i = 0; i + 1 < result.size(); ++i) result[i] -= root * result[i + 1];
    }
    return result;
  }

  static Expr dot(const std::vector<double>& weights, const Line& line, int first = 0,
                  int step = 1) {
    Expr sum = 0.0F;
    for (int i = first; i < static_cast<int>(weights.size()); i += step) {
      if (weights[i] != 0) sum += static_cast<float>(weights[i]) * line(i);
    }
    return sum;
  }

  int side_;
  std::vector<double> points_;
};

}  // namespace autokernel::generators
