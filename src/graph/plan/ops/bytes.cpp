// Into bytes, out of them, and the elementwise ops that stay in them.
#include "src/graph/plan/ops/windows.h"

namespace autokernel::graph {
namespace {

enum ScaledInput : uint8_t { kScaled, kScale, kZero };

void check_scale(Outline& outline, bool divides) {
  outline.require_type(kScale, {AK_F32});
  const int64_t block = outline.node.integer("block");
  if (block < 0 || block > AK_MAX_ELEMENTS)
    reject("the block size is ", block, "; expected 0 to ", AK_MAX_ELEMENTS);
  const Array* scales = outline.input(kScale).host_data();
  if (scales == nullptr) return;
  for_each_index(*scales, [&](const Index& at) {
    const double scale = read_element(*scales, at);
    if (!std::isfinite(scale) || (divides && scale == 0))
      reject("the scale \"", outline.input(kScale).name, "\" holds ", scale,
             "; expected a finite number", divides ? " other than 0" : "");
  });
}

void check_quantize(Outline& outline) {
  outline.require_type(kScaled, {AK_F32});
  outline.require_type(kZero, {AK_U8, AK_I8});
  check_scale(outline, true);
  const DLDataType named =
      choice_of(outline.node.attribute("to"), {"u8", "i8"}) == 0 ? AK_U8 : AK_I8;
  outline.give(outline.node.has_input(kZero) ? outline.input(kZero).type : named,
               outline.input(kScaled).rank);
}

void check_dequantize(Outline& outline) {
  outline.require_type(kScaled, {AK_U8, AK_I8, AK_I32});
  outline.require_type(kZero, {outline.input(kScaled).type});
  check_scale(outline, false);
  outline.give(AK_F32, outline.input(kScaled).rank);
}

void infer_scaled(Query& query) {
  const Dims &shape = query.shape(kScaled), &scale = query.shape(kScale);
  like_first_input(query);
  if (query.node.has_input(kZero) && query.shape(kZero) != scale &&
      !(scale.count() == 1 && query.shape(kZero).count() == 1))
    reject("the zero point has shape ", query.shape(kZero).text(), "; expected the scale's, ",
           scale.text());
  if (scale.count() == 1) return;
  const int axis = axis_in(query.node.integer("axis"), shape.size());
  const int64_t block = query.node.integer("block");
  Dims wanted = block > 0 ? shape : Dims{shape[axis]};
  if (block > 0) wanted[axis] = (shape[axis] + block - 1) / block;
  if (scale != wanted) {
    reject("the scale has shape ", scale.text(), "; expected one element, or ", wanted.text(),
           " for axis ", axis, " of ", shape.text(),
           block > 0 ? concat(" and a block size of ", block) : "");
  }
}

// With `axis` as two: `count` steps of `step` from `first` on, and then `size` neighbours.
Ref in_blocks(Ref whole, int axis, int64_t first, int64_t count, int64_t size,
              bool repeats_within) {
  if (whole.rank == AK_MAX_RANK)
    reject("blocks need one more axis than the limit of ", AK_MAX_RANK);
  const int64_t step = repeats_within ? 1 : size, stride = whole.strides[axis];
  whole = whole.viewed_as(whole.sliced(axis, first, count, step));
  whole.shape[whole.rank] = size;
  whole.strides[whole.rank++] = repeats_within ? 0 : stride;
  return whole;
}

void emit_scaled(Site& site) {
  const bool quantizes = site.node.op->is("quantize");
  const Ref &x = site.input(kScaled), &result = site.result(site.order_like({&x}));
  const auto call = [&](const Ref& data, const Ref& into, const auto& view_of) {
    const Ref scale = view_of(site.input(kScale)),
              zero = site.node.has_input(kZero) ? view_of(site.input(kZero)) : Ref();
    Call each(quantizes ? ak_quantize_op() : ak_dequantize_op(),
              {&data, &scale, site.node.has_input(kZero) ? &zero : nullptr}, into);
    if (quantizes) each.set(site.node.attribute("to"));
    site.build.call(each);
  };
  const int64_t block = site.node.integer("block");
  const bool is_one = site.shape(kScale).count() == 1;
  const int axis = is_one ? 0 : axis_in(site.node.integer("axis"), x.rank);
  if (is_one || block == 0) {
    Dims shape = is_one ? Dims() : Dims{x.shape[axis]};
    while (!is_one && shape.size() < x.rank - axis) shape.push_back(1);
    return call(x, result, [&](const Ref& each) { return site.build.reshaped(each, shape); });
  }
  const int64_t whole = x.shape[axis] / block;
  for (const auto& [first, count, size] :
       {std::array<int64_t, 3>{0, whole, block}, {whole, 1, x.shape[axis] % block}}) {
    if (count == 0 || size == 0) continue;
    const auto part = [&, first = first, count = count, size = size](const Ref& each,
                                                                     bool is_scale) {
      return in_blocks(each, axis, is_scale ? first : first * block, count, size, is_scale);
    };
    call(part(x, false), part(result, false), [&](const Ref& each) { return part(each, true); });
  }
}

void check_dynamic_quantize(Outline& outline) {
  outline.require_f32();
  if (outline.node.outputs.size() != 3)
    reject("expected 3 outputs: the bytes, their scale and their zero point");
  outline.give(AK_U8, 0);
  outline.graph.values[outline.node.outputs[0]].rank = outline.input(0).rank;
  outline.graph.values[outline.node.outputs[1]].type = AK_F32;
}

void emit_dynamic_quantize(Site& site) {
  Call call(ak_dynamic_quantize_op(), {&site.input(0)},
            site.result(site.order_like({&site.input(0)})));
  for (; call.output_count < 3; ++call.output_count)
    call.operands[1 + call.output_count] = &site.result({}, call.output_count);
  site.build.call(call);
}

// Input 1 is the result for each byte, by its bits.
void emit_table(Site& site) {
  Ref x = site.input(0), table = site.input(1), result = site.result(site.order_like({&x}));
  x.dtype = table.dtype = result.dtype = AK_U8;
  site.build.call({ak_lut_op(), {&x, &table}, result});
}

void emit_quantized_binary(Site& site) {
  const Ref *a = &site.input(0), *b = &site.input(1);
  Call call(ak_quantized_binary_op(), {a, b}, site.result(site.order_like({a, b})));
  for (const ak_attribute& attribute : site.node.attributes) call.set(attribute);
  site.build.call(call);
}

// Of whole images.
void infer_mean(Query& query) {
  const Dims& x = query.shape(0);
  query.result_shape() =
      query.node.integer("keep_axes") != 0 ? Dims{x[0], x[1], 1, 1} : Dims{x[0], x[1]};
}

void emit_mean(Site& site) {
  const Ref x = for_windows(site);
  site.build.fill_as(site.result(), {x.shape[0], x.shape[1], 1, 1}, [&](const Ref& result) {
    Call call(ak_pool_op(), {&x}, result,
              {function_attribute("average"), int_attribute("size_y", x.shape[2]),
               int_attribute("size_x", x.shape[3])});
    for (size_t i = 1; i < site.node.attributes.size(); ++i) call.set(site.node.attributes[i]);
    site.build.call(call);
  });
}

}  // namespace

const Operators& byte_operators() {
  constexpr ak_attribute kAxis = int_attribute("axis", 1), kBlock = int_attribute("block", 0);
  static const Operators all{
      {"quantize",
       2,
       3,
       check_quantize,
       infer_scaled,
       emit_scaled,
       0,
       0,
       {kAxis, kBlock, string_attribute("to", "u8")}},
      {"dequantize", 2, 3, check_dequantize, infer_scaled, emit_scaled, 0, 0, {kAxis, kBlock}},
      {"dynamic_quantize", 1, 1, check_dynamic_quantize, like_first_input, emit_dynamic_quantize,
       Operator::kManyOutputs},
      {"byte table", 0, 0, nullptr, like_first_input, emit_table},
      {"quantized binary", 0, 0, nullptr, broadcast_inputs, emit_quantized_binary, 0, 0,
       attributes_of(ak_quantized_binary_op())},
      {"quantized mean",
       0,
       0,
       nullptr,
       infer_mean,
       emit_mean,
       0,
       0,
       {int_attribute("keep_axes", 1), float_attribute("input_scale", 1),
        int_attribute("input_zero_point", 0), float_attribute("output_scale", 1),
        int_attribute("output_zero_point", 0)}}};
  return all;
}

}  // namespace autokernel::graph
