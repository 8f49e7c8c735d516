// The end of a squeeze-and-excite block: a gate for each channel, and then a pointwise convolution.
// Where the weights are smaller than the image, they take the gates instead.
#include "src/graph/plan/ops/windows.h"

namespace autokernel::graph {
namespace {

enum ExcitationInput : uint8_t { kImages, kGates, kMatrix };

bool excitation_suits(const Query& query) {
  const Dims& images = query.shape(kImages);
  const Query conv{query.shapes, query.node.parts.back()};
  return images.size() == 4 && images.count() > 0 &&
         query.shape(kGates) == Dims{images[0], images[1], 1, 1} &&
         images.count(2) >= 2 * query.shape(kMatrix)[1] &&
         (conv.node.parts.empty() || conv.node.op->suits(conv));
}

void emit_excitation(Site& site) {
  Builder& build = site.build;
  const Dims &images = site.shape(kImages), &matrix = site.shape(kMatrix);
  const Ref gates = build.reshaped(site.input(kGates), {images[0], images[1], 1});
  const Ref gated = build.temporary(AK_F32, {images[0], matrix[0], matrix[1]});
  build.call(
      {ak_binary_op(), {&site.input(kMatrix), &gates}, gated, {function_attribute("multiply")}});
  Site conv{{site.shapes, site.node.parts.back()}, build};
  Epilogue epilogue(conv, 1);
  epilogue.scales.reset();  // The matrix has them.
  convolve_points(build, epilogue, for_windows(site), gated, site.result(channels_last()));
}

}  // namespace

const Operators& excitation_operators() {
  static const Operators all{{"conv of excited channels",
                              0,
                              0,
                              nullptr,
                              nullptr,
                              emit_excitation,
                              0,
                              0,
                              {},
                              excitation_suits}};
  return all;
}

}  // namespace autokernel::graph
