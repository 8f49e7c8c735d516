// ONNX Runtime's ops on block-quantised weights.
#include "src/adapters/onnx/rule.h"

namespace autokernel::onnx {
namespace {

struct BlockForm {
  BlockForm(const Node& node, int64_t usual_size)
      : bits(node.integer("bits", 4)), size(node.integer("block_size", usual_size)) {
    if (bits != 4 && bits != 8) decline("bits is ", bits, "; expected 4 or 8");
    if (size < 16 || size > 256 || (size & (size - 1)) != 0)
      decline("block_size is ", size, "; expected a power of two from 16 to 256");
  }

  // Of the weights, their scales and their zero points.
  void check(const Candidate& candidate, const std::array<size_t, 3>& inputs, int64_t rows,
             int64_t depth) const {
    if (rows <= 0 || depth <= 0 || rows > AK_MAX_ELEMENTS / depth)
      decline("the weights are ", rows, " by ", depth);
    const int64_t blocks = (depth + size - 1) / size;
    const std::array<std::pair<const char*, int64_t>, 3> wanted{
        {{"weights", blocks * size * bits / 8},
         {"scales", blocks},
         {"zero points", (blocks * bits + 7) / 8}}};
    for (size_t i = 0; i < 3; ++i) {
      candidate.require_input(inputs[i], {i == 1 ? AK_F32 : AK_U8});
      if (candidate.node.has_input(inputs[i]) &&
          candidate.input(inputs[i]).elements != rows * wanted[i].second) {
        decline("the ", wanted[i].first, " ", candidate.input(inputs[i]).name, " have shape ",
                shape_text(candidate.input(inputs[i]).shape), "; expected ", rows, " rows of ",
                wanted[i].second, " for a block_size of ", size);
      }
    }
  }

  Graph::Names operands(Site& site, const std::array<size_t, 3>& inputs, int64_t rows) const {
    const auto shaped = [&](size_t input, const Shape& shape) {
      return site.node.has_input(input)
                 ? site.step("reshape", {site.in(input), site.graph.list(shape)})
                 : "";
    };
    return {shaped(inputs[0], {rows, -1, size * bits / 8}), shaped(inputs[1], {rows, -1}),
            shaped(inputs[2], {rows, -1})};
  }

  int64_t bits, size;
};

void check_block_matmul(const Candidate& candidate) {
  const Node& node = candidate.node;
  candidate.require_input(0, {AK_F32});
  if (node.has_input(4) || node.integer("weight_prepacked", 0) != 0)
    decline("its weights are in another order");
  BlockForm(node, 0).check(candidate, {1, 2, 3}, node.integer("N", 0), node.integer("K", 0));
}

void block_matmul(Site& site) {
  const BlockForm form(site.node, 0);
  const Graph::Names weights = form.operands(site, {1, 2, 3}, site.node.integer("N", 0));
  constexpr int kInt8Accuracy = 4;
  site.give("block_matmul", {site.in(0), weights[0], weights[1], weights[2], site.in(5)},
            {int_attribute("bits", form.bits), int_attribute("depth", site.node.integer("K", 0)),
             int_attribute("allow_int8",
                           site.node.integer("accuracy_level", 0) == kInt8Accuracy ? 1 : 0)});
}

void check_block_gather(const Candidate& candidate) {
  const Value& data = candidate.input(0);
  const BlockForm form(candidate.node, 128);
  if (data.rank != 2 || candidate.node.integer("gather_axis", 0) % 2 != 0 ||
      candidate.node.integer("quantize_axis", 1) % 2 == 0)
    decline("it does not gather the rows of a matrix whose blocks lie along them");
  if (!data.holds_nibbles)
    form.check(candidate, {0, 2, 3}, data.shape[0], data.shape[1] * 8 / form.bits);
}

void block_gather(Site& site) {
  const BlockForm form(site.node, 128);
  if (site.input(0).holds_nibbles) {
    const std::string table = site.step("dequantize", {site.in(0), site.in(2), site.in(3)},
                                        {int_attribute("block", form.size)});
    return site.give("gather", {table, site.in(1)});
  }
  Graph::Names inputs = form.operands(site, {0, 2, 3}, site.input(0).shape[0]);
  inputs.push_back(site.in(1));
  site.give_as_declared("block_gather", inputs, {int_attribute("bits", form.bits)}, AK_F32);
}

}  // namespace

const Rules& block_rules() {
  static const Rules rules{
      {"com.microsoft::MatMulNBits", 1, check_block_matmul, block_matmul},
      {"com.microsoft::GatherBlockQuantized", 1, check_block_gather, block_gather}};
  return rules;
}

}  // namespace autokernel::onnx
