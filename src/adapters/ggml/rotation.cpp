#include "src/adapters/ggml/rotation.h"

namespace autokernel::ggml {
namespace {

// ROPE's parameters.
enum : uint8_t {
  kDimensions = 1,
  kBlendsFinely = 3,
  kTrainedLength,
  kBase,
  kFrequencyScale,
  kExtrapolation,
  kMagnitude,
  kFastTurns,
  kSlowTurns
};

template <class Element>
std::vector<Element> elements_of(const ggml_tensor* vector) {
  std::vector<Element> elements(vector != nullptr ? ggml_nelements(vector) : 0);
  if (!elements.empty())
    ggml_backend_tensor_get(vector, elements.data(), 0, elements.size() * sizeof(Element));
  return elements;
}

}  // namespace

Rotation::Rotation(const ggml_tensor& node, const Context* gpu)
    : node_(&node),
      tokens_(node.ne[2]),
      pairs_(node.op_params[kDimensions] / 2),
      tables_(2 * tokens_ * pairs_),
      gpu_(gpu) {
  if (gpu != nullptr) on_gpu_.emplace(*gpu, AK_F32, Shape{2 * tokens_, 1, pairs_});
}

bool Rotation::follows_nodes() const {
  return node_->src[1]->op != GGML_OP_NONE ||
         (node_->src[2] != nullptr && node_->src[2]->op != GGML_OP_NONE);
}

bool Rotation::serves(const ggml_tensor& node) const {
  return node.ne[2] == tokens_ && node.src[1] == node_->src[1] && node.src[2] == node_->src[2] &&
         std::memcmp(node.op_params, node_->op_params, sizeof node.op_params) == 0;
}

// Angles are rounded as in ggml. Functions are taken in f64, so that no C library's last bit shows.
void Rotation::fill() {
  const auto real = [&](int which) { return ggml_get_op_params_f32(node_, which); };
  const int dimensions = node_->op_params[kDimensions];
  const auto ratio =
      static_cast<float>(std::pow<double>(real(kBase), -2.0F / static_cast<float>(dimensions)));
  // YaRN leaves the fast pairs as they were trained, and blends over to the scaled slow ones.
  const auto pair_with = [&](double turns, double (*whole)(double)) {
    const double pair = dimensions *
                        std::log(node_->op_params[kTrainedLength] / (2 * M_PI * turns)) /
                        (2 * std::log(double{real(kBase)}));
    return static_cast<float>(node_->op_params[kBlendsFinely] != 0 ? pair : whole(pair));
  };
  const std::array blended{
      std::max(0.0F, pair_with(real(kFastTurns), std::floor)),
      std::min(static_cast<float>(dimensions - 1), pair_with(real(kSlowTurns), std::ceil))};
  const double magnitude =
      real(kMagnitude) *
      (real(kExtrapolation) != 0 ? 1 - 0.1 * std::log(double{real(kFrequencyScale)}) : 1);
  const auto positions = elements_of<int32_t>(node_->src[1]);
  const auto divisors = elements_of<float>(node_->src[2]);
  float* cosine = tables_.data();
  for (int64_t token = 0; token < tokens_; ++token) {
    auto angle = static_cast<float>(positions[token]);
    for (int64_t pair = 0; pair < pairs_; ++pair, ++cosine, angle *= ratio) {
      const float trained = divisors.empty() ? angle : angle / divisors[pair];
      const float ramp =
          (static_cast<float>(pair) - blended[0]) / std::max(0.001F, blended[1] - blended[0]);
      const float kept =
          real(kExtrapolation) != 0 ? (1 - std::clamp(ramp, 0.0F, 1.0F)) * real(kExtrapolation) : 0;
      const double turned = real(kFrequencyScale) * trained * (1 - kept) + trained * kept;
      cosine[0] = static_cast<float>(std::cos(turned) * magnitude);
      cosine[tokens_ * pairs_] = static_cast<float>(std::sin(turned) * magnitude);
    }
  }
  if (on_gpu_) gpu_->copy({tables_.data(), shape_of(*on_gpu_)}, *on_gpu_);
}

Tensor Rotation::table(bool of_sines) const {
  const Tensor both = on_gpu_ ? Tensor(*on_gpu_) : Tensor(tables_.data(), {2 * tokens_, 1, pairs_});
  return both.sliced(0, of_sines ? tokens_ : 0, tokens_);
}

}  // namespace autokernel::ggml
