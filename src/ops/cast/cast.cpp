#include "schemas/cast.h"
#include "schedules/contract.h"
#include "src/ops/cast/reference.h"
#include "src/ops/shared/elementwise.h"
#include "src/ops/shared/loops.h"

namespace autokernel::ops {
namespace {

using contract::Format;

std::vector<DLDataType> other_types() {
  std::vector<DLDataType> types = element_types();
  types.erase(std::find_if(types.begin(), types.end(),
                           [](DLDataType type) { return same_type(type, AK_F32); }));
  return types;
}

// The type that is not f32.
DLDataType other_type(const ak_op_call& call) {
  const DLDataType from = call.inputs[0]->dtype;
  const std::string to = call.attributes[0].string;
  const std::string wanted = to == "f32" ? type_name(from) : to;
  for (const DLDataType type : other_types()) {
    if (type_name(type) == wanted && (to == "f32" || same_type(from, AK_F32))) return type;
  }
  reject("cannot cast ", type_name(from), " to ", to,
         "; expected f32 on one side, and on the other ", joined(other_types(), ", ", type_name));
}

Format format_of(DLDataType type, bool is_output) {
  if (same_type(type, AK_BOOL)) return Format::kBool;
  if (type.code == kDLBfloat) return Format::kBFloat;
  if (type.code == kDLFloat) return type.bits == 16 ? Format::kHalf : Format::kDouble;
  if (is_output) return Format::kSigned;  // The bounds tell the integers apart.
  if (type.bits == 64) return type.code == kDLInt ? Format::kSignedPair : Format::kUnsignedPair;
  return type.code == kDLInt ? Format::kSigned : Format::kUnsigned;
}

struct Cast : schema::cast::Declaration {
  static constexpr auto reference = reference::cast;

  static bool nan_is_lowest(const ak_op_call& call) {
    return choice_of(call.attributes[1], {"zero", "lowest"}) == 1;
  }

  static Tensor infer(const ak_op_call& call) {
    nan_is_lowest(call);
    const DLDataType other = other_type(call);
    return {nullptr, same_type(call.inputs[0]->dtype, AK_F32) ? other : AK_F32,
            shape_of(*call.inputs[0])};
  }

  static void plan(const ak_op_call& call, Planner& planner) {
    const ak_tensor &from = *call.inputs[0], &to = *call.outputs[0];
    const bool widens = same_type(to.dtype, AK_F32);
    const DLDataType other = other_type(call);
    const std::string types =
        widens ? concat(bits_name("input", from), "_f32") : concat("f32_", bits_name("output", to));
    const int value_bits = other.bits - (other.code == kDLInt ? 1 : 0);
    const float limit = std::ldexp(1.0F, value_bits);
    const float least = other.code == kDLInt ? -limit : 0.0F;
    const uint64_t largest = ~uint64_t{0} >> (64 - value_bits);
    Launch launch{types};
    launch.set("format", format_of(other, !widens)).set("least", least).set("limit", limit);
    launch.set("nan_as", nan_is_lowest(call) ? least : 0.0F);
    for (int word = 0; word < words_in(to.dtype); ++word) {
      launch.set("writes_high", word).set("saturated", largest >> (32 * word));
      launch_pointwise(planner, launch,
                       {{0, from}, {0, from, words_in(from.dtype) - 1}, {1, to, word}});
    }
  }

  static void samples(Samples& samples) {
    for (const DLDataType type : other_types()) {
      const std::string to = type_name(type);
      for (const Tensor& layout :
           {Samples::dense(AK_F32, {301}), Samples::dense(AK_F32, {9, 7}).transposed(0, 1)}) {
        samples.add({retyped(layout, type)}, layout);
        samples.add({layout}, retyped(layout, type), {string_attribute("to", to.c_str())});
      }
    }
  }
};

constexpr ak_op kCast = define_op<Cast>(ak_cast_kernels);

}  // namespace
}  // namespace autokernel::ops

const ak_op* ak_cast_op() { return &autokernel::ops::kCast; }

ak_status ak_cast(ak_context* context, const ak_tensor* input, const ak_tensor* output,
                  ak_report* report) {
  using namespace autokernel;
  return guarded([&] {
    if (output == nullptr) reject("cast: output is null");
    const std::string to = type_name(output->dtype);
    check(call_op(context, ak_cast_op(), {input}, output, {string_attribute("to", to.c_str())},
                  report));
  });
}
