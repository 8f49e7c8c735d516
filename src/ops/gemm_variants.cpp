#include "src/ops/gemm_variants.h"

namespace autokernel::ops::gemm {
namespace {

enum class Unit : uint8_t { kFma, kMma, kWgmma };

// A family of tiled GPU variants, as cmake/BuiltinOps.cmake builds them.
struct Family {
  const char* name;
  Unit unit;
  int rows;
  int columns;
  double rate;  // Multiply-adds a microsecond on one of an H200's multiprocessors, in thousands.
  bool sliced = false;
};

constexpr Family kFamilies[] = {{"huge", Unit::kFma, 128, 256, 166},
                                {"large", Unit::kFma, 64, 128, 175},
                                {"medium", Unit::kFma, 64, 64, 145},
                                {"small", Unit::kFma, 32, 32, 105},
                                {"sliced", Unit::kFma, 64, 128, 175, true},
                                {"mma_large", Unit::kMma, 128, 128, 1400},
                                {"mma_small", Unit::kMma, 64, 64, 1050},
                                {"wgmma_large", Unit::kWgmma, 128, 256, 2350},
                                {"wgmma_medium", Unit::kWgmma, 64, 128, 1750},
                                {"wgmma_small", Unit::kWgmma, 64, 64, 1400},
                                {"wgmma_sliced", Unit::kWgmma, 64, 128, 1750, true}};

// In microseconds.
constexpr double kLaunchTime = 3;
constexpr double kBytesPerMicrosecond = 4e6;

bool is_allowed(const Family& family, const Outline& product, const Planner& planner) {
  return family.unit == Unit::kFma ||
         (planner.capability() > 0 && (product.bits == 16 || product.allow_tf32));
}

bool device_has(Unit unit, const Planner& planner) {
  return unit == Unit::kFma ||
         (unit == Unit::kMma ? planner.capability() >= 80 : planner.capability() == 90);
}

struct Estimate {
  Choice choice;
  double time;
};

// Enough slices for two blocks of FMAs on each multiprocessor, or one of tensor cores.
Estimate estimate(const Family& family, const Outline& product, int64_t units) {
  const bool fma = family.unit == Unit::kFma;
  const int64_t tiles =
      divide_up(product.m, family.rows) * divide_up(product.n, family.columns) * product.batches;
  const int64_t most = std::max<int64_t>(product.k / (fma ? 64 : 128), 1);
  const int64_t slices =
      family.sliced ? std::clamp<int64_t>(units * (fma ? 2 : 1) / tiles, 1, most) : 1;
  const int64_t blocks = divide_up(tiles * slices, units);
  const double area = family.rows * family.columns;
  // Few threads have nothing to hide their waits behind, and nor has a last block that is left over
  // from rounds of three.
  const double idle =
      fma ? 1640 / area + (blocks > 3 && blocks % 3 == 1 && area <= 8192 ? 0.7 : 0) : 0;
  const double rate = family.rate * 1e3 * (!fma && product.bits == 32 ? 0.5 : 1);
  const auto each = static_cast<double>(blocks);
  double time = (each + idle) * area * static_cast<double>(divide_up(product.k, slices)) / rate +
                each * area / 14e3;
  if (family.sliced) {
    time += kLaunchTime + 8.0 * static_cast<double>(tiles * slices) * area / kBytesPerMicrosecond;
  }
  return {{family.name, static_cast<int32_t>(slices)}, time};
}

std::vector<Choice> tiled_choices(const Outline& product, const Planner& planner) {
  const auto repacking = [&](int64_t extent) {
    return kLaunchTime + static_cast<double>(product.batches * extent * product.k) * product.bits /
                             4 / kBytesPerMicrosecond;
  };
  const std::string layout =
      concat(product.a_dense_along_k ? "_n" : "_t", product.b_dense_along_k ? "t" : "n");
  std::vector<Estimate> all;
  for (const Family& family : kFamilies) {
    if (!is_allowed(family, product, planner)) continue;
    Estimate plain = estimate(family, product, planner.parallelism());
    // It stays on the list, so that whoever names it learns why it cannot run.
    if (!device_has(family.unit, planner)) plain.time = HUGE_VAL;
    const auto offer = [&](const std::string& suffix, double time) {
      all.push_back({{family.name + suffix, plain.choice.slices}, time});
    };
    offer(layout, plain.time);
    if (family.unit == Unit::kFma) {
      offer("", plain.time * (product.b_dense_along_k ? 1.35 : 1.08));  // With scalar loads.
    } else {
      offer("_nx", plain.time + repacking(product.n));
      offer("_xx", plain.time * 1.2 + repacking(product.m) + repacking(product.n));
    }
  }
  std::stable_sort(all.begin(), all.end(),
                   [](const Estimate& a, const Estimate& b) { return a.time < b.time; });
  std::vector<Choice> choices;
  choices.reserve(all.size() + 4);
  for (Estimate& each : all) choices.push_back(std::move(each.choice));
  return choices;
}

}  // namespace

std::vector<Choice> choices_for(const Outline& product, const Planner& planner) {
  if (product.packed && product.m == 1)
    return {{"row_packed"}, {"shallow_packed"}, {"blocked_packed"}};
  if (product.packed) return {{"shallow_packed"}, {"blocked_packed"}, {"row_packed"}};
  std::vector<Choice> choices{{"shallow"}, {"blocked"}};
  const auto offer = [&](const char* suffix, bool first) {
    const Choice dots{concat("dots", suffix)}, columns{concat("columns", suffix)};
    choices.insert(
        first ? choices.begin() : choices.end(),
        {product.b_dense_along_k ? dots : columns, product.b_dense_along_k ? columns : dots});
  };
  bool prefers_tiles = false;
  if (!planner.on_cpu()) {
    choices = tiled_choices(product, planner);
    // Slices spread a large B over the whole device. For one row, only asynchronous copies are
    // cheap enough to gain from that.
    const bool copies_asynchronously = choices[0].variant.rfind("wgmma", 0) == 0 &&
                                       product.bits == 16 && product.k % 8 == 0 &&
                                       product.n % 8 == 0;
    prefers_tiles =
        product.n * product.k >= 1 << 20 &&
        (copies_asynchronously || (product.m > 4 && (choices[0].slices > 1 || product.allow_tf32)));
    offer("8", !prefers_tiles && product.m <= 16 && product.k >= 128);
  }
  offer("", !prefers_tiles && product.m == 1);
  return choices;
}

}  // namespace autokernel::ops::gemm
