#include "schedules/default/channels.h"
#include "schedules/default/gpu.h"
#include "schedules/default/interior.h"
#include "schedules/default/words_gpu.h"

namespace autokernel::schedules::nests {
namespace {

constexpr int kQuad = 4;

// Then no quad reaches past the buffer's end.
Expr ends_with_quad(const Halide::Parameter& buffer) {
  if (!buffer.defined()) return ir::const_true();
  const Expr handle =
      ir::Variable::make(Halide::type_of<halide_buffer_t*>(), buffer.name() + ".buffer");
  Expr end = 1;
  for (int axis = 0; axis < buffer.dimensions(); ++axis) {
    const auto field = [&](const char* name) {
      return ir::Call::make(Halide::Int(32), name, {handle, axis}, ir::Call::Extern);
    };
    end += (field(ir::Call::buffer_get_extent) - 1) * field(ir::Call::buffer_get_stride);
  }
  return end % kQuad == 0;
}

// Turns the accesses of four unrolled iterations into aligned accesses of four elements each.
class QuadGatherer : public ir::IRMutator {
 public:
  explicit QuadGatherer(std::string variable) : variable_(std::move(variable)) {}

  // Undefined unless each quad that is written is written whole.
  Stmt gathered(const Stmt& unrolled) {
    const Stmt body = mutate(unrolled);
    std::vector<Stmt> loads, stores;
    for (const Quad& quad : quads_) {
      const bool is_store = quad.access.as<ir::Store>()->name != quad.registers;
      (is_store ? stores : loads).push_back(quad.access);
      fits_ &= !is_store || quad.lanes.size() == kQuad;
    }
    Stmt work = in_order({in_order(loads), body, in_order(stores)});
    for (const Quad& quad : quads_)
      work = with_buffer(quad.registers, quad.type, kQuad, work, Halide::MemoryType::Register);
    return fits_ && !stores.empty() ? work : Stmt();
  }

  Expr is_aligned = ir::const_true();

 private:
  using IRMutator::visit;

  struct Quad {
    std::string buffer, registers;
    Expr first;
    Halide::Type type;
    Stmt access;
    std::set<int> lanes;
  };

  // The quad that holds an access, and its lane there.
  template <class Access>
  std::pair<Quad*, int> place(const Access* op, Halide::Type type) {
    std::map<std::string, Expr> origin{{variable_, 0}};
    for_each_node<ir::Variable>(op->index, [&](const ir::Variable* each) {
      if (ir::starts_with(each->name, op->name + ".stride.")) origin[each->name] = 0;
    });
    const auto offset = ir::as_const_int(ir::simplify(ir::substitute(origin, op->index)));
    const int lane = static_cast<int>(offset.value_or(0) & (kQuad - 1));
    const Expr first = ir::simplify(op->index - lane);
    auto quad = std::find_if(quads_.begin(), quads_.end(), [&](const Quad& each) {
      return each.buffer == op->name && ir::is_const_zero(ir::simplify(each.first - first));
    });
    if (quad == quads_.end()) {
      const Expr aligned =
          alignment_of({op->name, first, type, op->param, false, 0, false}, variable_, kQuad);
      fits_ &= aligned.defined();
      if (fits_) is_aligned = is_aligned && aligned && ends_with_quad(op->param);
      quad = quads_.insert(quad, {op->name, fresh("quad"), first, type, {}, {}});
    }
    quad->lanes.insert(lane);
    return {&*quad, lane};
  }

  Expr visit(const ir::Load* op) override {
    if (reads_memory(op->index) || !ir::expr_uses_var(op->index, variable_))
      return IRMutator::visit(op);
    const auto [quad, lane] = place(op, op->type);
    quad->access = load_words(*op, quad->first, kQuad, quad->registers);
    return element(quad->registers, op->type, lane);
  }

  Stmt visit(const ir::Store* op) override {
    const Expr value = mutate(op->value);
    const auto [quad, lane] = place(op, value.type());
    quad->access = store_words(*op, quad->first, kQuad, quad->registers);
    return set_element(quad->registers, lane, value);
  }

  std::string variable_;
  std::vector<Quad> quads_;
  bool fits_ = true;
};

// Straight code that touches some narrow type, and walks each buffer in short steps.
bool suits_quads(const Stmt& body, const std::string& variable) {
  constexpr size_t kMostTouches = 128;
  bool suits = loops_in(body).empty() && buffers_allocated(body).empty(), is_narrow = false;
  for_each_node<ir::IfThenElse>(body, [&](const auto*) { suits = false; });
  for_each_node<ir::Call>(
      body, [&](const ir::Call* op) { suits &= !op->is_intrinsic(ir::Call::if_then_else); });
  const std::set<std::string> written = buffers_written(body);
  const std::vector<Touch> touches = touches_of(body);
  for (const Touch& touch : touches) {
    suits &= touch.is_store || written.count(touch.buffer) == 0;
    if (!touch.is_store && reads_memory(touch.index)) continue;
    const Expr slope = touch.slope(variable);
    const int64_t step = slope.defined() ? ir::as_const_int(slope).value_or(-1) : -1;
    suits &= step >= (touch.is_store ? 1 : 0) && step <= kQuad && touch.type.bytes() <= 4;
    is_narrow |= step > 0 && touch.type.bytes() < 4;
  }
  const auto is_placed = [&](const auto* op) {
    suits &= reads_memory(op->index) || !uses_lets_of(op->index, body);
  };
  for_each_node<ir::Load>(body, is_placed);
  for_each_node<ir::Store>(body, is_placed);
  return suits && is_narrow && touches.size() <= kMostTouches;
}

std::optional<NestVersion> in_quads(Nest nest, const Expr& applies) {
  Loop& loop = nest.loops[0];
  const Interior interior(loop, nest.body);
  if (!suits_quads(interior.body, loop.name)) return std::nullopt;
  const Expr first = loop.variable() * kQuad;
  const auto unrolled = [&](const Stmt& body) {
    std::vector<Stmt> copies(kQuad);
    for (int i = 0; i < kQuad; ++i) copies[i] = ir::substitute(loop.name, first + i, body);
    return in_order(copies);
  };
  QuadGatherer gatherer(loop.name);
  const Stmt gathered = gatherer.gathered(unrolled(interior.body));
  if (!gathered.defined()) return std::nullopt;
  nest.body = interior.has_edges ? when(first >= interior.first && first + kQuad <= interior.end,
                                        gathered, unrolled(nest.body))
                                 : gathered;
  const Expr is_whole = loop.extent % kQuad == 0;
  loop.extent = loop.extent / kQuad;
  if (interior.has_edges) {  // With the last quad first, one warp takes both slow edges.
    const std::string turned = fresh("turned");
    nest.body =
        ir::LetStmt::make(turned, select(loop.variable() == 0, loop.extent, loop.variable()) - 1,
                          ir::substitute(loop.name, variable_of(turned), nest.body));
  }
  return NestVersion{nest, ir::simplify(applies && is_whole && gatherer.is_aligned)};
}

}  // namespace

std::vector<NestVersion> versions_in_quads(const Nest& nest, bool has_wide_access,
                                           const Plan& plan) {
  std::vector<NestVersion> versions;
  if (!is_cuda(plan)) return versions;
  const auto offer = [&](const Nest& known, const Expr& applies) {
    if (auto version = in_quads(known, applies)) versions.push_back(*version);
  };
  if (!has_wide_access) offer(nest, ir::const_true());
  Channels channels;
  channels.notice(nest);
  for (const int count : channels.counts()) {
    const Layout layout = channels.layout_for(count);
    Nest known{nest.loops, ir::simplify(ir::substitute(layout, nest.body))};
    for (Loop& loop : known.loops) loop.extent = ir::simplify(ir::substitute(layout, loop.extent));
    offer(with_channels_unrolled(known), holds(layout));
  }
  return versions;
}

}  // namespace autokernel::schedules::nests
