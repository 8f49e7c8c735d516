// From one type of element to another.
#include "src/graph/plan/ops/casts.h"

namespace autokernel::graph {
namespace {

Ref as_f32(Builder& build, const Ref& x) {
  if (same_type(x.dtype, AK_F32)) return x;
  const Ref result = build.temporary(AK_F32, Dims(x), order_of(x));
  build.call({ak_cast_op(), {&x}, result});
  return result;
}

void check_cast(Outline& outline) {
  const DLDataType from = outline.input(0).type, to = type_named(outline.node.text("to"));
  choice_of(outline.node.attribute("nan"), {"zero", "lowest"});
  if (ak_graph_can_cast(from, to) == 0)
    fail(AK_UNSUPPORTED, "there is no kernel for a cast from ", type_name(from), " to ",
         type_name(to));
  outline.give(to, outline.input(0).rank);
}

// They wrap.
void cast_integers(Site& site, const Ref& x, DLDataType to) {
  const Ref wide = to.bits > x.dtype.bits ? widened(site.build, x) : x;
  if (to.bits <= wide.dtype.bits) return site.yield(low_bits(wide, to));
  const Ref zero = site.build.integer(0, {wide.dtype.code, 64, 1});
  const Ref result = low_bits(site.result(site.order_like({&x})), zero.dtype);
  site.build.call({ak_integer_op(), {&wide, &zero}, result, {function_attribute("add")}});
}

void emit_cast(Site& site) {
  const Ref& x = site.input(0);
  const DLDataType to = site.result_type();
  const DLDataType stored = site.shapes.graph().values[site.node.outputs[0]].stored_type();
  if (same_type(x.dtype, to) || same_type(x.dtype, stored)) return site.yield(x);
  if (!same_type(stored, to))
    return site.build.convert(as_f32(site.build, x), site.result(site.order_like({&x})));
  const bool widens = to.bits > x.dtype.bits && (x.dtype.code != kDLInt || to.code == kDLInt);
  if (is_integer(x.dtype) && is_integer(to) && !(widens && x.dtype.bits <= 16))
    return cast_integers(site, x, to);
  const Ref source = same_type(to, AK_F32) ? x : as_f32(site.build, x);
  site.build.call({ak_cast_op(),
                   {&source},
                   site.result(site.order_like({&x})),
                   {site.node.attribute("to"), site.node.attribute("nan")}});
}

void check_bit_cast(Outline& outline) {
  const DLDataType from = outline.input(0).type, to = type_named(outline.node.text("to"));
  if (from.bits != to.bits) reject(type_name(from), " and ", type_name(to), " differ in size");
  outline.give(to, outline.input(0).rank);
}

}  // namespace

Ref widened(Builder& build, const Ref& integers) {
  if (integers.dtype.bits >= 32) return integers;
  const Ref floats = as_f32(build, integers);
  const Ref result = build.temporary(AK_I32, Dims(integers), order_of(floats));
  build.call({ak_cast_op(), {&floats}, result, {string_attribute("to", "i32")}});
  return result;
}

Ref low_bits(Ref integers, DLDataType type) {
  for (int axis = 0; axis < integers.rank; ++axis)
    integers.strides[axis] *= integers.dtype.bits / type.bits;
  integers.dtype = type;
  return integers;
}

const Operators& cast_operators() {
  constexpr ak_attribute kTo = string_attribute("to", "f32");
  static const Operators all{{"cast",
                              1,
                              1,
                              check_cast,
                              like_first_input,
                              emit_cast,
                              Operator::kElementwise | Operator::kMayAlias,
                              0,
                              {kTo, string_attribute("nan", "zero")}},
                             {"bit_cast",
                              1,
                              1,
                              check_bit_cast,
                              like_first_input,
                              [](Site& s) { s.yield(low_bits(s.input(0), s.result_type())); },
                              Operator::kMayAlias,
                              0,
                              {kTo}}};
  return all;
}

}  // namespace autokernel::graph

// Other pairs would go through f32, and that would change the result.
int ak_graph_can_cast(DLDataType from, DLDataType to) {
  using namespace autokernel;
  // As in the mask of a narrow model. Frameworks go by way of f32 too.
  const bool rounds_as_f32 = !is_real(from) && (!is_real(to) || to.bits == 16);
  const bool can = rounds_as_f32 || from.bits <= 16 || same_type(from, to) ||
                   same_type(from, AK_F32) || same_type(to, AK_F32);
  return can ? 1 : 0;
}
