// As NumPy's matmul: a vector is a matrix with an axis that the result then loses.
#include "src/graph/plan/ops/matmul.h"

#include "src/graph/plan/ops/epilogue.h"

namespace autokernel::graph {
namespace {

void check_matmul(Outline& outline) {
  for (const size_t input : {kData, kBias}) outline.require_type(input, {AK_F32});
  outline.require_type(kWeights, {AK_F32, AK_F16, AK_BF16});
  outline.require_rank(kBias, 1, 1);
  check_factors(outline, AK_F32);
}

Dims batch_of(const Dims& shape) {
  return {shape.begin(), shape.end() - std::min(shape.size(), 2)};
}

bool matmul_suits(const Query& query) {
  if (query.node.parts[0].inputs == query.node.inputs &&
      query.shapes[query.node.parts[0].outputs[0]] == query.result_shape())
    return true;
  return query.shape(kWeights).size() > 1 && epilogue_suits(query, query.result_shape().size() - 1);
}

// For weights that conv has packed. The rows are an image of one column.
void emit_as_conv(Site& site) {
  const Dims& shape = site.result_shape();
  const int64_t rows = shape.count(0, shape.size() - 1);
  const auto as_image = [&](const Ref& each) {
    return site.build.reshaped(each, {1, rows, 1, each.shape[each.rank - 1]})
        .with_axes({0, 3, 1, 2});
  };
  if (rows == 0) return site.yield(site.result());
  Epilogue epilogue(site, shape.size() - 1);
  if (epilogue.residual) epilogue.residual = as_image(*epilogue.residual);
  const Ref x = as_image(site.input(kData)), weights(site.node.packed->tensor(), kAbsent);
  site.build.fill_as(site.result(), {rows, shape.back()}, [&](const Ref& result) {
    const Ref image = as_image(result);
    Call call = epilogue.call(ak_conv_op(), x, weights,
                              epilogue.residual ? &*epilogue.residual : nullptr, image);
    call.set(int_attribute("allow_bf16", 1));
    site.build.call(call);
  });
}

void emit_matmul(Site& site) {
  if (site.node.packed && site.node.packed->tensor().rank == 4) return emit_as_conv(site);
  const Matrices matrices(site);
  const Dims& shape = matrices.shape;
  Epilogue epilogue(site, site.result_shape().size() - 1);
  if (epilogue.residual) epilogue.residual = site.build.reshaped(*epilogue.residual, shape);
  site.build.fill_as(site.result(), shape, [&](const Ref& result) {
    site.build.call(epilogue.call(ak_gemm_op(), matrices.left, matrices.right,
                                  epilogue.residual ? &*epilogue.residual : nullptr, result));
  });
}

}  // namespace

void check_factors(Outline& outline, DLDataType result) {
  for (const size_t input : {kData, kWeights}) outline.require_rank(input, 1);
  const auto [least, most] = std::minmax(outline.input(kData).rank, outline.input(kWeights).rank);
  outline.give(result, least < 0 ? AK_OPEN : most - (least == 1 ? 1 : 0));
}

void infer_matmul(Query& query) {
  const Dims &a = query.shape(kData), &b = query.shape(kWeights);
  if (a.empty() || b.empty()) reject("a factor has no axes");
  if (a.back() != b[std::max(b.size() - 2, 0)])
    reject("b has shape ", b.text(), "; expected ", a.back(), " rows to match a's ", a.text());
  Dims& shape = query.result_shape() = joint_shape(batch_of(a), batch_of(b));
  if (a.size() > 1) shape.push_back(a[a.size() - 2]);
  if (b.size() > 1) shape.push_back(b.back());
}

Matrices::Matrices(const Site& site) : shape(site.result_shape()) {
  const Dims &a = site.shape(kData), &b = site.shape(kWeights);
  left = a.size() > 1 ? site.input(kData) : site.build.reshaped(site.input(kData), {1, a[0]});
  right = site.node.packed ? Ref(site.node.packed->tensor(), kAbsent)
          : b.size() > 1   ? site.input(kWeights)
                           : site.build.reshaped(site.input(kWeights), {b[0], 1});
  if (a.size() == 1 || b.size() == 1) {
    shape = joint_shape(batch_of(a), batch_of(b));
    shape.push_back(left.shape[left.rank - 2]);
    shape.push_back(right.shape[right.rank - 1]);
  }
}

const Operators& matmul_operators() {
  static const Operators all{
      {"matmul", 2, 3, check_matmul, infer_matmul, emit_matmul, 0, 0, {}, matmul_suits}};
  return all;
}

}  // namespace autokernel::graph
