#include "schemas/gemm.h"
#include "src/ops/gemm/problem.h"
#include "src/ops/gemm/reference.h"
#include "src/ops/shared/epilogue.h"

namespace autokernel::ops {
namespace {

struct Gemm : schema::gemm::Declaration {
  static constexpr auto plan = gemm::plan;
  static constexpr auto pack = gemm::pack;
  static constexpr auto reference = reference::gemm;

  static Tensor infer(const ak_op_call& call) { return gemm::Problem(call).c; }

  static void samples(Samples& samples) {
    for (const DLDataType type : {AK_F32, AK_F16, AK_BF16}) {
      const auto dense = [type](const Shape& shape) { return Samples::dense(type, shape); };
      for (const auto& [m, n, k] : {std::array<int64_t, 3>{1, 1, 1},
                                    {1, 300, 270},
                                    {37, 70, 515},
                                    {11, 80, 300},
                                    {132, 140, 36}}) {
        const Tensor c = dense({m, n + 4}).sliced(1, 0, n);
        samples.add({dense({m, k}), dense({k, n})}, c);
        samples.add({dense({m, k}), dense({n, k}), dense({n}), dense({m, n})}, c,
                    {int_attribute("transpose_b", 1), string_attribute("activation", "gelu")});
        samples.add({dense({k, m}), dense({k, n}), dense({m, 1})}, c,
                    {int_attribute("transpose_a", 1), float_attribute("alpha", 0.5),
                     float_attribute("beta", -2), string_attribute("activation", "clamp")});
      }
      // Whole vectors of 16 bytes, in tiles that are not whole.
      for (const int64_t transposes : {0, 1, 2, 3}) {
        const Shape a = transposes / 2 != 0 ? Shape{456, 136} : Shape{136, 456};
        const Shape b = transposes % 2 != 0 ? Shape{264, 456} : Shape{456, 264};
        samples.add({dense(a), dense(b), dense({264})}, dense({136, 264}),
                    {int_attribute("transpose_a", transposes / 2),
                     int_attribute("transpose_b", transposes % 2), int_attribute("allow_tf32", 1)});
      }
      samples.add({dense({1, 2056}), dense({9, 2056})}, dense({1, 9}),
                  {int_attribute("transpose_b", 1)});
      samples.add({dense({72, 1096}), dense({80, 1096}), dense({80})}, dense({72, 80}),
                  {int_attribute("transpose_b", 1)});
      samples.add({dense({9, 72}), dense({77, 72}), dense({77})}, dense({9, 77}),
                  {int_attribute("transpose_b", 1)});
      samples.add({dense({2, 1, 12, 8}), dense({3, 8, 20})}, dense({2, 3, 12, 20}));
      samples.add({dense({5, 0}), dense({0, 7})}, dense({5, 7}), {float_attribute("beta", 3)});
      for (const char* activation : {"silu", "hard_swish", "leaky_relu"}) {
        samples.add({dense({13, 24}), dense({24, 72}), dense({72}), {}, dense({72})},
                    dense({13, 72}), {string_attribute("activation", activation)});
      }
    }
    for (const int64_t m : {1, 9}) {
      const Tensor b = Samples::dense(AK_F16, {70, 37}), c = Samples::dense(AK_F32, {m, 37});
      const Tensor slopes = Samples::dense(AK_F32, {37});
      samples.add({Samples::dense(AK_F32, {m, 70}), b, {}, {}, {}, slopes}, c,
                  {string_attribute("activation", "leaky_relu")});
      samples.add({Samples::dense(AK_F32, {m, 70}), Samples::dense(AK_BF16, {70, 37})}, c);
      samples.add({Samples::dense(AK_F16, {m, 70}), b}, c, {string_attribute("c_type", "f32")});
    }
  }
};

constexpr ak_op kGemm = define_op<Gemm>(ak_gemm_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_gemm_op() { return &autokernel::ops::kGemm; }

ak_gemm_options ak_gemm_defaults() {
  return {sizeof(ak_gemm_options),
          0,
          0,
          1,
          0,
          AK_ACTIVATION_NONE,
          0,
          HUGE_VALF,
          nullptr,
          nullptr,
          0,
          nullptr,
          nullptr,
          0.01F};
}

ak_status ak_gemm(ak_context* context, const ak_tensor* a, const ak_tensor* b, const ak_tensor* c,
                  const ak_gemm_options* options, ak_report* report) {
  using namespace autokernel;
  return guarded([&] {
    ak_gemm_options given = ak_gemm_defaults();
    if (options != nullptr)
      given =
          completed(options, "gemm: options", AK_SIZE_THROUGH(ak_gemm_options, residual), given);
    const bool widens =
        a != nullptr && c != nullptr && same_type(a->dtype, AK_F16) && same_type(c->dtype, AK_F32);
    check(call_op(
        context, ak_gemm_op(), {a, b, given.bias, given.residual, given.scales, given.slopes}, c,
        {float_attribute("alpha", given.alpha), float_attribute("beta", given.beta),
         int_attribute("transpose_a", given.transpose_a),
         int_attribute("transpose_b", given.transpose_b),
         string_attribute("activation", ops::activation_name(given.activation)),
         float_attribute("clamp_min", given.clamp_min),
         float_attribute("clamp_max", given.clamp_max),
         int_attribute("allow_tf32", given.allow_tf32), float_attribute("slope", given.slope),
         string_attribute("c_type", widens ? "f32" : "")},
        report));
  });
}
