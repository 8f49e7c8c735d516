// Matmuls of floats by dequantised constants, and gathers from those. The constants stay narrow.
#include "schedules/contract.h"
#include "src/graph/passes/rewriter.h"

namespace autokernel::graph {
namespace {

// A dequantize of a constant matrix, as block_matmul takes it. Blocks run along `depth_axis`.
class BlockWeights {
 public:
  BlockWeights(Rewriter& rewriter, const Node& scaled, int depth_axis) : rewriter_(rewriter) {
    const Array *data = rewriter.constant(scaled.inputs[0]),
                *scales = rewriter.constant(scaled.inputs[1]);
    const Array* zeros = scaled.has_input(2) ? rewriter.constant(scaled.inputs[2]) : nullptr;
    const int64_t axis = scaled.integer("axis"), given = scaled.integer("block");
    if (data == nullptr || data->rank != 2 || data->dtype.bits != 8 || is_empty(*data) ||
        scales == nullptr ||
        (scaled.has_input(2) && (zeros == nullptr || !same_shape(*zeros, *scales))))
      return;
    const Dims order = depth_axis == 1 ? Dims{0, 1} : Dims{1, 0};
    data_ = permuted(*data, order);
    const bool is_along_depth = axis == depth_axis || axis == depth_axis - 2;
    // One scale for a row serves all its blocks.
    size_ = given > 0 ? given : contract::kLargestBlock / 2;
    const Dims wanted{data_.shape[0], (depth() + size_ - 1) / size_};
    const auto by_block = [&](const Array& each) -> std::optional<Tensor> {
      if (given > 0)
        return is_along_depth && each.rank == 2 && Dims(permuted(each, order)) == wanted
                   ? std::optional(permuted(each, order))
                   : std::nullopt;
      const bool is_by_row =
          (axis == 1 - depth_axis || axis == -1 - depth_axis) && Dims(each) == Dims{wanted[0]};
      if (element_count(each) != 1 && !is_by_row) return std::nullopt;
      return spread_to(*restrided(each, {element_count(each), 1}), wanted);
    };
    const std::optional<Tensor> steps = by_block(*scales);
    if (!steps || size_ < contract::kSmallestBlock || size_ > contract::kLargestBlock ||
        (size_ & (size_ - 1)) != 0)
      return;
    scales_.emplace(*steps, scales->memory, scales->lifetime);
    if (zeros != nullptr) zeros_ = by_block(*zeros);
  }

  bool suit() const { return scales_.has_value(); }
  int64_t depth() const { return data_.shape[1]; }

  // Adds the weights, the scales and the zero points to the node's inputs.
  void give_to(Node& node) const {
    const bool fits_nibbles = holds_nibbles(data_) && (!zeros_ || holds_nibbles(*zeros_));
    const int bits = fits_nibbles ? 4 : 8,
              offset = data_.dtype.code == kDLInt ? 1 << (bits - 1) : 0;
    const int64_t rows = data_.shape[0], row_bytes = scales_->shape[1] * size_ * bits / 8;
    const Array weights(AK_U8, {rows, scales_->shape[1], size_ * bits / 8}),
        zeros(AK_U8, Dims(*scales_));
    auto *bytes = static_cast<uint8_t*>(weights.data), *zero = static_cast<uint8_t*>(zeros.data);
    std::fill_n(bytes, dense_bytes(weights), 0);
    each_of(data_, [&](int64_t row, int64_t k, int value) {
      bytes[row * row_bytes + k * bits / 8] |= (value + offset) << (k * bits % 8);
    });
    std::fill_n(zero, dense_bytes(zeros), offset);
    if (zeros_)
      each_of(*zeros_, [&](int64_t row, int64_t block, int value) {
        zero[row * zeros.shape[1] + block] = value + offset;
      });
    const bool is_centred = std::all_of(zero, zero + dense_bytes(zeros),
                                        [bits](uint8_t each) { return each == 1 << (bits - 1); });
    node.inputs.insert(node.inputs.end(),
                       {rewriter_.add_constant(weights), rewriter_.add_constant(*scales_),
                        is_centred ? kAbsent : rewriter_.add_constant(zeros)});
    set_attribute(node, int_attribute("bits", bits));
  }

 private:
  // In tiles, so that neither order of the matrix thrashes the cache.
  template <class Visit>
  static void each_of(const Tensor& matrix, Visit&& visit) {
    constexpr int64_t kTile = 64;
    const auto* bytes = reinterpret_cast<const uint8_t*>(element_address(matrix));
    const int flip = matrix.dtype.code == kDLInt ? 128 : 0;
    for (int64_t first = 0; first < matrix.shape[1]; first += kTile) {
      for (int64_t row = 0; row < matrix.shape[0]; ++row) {
        for (int64_t k = first; k < std::min(first + kTile, matrix.shape[1]); ++k)
          visit(row, k, (bytes[row * matrix.strides[0] + k * matrix.strides[1]] ^ flip) - flip);
      }
    }
  }

  static bool holds_nibbles(const Tensor& matrix) {
    const int offset = matrix.dtype.code == kDLInt ? 8 : 0;
    int seen = 0;
    each_of(matrix, [&](int64_t, int64_t, int value) { seen |= value + offset; });
    return seen >= 0 && seen < 16;
  }

  Rewriter& rewriter_;
  Tensor data_;
  int64_t size_ = 0;
  std::optional<Array> scales_;
  std::optional<Tensor> zeros_;
};

}  // namespace

bool read_blocks(Rewriter& rewriter, const Node& node) {
  const bool gathers =
      node.op->is("gather") && (node.integer("axis") == 0 || node.integer("axis") == -2);
  const bool multiplies = node.op->is("matmul") && !node.has_input(kBias);
  const Node* scaled =
      gathers || multiplies ? rewriter.writer(node.inputs[gathers ? 0 : 1], "dequantize") : nullptr;
  // A GPU multiplies floats faster.
  if (scaled == nullptr || (multiplies && !rewriter.program.target.on_cpu())) return false;
  const BlockWeights weights(rewriter, *scaled, gathers ? 1 : 0);
  if (!weights.suit() || (gathers && rewriter.steps_of(*scaled))) return false;
  Node whole = node_of(gathers ? "block_gather" : "block_matmul", {}, {}, node.source);
  if (multiplies) whole.inputs.push_back(node.inputs[0]);
  weights.give_to(whole);
  if (gathers) whole.inputs.push_back(node.inputs[1]);
  set_attribute(whole, int_attribute(gathers ? "columns" : "depth", weights.depth()));
  return rewriter.replace_with(std::move(whole));
}

}  // namespace autokernel::graph
