// Ops that give indices, or take one for each element.
#include "src/graph/plan/ops/casts.h"

namespace autokernel::graph {
namespace {

int own_axis(const Query& query) {
  return axis_in(query.node.integer("axis"), query.shape(0).size());
}

void check_indexing(Outline& outline) {
  outline.require_type(1, {AK_I32, AK_I64});
  outline.require_axis();
  outline.give(outline.input(0).type, outline.input(0).rank);
}

// The part of the data that a tensor of `shape` covers off the axis.
Tensor covered_part(const Query& query, Tensor data, const Dims& shape) {
  const int axis = own_axis(query);
  bool fits = shape.size() == data.rank;
  for (int other = 0; fits && other < data.rank; ++other) {
    if (other != axis) fits = std::exchange(data.shape[other], shape[other]) >= shape[other];
  }
  if (!fits)
    reject("shape ", shape.text(), " does not fit in ", query.shape(0).text(), " off axis ", axis);
  return data;
}

void infer_gather_elements(Query& query) {
  covered_part(query, laid_out(AK_U8, query.shape(0)), query.shape(1));
  query.result_shape() = query.shape(1);
}

void emit_gather_elements(Site& site) {
  const Ref data = site.input(0).viewed_as(covered_part(site, site.input(0), site.shape(1)));
  site.build.call({ak_gather_op(),
                   {&data, &site.input(1)},
                   site.result(),
                   {int_attribute("axis", own_axis(site)), int_attribute("elements", 1)}});
}

void check_scatter_elements(Outline& outline) {
  check_indexing(outline);
  outline.require_type(2, {outline.input(0).type});
  if (choice_of(outline.node.attribute("function"),
                {"replace", "add", "multiply", "maximum", "minimum"}) != 0)
    outline.require_type(0, {AK_F32});
}

void infer_scatter_elements(Query& query) {
  covered_part(query, laid_out(AK_U8, query.shape(0)), query.shape(2));
  if (!broadcasts_to(query.shape(1), query.shape(2)))
    reject("indices of shape ", query.shape(1).text(), " do not broadcast to ",
           query.shape(2).text());
  like_first_input(query);
}

void emit_scatter_elements(Site& site) {
  const Ref& whole = site.result(site.order_like({&site.input(0)}));
  site.build.copy(site.input(0), whole);
  if (site.shape(2).count() == 0) return;
  const int axis = own_axis(site);
  site.build.call({ak_scatter_op(),
                   {&site.input(2), &site.input(1)},
                   whole.viewed_as(covered_part(site, whole, site.shape(2))),
                   {int_attribute("extent", whole.shape[axis]), int_attribute("axis", axis),
                    site.node.attribute("function")}});
}

void check_arg_sort(Outline& outline) {
  if (!is_integer(outline.input(0).type)) outline.require_type(0, {AK_F32, AK_I32, AK_I64});
  outline.require_axis();
  outline.length_of(1);
  outline.give(AK_I32, outline.input(0).rank);
}

void infer_arg_sort(Query& query) {
  like_first_input(query);
  if (!query.node.has_input(1)) return;
  const Dims count = query.list(1);
  int64_t& extent = query.result_shape()[own_axis(query)];
  if (count.size() != 1 || count[0] < 0 || count[0] > extent)
    reject("the count is ", count.text(), "; expected one integer from 0 to ", extent);
  extent = count[0];
}

void emit_arg_sort(Site& site) {
  const int axis = own_axis(site);
  const Ref keys = widened(site.build, site.input(0));
  site.build.call({ak_arg_sort_op(),
                   {&keys},
                   site.result(),
                   {int_attribute("axis", axis), int_attribute("count", site.result_shape()[axis]),
                    site.node.attribute("descending")}});
}

void check_grid_sample(Outline& outline) {
  outline.require_f32();
  outline.require_rank(0, 4, 5);
  outline.give(AK_F32, outline.input(0).rank);
}

void emit_grid_sample(Site& site) {
  const Ref& x = site.input(0);
  Call call(ak_grid_sample_op(), {&x, &site.input(1)},
            site.result(x.rank == 4 && x.strides[1] == 1 ? channels_last() : Order()));
  for (const ak_attribute& attribute : site.node.attributes) call.set(attribute);
  site.build.call(call);
}

}  // namespace

const Operators& index_operators() {
  static const Operators all{
      {"gather_elements",
       2,
       2,
       check_indexing,
       infer_gather_elements,
       emit_gather_elements,
       Operator::kMovesElements,
       0,
       {int_attribute("axis", 0)}},
      {"scatter",
       3,
       3,
       check_scatter_elements,
       infer_scatter_elements,
       emit_scatter_elements,
       0,
       0,
       {int_attribute("axis", 0), function_attribute("replace")}},
      {"arg_sort",
       1,
       2,
       check_arg_sort,
       infer_arg_sort,
       emit_arg_sort,
       0,
       0b10,
       {int_attribute("axis", -1), int_attribute("descending", 0)}},
      {"grid_sample", 2, 2, check_grid_sample, [](Query& q) { infer_like(ak_grid_sample_op(), q); },
       emit_grid_sample, 0, 0, attributes_of(ak_grid_sample_op())}};
  return all;
}

}  // namespace autokernel::graph
