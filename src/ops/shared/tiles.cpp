#include "src/ops/shared/tiles.h"

namespace autokernel::ops {
namespace {

// A tiled GPU kernel, as its descriptor has it.
struct Family {
  explicit Family(const ak_kernel& kernel)
      : unit(parameter_of(kernel, "kind").text),
        rows(static_cast<int>(parameter_of(kernel, "tile_rows").number)),
        columns(static_cast<int>(parameter_of(kernel, "tile_columns").number)),
        rate(parameter_of(kernel, "rate").number),
        bulk(parameter_of(kernel, "bulk").number != 0),
        one_wave(parameter_of(kernel, "one_wave").number != 0),
        sliced(parameter_of(kernel, "sliced").number != 0),
        deep(parameter_of(kernel, "deep").number != 0) {}

  std::string_view unit;  // Of tensor cores; empty for FMAs.
  int rows;
  int columns;
  double rate;
  bool bulk;      // The copy engine fills its tiles.
  bool one_wave;  // It pays only while no multiprocessor has a second tile.
  bool sliced;    // Split-K.
  bool deep;      // It carries its sums, so they may be of any length.
};

// What temporaries may take beyond the operands' own size, with room for their alignment.
constexpr double kSpareBytes = 31 << 20;

// In microseconds.
constexpr double kLaunchTime = 3;
constexpr double kBytesPerMicrosecond = 4e6;

struct Estimate {
  Choice choice;
  double time;
  double bytes = 0;  // Of temporaries.
};

int64_t deepest_for(const Family& family, const Outline& product) {
  return deepest_plain_sum(!family.unit.empty() || product.bits == 16);
}

// None unless the sum is too deep for one. Then they are short, as far as memory allows.
int64_t slices_for_accuracy(const Family& family, const Outline& product, int64_t tiles) {
  const int64_t deepest = deepest_for(family, product);
  if (product.k <= deepest) return 1;
  const int64_t affordable = product.operand_bytes / (8 * tiles * family.rows * family.columns);
  return std::clamp(affordable, divide_up(product.k, deepest), divide_up(product.k, deepest / 4));
}

Estimate estimate_with(int64_t slices, int64_t tiles, const Family& family, const Outline& product,
                       int64_t units) {
  const bool fma = family.unit.empty();
  const int64_t blocks = divide_up(tiles * slices, units);
  const double area = family.rows * family.columns;
  // Few threads have nothing to hide their waits behind, and nor has a last block that is left over
  // from rounds of three.
  const double idle =
      fma ? 1640 / area + (blocks > 3 && blocks % 3 == 1 && area <= 8192 ? 0.7 : 0) : 0;
  const double rate = family.rate * 1e3 * (!fma && product.bits == 32 ? 0.5 : 1);
  const auto each = static_cast<double>(blocks);
  const int64_t depth = std::max(product.k, family.bulk ? product.padded_k : 0);
  double time = (each + idle) * area * static_cast<double>(divide_up(depth, slices)) / rate +
                each * area / 14e3;
  if (family.one_wave && blocks > 1) time *= 2;
  const double bytes = family.sliced ? 4 * static_cast<double>(tiles * slices) * area : 0;
  if (family.sliced) time += kLaunchTime + 2 * bytes / kBytesPerMicrosecond;
  return {{"", {1, 1, static_cast<int32_t>(slices)}, family.unit == "wgmma"}, time, bytes};
}

// Enough slices for two blocks of FMAs on each multiprocessor, or one of tensor cores. A few more
// may fill the last wave of slow blocks.
Estimate estimate(const Family& family, const Outline& product, int64_t units) {
  constexpr int64_t kMostForBalance = 3, kShallowestSlice = 512;
  const bool fma = family.unit.empty();
  const int64_t tiles =
      divide_up(product.m, family.rows) * divide_up(product.n, family.columns) * product.batches;
  if (!family.sliced) return estimate_with(1, tiles, family, product, units);
  const int64_t most = std::max<int64_t>(product.k / (fma ? 64 : 128), 1);
  int64_t slices = std::max(std::clamp<int64_t>(units * (fma ? 2 : 1) / tiles, 1, most),
                            slices_for_accuracy(family, product, tiles));
  Estimate best = estimate_with(slices, tiles, family, product, units);
  while (fma && ++slices <= std::min(kMostForBalance, product.k / kShallowestSlice)) {
    const Estimate other = estimate_with(slices, tiles, family, product, units);
    if (other.time < best.time && other.bytes <= static_cast<double>(product.operand_bytes))
      best = other;
  }
  return best;
}

}  // namespace

std::vector<Choice> tiled_choices(const Outline& product, const ak_kernel_list& kernels,
                                  std::string_view types, std::string_view factors,
                                  const Planner& planner) {
  // Repacked rows are padded to whole steps of 128 bytes.
  const auto repacked = [&](int64_t rows) {
    return static_cast<double>(product.batches * rows) *
           static_cast<double>(divide_up(product.k * product.bits, 1024) * 128);
  };
  const auto repacking = [&](int64_t rows) {
    return kLaunchTime + 2 * repacked(rows) / kBytesPerMicrosecond;
  };
  const std::string layout =
      concat(product.a_dense_along_k ? "n" : "t", product.b_dense_along_k ? "t" : "n");
  std::vector<Estimate> all;
  for (int i = 0; i < kernels.count; ++i) {
    const ak_kernel& kernel = *kernels.kernels[i];
    if (kernel.backend != planner.backend() || kernel.types != types ||
        base_variant(kernel.variant) != kernel.variant ||
        parameter_of(kernel, "factors").text != factors)
      continue;
    const Family family(kernel);
    if (family.rate == 0 || (!family.unit.empty() && product.bits != 16 && !product.allow_tf32) ||
        (!family.sliced && !family.deep && product.k > deepest_for(family, product)))
      continue;
    Estimate each = estimate(family, product, planner.parallelism());
    each.choice.variant = kernel.variant;
    const std::string_view reads = parameter_of(kernel, "wide").text;
    if (reads.empty()) {
      const bool goes_across =
          product.b_dense_along_k != (parameter_of(kernel, "b_along_k").number != 0);
      each.time *= (goes_across ? 1.35 : 1.08) * (family.sliced ? 1.1 : 1);  // With scalar loads.
    } else if (reads == "nx") {
      each.time += repacking(product.n);
      each.bytes += repacked(product.n);
    } else if (reads == "xx") {
      each.time = each.time * 1.2 + repacking(product.m) + repacking(product.n);
      each.bytes += repacked(product.m + product.n);
    } else if (reads == layout + "x") {
      each.time *= 1.2;  // With scalar stores.
    } else if (reads != layout) {
      continue;
    }
    // It stays on the list, so that whoever names it learns why it cannot run.
    if (!runs_on(kernel, planner.capability())) each.time = HUGE_VAL;
    if (each.bytes <= static_cast<double>(product.operand_bytes) + kSpareBytes) all.push_back(each);
  }
  // A build that has none says why when it is asked for one.
  if (all.empty()) return {{"small"}};
  std::stable_sort(all.begin(), all.end(),
                   [](const Estimate& a, const Estimate& b) { return a.time < b.time; });
  std::vector<Choice> choices;
  choices.reserve(all.size() + 4);
  for (Estimate& each : all) choices.push_back(std::move(each.choice));
  return choices;
}

}  // namespace autokernel::ops
