#include "src/graph/passes/passes.h"
#include "src/graph/passes/rewriter.h"

namespace autokernel::graph {
namespace {

// Before and then after each axis. None unless the node only adds zeros, by constant amounts.
Shape zeros_added_by(const Rewriter& rewriter, const Node& pad) {
  constexpr int64_t kMost = 1 << 20;
  const Array* list = rewriter.constant(pad.inputs[1]);
  const bool adds_zeros = pad.text("mode") == "constant" &&
                          (!pad.has_input(2) || number_in(rewriter.graph, pad.inputs[2]) == 0.0F);
  if (list == nullptr || !adds_zeros || pad.has_input(3)) return {};
  const Shape amounts = integers_in(*list);
  const auto is_margin = [](int64_t amount) { return amount >= 0 && amount <= kMost; };
  return std::all_of(amounts.begin(), amounts.end(), is_margin) ? amounts : Shape();
}

bool take_padding(Rewriter& rewriter, const Node& node) {
  if (!node.op->is("conv") || node.text("padding") != "explicit") return false;
  const Node* pad = rewriter.writer_for_one(node.inputs[kData], "pad");
  const Shape amounts = pad != nullptr ? zeros_added_by(rewriter, *pad) : Shape();
  const int rank = pad != nullptr ? rewriter[pad->inputs[0]].rank : 0;
  if (rank < 3 || amounts.size() != size_t{2} * rank ||
      amounts[0] + amounts[1] + amounts[rank] + amounts[rank + 1] != 0)
    return false;

  Node conv = node;
  conv.inputs[kData] = pad->inputs[0];
  const auto widen = [&](const char* side, int64_t amount) {
    set_attribute(conv, int_attribute(side, node.integer(side) + amount));
  };
  widen("pad_left", amounts[rank - 1]);
  widen("pad_right", amounts.back());
  if (rank == 4) {
    widen("pad_top", amounts[2]);
    widen("pad_bottom", amounts[rank + 2]);
  }
  rewriter.note_fused(*pad, node);
  rewriter.add(std::move(conv));
  return true;
}

}  // namespace

void fold_padding(Program& program) {
  Rewriter rewriter(program);
  rewriter.run([&](const Node& node) { return take_padding(rewriter, node); });
}

}  // namespace autokernel::graph
