#include "src/ops/gemm/problem.h"

namespace autokernel::ops::gemm {
namespace {

Tensor matrix(const char* name, const ak_tensor& given, const ak_attribute& transpose) {
  if (given.rank < 2) {
    reject(name, " has shape ", shape_text(given), "; expected a matrix or a batch of them");
  }
  const Tensor tensor = given;
  return transpose.integer != 0 ? tensor.transposed(given.rank - 2, given.rank - 1) : tensor;
}

Shape batch_of(const ak_tensor& tensor) { return {tensor.shape, tensor.shape + tensor.rank - 2}; }

Shape with_matrix(Shape batch, int64_t rows, int64_t columns) {
  batch.insert(batch.end(), {rows, columns});
  return batch;
}

Tensor result_of(const ak_op_call& call, const Tensor& a, const Tensor& b) {
  require_type("a", a, {AK_F32, AK_F16, AK_BF16});
  if (!same_type(a.dtype, AK_F32) || b.dtype.bits != 16) require_type("b", b, {a.dtype});
  const std::string_view wanted = call.attributes[kCType].string;
  const DLDataType type = wanted.empty() ? a.dtype : type_named(wanted);
  if (!same_type(type, a.dtype) && !(same_type(type, AK_F32) && same_type(a.dtype, AK_F16)))
    reject("c has type ", wanted, "; expected ", type_name(a.dtype));
  const int64_t m = a.shape[a.rank - 2], k = a.shape[a.rank - 1], n = b.shape[b.rank - 1];
  if (b.shape[b.rank - 2] != k) {
    reject("op(b) has shape ", shape_text(b), "; expected ", k, " rows to match op(a)'s ",
           shape_text(a));
  }
  Shape batch;
  if (!broadcast_shapes(batch_of(a), batch_of(b), batch)) {
    reject("b has batch shape ", shape_text(batch_of(b)),
           "; expected one that broadcasts with a's ", shape_text(batch_of(a)));
  }
  if (const ak_tensor* bias = call.inputs[kBias]) {
    const Shape shape = shape_of(*bias);
    if (shape != Shape{n} && shape != Shape{1, n} && shape != Shape{m, 1}) {
      reject("bias has shape ", shape_text(shape), "; expected (", n, "), (1, ", n, ") or (", m,
             ", 1)");
    }
  }
  return {nullptr, type, with_matrix(batch, m, n)};
}

}  // namespace

Tensor right_operand(const ak_op_call& call) {
  const ak_tensor& b = *call.inputs[kB];
  require_type("b", b, {AK_F32, AK_F16, AK_BF16});
  const bool transposed = call.attributes[kTransposeB].integer != 0;
  if (b.layout >= kPanels && b.layout != (transposed ? kPanelsOfTranspose : kPanels)) {
    reject("b was not packed by gemm with transpose_b = ", transposed ? 1 : 0);
  }
  return matrix("b", b, call.attributes[kTransposeB]);
}

Problem::Problem(const ak_op_call& call)
    : a(matrix("a", *call.inputs[kA], call.attributes[kTransposeA])),
      b(right_operand(call)),
      c(result_of(call, a, b)),
      m(c.shape[c.rank - 2]),
      n(c.shape[c.rank - 1]),
      k(a.shape[a.rank - 1]),
      types(type_name(a.dtype)),
      epilogue(call, &call.attributes[kActivation], call.attributes[kSlope], c, c.rank - 1),
      alpha(number_of(call.attributes[kAlpha])),
      beta(number_of(call.attributes[kBeta])),
      allow_tf32(call.attributes[kAllowTf32].integer != 0) {
  a = broadcast_to(a, with_matrix(batch_of(c), m, k));
  b = broadcast_to(b, with_matrix(batch_of(c), k, n));
  if (!same_type(a.dtype, b.dtype) || !same_type(a.dtype, c.dtype))
    types += concat("_", type_name(b.dtype), "_", type_name(c.dtype));
}

}  // namespace autokernel::ops::gemm
