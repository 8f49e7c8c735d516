#include "benchmarks/cpu_peers.h"

#ifdef WITH_ONEDNN
#include <dnnl.hpp>
#endif
#ifdef WITH_OPENBLAS
#include <cblas.h>
#endif
#ifdef WITH_OPENCV
#include <opencv2/imgproc.hpp>
#endif

namespace autokernel::benchmarks {
namespace {

// Calls a BLAS-like function for each matrix of the batch.
template <class Multiply>
Contender one_by_one(const char* name, const Product& product, Multiply multiply) {
  return {name, [&product, multiply] {
            const auto [m, n, k, batch, transpose_b] = product.shape;
            for (int64_t i = 0; i < batch; ++i) {
              multiply(m, n, k, static_cast<const float*>(product.a.device.data) + i * m * k,
                       static_cast<const float*>(product.b.device.data) + i * n * k, transpose_b,
                       static_cast<float*>(product.c.device.data) + i * m * n);
            }
          }};
}

#ifdef WITH_ONEDNN
Contender matmul_primitive(const Product& product) {
  using dnnl::memory;
  const auto [m, n, k, batch, transpose_b] = product.shape;
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  dnnl::stream stream(engine);
  const auto view = [&](const Data& data, memory::dims extents,
                        memory::format_tag order = memory::format_tag::abc) {
    if (product.shape.batch == 1) {
      extents.erase(extents.begin());
      order = order == memory::format_tag::abc ? memory::format_tag::ab : memory::format_tag::ba;
    }
    return memory({extents, memory::data_type::f32, order}, engine, data.device.data);
  };
  const memory a = view(product.a, {batch, m, k});
  const memory c = view(product.c, {batch, m, n});
  memory b = view(product.b, {batch, k, n},
                  transpose_b ? memory::format_tag::acb : memory::format_tag::abc);
  std::unordered_map<int, memory> arguments{
      {DNNL_ARG_SRC, a}, {DNNL_ARG_WEIGHTS, b}, {DNNL_ARG_DST, c}};
  dnnl::matmul::primitive_desc description(engine, a.get_desc(), b.get_desc(), c.get_desc());
  if (product.has_bias) {
    dnnl::post_ops after;
    after.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
    dnnl::primitive_attr attributes;
    attributes.set_post_ops(after);
    const memory& bias = arguments[DNNL_ARG_BIAS] = view(product.bias, {1, 1, n});
    description = {engine,
                   a.get_desc(),
                   {b.get_desc().get_dims(), memory::data_type::f32, memory::format_tag::any},
                   bias.get_desc(),
                   c.get_desc(),
                   attributes};
    memory& packed = arguments[DNNL_ARG_WEIGHTS] = memory(description.weights_desc(), engine);
    dnnl::reorder(b, packed).execute(stream, b, packed);
  }
  return {"oneDNN_matmul",
          [engine, stream, arguments, primitive = dnnl::matmul(description)]() mutable {
            primitive.execute(stream, arguments);
            stream.wait();
          }};
}
#endif

}  // namespace

void note_peers() {
#ifdef WITH_ONEDNN
  note("oneDNN",
       concat(dnnl_version()->major, ".", dnnl_version()->minor, ".", dnnl_version()->patch));
#endif
#ifdef WITH_OPENBLAS
  note("OpenBLAS", openblas_get_config());
#endif
#ifdef WITH_OPENCV
  note("OpenCV", CV_VERSION);
#endif
}

// oneDNN takes its count from OpenMP.
void give_peers_threads([[maybe_unused]] int threads) {
#ifdef WITH_OPENBLAS
  openblas_set_num_threads(threads);
#endif
#ifdef WITH_OPENCV
  cv::setNumThreads(threads);
#endif
}

std::vector<Contender> product_peers([[maybe_unused]] const Product& product) {
  std::vector<Contender> peers;
#ifdef WITH_ONEDNN
  peers.push_back(matmul_primitive(product));
  if (product.has_bias) return peers;
  peers.push_back(one_by_one(
      "oneDNN_sgemm", product,
      [](int m, int n, int k, const float* a, const float* b, bool transposed, float* c) {
        dnnl_sgemm('N', transposed ? 'T' : 'N', m, n, k, 1, a, k, b, transposed ? k : n, 0, c, n);
      }));
#endif
#ifdef WITH_OPENBLAS
  if (product.has_bias) return peers;
  peers.push_back(one_by_one(
      "OpenBLAS", product,
      [](int m, int n, int k, const float* a, const float* b, bool transposed, float* c) {
        cblas_sgemm(CblasRowMajor, CblasNoTrans, transposed ? CblasTrans : CblasNoTrans, m, n, k, 1,
                    a, k, b, transposed ? k : n, 0, c, n);
      }));
#endif
  return peers;
}

std::vector<Contender> picture_peers([[maybe_unused]] const Picture& picture,
                                     [[maybe_unused]] Picture::Work work) {
#ifdef WITH_OPENCV
  const cv::Mat filter = (cv::Mat_<float>(3, 3) << 0, -0.25F, 0, -0.25F, 2, -0.25F, 0, -0.25F, 0);
  const auto run = [&picture, work, filter] {
    const cv::Mat table(1, 256, CV_8U, picture.table.device.data);
    for (int64_t plane = 0; plane < (picture.shape.planar ? 3 : 1); ++plane) {
      const auto image = [&](const Data& data) {
        return cv::Mat(picture.shape.height, picture.shape.width,
                       picture.shape.planar ? CV_8UC1 : CV_8UC3,
                       static_cast<char*>(data.device.data) + plane * picture.bytes() / 3);
      };
      cv::Mat output = image(picture.output);
      if (work != Picture::kLut)
        cv::filter2D(image(picture.input), output, -1, filter, {-1, -1}, 0, cv::BORDER_REPLICATE);
      if (work != Picture::kSharpen)
        cv::LUT(work == Picture::kLut ? image(picture.input) : output, table, output);
    }
  };
  return {{"OpenCV", run}};
#else
  return {};
#endif
}

}  // namespace autokernel::benchmarks
