#include "src/ops/gemm/variants.h"

#include "schemas/gemm.h"

namespace autokernel::ops::gemm {
namespace {

// Elements of B. With fewer, a launch takes much of the time.
constexpr int64_t kLargeWeights = 1 << 20;

// On CUDA, few rows are then done sooner than tiles could share their sums out.
bool is_small_work(const Outline& product) {
  const double work =
      static_cast<double>(product.m * product.n) * static_cast<double>(product.k * product.batches);
  return product.m <= kFewRows && product.k >= 128 &&
         work <= (product.b_dense_along_k ? 4.0 : 8.0) * kLargeWeights;
}

// Split-K spreads B over the whole device. For one row it pays only with asynchronous copies, or
// where a small work-group would have to walk down all of a large B's columns.
bool prefers_tiles(const Outline& product, const Choice& best, bool is_cuda) {
  const bool is_large = product.n * product.k >= kLargeWeights;
  const bool is_shared_out = best.cut.slices > 1 || (is_large && product.allow_tf32);
  if (!is_cuda) return is_large && is_shared_out && (product.m > 4 || !product.b_dense_along_k);
  const bool has_vectors =
      product.bits == 16 && product.k % 8 == 0 && (product.b_dense_along_k || product.n % 8 == 0);
  if (has_vectors && best.uses_wgmma && is_large) return true;
  if (has_vectors && best.variant.find("mma") != std::string::npos && product.batches == 1 &&
      (product.m > 1 || !is_large))
    return true;
  return product.m > 1 && (is_shared_out || product.batches == 1) && !is_small_work(product);
}

// Each result takes a warp or more, which pays while they are few beside their depth.
bool prefers_wide_dots(const Outline& product) {
  const int64_t results = product.m * product.n * product.batches;
  if (product.k < 256 || (product.k > 4096 && results < 256)) return false;
  return product.m == 1 || (results <= 3 * product.k && product.n * product.k <= 4 * kLargeWeights);
}

}  // namespace

std::vector<Choice> choices_for(const Outline& product, std::string_view types,
                                const Planner& planner, int32_t threads) {
  if (planner.on_cpu()) return cpu_choices(product, threads);
  std::vector<Choice> choices = tiled_choices(product, ak_gemm_kernels, types, "", planner);
  if (planner.backend() == AK_BACKEND_OPENCL && product.k <= deepest_plain_sum()) {
    const bool suits = !planner.on_gpu() && (product.m > 1 || !product.b_dense_along_k);
    choices.insert(suits ? choices.begin() : choices.end(), {"items"});
  }
  // Two rows of tiles would read B twice, and large weights then fall out of Hopper's cache.
  const int64_t tall_tiles = divide_up(product.n, 64) * product.batches;
  if (product.bits == 16 && product.m <= 128 && product.k > 0 &&
      product.k <= deepest_plain_sum(true) && tall_tiles <= planner.parallelism()) {
    const auto slices = static_cast<int32_t>(
        std::clamp<int64_t>(product.k / 512, 1, planner.parallelism() / tall_tiles));
    const bool suits = product.m > 64 && product.n * product.k >= (slices > 2 ? 12 : 32) << 20;
    choices.insert(suits ? choices.begin() : choices.end(),
                   {"wgmma_tall_sliced_nt", {1, 1, slices}, true});
  }
  if (product.m > kMostVectorRows) return choices;
  const bool tiles_first =
      choices[0].variant == "items" || prefers_tiles(product, choices[0], planner.capability() > 0);
  const auto offer = [&](const char* suffix, bool suits) {
    const Choice dots{concat("dots", suffix)}, columns{concat("columns", suffix)};
    choices.insert(
        suits && !tiles_first ? choices.begin() : choices.end(),
        {product.b_dense_along_k ? dots : columns, product.b_dense_along_k ? columns : dots});
  };
  // On CUDA, a block for each row is quicker than one read of B for eight.
  const bool has_few_rows = product.m <= kFewRows && product.k >= 128;
  offer("8", has_few_rows);
  offer("", product.m == 1 || (planner.capability() > 0 && has_few_rows));
  // Past that depth, a thread's share would be a long sum.
  if (product.k <= 65536)
    choices.insert(prefers_wide_dots(product) ? choices.begin() : choices.end(), {"wide_dots"});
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
