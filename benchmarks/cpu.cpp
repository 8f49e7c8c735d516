// The CPU, beside the peers that the build found.
#include "benchmarks/cpu_peers.h"

// Declared here, because clang-tidy has no omp.h.
extern "C" void omp_set_num_threads(int threads);

namespace autokernel::benchmarks {
namespace {

template <class Vector>
[[gnu::always_inline]] inline void fma_chains(float scale, float* result) {
  Vector chains[12];
  for (int i = 0; i < 12; ++i) chains[i] = Vector{} + scale * static_cast<float>(i);
  for (int step = 0; step < 100000; ++step) {
#pragma GCC unroll 12
    for (Vector& chain : chains) chain = chain * scale + scale;
  }
  for (const Vector& chain : chains) *result += chain[0];
}

#ifdef __x86_64__
[[gnu::target("avx512f")]] void fma_16_lanes(float scale, float* result) {
  fma_chains<float __attribute__((vector_size(64)))>(scale, result);
}
[[gnu::target("avx2,fma")]] void fma_8_lanes(float scale, float* result) {
  fma_chains<float __attribute__((vector_size(32)))>(scale, result);
}
#define EVERY_LEVEL [[gnu::target_clones("avx512f", "avx2", "default")]]
#else
#define EVERY_LEVEL
#endif

// Returns the floating-point operations done.
double fma_loop([[maybe_unused]] ak_cpu_level level) {
  volatile float scale = -0.999F;
  float sum = 0;
  int lanes = 4;
#ifdef __x86_64__
  if (level_includes(level, AK_CPU_AVX2)) lanes = level_includes(level, AK_CPU_AVX512) ? 16 : 8;
  if (lanes > 4) (lanes == 16 ? fma_16_lanes : fma_8_lanes)(scale, &sum);
#endif
  if (lanes == 4) fma_chains<float __attribute__((vector_size(16)))>(scale, &sum);
  scale = sum;
  return 2.0 * 12 * 100000 * lanes;
}

EVERY_LEVEL void add_row(const float* x, const float* y, float* z, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) z[i] = x[i] + y[i];
}

EVERY_LEVEL uint64_t read_words(const uint64_t* words, int64_t count) {
  uint64_t mixed = 0;
#pragma omp simd reduction(^ : mixed)
  for (int64_t i = 0; i < count; ++i) mixed ^= words[i];
  return mixed;
}

// The first result of a row times blocks of 32 weights, which have no zero points.
double first_result(const Data& row, const Data& weights, const Data& scales, int bits) {
  double sum = 0;
  for (int64_t k = 0; k < row.host.shape[1]; ++k) {
    const int byte = weights.on_host<uint8_t>()[k * bits / 8];
    const int weight = bits == 8 ? byte - 128 : (byte >> k % 2 * 4 & 15) - 8;
    sum += double{row.on_host<float>()[k]} * weight * scales.on_host<float>()[k / 32];
  }
  return sum;
}

class Cpu {
 public:
  Cpu(Context context, const Settings& settings)
      : context_(std::move(context)),
        settings_(settings),
        threads_(context_.device().compute_units),
        prefix_(concat("cpu ", ak_cpu_level_name(context_.device().cpu_level), " x", threads_)) {
    omp_set_num_threads(threads_);
    give_peers_threads(threads_);
  }

  void ceilings() const {
    const std::string group = prefix_ + " ceiling";
    if (!wanted(group, "")) return;
    const Data from(context_, AK_U8, {1 << 28}, 1), to(context_, AK_U8, {1 << 28}, 2);
    hold({group, "copy", "GB/s", 1 << 29, {copy(from.device.data, to.device.data, 1 << 28)}});
    const ak_cpu_level level = context_.device().cpu_level;
    const auto on_each_thread = [level] {
#pragma omp parallel
      fma_loop(level);
    };
    hold({group, "f32 FMA", "GFLOP/s", fma_loop(level) * threads_, {{"fma", on_each_thread}}});
  }

  void products() const {
    for (const ProductShape& shape : settings_.products) {
      if (const std::string group = prefix_ + " gemm f32"; wanted(group, shape.name())) {
        Product product(context_, AK_F32, shape);
        product.compete(group, product.arguments(), product_peers(product),
                        settings_.every_variant);
      }
      if (const std::string group = prefix_ + " gemm packed, bias, relu";
          shape.batch == 1 && !shape.transpose_b && wanted(group, shape.name())) {
        Product product(context_, AK_F32, shape, true);
        Arguments arguments = product.arguments();
        const PackedWeights packed(context_, ak_gemm_op(), product.b.device);
        arguments.inputs[1] = packed.tensor();
        product.compete(group, arguments, product_peers(product), settings_.every_variant);
      }
      for (const DLDataType type : {AK_F16, AK_BF16}) {
        const std::string group = concat(prefix_, " gemm ", type_name(type), " vs our f32");
        if (shape.transpose_b || !wanted(group, shape.name())) continue;
        Product narrow(context_, type, shape), wide(context_, AK_F32, shape);
        const Ours ours(context_, ak_gemm_op(), narrow.arguments()),
            single(context_, ak_gemm_op(), wide.arguments());
        narrow.check(ours.contender());
        wide.check(single.contender());
        hold({group,
              shape.name(),
              "GFLOP/s",
              shape.operations(),
              {ours.contender(), single.contender("f32")},
              ours.kernel()});
      }
    }
    compete_with_row_by_row(prefix_, context_);
  }

  // Generating a token: weights far larger than any cache, beside a loop that only reads them.
  void block_rows() const {
    constexpr int64_t kDepth = 4096, kBlocks = kDepth / 32;
    const std::string group = prefix_ + " one row of block matmul vs a plain read";
    for (const int bits : {4, 8}) {
      for (const bool int8 : {false, true}) {
        const std::string name = concat(bits, " bits, ", int8 ? "int8" : "f32");
        if (!wanted(group, name)) continue;
        const int64_t columns = (1 << 20) / bits;
        const Data row(context_, AK_F32, {1, kDepth}, 1),
            weights(context_, AK_U8, {columns, kBlocks, int64_t{4} * bits}, 2),
            scales(context_, AK_F32, {columns, kBlocks}, 3);
        Data result(context_, AK_F32, {1, columns}, 4);
        Arguments arguments{
            {row.device, weights.device, scales.device, {}, {}, {}},
            {result.device},
            {int_attribute("bits", bits), int_attribute("allow_int8", int8 ? 1 : 0)}};
        const PackedWeights packed(context_, ak_block_matmul_op(), arguments);
        packed.replace_weights(arguments);
        const Ours ours(context_, ak_block_matmul_op(), arguments);
        result.fetch_result_of(ours.contender());
        const double error = result.on_host<float>()[0] - first_result(row, weights, scales, bits);
        if (!(std::abs(error) < (int8 ? 0.1 : 1e-3) * (1 << bits))) reject(name, ": wrong result");
        const int64_t bytes = columns * kBlocks * (4 * bits + 4);
        hold({group,
              name,
              "GB/s",
              static_cast<double>(bytes),
              {ours.contender(), read(packed.tensor().data, bytes)},
              ours.kernel()});
      }
    }
  }

  void sums() const {
    for (const bool broadcast : {false, true}) {
      const std::string group = prefix_ + (broadcast ? " broadcast add" : " add");
      for (const int64_t rows : {32, 256, 32768}) {
        const std::string name = concat(rows * 4, " KB");
        if (!wanted(group, name)) continue;
        Sum sum(context_, AK_F32, rows, 1024, broadcast);
        const auto* x = static_cast<const float*>(sum.x.device.data);
        const auto* y = static_cast<const float*>(sum.y.device.data);
        auto* z = static_cast<float*>(sum.z.device.data);
        const auto loop = [=] {
#pragma omp parallel for
          for (int64_t row = 0; row < rows; ++row)
            add_row(x + row * 1024, y + (broadcast ? 0 : row * 1024), z + row * 1024, 1024);
        };
        sum.compete(group, name, {"loop", loop}, true);
      }
    }
  }

  void pictures() const {
    for (const ImageShape& shape : settings_.images) {
      std::optional<Picture> picture;
      for (const Picture::Work work : Picture::kAll) {
        const std::string group = concat(prefix_, " ", Picture::op(work)->name);
        if (!wanted(group, shape.name())) continue;
        if (!picture) picture.emplace(context_, shape);
        std::vector<Contender> peers = picture_peers(*picture, work);
        peers.push_back(
            copy(picture->input.device.data, picture->output.device.data, picture->bytes()));
        peers.back().is_ceiling = true;
        picture->compete(group, work, peers);
      }
    }
  }

  void overhead() const {
    const std::string group = prefix_ + " prepared call";
    if (!wanted(group, "")) return;
    const Sum sum(context_, AK_F32, 1, 16);
    const Ours ours(context_, ak_add_op(), {{sum.x.device, sum.y.device}, {sum.z.device}});
    hold({group, "add 16", "ns", 1, {ours.contender()}, ours.kernel()});
  }

 private:
  Contender read(const void* from, int64_t bytes) const {
    const int64_t share = bytes / 8 / threads_;
    return {"read", [=] {
#pragma omp parallel for
              for (int64_t thread = 0; thread < threads_; ++thread) {
                [[maybe_unused]] const volatile uint64_t kept =
                    read_words(static_cast<const uint64_t*>(from) + thread * share, share);
              }
            }};
  }

  Contender copy(const void* from, void* to, int64_t bytes) const {
    const int64_t share = (bytes + threads_ - 1) / threads_;
    return {"copy", [=] {
#pragma omp parallel for
              for (int64_t start = 0; start < bytes; start += share) {
                std::memcpy(static_cast<char*>(to) + start, static_cast<const char*>(from) + start,
                            std::min(share, bytes - start));
              }
            }};
  }

  Context context_;
  const Settings& settings_;
  int threads_;
  std::string prefix_;
};

}  // namespace

void run_benchmarks(const Settings& settings) {
  note("device", Context(ContextOptions(AK_BACKEND_CPU)).device().name);
  note_peers();
  for (const int threads : settings.threads) {
    ContextOptions options(AK_BACKEND_CPU);
    options.threads = threads;
    const Cpu cpu(Context{options}, settings);
    cpu.ceilings();
    cpu.products();
    cpu.block_rows();
    cpu.sums();
    cpu.pictures();
    cpu.overhead();
  }
}

}  // namespace autokernel::benchmarks
