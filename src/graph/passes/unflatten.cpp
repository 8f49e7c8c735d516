#include "src/graph/passes/passes.h"
#include "src/graph/passes/rewriter.h"

namespace autokernel::graph {
namespace {

// None unless it is a reshape to a constant list of plain extents.
Shape target_of(const Rewriter& rewriter, const Node* reshape) {
  const Array* list = reshape != nullptr ? rewriter.constant(reshape->inputs[1]) : nullptr;
  const Shape extents = list != nullptr ? integers_in(*list) : Shape();
  const auto is_plain = [](int64_t extent) { return extent > 0; };
  return std::all_of(extents.begin(), extents.end(), is_plain) ? extents : Shape();
}

bool unflatten(Rewriter& rewriter, const Node& reshape) {
  Shape shape = reshape.op->is("reshape") ? target_of(rewriter, &reshape) : Shape();
  const Node* add = shape.empty() ? nullptr : rewriter.writer_for_one(reshape.inputs[0], "add");
  const Node* matmul = add != nullptr ? rewriter.writer_for_one(add->inputs[0], "matmul") : nullptr;
  if (matmul == nullptr || matmul->has_input(kBias)) return false;
  const Array *weights = rewriter.constant(matmul->inputs[kWeights]),
              *bias = rewriter.constant(add->inputs[1]);
  const Shape flat = target_of(rewriter, rewriter.writer(matmul->inputs[kData], "reshape"));
  if (weights == nullptr || bias == nullptr || flat.size() != 2 || shape.size() < 3 ||
      Dims(*weights) != Dims{flat[1], shape.back()} || Dims(*bias) != Dims{shape.back()})
    return false;

  const auto rank = static_cast<int>(shape.size());
  shape.back() = flat[1];
  Node before = reshape, product = *matmul, sum = *add;
  before.inputs = {matmul->inputs[kData],
                   rewriter.add_constant(Array::of_integers(shape, {rank}, AK_I64))};
  before.source = matmul->source;
  product.inputs[kData] = before.outputs[0] = rewriter.add_value(AK_F32, rank);
  sum.inputs[0] = product.outputs[0] = rewriter.add_value(AK_F32, rank);
  rewriter.add(std::move(before));
  rewriter.add(std::move(product));
  return rewriter.replace_with(std::move(sum));
}

}  // namespace

void unflatten_matmuls(Program& program) {
  Rewriter rewriter(program);
  rewriter.run([&](const Node& node) { return unflatten(rewriter, node); });
}

}  // namespace autokernel::graph
