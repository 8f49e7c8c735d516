// Which of the CPU's kernels suit a product, and how its threads share the work.
#include "src/ops/gemm/problem.h"
#include "src/ops/gemm/variants.h"

namespace autokernel::ops::gemm {
namespace {

constexpr int64_t kTileColumns = contract::kTileColumns;
constexpr int64_t kTileRows = contract::kTileRows;

constexpr int64_t kMostUnpackedRows = 12;
constexpr int64_t kShallowestSlice = 128;

struct Estimate {
  Cut cut;
  double time = HUGE_VAL;  // In multiply-adds of one thread.
};

// The more threads there are, the likelier it is that one is slow, and finer tasks make up for it.
int64_t tasks_for(const Outline& product, int64_t threads) {
  const double work =
      static_cast<double>(product.m * product.n * product.batches) * static_cast<double>(product.k);
  return threads * (work >= 1e9 ? 4 : threads > 4 && work >= 2e8 ? 2 : 1);
}

// The cut of C with which the busiest thread finishes first. The kernel makes its own blocks.
Estimate best_cut(const Outline& product, int64_t threads, int64_t slices) {
  const int64_t m = product.m, n = product.n, copies = product.batches * slices;
  const int64_t multiple = m <= kFewRows && !product.packed ? 16 : kTileColumns;
  const int64_t depth = product.k / slices + 1;
  const int64_t wanted = tasks_for(product, threads);
  Estimate best;
  for (int64_t columns = 1; columns <= std::min(wanted, divide_up(n, multiple)); ++columns) {
    const int64_t rows =
        m <= kFewRows ? 1 : std::min(divide_up(wanted, columns * copies), divide_up(m, kTileRows));
    const int64_t height = std::min(m, divide_up(m, rows * kTileRows) * kTileRows);
    const int64_t width = std::min(n, divide_up(n, columns * multiple) * multiple);
    const int64_t each = divide_up(divide_up(m, height) * divide_up(n, width) * copies, threads);
    // Fetching an element costs as much as this many multiply-adds, and more from a short run.
    const bool in_runs = width < n && !product.packed && !product.b_dense_along_k;
    const double fetch_b =
        (product.packed ? 12 : 24) * (in_runs ? 1 + 128.0 / static_cast<double>(width) : 1);
    const double time = static_cast<double>(each) * static_cast<double>(depth) *
                        ((static_cast<double>(height) + fetch_b) * static_cast<double>(width) +
                         16 * static_cast<double>(height));
    if (time < best.time) {
      best = {
          {static_cast<int32_t>(rows), static_cast<int32_t>(columns), static_cast<int32_t>(slices)},
          time};
    }
  }
  return best;
}

// Slices of K read nothing twice, but each has sums to store and to add up, in a second pass.
Estimate best_sliced_cut(const Outline& product, int64_t threads) {
  const auto sums = static_cast<double>(product.m * product.n * product.batches);
  Estimate best;
  for (int64_t slices = 2;
       slices <= std::min(tasks_for(product, threads), product.k / kShallowestSlice); ++slices) {
    const double all = sums * static_cast<double>(slices);
    if (product.k % slices != 0 || 4 * all > static_cast<double>(product.operand_bytes)) continue;
    Estimate each = best_cut(product, threads, slices);
    each.time += 60 * all / static_cast<double>(threads) + 150e3;
    if (each.time < best.time) best = each;
  }
  return best;
}

}  // namespace

int64_t columns_apart(const Outline& product) {
  const int64_t rest = product.n % (int64_t{2} * kPanelWidth);
  // It takes a second pass over A and C, which short sums do not repay.
  const bool pays = product.m > 64 && product.k >= 32 && product.n > kPanelWidth && product.n < 256;
  return product.packed && pays && rest <= kPanelWidth ? rest : 0;
}

std::vector<Choice> cpu_choices(const Outline& product, int32_t threads) {
  const Estimate whole = threads > 1 ? best_cut(product, threads, 1) : Estimate{{}, 0};
  const Estimate sliced =
      threads > 1 && !product.packed ? best_sliced_cut(product, threads) : Estimate{};
  std::vector<Choice> first;
  std::vector<Choice> last;
  const auto offer = [&](const char* variant, bool suits, const Cut& cut) {
    (suits ? first : last).push_back({variant, cut});
  };
  const int64_t m = product.m;
  if (product.packed) {
    offer("row_packed", m == 1, whole.cut);
    offer("thin_packed", m > kFewRows && product.n <= kPanelWidth, whole.cut);
    // With few rows, reading the weights takes the time, and one strip reads them steadily.
    offer("tall_packed", m > kTileRows && (m <= kFewRows || product.n <= kPanelWidth), whole.cut);
    offer("narrow_packed", suits_narrow_tiles(product.n), whole.cut);
    offer("direct_packed", true, whole.cut);
    offer("blocked_packed", true, whole.cut);
  } else {
    const bool by_dots = product.b_dense_along_k && (m == 1 || (m <= kFewRows && product.k >= 256));
    const bool slicing_pays = sliced.time < 0.9 * whole.time && !by_dots;
    if (sliced.cut.slices > 1 || 4 * m * product.n * product.batches <= 1 << 20) {
      // With nothing to gain, two slices serve whoever names these variants.
      const Cut halves{whole.cut.rows, whole.cut.columns, product.k % 2 == 0 ? 2 : 1};
      const Cut cut = sliced.cut.slices > 1 ? sliced.cut : halves;
      offer("sliced8", slicing_pays && m > 4 && m <= kMostUnpackedRows, cut);
      offer("sliced", slicing_pays && m > 4, cut);
    }
    if (m <= kMostVectorRows) {
      offer("dots", by_dots && m == 1, whole.cut);
      offer("columns", !by_dots && m == 1, whole.cut);
      offer("dots8", by_dots && product.a_dense_along_k, whole.cut);
    }
    offer("thin", m > kFewRows && product.n <= kPanelWidth, whole.cut);
    offer("narrow", m > kFewRows && suits_narrow_tiles(product.n), whole.cut);
    // Packing B pays only if B is read many times, and is too large for the first-level cache.
    offer("unpacked", product.n * product.k <= 4096, whole.cut);
    offer("unpacked8", m <= kMostUnpackedRows, whole.cut);
    offer("direct", true, whole.cut);
    offer("blocked", true, whole.cut);
  }
  first.insert(first.end(), last.begin(), last.end());
  return first;
}

}  // namespace autokernel::ops::gemm
