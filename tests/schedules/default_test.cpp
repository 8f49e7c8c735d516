// The default schedule's kernels against the same formulas with no schedule, on shapes that reach
// each version: short and ragged rows, few long ones, and pixels of a few channels.
#include <sstream>

#include "tests/support/on_target.h"

namespace autokernel::testing {
namespace {

using Extents = std::map<char, int64_t>;
using Draw = Extents (*)(Random&, int round);

Extents rows(Random& random, int round) {
  const auto between = [&](int low, int high) { return random.between(low, high); };
  switch (round % 6) {
    case 0:
      return {{'h', between(1, 9)}, {'w', between(1, 20)}, {'c', between(1, 3)}};
    case 1:
      return {{'h', between(1, 3)}, {'w', between(270000, 300000)}, {'c', 1}};
    case 2:
      return {{'h', between(9000, 20000)}, {'w', between(1, 70)}, {'c', 1}};
    case 3:
      return {{'h', between(130, 200)}, {'w', between(2040, 2200)}, {'c', 1}};
    case 4:
      return {{'h', 4 * between(1, 20)}, {'w', 16 * between(1, 40)}, {'c', between(1, 5)}};
    default:
      return {{'h', between(10, 150)}, {'w', between(20, 300)}, {'c', between(1, 5)}};
  }
}

Extents pixels(Random& random, int round) {
  if (round == 7) return {{'h', random.between(1, 9)}, {'w', random.between(400, 900)}, {'c', 3}};
  if (round == 8 || round == 9)
    return {{'h', random.between(1, 40)}, {'w', 4 * random.between(1, 80)}, {'c', round - 5}};
  return {{'h', random.between(1, round % 2 == 0 ? 9 : 150)},
          {'w', random.between(1, round % 3 == 0 ? 20 : 300)},
          {'c', round % 6 == 5 ? random.between(5, 70) : 1 + round % 6}};
}

Extents matrices(Random& random, int round) {
  const auto extent = [&](int large) { return random.between(1, round % 3 == 0 ? 20 : large); };
  if (round % 6 == 4) return {{'h', random.between(1, 3)}, {'w', 2300}, {'n', 300}, {'c', 2}};
  return {{'h', extent(300)}, {'w', extent(300)}, {'n', extent(150)}, {'c', extent(20)}};
}

Extents planes(Random& random, int round) {
  const auto extent = [&](int large) { return random.between(1, round % 3 == 0 ? 9 : large); };
  return {{'h', extent(20)}, {'w', extent(90)}, {'n', extent(40)}, {'c', extent(30)}};
}

struct Formula {
  const char* op;
  const char* shapes;  // A word for each input. W is twice w, and a digit is itself.
  Draw draw = rows;
};

const Formula kFormulas[] = {{"row_rms_norm", "hw w"},
                             {"row_layer_norm", "hw w w"},
                             {"row_softmax", "hw"},
                             {"gated_gelu", "w w"},
                             {"matvec_i8", "hw w"},
                             {"dense_relu", "hw wn", matrices},
                             {"distances", "hw nw", matrices},
                             {"embed", "nw h", matrices},
                             {"best_class", "hw"},
                             {"column_means", "hw"},
                             {"sharpen_pixels", "hwc", pixels},
                             {"grey", "hwc", pixels},
                             {"corners", "hw"},
                             {"quarter_turn", "hw"},
                             {"equalize", "hw"},
                             {"bilinear", "hw", pixels},
                             {"fir", "hw c", matrices},
                             {"running_sum", "hw"},
                             {"energy", "hw"},
                             {"total", "hw"},
                             {"spread", "hw"},
                             {"darkest", "hw"},
                             {"column_peaks", "hw"},
                             {"column_softmax", "hw"},
                             {"log_sum_exp", "hw"},
                             {"instance_norm", "chw"},
                             {"causal_mean", "hw"},
                             {"positives", "hw"},
                             {"differences", "hw"},
                             {"nibble_matvec", "hw W"},
                             {"matmul_i8", "hw nw", matrices},
                             {"min_plus", "hw wn", matrices},
                             {"cosines", "hw", matrices},
                             {"nearest", "hw nw", matrices},
                             {"attend", "hw", matrices},
                             {"convolve", "chw nc9", planes},
                             {"depthwise", "chw c9", planes},
                             {"max_pool", "chw", planes},
                             {"gaussian", "hw"},
                             {"blur_pixels", "hwc", pixels},
                             {"median", "hw"},
                             {"doubled", "hw", pixels},
                             {"turn_pairs", "chw", planes},
                             {"angles", "w w"},
                             {"to_planes", "hwc", pixels},
                             {"swap_channels", "hw3", pixels},
                             {"magnitudes", "wc", pixels},
                             {"flip_bytes", "hw"},
                             {"gamma_curve", "w"},
                             {"float_bins", "w"},
                             {"segment_sums", "hw h"},
                             {"integral", "hw"},
                             {"later_peak", "hw"},
                             {"smoothed", "hw"}};

// What the self-check is given in place of the op's own samples.
std::vector<Arguments> samples;

ak_status list_samples(ak_sample_sink* sink) {
  for (const Arguments& each : samples) {
    each.with_c_arguments([&](const ak_arguments* arguments) { sink->add(sink, arguments); });
  }
  return AK_OK;
}

// Null if the op does not take such a shape, as one that picks three channels out of two.
std::optional<Arguments> sample_for(const ak_op* op, const char* shapes, Extents extents) {
  extents['W'] = 2 * extents['w'];
  Arguments arguments;
  std::istringstream words(shapes);
  for (std::string word; words >> word;) {
    Shape shape;
    for (const char letter : word)
      shape.push_back(letter <= '9' ? letter - '0' : extents.at(letter));
    arguments.inputs.emplace_back(
        Tensor(nullptr, op->kernels->kernels[0]->buffers[arguments.inputs.size()].dtype, shape));
  }
  if (error_from([&] { arguments.outputs = infer(op, arguments); }).status() != AK_OK) return {};
  return is_empty(arguments.outputs[0]) ? std::nullopt : std::optional(arguments);
}

using DefaultSchedule = OnTarget;

TEST_P(DefaultSchedule, GivesEachFormulasResult) {
  const Registry registry;
  registry.load(FORMULAS_PATH);
  int checked = 0;
  for (const ak_op* built : registry.ops()) {
    SCOPED_TRACE(built->name);
    const auto formula =
        std::find_if(std::begin(kFormulas), std::end(kFormulas),
                     [&](const Formula& each) { return each.op == std::string_view(built->name); });
    ASSERT_NE(formula, std::end(kFormulas));
    // The gate builds only a few for each target.
    const ak_device_info& device = context().device();
    const std::vector<const ak_kernel*> kernels(built->kernels->kernels,
                                                built->kernels->kernels + built->kernels->count);
    if (std::none_of(kernels.begin(), kernels.end(), [&](const ak_kernel* kernel) {
          return kernel->backend == device.backend &&
                 (!on_cpu() || kernel->cpu_level == device.cpu_level);
        })) {
      continue;
    }
    ++checked;
    Random random(50);
    ak_op op = *built;
    op.samples = list_samples;
    samples.clear();
    for (int round = 0; round < 12; ++round) {
      if (auto sample = sample_for(&op, formula->shapes, formula->draw(random, round)))
        samples.push_back(*sample);
    }
    EXPECT_GE(samples.size(), 6);
    EXPECT_EQ(ak_verify(context().get(), &op, nullptr, nullptr), AK_OK) << ak_last_error();
  }
  if (checked == 0) GTEST_SKIP() << "no formula has a kernel for this target";
}

ON_QUANTIZED_TARGETS(DefaultSchedule, true);

}  // namespace
}  // namespace autokernel::testing
