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
  if (shape.size() < 3) return false;
  const Node* add = rewriter.writer_for_one(reshape.inputs[0], "add");
  const Node* matmul =
      rewriter.writer_for_one((add != nullptr ? *add : reshape).inputs[0], "matmul");
  if (matmul == nullptr) return false;
  const auto is_constant = [&](int value, const Dims& extents) {
    return rewriter[value].role == Value::kConstant && rewriter[value].shape == extents;
  };
  const Shape flat = target_of(rewriter, rewriter.writer(matmul->inputs[kData], "reshape"));
  if (flat.size() != 2 || !is_constant(matmul->inputs[kWeights], {flat[1], shape.back()}) ||
      (add != nullptr && !is_constant(add->inputs[1], {shape.back()})))
    return false;

  const auto rank = static_cast<int>(shape.size());
  shape.back() = flat[1];
  Node before = reshape, product = *matmul;
  before.inputs = {matmul->inputs[kData],
                   rewriter.add_constant(Array::of_integers(shape, {rank}, AK_I64))};
  before.source = matmul->source;
  product.inputs[kData] = before.outputs[0] = rewriter.add_value(AK_F32, rank);
  rewriter.graph.values[before.outputs[0]].narrow = rewriter[matmul->inputs[kData]].narrow;
  rewriter.add(std::move(before));
  if (add == nullptr) return rewriter.replace_with(std::move(product));
  Node sum = *add;
  sum.inputs[0] = product.outputs[0] = rewriter.add_value(AK_F32, rank);
  rewriter.add(std::move(product));
  return rewriter.replace_with(std::move(sum));
}

}  // namespace

void unflatten_matmuls(Program& program) {
  Rewriter rewriter(program);
  rewriter.run([&](const Node& node) { return unflatten(rewriter, node); });
}

}  // namespace autokernel::graph
