#include "schedules/default/cpu.h"

namespace autokernel::schedules::nests {
namespace {

constexpr int kMostRows = 16;

// Runs each statement of a row's body for all the rows of a group, before the next statement.
class Phases {
 public:
  Phases(const Loop& group, const Nest& rows, Expr most, Plan& plan,
         const std::function<Stmt(const Stmt&)>& lower)
      : group_(group), rows_(rows), most_(std::move(most)), plan_(plan), lower_(lower) {}

  Stmt of(const Stmt& body) {
    if (const auto* buffer = body.as<ir::Allocate>()) {
      Expr size = 1;
      for (const Expr& extent : buffer->extents) size *= extent;
      if (!ir::expr_uses_var(size, group_.name) && !uses_lets_of(size, rows_.body)) {
        const bool is_scalar = buffer->constant_allocation_size() == 1;
        const std::string name = fresh(buffer->name + ".rows");
        buffers_.push_back({buffer->name, name, is_scalar ? Expr(1) : (size + 15) / 16 * 16});
        const Expr all = is_scalar ? kMostRows : buffers_.back().stride * most_;
        const Stmt inner = of(buffer->body);
        buffers_.pop_back();
        return with_buffer(name, buffer->type, all, inner);
      }
    }
    const auto* block = body.as<ir::Block>();
    if (block == nullptr || loops_in(body).empty()) return phase(body);
    // A reduction keeps its start beside it.
    std::vector<Stmt> parts;
    Stmt rest = body;
    for (; (block = rest.as<ir::Block>()) != nullptr; rest = block->rest)
      parts.push_back(block->first);
    parts.push_back(rest);
    std::vector<Stmt> phases, pending;
    for (const Stmt& part : parts) {
      const bool is_loop = part.as<ir::For>() != nullptr, is_scalar = loops_in(part).empty();
      if (!is_scalar && !pending.empty() && (!is_loop || is_heavy(in_order(pending))))
        phases.push_back(phase(in_order(std::exchange(pending, {}))));
      if (is_loop || is_scalar) pending.push_back(part);
      if (!is_scalar)
        phases.push_back(is_loop ? phase(in_order(std::exchange(pending, {}))) : of(part));
    }
    if (!pending.empty()) phases.push_back(phase(in_order(pending)));
    return in_order(phases);
  }

 private:
  struct Buffer {
    std::string name, for_all;
    Expr stride;
  };

  static bool is_heavy(const Stmt& scalars) {
    constexpr int kLibraryCall = 16;
    return operations_in(scalars) >= kLibraryCall;
  }

  Stmt phase(const Stmt& part) const {
    Stmt result = lower_(part);
    for (const Buffer& each : buffers_) {
      result = reindexed(result, each.name, each.for_all, [&](const Expr& index) {
        const Expr first = group_.variable() * each.stride;
        return index + (index.type().is_vector() ? ir::Broadcast::make(first, index.type().lanes())
                                                 : first);
      });
    }
    Stmt one_by_one = Nest{{group_}, result}.statement();
    if (!loops_in(part).empty() || !is_heavy(part)) return one_by_one;
    return when(group_.extent > 2, in_vectors(group_, result, plan_), one_by_one);
  }

  const Loop& group_;
  const Nest& rows_;
  Expr most_;
  Plan& plan_;
  const std::function<Stmt(const Stmt&)>& lower_;
  std::vector<Buffer> buffers_;
};

}  // namespace

Stmt in_phases(const Nest& rows, Plan& plan, const std::function<Stmt(const Stmt&)>& lower) {
  constexpr float kGroupWork = 4096;
  if (loops_in(rows.body).size() < 2) return Nest{rows.loops, lower(rows.body)}.statement();
  const Loop& loop = rows.loops[0];
  Lets outside, inside;
  const Expr size = outside("rows", Halide::cast<int>(clamp(kGroupWork / work_of(rows.body, rows),
                                                            1.0F, static_cast<float>(kMostRows))));
  const Loop groups{fresh("group"), parts_for(loop.extent, size)};
  const Expr first = groups.variable() * size;
  const Nest group = rows.part(0, first, inside("rows", min(loop.extent - first, size)));
  Nest outer = rows;
  outer.loops[0] = groups;
  outer.body = inside.around(Phases(group.loops[0], group, size, plan, lower).of(group.body));
  return outside.around(outer.statement());
}

}  // namespace autokernel::schedules::nests
