// What a language model has around its attention.
#include "src/graph/plan/builder.h"

namespace autokernel::graph {
namespace {

enum ScatterInput : uint8_t { kCache, kRows, kPositions, kLeastRows };

void check_rotary(Outline& outline) {
  outline.require_f32();
  outline.require_rank(0, 1);
  outline.give(AK_F32, outline.input(0).rank);
}

void emit_rotary(Site& site) {
  site.build.call({ak_rotary_op(),
                   {&site.input(0), &site.input(1), &site.input(2)},
                   site.result(site.order_like({&site.input(0)})),
                   {site.node.attribute("pairing")}});
}

void emit_gated(Site& site) {
  const Ref &gate = site.input(0), &up = site.input(1);
  site.build.call({ak_gated_op(),
                   {&gate, &up},
                   site.result(site.order_like({&gate, &up})),
                   {site.node.attribute("function")}});
}

void check_scatter(Outline& outline) {
  outline.require_type(kCache, {AK_F32, AK_F16, AK_BF16});
  outline.require_type(kRows, {AK_F32});
  outline.require_type(kPositions, {AK_I32, AK_I64});
  outline.require_rank(kCache, 2);
  outline.length_of(kLeastRows);
  outline.give(outline.input(kCache).type, outline.input(kCache).rank);
}

void infer_scatter(Query& query) {
  Dims& shape = query.result_shape() = query.shape(kCache);
  Dims rows = query.shape(kRows);
  const int axis = shape.size() - 2;
  if (axis >= 0 && rows.size() == shape.size()) rows[axis] = shape[axis];
  if (axis < 0 || rows != shape) {
    reject("the rows have shape ", query.shape(kRows).text(), ", and the cache ", shape.text(),
           "; expected matrices that differ only in their number of rows");
  }
  for (const int64_t least : query.list(kLeastRows)) shape[axis] = std::max(shape[axis], least);
}

void emit_scatter(Site& site) {
  const Ref &cache = site.input(kCache), &result = site.result();
  const int axis = cache.rank - 2;
  const int64_t old_rows = cache.shape[axis], capacity = result.shape[axis];
  if (!is_empty(cache)) {
    const Ref old = result.viewed_as(result.sliced(axis, 0, old_rows));
    Call copy(ak_strided_copy_op(), {&cache}, old);
    copy.is_needless_in_place = true;
    site.build.call(copy);
  }
  if (capacity > old_rows) {
    constexpr uint32_t kZero = 0;
    const Ref added = result.viewed_as(result.sliced(axis, old_rows, capacity - old_rows));
    const Ref zero = site.build.table(Array::copy_of(Tensor(&kZero, result.dtype, {})));
    site.build.copy(zero.spread(Dims(added)), added);
  }
  if (is_empty(site.input(kRows))) return;
  const Ref& given = site.input(kRows);
  const bool is_f16 = same_type(result.dtype, AK_F16);
  const Ref rows =
      is_f16 && given.dtype.bits == 32 ? given : site.build.as_type(given, result.dtype);
  site.build.call({ak_scatter_rows_op(),
                   {&rows, &site.input(kPositions)},
                   result,
                   {int_attribute("capacity", capacity), to_attribute(result.dtype)}});
}

}  // namespace

const Operators& decoder_operators() {
  static const Operators all{
      {"rotary", 3, 3, check_rotary, like_first_input, emit_rotary, 0, 0,
       attributes_of(ak_rotary_op())},
      {"gated activation", 0, 0, nullptr, nullptr, emit_gated, 0, 0, attributes_of(ak_gated_op())},
      {"scatter_rows", 3, 4, check_scatter, infer_scatter, emit_scatter, 0, 1U << kLeastRows}};
  return all;
}

}  // namespace autokernel::graph
