// Fourier transforms, and their windows.
#include "src/adapters/onnx/expression.h"

namespace autokernel::onnx {
namespace {

Expression dft(Site& site, const Expression& x) {
  const Node& node = site.node;
  return x(
      "dft",
      {operand(site, 1), node.version < 20 ? x.integer(node.integer("axis", 1)) : operand(site, 2)},
      {int_attribute("inverse", node.integer("inverse", 0)),
       int_attribute("one_sided", node.integer("onesided", 0))});
}

void check_stft(const Candidate& candidate) {
  takes_f32_first(candidate);
  if (!candidate.node.has_input(2) && !candidate.node.has_input(3))
    decline("its frames have no length");
}

Expression stft(Site& site, const Expression& x) {
  const bool has_window = site.node.has_input(2);
  const Expression signal = x.reshaped({x.extents(0, 2), x.count(2)}), window = operand(site, 2);
  const Expression frames =
      signal("unfold", {has_window ? window.extent(0) : operand(site, 3), operand(site, 1)},
             {int_attribute("axis", 1)});
  return (has_window ? frames * window : frames)
      .transposed({0, 1, 3, 2})("dft", {},
                                {int_attribute("one_sided", site.node.integer("onesided", 1))});
}

Rule cosine_window(const char* op, double constant, double first, double second) {
  const auto check = [](const Candidate& candidate) {
    if (!is_real(*candidate.output(0).type) || candidate.output(0).type->bits > 32)
      decline("it gives ", type_name(*candidate.output(0).type));
    if (candidate.node.version > 17) decline("its coefficients changed after opset 17");
  };
  return {op, 17, check, formula([=](Site& site, const Expression& size) {
            const Expression period =
                size.as(AK_F32) - (site.node.integer("periodic", 1) != 0 ? 0 : 1);
            const Expression angles = size.as(AK_I64).counted().as(AK_F32) * (2 * M_PI) / period;
            return constant - angles("cos") * first + (angles * 2)("cos") * second;
          }),
          0b1};
}

}  // namespace

const Rules& signal_rules() {
  static const Rules rules{{"DFT", 17, takes_f32_first, formula(dft), 0b110},
                           {"STFT", 17, check_stft, formula(stft), 0b1010},
                           cosine_window("HannWindow", 0.5, 0.5, 0),
                           cosine_window("HammingWindow", 25.0 / 46, 21.0 / 46, 0),
                           cosine_window("BlackmanWindow", 0.42, 0.5, 0.08)};
  return rules;
}

}  // namespace autokernel::onnx
