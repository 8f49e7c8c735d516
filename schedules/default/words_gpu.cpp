#include "schedules/default/words_gpu.h"

namespace autokernel::schedules::nests {
namespace {

// Halide's PTX has wide accesses only for words.
Halide::Type words_for(Halide::Type type, int lanes) {
  return Halide::UInt(32, type.bytes() * lanes / 4);
}

Expr word_index(const Expr& first, Halide::Type type, int lanes) {
  const int words = words_for(type, lanes).lanes();
  return words == 1 ? first / lanes : ir::Ramp::make(first / lanes * words, 1, words);
}

}  // namespace

Expr alignment_of(const Touch& touch, const std::string& variable, int lanes) {
  const Expr buffer =
      ir::Variable::make(Halide::type_of<halide_buffer_t*>(), touch.buffer + ".buffer");
  const std::string stride = touch.buffer + ".stride.";
  Expr holds = ir::const_true();
  std::map<std::string, Expr> multiples{{variable, 0}};
  for_each_node<ir::Variable>(touch.index, [&](const ir::Variable* op) {
    if (!ir::starts_with(op->name, stride) || multiples.count(op->name) > 0) return;
    multiples[op->name] = variable_of(op->name) * lanes;
    const Expr extent = ir::Call::make(Halide::Int(32), ir::Call::buffer_get_extent,
                                       {buffer, op->name[stride.size()] - '0'}, ir::Call::Extern);
    holds =
        holds && (variable_of(op->name) % lanes == 0 || (touch.parameter.defined() && extent == 1));
  });
  if (!ir::can_prove(ir::substitute(multiples, touch.index) % lanes == 0)) return {};
  if (!touch.parameter.defined()) return holds;
  const Expr start =
      ir::Call::make(Halide::Handle(), ir::Call::buffer_get_host, {buffer}, ir::Call::Extern);
  return holds && Halide::reinterpret<uint64_t>(start) % (lanes * touch.type.bytes()) == 0;
}

Stmt load_words(const ir::Load& load, const Expr& first, int lanes, const std::string& registers) {
  const Halide::Type words = words_for(load.type, lanes);
  const Expr loaded = ir::Load::make(words, load.name, word_index(first, load.type, lanes), {},
                                     load.param, ir::const_true(words.lanes()), {words.lanes(), 0});
  return set_element(registers, ir::Ramp::make(0, 1, lanes),
                     reinterpret(load.type.with_lanes(lanes), loaded));
}

Stmt store_words(const ir::Store& store, const Expr& first, int lanes,
                 const std::string& registers) {
  const Halide::Type type = store.value.type(), words = words_for(type, lanes);
  return ir::Store::make(store.name,
                         reinterpret(words, element(registers, type, ir::Ramp::make(0, 1, lanes))),
                         word_index(first, type, lanes), store.param, ir::const_true(words.lanes()),
                         {words.lanes(), 0});
}

}  // namespace autokernel::schedules::nests
