#include "schedules/default/bins.h"
#include "schedules/default/gpu.h"

namespace autokernel::schedules::nests {
namespace {

Stmt atomically(const Stmt& update) {
  return replace_nodes<ir::Store>(update, [&](const ir::Store* op) -> Stmt {
    return buffers_allocated(update).count(op->name) > 0 ? Stmt(op)
                                                         : ir::Atomic::make(op->name, "", op);
  });
}

}  // namespace

// Floats would be added in an order that changes from run to run. Halide's Metal has no atomics.
Stmt counted_atomically(const Nest& rows, Plan& plan) {
  constexpr int kTermsPerThread = 32, kMostBlocks = 1024;
  const auto* loop = rows.body.as<ir::For>();
  if (loop == nullptr || plan.target.has_feature(Halide::Target::Metal)) return {};
  const Nest terms = nest_at(loop, plan);
  const std::optional<Bins> bins = Bins::of(terms, plan);
  if (!bins || bins->target.type.bits() != 32 || bins->target.type.is_float()) return {};
  for (const Loop& row : rows.loops) {
    if (ir::expr_uses_var(count_of(terms.loops), row.name) ||
        ir::expr_uses_var(bins->count, row.name))
      return {};
  }
  const int most_bins = is_cuda(plan) ? 8192 : 2048, group = group_size(plan);
  const std::string& func = plan.role_of(loop->name).func;
  plan.note(func, "a histogram, counted with atomics in each block's shared memory");

  const auto launch = [&](bool in_shared_memory) {
    Kernel kernel(plan, func);
    const Expr count = kernel.host("terms", count_of(terms.loops));
    kernel.threads[0] = group;
    kernel.blocks[0] =
        kernel.host("blocks", min(parts_for(count, group * kTermsPerThread), kMostBlocks));
    kernel.blocks[1] = count_of(rows.loops);
    const auto strided = [&](const Expr& all, const Expr& first, const Expr& stride,
                             const auto& each) {
      const Loop steps{fresh("step"), parts_for(max(all - first, 0), stride)};
      return Nest{{steps}, each(first + steps.variable() * stride)}.statement();
    };
    const std::string shared = kernel.name + ".shared";
    Stmt body = strided(
        count, kernel.block(0) * group + kernel.thread(0), kernel.blocks[0] * group,
        [&](const Expr& term) {
          return at_point(terms.loops, term,
                          atomically(in_shared_memory ? bins->update_of(shared, 0) : terms.body));
        });
    if (in_shared_memory) {
      const Halide::Type type = bins->target.type;
      const Expr used = kernel.host("bins", Halide::cast<int>(bins->count));
      kernel.shared_words = static_cast<int>(ir::as_const_int(used).value_or(most_bins));
      const auto each_bin = [&](const auto& each) {
        return strided(used, kernel.thread(0), group, each);
      };
      body = in_order(
          {each_bin([&](const Expr& bin) { return set_element(shared, bin, ir::make_zero(type)); }),
           barrier(), body, barrier(), each_bin([&](const Expr& bin) {
             return bins->add_back(bin, element(shared, type, bin), atomically);
           })});
    }
    return kernel.launch(at_point(rows.loops, kernel.block(1), body));
  };
  if (ir::can_prove(bins->count > most_bins)) return launch(false);
  return when(bins->count <= most_bins, launch(true), launch(false));
}

}  // namespace autokernel::schedules::nests
