// CUDA, beside cuBLAS, NPP and a device copy.
#include <cublas_v2.h>
#include <cuda_runtime.h>
#ifdef WITH_NPP
#include <npp.h>
#endif

#include "benchmarks/cuda_kernels.h"
#include "benchmarks/workloads.h"

namespace autokernel::benchmarks {
namespace {

void require(int status, const char* call) {
  if (status != 0) fail(AK_DEVICE_ERROR, call, " returned ", status);
}

// Every contender works on our context's stream.
class Cuda {
 public:
  explicit Cuda(Context context)
      : context_(std::move(context)), stream_(static_cast<cudaStream_t>(context_.handles().queue)) {
    require(cublasCreate(&blas_), "cublasCreate");
    require(cublasSetStream(blas_, stream_), "cublasSetStream");
    require(cublasSetMathMode(blas_, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
            "cublasSetMathMode");
    int version = 0;
    require(cublasGetVersion(blas_, &version), "cublasGetVersion");
    note("device", context_.device().name);
    note("cuBLAS", concat(version / 10000, ".", version / 100 % 100));
#ifdef WITH_NPP
    note("NPP", concat(nppGetLibVersion()->major, ".", nppGetLibVersion()->minor));
#endif
  }
  Cuda(const Cuda&) = delete;
  Cuda& operator=(const Cuda&) = delete;
  ~Cuda() { cublasDestroy(blas_); }

  void ceilings() const {
    if (!wanted("cuda ceiling", "")) return;
    const DeviceTensor memory(context_, AK_U8, {2, 1 << 29});
    hold({"cuda ceiling",
          "copy",
          "GB/s",
          1 << 30,
          {copy(memory.data, static_cast<char*>(memory.data) + (1 << 29), 1 << 29)}});
    double operations = 0;
    const Contender fma = peer("fma", [&] {
      operations = launch_fma_loop(stream_, context_.device().compute_units, memory.data);
    });
    fma.run();
    hold({"cuda ceiling", "f32 FMA", "GFLOP/s", operations, {fma}});
  }

  // `variant`, if it is not null, takes the place of our choice.
  void products(const std::string& precision, const std::vector<ProductShape>& shapes,
                bool every_variant, const char* variant = nullptr) const {
    const std::string group =
        concat("cuda gemm ", precision, variant != nullptr ? " without wgmma" : "");
    const DLDataType type = precision == "f16" ? AK_F16 : precision == "bf16" ? AK_BF16 : AK_F32;
    for (const ProductShape& shape : shapes) {
      if (!wanted(group, shape.name())) continue;
      Product product(context_, type, shape);
      product.allows_tf32 = precision == "tf32";
      Arguments arguments = product.arguments();
      arguments.variant = variant;
      if (!supports(context_, ak_gemm_op(), arguments)) continue;
      product.compete(group, arguments, {peer("cuBLAS", [&] { multiply(product); })},
                      every_variant);
    }
  }

  void sums() const {
    for (const DLDataType type : {AK_F32, AK_F16}) {
      const std::string name = type_name(type) + " 512 MB";
      if (!wanted("cuda add vs a copy", name)) continue;
      Sum sum(context_, type, 1, (int64_t{8} << 29) / type.bits);
      const Data from(context_, AK_U8, {sum.bytes() / 2}, 4);
      const DeviceTensor to(context_, AK_U8, {sum.bytes() / 2});
      sum.compete("cuda add vs a copy", name, copy(from.device.data, to.data, sum.bytes() / 2),
                  false);
    }
  }

  void pictures(const std::vector<ImageShape>& shapes) const {
    const std::array<float, 9> weights{0, -0.25F, 0, -0.25F, 2, -0.25F, 0, -0.25F, 0};
    const DeviceTensor filter(context_, Tensor(weights.data(), {9}));
    for (const ImageShape& shape : shapes) {
      std::optional<Picture> picture;
      for (const Picture::Work work : Picture::kAll) {
        const std::string group = concat("cuda ", Picture::op(work)->name);
        if (!wanted(group, shape.name())) continue;
        if (!picture) picture.emplace(context_, shape);
        const DeviceTensor between(context_, AK_U8, {picture->bytes()});
        std::vector<Contender> peers{
            copy(picture->input.device.data, between.data, picture->bytes())};
        peers[0].is_ceiling = true;
#ifdef WITH_NPP
        peers.push_back(peer("NPP", [&] { process(*picture, work, filter, between); }));
#endif
        picture->compete(group, work, peers);
      }
    }
  }

  void overhead() const {
    if (!wanted("cuda prepared call", "")) return;
    const DeviceTensor tiny(context_, AK_F32, {3, 16});
    const Ours ours(context_, ak_add_op(),
                    {{tiny.sliced(0, 0, 1), tiny.sliced(0, 1, 1)}, {tiny.sliced(0, 2, 1)}});
    hold({"cuda prepared call",
          "add 16",
          "ns",
          1,
          {ours.contender(), peer("bare_launch", [&] { launch_nothing(stream_); })},
          ours.kernel()});
  }

  // Launched one by one, small kernels would time the host.
  Contender as_graph(const Contender& contender) const {
    constexpr int kRepeats = 20;
    contender.run();
    contender.wait();
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    require(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeRelaxed),
            "cudaStreamBeginCapture");
    for (int i = 0; i < kRepeats; ++i) contender.run();
    require(cudaStreamEndCapture(stream_, &graph), "cudaStreamEndCapture");
    require(cudaGraphInstantiateWithFlags(&executable, graph, 0), "cudaGraphInstantiate");
    cudaGraphDestroy(graph);
    const std::shared_ptr<CUgraphExec_st> owner(executable, cudaGraphExecDestroy);
    Contender replay = peer(
        "", [this, owner] { require(cudaGraphLaunch(owner.get(), stream_), "cudaGraphLaunch"); });
    replay.repeats = kRepeats;
    return replay;
  }

 private:
  Contender peer(const char* name, std::function<void()> run) const {
    return {name, std::move(run),
            [this] { require(cudaStreamSynchronize(stream_), "cudaStreamSynchronize"); }};
  }

  Contender copy(const void* from, void* to, size_t bytes) const {
    return peer("copy", [=] {
      require(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream_),
              "cudaMemcpyAsync");
    });
  }

  // cuBLAS is column-major, so it computes B A.
  void multiply(const Product& product) const {
    const auto [m, n, k, batch, transpose_b] = product.shape;
    const DLDataType given = product.a.host.dtype;
    const cudaDataType type = given.bits == 32          ? CUDA_R_32F
                              : given.code == kDLBfloat ? CUDA_R_16BF
                                                        : CUDA_R_16F;
    const cublasComputeType_t precision =
        product.allows_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
    const cublasOperation_t first = transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N;
    const int pitch = transpose_b ? k : n;
    const float one = 1, zero = 0;
    void *a = product.a.device.data, *b = product.b.device.data, *c = product.c.device.data;
    require(batch == 1 ? cublasGemmEx(blas_, first, CUBLAS_OP_N, n, m, k, &one, b, type, pitch, a,
                                      type, k, &zero, c, type, n, precision, CUBLAS_GEMM_DEFAULT)
                       : cublasGemmStridedBatchedEx(
                             blas_, first, CUBLAS_OP_N, n, m, k, &one, b, type, pitch,
                             int64_t{n} * k, a, type, k, int64_t{m} * k, &zero, c, type, n,
                             int64_t{m} * n, batch, precision, CUBLAS_GEMM_DEFAULT),
            "cublasGemmEx");
  }

#ifdef WITH_NPP
  NppStreamContext npp_context() const {
    static const cudaDeviceProp device = [] {
      cudaDeviceProp properties{};
      require(cudaGetDeviceProperties(&properties, 0), "cudaGetDeviceProperties");
      return properties;
    }();
    return {stream_,
            0,
            device.multiProcessorCount,
            device.maxThreadsPerMultiProcessor,
            device.maxThreadsPerBlock,
            device.sharedMemPerBlock,
            device.major,
            device.minor,
            cudaStreamNonBlocking,
            0};
  }

  void process(const Picture& picture, Picture::Work work, const Tensor& filter,
               const Tensor& between) const {
    const auto [width, height, planar] = picture.shape;
    const int pitch = planar ? width : 3 * width;
    const auto* from = static_cast<const Npp8u*>(picture.input.device.data);
    auto* result = static_cast<Npp8u*>(picture.output.device.data);
    if (work != Picture::kLut) {
      auto* to = work == Picture::kSharpen ? result : static_cast<Npp8u*>(between.data);
      for (int64_t start = 0; start < picture.bytes(); start += int64_t{pitch} * height) {
        require((planar ? nppiFilterBorder32f_8u_C1R_Ctx : nppiFilterBorder32f_8u_C3R_Ctx)(
                    from + start, pitch, {width, height}, {0, 0}, to + start, pitch,
                    {width, height}, static_cast<const float*>(filter.data), {3, 3}, {1, 1},
                    NPP_BORDER_REPLICATE, npp_context()),
                "nppiFilterBorder32f");
      }
      from = to;
    }
    if (work == Picture::kSharpen) return;
    require(nppiLUTPalette_8u_C1R_Ctx(
                from, pitch, result, pitch, {pitch, planar ? 3 * height : height},
                static_cast<const Npp8u*>(picture.table.device.data), 8, npp_context()),
            "nppiLUTPalette");
  }
#endif

  Context context_;
  cudaStream_t stream_;
  cublasHandle_t blas_ = nullptr;
};

}  // namespace

void run_benchmarks(const Settings& settings) {
  ContextOptions options(AK_BACKEND_CUDA, AK_FALLBACK_NEVER);
  options.device = "0";  // Which is also the CUDA runtime's.
  const std::optional<Context> context = open_or_skip(options);
  if (!context) return;
  const Cuda cuda(*context);
  cuda.ceilings();
  cuda.overhead();
  time_recordings([&](const Contender& each) { return cuda.as_graph(each); });
  for (const char* precision : {"f32", "f16", "bf16", "tf32"}) {
    cuda.products(precision, settings.products, settings.every_variant);
  }
  for (const char* precision : {"f16", "bf16"}) {
    cuda.products(precision, {{4096, 4096, 4096}}, false, "mma_huge_nn");
    cuda.products(precision, {{4096, 4096, 4096, 1, true}}, false, "mma_huge_nt");
  }
  compete_with_row_by_row("cuda", *context);
  cuda.sums();
  cuda.pictures(settings.images);
  time_recordings(nullptr);
}

}  // namespace autokernel::benchmarks
