#include "src/ops/shared/gguf.h"

namespace autokernel::ops {
namespace {

using contract::kEncodings;
using contract::kPanelWidth;

const contract::Encoding& encoding_of(const ak_attribute& attribute) {
  std::array<const char*, std::size(kEncodings)> names{};
  for (size_t i = 0; i < names.size(); ++i) names[i] = kEncodings[i].name;
  return kEncodings[choice_in(attribute, names)];
}

}  // namespace

GgufWeights::GgufWeights(const ak_op_call& call, int32_t place)
    : encoding(encoding_of(call.attributes[0])), tensor(*call.inputs[place]), place_(place) {
  require_type("weights", tensor, {AK_U8});
  if (tensor.rank != 3 || tensor.shape[1] == 0 || tensor.shape[2] != encoding.bytes) {
    reject("weights has shape ", shape_text(tensor), "; expected rows of some blocks of ",
           encoding.bytes, " bytes for ", encoding.name);
  }
  if (tensor.layout >= AK_LAYOUT_FIRST_OP_DEFINED && tensor.layout != layout())
    reject("weights was not packed by gguf_matmul as ", encoding.name);
  columns = tensor.shape[0], blocks = tensor.shape[1];
}

uint32_t GgufWeights::layout() const { return 0xfffe0000U + static_cast<uint32_t>(encoding.bytes); }

Tensor GgufWeights::storage() const {
  const int64_t bytes = divide_up(columns, kPanelWidth) * kPanelWidth * blocks * encoding.bytes;
  if (bytes > AK_MAX_ELEMENTS)
    fail(AK_TOO_LARGE, "weights, padded to whole panels, is past the limit of ", AK_MAX_ELEMENTS,
         " elements");
  Tensor packed(nullptr, AK_U8, {bytes});
  packed.layout = layout();
  return packed;
}

void GgufWeights::describe(Launch& launch, int32_t place) const {
  const int64_t panels = divide_up(columns, kPanelWidth);
  const auto in_panels = [&](int64_t count, int64_t offset) {
    View view(place);
    view.offset = offset;
    return view.dimension(kPanelWidth, 1)
        .dimension(count, kPanelWidth)
        .dimension(blocks, kPanelWidth * count)
        .dimension(panels, kPanelWidth * count * blocks);
  };
  launch.bind("words", in_panels(encoding.words(), 0))
      .bind("halves",
            in_panels(encoding.halves, panels * blocks * encoding.words() * 2 * kPanelWidth))
      .set("is_signed", encoding.bits == 8)
      .set("has_fifth_bits", encoding.bits == 5 && encoding.runs() == 1);
}

void GgufWeights::pack(Planner& planner, const std::string& types, int32_t destination) const {
  const auto bytes = [&](int64_t first, int64_t count) {
    View view(place_);
    view.offset = first * tensor.strides[2];
    return view.dimension(count, tensor.strides[2])
        .dimension(blocks, tensor.strides[1])
        .dimension(columns, tensor.strides[0]);
  };
  Launch launch{types, {}, {}, planner.threads_for(static_cast<double>(storage().shape[0]), 64e3)};
  launch.prepares = destination == AK_VIEW_TEMPORARY;
  launch.bind("word_bytes", bytes(encoding.first_word_byte(), int64_t{4} * encoding.words()))
      .bind("half_bytes", bytes(encoding.first_half_byte, int64_t{2} * encoding.halves));
  describe(launch, destination);
  planner.launch({"pack"}, launch);
}

int64_t GgufWeights::read(Planner& planner, Launch& launch) const {
  const bool is_packed = tensor.layout >= AK_LAYOUT_FIRST_OP_DEFINED;
  if (!is_packed) pack(planner, launch.types, AK_VIEW_TEMPORARY);
  describe(launch, is_packed ? place_ : AK_VIEW_TEMPORARY);
  return is_packed ? 0 : storage().shape[0];
}

}  // namespace autokernel::ops
