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
  bool deep = false;  // It carries its sums, so they may be of any length.
};

constexpr Family kFamilies[] = {{"huge", Unit::kFma, 128, 128, 190},
                                {"large", Unit::kFma, 64, 128, 175},
                                {"medium", Unit::kFma, 64, 64, 145},
                                {"small", Unit::kFma, 32, 32, 105},
                                {"sliced", Unit::kFma, 64, 128, 175, true},
                                {"deep", Unit::kFma, 32, 32, 90, false, true},
                                {"mma_huge", Unit::kMma, 128, 256, 1500},
                                {"mma_large", Unit::kMma, 128, 128, 1400},
                                {"mma_small", Unit::kMma, 64, 64, 1050},
                                {"wgmma_large", Unit::kWgmma, 128, 128, 2700},
                                {"wgmma_medium", Unit::kWgmma, 64, 128, 1750},
                                {"wgmma_small", Unit::kWgmma, 64, 64, 1400},
                                {"wgmma_sliced", Unit::kWgmma, 64, 128, 1750, true}};

// What temporaries may take beyond the operands' own size, with room for their alignment.
constexpr double kSpareBytes = 31 << 20;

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
  double bytes = 0;  // Of temporaries.
};

int64_t deepest_for(const Family& family, const Outline& product) {
  return deepest_plain_sum(family.unit != Unit::kFma || product.bits == 16);
}

// None unless the sum is too deep for one. Then they are short, as far as memory allows.
int64_t slices_for_accuracy(const Family& family, const Outline& product, int64_t tiles) {
  const int64_t deepest = deepest_for(family, product);
  if (product.k <= deepest) return 1;
  const int64_t affordable = product.operand_bytes / (8 * tiles * family.rows * family.columns);
  return std::clamp(affordable, divide_up(product.k, deepest), divide_up(product.k, deepest / 4));
}

// Enough slices for two blocks of FMAs on each multiprocessor, or one of tensor cores.
Estimate estimate(const Family& family, const Outline& product, int64_t units) {
  const bool fma = family.unit == Unit::kFma;
  const int64_t tiles =
      divide_up(product.m, family.rows) * divide_up(product.n, family.columns) * product.batches;
  const int64_t most = std::max<int64_t>(product.k / (fma ? 64 : 128), 1);
  const int64_t slices = family.sliced
                             ? std::max(std::clamp<int64_t>(units * (fma ? 2 : 1) / tiles, 1, most),
                                        slices_for_accuracy(family, product, tiles))
                             : 1;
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
  const double bytes = family.sliced ? 4 * static_cast<double>(tiles * slices) * area : 0;
  if (family.sliced) time += kLaunchTime + 2 * bytes / kBytesPerMicrosecond;
  return {{family.name, {1, 1, static_cast<int32_t>(slices)}}, time, bytes};
}

// Slices spread a large B over the whole device. For one row they pay only with asynchronous
// copies, or where a small work-group would have to walk down all of B's columns.
bool prefers_tiles(const Outline& product, const Choice& best, bool is_cuda) {
  const bool copies_asynchronously = best.variant.rfind("wgmma", 0) == 0 && product.bits == 16 &&
                                     product.k % 8 == 0 && product.n % 8 == 0;
  const bool has_work = product.m > 4 || (!is_cuda && !product.b_dense_along_k);
  return product.n * product.k >= 1 << 20 &&
         (copies_asynchronously || (has_work && (best.cut.slices > 1 || product.allow_tf32)));
}

}  // namespace

std::vector<Choice> tiled_choices(const Outline& product, const Planner& planner) {
  // Repacked rows are padded to whole steps of 128 bytes.
  const auto repacked = [&](int64_t rows) {
    return static_cast<double>(product.batches * rows) *
           static_cast<double>(divide_up(product.k * product.bits, 1024) * 128);
  };
  const auto repacking = [&](int64_t rows) {
    return kLaunchTime + 2 * repacked(rows) / kBytesPerMicrosecond;
  };
  const std::string layout =
      concat(product.a_dense_along_k ? "_n" : "_t", product.b_dense_along_k ? "t" : "n");
  std::vector<Estimate> all;
  for (const Family& family : kFamilies) {
    if (!is_allowed(family, product, planner)) continue;
    if (!family.sliced && !family.deep && product.k > deepest_for(family, product)) continue;
    Estimate plain = estimate(family, product, planner.parallelism());
    // It stays on the list, so that whoever names it learns why it cannot run.
    if (!device_has(family.unit, planner)) plain.time = HUGE_VAL;
    const auto offer = [&](const std::string& suffix, double time, double bytes = 0) {
      if (plain.bytes + bytes > static_cast<double>(product.operand_bytes) + kSpareBytes) return;
      all.push_back({{family.name + suffix, plain.choice.cut}, time});
    };
    offer(layout, plain.time);
    if (family.unit == Unit::kFma) {
      offer("", plain.time * (product.b_dense_along_k ? 1.35 : 1.08));  // With scalar loads.
    } else {
      offer("_nx", plain.time + repacking(product.n), repacked(product.n));
      offer("_xx", plain.time * 1.2 + repacking(product.m) + repacking(product.n),
            repacked(product.m + product.n));
    }
  }
  std::stable_sort(all.begin(), all.end(),
                   [](const Estimate& a, const Estimate& b) { return a.time < b.time; });
  std::vector<Choice> choices;
  choices.reserve(all.size() + 4);
  for (Estimate& each : all) choices.push_back(std::move(each.choice));
  return choices;
}

std::vector<Choice> choices_for(const Outline& product, const Planner& planner, int32_t threads) {
  if (planner.on_cpu()) return cpu_choices(product, threads);
  std::vector<Choice> choices = tiled_choices(product, planner);
  if (product.m > kMostVectorRows) return choices;
  const bool tiles_first = prefers_tiles(product, choices[0], planner.capability() > 0);
  const auto offer = [&](const char* suffix, bool suits) {
    const Choice dots{concat("dots", suffix)}, columns{concat("columns", suffix)};
    choices.insert(
        suits && !tiles_first ? choices.begin() : choices.end(),
        {product.b_dense_along_k ? dots : columns, product.b_dense_along_k ? columns : dots});
  };
  offer("8", product.m <= kFewRows && product.k >= 128);
  offer("", product.m == 1);
  return choices;
}

void classify(const Outline& product, Planner& planner, int32_t threads) {
  std::string kind = product.a_dense_along_k ? "n" : "t";
  kind += product.packed ? "p" : product.b_dense_along_k ? "t" : "n";
  if (planner.on_cpu()) {
    // Many threads share caches and memory, and gain from slices, as a few do not.
    if (threads > 4) kind += " threaded";
  } else {
    if (product.allow_tf32 && product.bits == 32) kind += " tf32";
    if (product.n % 8 != 0 || product.k % 8 != 0) kind += " ragged";
  }
  // Past this size, the same kernels stay the best.
  constexpr int64_t largest = 4096;
  const int64_t sizes[] = {std::min(product.m, largest), std::min(product.n, largest),
                           std::min(product.k, largest), std::min(product.batches, largest)};
  planner.classify(kind, sizes, product.batches > 1 ? 4 : 3);
}

}  // namespace autokernel::ops::gemm
