// Ops in which the order along an axis matters: running results, sorting and scattering.
#include <numeric>

#include "tests/ops/layer_test.h"

namespace autokernel::testing {
namespace {

class Orders : public LayerTest {
 protected:
  // Sets the axis too.
  Shape any_rows() {
    Shape shape(random_.between(1, 5));
    for (int64_t& extent : shape) extent = random_.between(1, 4);
    axis_ = static_cast<int>(random_.between(0, static_cast<int64_t>(shape.size()) - 1));
    shape[axis_] = random_.pick({1, 2, 7, 33, 70, 130});
    return shape;
  }

  Operand whole_numbers(DLDataType type, const Shape& shape, int64_t least, int64_t most) {
    return blank(type, shape).fill([&] { return random_.between(least, most); });
  }

  Index moved(Index at, int64_t place) const {
    at[axis_] = place;
    return at;
  }

  int axis_ = 0;
};

TEST_P(Orders, AScanGivesEachPrefixItsResult) {
  repeat(40, [&] {
    const Shape shape = any_rows();
    const DLDataType type = random_.pick({AK_F32, AK_I32, AK_I64});
    const std::string name = is_real(type) ? random_.pick({"sum", "product"})
                                           : random_.pick({"sum", "product", "max", "min"});
    const int64_t most = type.bits == 64 ? int64_t{1} << 37 : 1000;
    const Operand x =
        name != "product" ? whole_numbers(type, shape, -most, most) : blank(type, shape).fill([&] {
          return random_.one_in(20) ? 2 : random_.pick({-1, 1});
        });
    check_call({ak_scan_op(),
                {x},
                blank(type, shape),
                {function_named(name.c_str()), int_attribute("axis", axis_)}},
               [&](const Index& at) {
                 double result = x.at(moved(at, 0));
                 for (int64_t i = 1; i <= at[axis_]; ++i) {
                   const double next = x.at(moved(at, i));
                   result = name == "sum"       ? result + next
                            : name == "product" ? result * next
                            : name == "max"     ? std::max(result, next)
                                                : std::min(result, next);
                 }
                 return Expected{result};
               });
  });
  expect_every_kernel_ran(ak_scan_op());
}

TEST_P(Orders, ASortIsStableAndPutsNanAboveAll) {
  repeat(40, [&] {
    Shape shape = any_rows();
    const DLDataType type = random_.pick({AK_F32, AK_F32, AK_I32, AK_I64, dtype_of<uint32_t>()});
    const Operand x = blank(type, shape).fill([&]() -> double {
      const auto small = static_cast<double>(random_.between(type.code == kDLUInt ? 0 : -9, 9));
      if (!random_.one_in(5)) return small;
      return is_real(type) ? random_.pick<double>({NAN, HUGE_VAL, -HUGE_VAL})
                           : small * (type.bits == 64 ? 0x1p33 : 2e8);
    });
    const bool descends = random_.one_in(2);
    Shape order(shape[axis_]);
    shape[axis_] = random_.one_in(3) ? 1 : random_.between(1, shape[axis_]);
    check_call({ak_arg_sort_op(),
                {x},
                blank(AK_I32, shape),
                {int_attribute("axis", axis_), int_attribute("count", shape[axis_]),
                 int_attribute("descending", descends ? 1 : 0)}},
               [&](const Index& at) {
                 std::vector<double> row(order.size());
                 for (size_t i = 0; i < row.size(); ++i)
                   row[i] = x.at(moved(at, static_cast<int64_t>(i)));
                 std::iota(order.begin(), order.end(), 0);
                 std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
                   const double low = row[descends ? b : a], high = row[descends ? a : b];
                   return low < high || (std::isnan(high) && !std::isnan(low));
                 });
                 return Expected{static_cast<double>(order[at[axis_]])};
               });
  });
  expect_every_kernel_ran(ak_arg_sort_op());
}

TEST_P(Orders, AScatterTakesEqualIndicesInOrderAndLeavesTheRest) {
  repeat(40, [&] {
    const Shape shape = any_rows();
    Shape whole = shape;
    const int64_t extent = whole[axis_] = random_.between(1, 40);
    const DLDataType type = random_.pick({AK_U8, AK_F16, AK_F32, AK_F32, AK_I64});
    const std::string name = same_type(type, AK_F32)
                                 ? random_.pick({"replace", "add", "maximum", "minimum"})
                                 : "replace";
    const Operand updates = whole_numbers(type, shape, 1, 99),
                  output = whole_numbers(type, whole, 1, 99);
    const Operand indices =
        whole_numbers(random_.pick({AK_I32, AK_I64}), narrowed(shape), -extent, extent - 1);
    check_call({ak_scatter_op(),
                {updates, indices},
                output,
                {int_attribute("extent", extent), int_attribute("axis", axis_),
                 function_named(name.c_str())}},
               [&](const Index& at) {
                 double result = output.at(at);
                 for (int64_t i = 0; i < shape[axis_]; ++i) {
                   const auto index =
                       static_cast<int64_t>(broadcast_at(indices, moved(at, i), updates.view.rank));
                   if ((index + extent) % extent != at[axis_]) continue;
                   const double given = updates.at(moved(at, i));
                   result = name == "replace"   ? given
                            : name == "add"     ? result + given
                            : name == "maximum" ? std::max(result, given)
                                                : std::min(result, given);
                 }
                 return Expected{result};
               });
  });
}

TEST_P(Orders, AGatherOfElementsHasAnIndexForEach) {
  repeat(20, [&] {
    Shape shape = any_rows();
    const int64_t extent = shape[axis_];
    const DLDataType type = random_.pick({AK_U8, AK_F32, AK_I64});
    const Operand data = whole_numbers(type, shape, 0, 255);
    shape[axis_] = random_.between(1, 20);
    const Operand indices = whole_numbers(AK_I64, shape, -extent, extent - 1);
    check_call({ak_gather_op(),
                {data, indices},
                blank(type, shape),
                {int_attribute("axis", axis_), int_attribute("elements", 1)}},
               [&](const Index& at) {
                 return Expected{
                     data.at(moved(at, (static_cast<int64_t>(indices.at(at)) + extent) % extent))};
               });
  });
}

ON_EVERY_TARGET(Orders);

}  // namespace
}  // namespace autokernel::testing
