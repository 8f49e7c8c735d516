// Matrix products, and what their kernels can do besides.
#include "src/graph/rule.h"

namespace autokernel::graph {
namespace {

// A GPU's attention kernel saves launches, but reuses its operands far less than gemm's tiles.
// In multiply-adds.
constexpr double kMostGpuAttention = 1 << 25;

// As NumPy's matmul: a vector is a matrix with an axis that the result then loses.
Ref multiplied(Site& site, const Ref& a, const Ref& b, const std::optional<Ref>& addend = {},
               float alpha = 1) {
  if (a.rank == 0 || b.rank == 0) reject("a factor has no axes");
  if ((a.rank == 1 || b.rank == 1) && site.inputs.size() > kFirstAddend)
    decline("its addends lack an axis");
  const Ref left = a.rank == 1 ? site.build.reshaped(a, {1, a.shape[0]}) : a;
  const Ref right = b.rank == 1 ? site.build.reshaped(b, {b.shape[0], 1}) : b;
  Shape shape = shape_of(infer(ak_gemm_op(), {{left, right}})[0]);
  Ending ending(site, addend, shape, static_cast<int>(shape.size()) - 1);
  ending.attributes.push_back(float_attribute("alpha", alpha));
  const Ref c = site.build.call(ak_gemm_op(), {left, right, ending.bias, ending.residual},
                                ending.attributes, Order{});
  if (a.rank == 1) shape.erase(shape.end() - 2);
  if (b.rank == 1) shape.pop_back();
  return site.build.reshaped(c, shape);
}

std::vector<Ref> gemm(Site& site) {
  const auto factor = [&](size_t index, const char* flag) {
    const Ref& x = site.input(index);
    return site.node.integer(flag, 0) != 0 && x.rank > 1
               ? x.viewed_as(x.transposed(x.rank - 2, x.rank - 1))
               : x;
  };
  const Ref a = factor(0, "transA"), b = factor(1, "transB");
  if (b.rank != 2) reject("B has shape ", shape_text(b), "; expected a matrix");
  const float beta = site.node.get("beta", 1.0F);
  std::optional<Ref> addend;
  if (site.node.has_input(2) && beta != 0)
    addend =
        beta == 1 ? site.input(2) : binary(site, "multiply", site.input(2), known_scalar(beta));
  return {multiplied(site, a, b, addend, site.node.get("alpha", 1.0F))};
}

}  // namespace

Ending::Ending(const Site& site, std::optional<Ref> own, const Shape& shape, int axis)
    : attributes{int_attribute("allow_tf32", site.build.allowed().tf32 ? 1 : 0)} {
  Inputs addends{std::move(own)};
  for (size_t i = kFirstAddend; i < site.inputs.size(); ++i) addends.push_back(site.inputs[i]);
  for (const auto& addend : addends) {
    if (!addend) continue;
    const Ref spread = broadcast(*addend, shape);
    const int own_axis = axis + addend->rank - spread.rank;
    if (!bias && own_axis >= 0 && addend->shape[own_axis] == shape[axis] &&
        element_count(*addend) == shape[axis] && shape[axis] > 0) {
      bias = site.build.reshaped(*addend, {shape[axis]});
    } else {
      residual = residual ? site.build.call(ak_add_op(), {residual, spread}) : spread;
    }
  }
  const std::string activation = site.node.text("activation", "none");
  if (activation == "none") return;
  attributes.insert(attributes.end(),
                    {string_attribute("activation", activation == "gelu" ? "gelu" : "clamp"),
                     float_attribute("clamp_min", site.node.get("clamp_min", 0.0F)),
                     float_attribute("clamp_max", site.node.get("clamp_max", 0.0F))});
}

std::vector<Ref> lower_attention(Site& site) {
  const Ref &query = site.input(0), &key = site.input(1);
  const int rank = std::max({query.rank, key.rank, site.inputs[3] ? site.input(3).rank : 0});
  if (std::min(query.rank, key.rank) < 2 ||
      axis_in(site.node.integer("axis", -1), rank) != rank - 1)
    decline("its softmax is not along the keys");
  const double work =
      static_cast<double>(element_count(query)) * static_cast<double>(key.shape[key.rank - 1]);
  if (!site.build.on_cpu() && work > kMostGpuAttention) decline("it is too large");
  float scale = 1;
  for (size_t i = 4; i < site.inputs.size(); ++i) {
    if (!site.inputs[i]) continue;
    const std::optional<float> number = known_number(site.input(i));
    if (!number || site.input(i).rank > std::min(query.rank, key.rank))
      decline("its scale is not a number");
    scale = i == 4 ? scale / *number : scale * *number;
  }
  // Laid out like the query, its heads are already side by side for the next product.
  const bool follows_query =
      query.rank == std::max(rank, site.input(2).rank) && query.strides[query.rank - 1] == 1;
  return {site.build.call(ak_attention_op(),
                          {query, key.viewed_as(key.transposed(key.rank - 2, key.rank - 1)),
                           site.input(2), site.inputs[3]},
                          {float_attribute("scale", scale)},
                          follows_query ? order_of(query) : Order{})};
}

const Rules& product_rules() {
  static const Rules rules{
      {"MatMul", 1, takes_f32,
       [](Site& s) { return std::vector{multiplied(s, s.input(0), s.input(1))}; }},
      {"Gemm", 7, takes_f32, gemm}};
  return rules;
}

}  // namespace autokernel::graph
