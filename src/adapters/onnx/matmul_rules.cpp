// Matrix products, and Einsum, which is made of them.
#include <numeric>
#include <sstream>

#include "src/adapters/onnx/expression.h"

namespace autokernel::onnx {
namespace {

void gemm(Site& site) {
  const auto factor = [&](size_t index, const char* flag) {
    const bool stays = site.node.integer(flag, 0) == 0;
    return stays ? site.in(index) : site.step("transpose", {site.in(index)});
  };
  const auto times = [&](const std::string& value, const char* name) {
    return site.node.get(name, 1.0F) == 1 ? value
                                          : site.step("multiply", {value, site.number(name, 1)});
  };
  const Graph::Names factors{factor(0, "transA"), factor(1, "transB")};
  const bool adds = site.node.has_input(2) && site.node.get("beta", 1.0F) != 0;
  if (!adds && site.node.get("alpha", 1.0F) == 1) return site.give("matmul", factors);
  const std::string sums = times(site.step("matmul", factors), "alpha");
  if (!adds) return site.give("identity", {sums});
  site.give("add", {sums, times(site.in(2), "beta")});
}

// A letter for each axis. Those of an ellipsis are digits, which count from its end.
struct Labelled {
  bool has(char label) const { return labels.find(label) != std::string::npos; }

  Expression in_order(const std::string& wanted) const {
    Shape axes;
    for (const char label : wanted) axes.push_back(static_cast<int64_t>(labels.find(label)));
    return wanted == labels ? value : value.transposed(axes);
  }

  Expression value;
  std::string labels;
};

template <class Holds>
std::string those_of(const std::string& labels, Holds&& holds) {
  std::string kept;
  std::copy_if(labels.begin(), labels.end(), std::back_inserter(kept), holds);
  return kept;
}

std::string spelt_out(std::string term, int dots) {
  if (const size_t at = term.find("..."); at != std::string::npos)
    term.replace(at, 3,
                 std::string("76543210").substr(AK_MAX_RANK - std::clamp(dots, 0, AK_MAX_RANK)));
  return term;
}

// Each input's labels, and then the output's.
std::vector<std::string> einsum_terms(const Candidate& candidate) {
  const std::string text =
      those_of(candidate.node.text("equation", ""), [](char c) { return c != ' '; });
  const size_t arrow = text.find("->");
  std::vector<std::string> terms;
  std::string all;
  int most_dots = 0;
  std::istringstream inputs(text.substr(0, arrow) + ",");
  for (std::string term; std::getline(inputs, term, ',');) {
    if (terms.size() == candidate.node.inputs.size()) decline("its equation has too many terms");
    const int rank = candidate.input(terms.size()).rank;
    const int dots =
        term.find('.') != std::string::npos ? rank + 3 - static_cast<int>(term.size()) : 0;
    all += terms.emplace_back(spelt_out(term, dots));
    if (static_cast<int>(terms.back().size()) != rank)
      decline("an input is not known to have the axes of ", term);
    most_dots = std::max(most_dots, dots);
  }
  std::string once =
      those_of(all, [&](char c) { return c > '9' && std::count(all.begin(), all.end(), c) == 1; });
  std::sort(once.begin(), once.end());
  terms.push_back(
      spelt_out(arrow != std::string::npos ? text.substr(arrow + 2) : "..." + once, most_dots));
  const std::set<char> labels(all.begin(), all.end());
  if (labels.size() > AK_MAX_RANK) decline("it has more than ", AK_MAX_RANK, " different axes");
  if (terms.size() != candidate.node.inputs.size() + 1 || labels.count('.') > 0 ||
      terms.back().find_first_not_of(all) != std::string::npos)
    decline("its equation is malformed");
  return terms;
}

// Takes the diagonal of each label that comes twice, and sums those that nothing else wants.
Labelled simplified(Labelled x, const std::string& wanted) {
  for (size_t first = 0; first < x.labels.size(); ++first) {
    const char label = x.labels[first];
    const size_t second = x.labels.find(label, first + 1);
    if (second == std::string::npos) continue;
    x.labels[first] = '<', x.labels[second] = '>';
    const std::string others = those_of(x.labels, [](char c) { return c != '<' && c != '>'; });
    const Expression squares = x.in_order(others + "<>"),
                     flat = squares.reshaped({squares.extents(0, -2), squares.count(-2)});
    return simplified({flat("slice", {flat.list({0}), flat.list({INT64_MAX}), flat.list({-1}),
                                      squares.extent(-1) + flat.integer(1)}),
                       others + label},
                      wanted);
  }
  Shape summed;
  for (size_t axis = 0; axis < x.labels.size(); ++axis) {
    if (wanted.find(x.labels[axis]) == std::string::npos)
      summed.push_back(static_cast<int64_t>(axis));
  }
  if (summed.empty()) return x;
  return {x.value.reduced("sum", summed, false),
          those_of(x.labels, [&](char c) { return wanted.find(c) != std::string::npos; })};
}

Labelled contracted(const Labelled& a, const Labelled& b, const std::string& wanted) {
  const auto is_wanted = [&](char c) { return wanted.find(c) != std::string::npos; };
  const std::string batch = those_of(a.labels, [&](char c) { return b.has(c) && is_wanted(c); });
  const std::string depth = those_of(a.labels, [&](char c) { return b.has(c) && !is_wanted(c); });
  const std::string rows = those_of(a.labels, [&](char c) { return !b.has(c); });
  const std::string columns = those_of(b.labels, [&](char c) { return !a.has(c); });
  const auto outer = static_cast<int64_t>(batch.size());
  const auto left_end = outer + static_cast<int64_t>(rows.size()),
             right_end = outer + static_cast<int64_t>(columns.size());
  const Expression left = a.in_order(batch + rows + depth),
                   right = b.in_order(batch + columns + depth);
  // An extent of 1 is broadcast along a summed axis too.
  const auto as_matrices = [&](const Expression& x, int64_t end, const Expression& other_depth) {
    const Expression whole = depth.empty() ? x : x("broadcast", {other_depth});
    return whole.reshaped({whole.extents(0, outer), whole.count(outer, end), whole.count(end)});
  };
  Shape swapped(outer + 2);
  std::iota(swapped.begin(), swapped.end(), 0);
  std::swap(swapped[outer], swapped[outer + 1]);
  const Expression sums = as_matrices(left, left_end, right.extents(right_end))(
      "matmul", {as_matrices(right, right_end, left.extents(left_end)).transposed(swapped)});
  return {sums.reshaped({sums.extents(0, outer), left.extents(outer, left_end),
                         right.extents(outer, right_end)}),
          batch + rows + columns};
}

Expression einsum(Site& site, const Expression& first) {
  const std::vector<std::string> terms = einsum_terms(site);
  const auto after = [&](size_t index) {
    return std::accumulate(terms.begin() + static_cast<int64_t>(index) + 1, terms.end(),
                           std::string());
  };
  Labelled result = simplified({first, terms[0]}, after(0));
  for (size_t i = 1; i + 1 < terms.size(); ++i)
    result = contracted(result, simplified({operand(site, i), terms[i]}, result.labels + after(i)),
                        after(i));
  return result.in_order(terms.back());
}

}  // namespace

const Rules& matmul_rules() {
  static const Rules rules{
      {"MatMul", 1, takes_f32, as("matmul")},
      {"Gemm", 7, takes_f32, gemm},
      {"Einsum", 12, [](const Candidate& c) { takes_f32(c), einsum_terms(c); }, formula(einsum)}};
  return rules;
}

}  // namespace autokernel::onnx
