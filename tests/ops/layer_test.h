#pragma once

#include "autokernel/layers.hpp"
#include "tests/support/references.h"
#include "tests/support/shapes.h"

namespace autokernel::testing {

constexpr double kUnit = 0x1p-24;
constexpr double kTiny = 0x1p-126;

class LayerTest : public OnTarget {
 protected:
  Operand blank(DLDataType type, const Shape& shape) {
    return {type, shape, random_.one_in(3) ? any_layout(random_) : layout_, random_};
  }

  Operand filled(const Shape& shape, DLDataType type = AK_F32) {
    return blank(type, shape).fill(random_);
  }

  Operand listed(const std::vector<double>& values, const Shape& shape, DLDataType type = AK_F32) {
    auto next = values.begin();
    return Operand(type, shape, Layout::kDense, random_).fill([&] { return *next++; });
  }

  // Runs `round` some times. In each, most operands share a layout.
  void repeat(int rounds, const std::function<void()>& round) {
    for (int i = 0; i < rounds && !HasFailure(); ++i) {
      layout_ = any_layout(random_);
      round();
    }
  }

  // Against the op's own reference, which is plain loops in f64.
  void check_by_reference(const Call& call) {
    const Tensor dense(nullptr, AK_F32, shape_of(call.output.view));
    struct Exact {
      const ak_op* op;
      std::vector<double> values, bounds;
    } exact{call.op, std::vector<double>(element_count(dense)),
            std::vector<double>(element_count(dense))};
    Arguments arguments{{}, {call.output.view}, call.attributes};
    for (const auto& input : call.inputs)
      arguments.inputs.push_back(input ? std::optional(input->view) : std::nullopt);
    const auto fill = [](const ak_op_call* given, void* user) {
      auto& own = *static_cast<Exact*>(user);
      return own.op->reference(given, 0, own.values.data(), own.bounds.data());
    };
    autokernel::check(arguments.with_c_arguments(
        [&](auto* c) { return ak_visit_call(call.op, c, fill, &exact); }));
    check_call(call, [&](const Index& at) {
      return Expected{exact.values[offset_of(dense, at)], exact.bounds[offset_of(dense, at)]};
    });
  }

  // A shape that broadcasts to `shape`.
  Shape narrowed(const Shape& shape) {
    Shape smaller(shape.begin() + random_.between(0, shape.empty() ? 0 : 1), shape.end());
    for (int64_t& extent : smaller) extent = random_.one_in(4) ? 1 : extent;
    return smaller;
  }

  Random random_{21};
  Layout layout_ = Layout::kDense;
};

inline ak_attribute function_named(const char* name) { return string_attribute("function", name); }

}  // namespace autokernel::testing
