#include "schedules/default/bins.h"
#include "schedules/default/cpu.h"

namespace autokernel::schedules::nests {
namespace {

// Neighbours often share a bin, and would wait for one another's store.
constexpr int kCopies = 4;
constexpr int kMostBins = 4096;
constexpr int kRun = 256;

// One row of the histogram's terms, into `copies` that lie `stride` apart.
Stmt counted_row(const Loop& loop, const Bins& bins, const std::string& copies, const Expr& stride,
                 Plan& plan) {
  constexpr int kFewestOperations = 3;
  const auto in_turn = [&](const Loop& terms, const std::function<Stmt(const Expr&)>& update) {
    std::vector<Stmt> each(size_t{2} * kCopies);
    const int count = static_cast<int>(each.size());
    for (int i = 0; i < count; ++i)
      each[i] =
          ir::substitute(terms.name, terms.variable() * count + i, update(i % kCopies * stride));
    const Expr done = terms.extent / count * count;
    return in_order({serial_loop(terms.name, 0, terms.extent / count, in_order(each)),
                     Nest{{terms}, update(0)}.part(0, done, terms.extent - done).statement()});
  };
  const Stmt whole = without_lets(bins.body);
  const auto* store = whole.as<ir::Store>();
  if (store == nullptr || operations_in(ir::Evaluate::make(store->index)) < kFewestOperations)
    return in_turn(loop, [&](const Expr& first) { return bins.update_of(copies, first); });

  // The bins of a run are worked out first, in vectors.
  const std::string places = fresh("places");
  const Loop runs{fresh("run"), parts_for(loop.extent, kRun)};
  const Expr first = runs.variable() * kRun;
  const Loop run{loop.name, min(loop.extent - first, kRun)};
  const auto in_run = [&](const auto& node) {
    return ir::common_subexpression_elimination(
        ir::graph_substitute(loop.name, first + loop.variable(), node));
  };
  const Expr place = element(places, Halide::Int(32), loop.variable());
  const Stmt work = in_order(
      {in_vectors(run, set_element(places, loop.variable(), in_run(store->index - bins.least)),
                  plan),
       in_turn(run, [&](const Expr& start) {
         return reindexed(in_run(whole), store->name, copies, [&](auto&) { return place + start; });
       })});
  return with_buffer(places, Halide::Int(32), kRun, Nest{{runs}, work}.statement());
}

}  // namespace

Stmt counted_in_copies(const Nest& histogram, bool may_split, Plan& plan) {
  constexpr float kTermsPerPart = 1 << 17, kMostParts = 64, kTermsPerBin = 16;
  const std::optional<Bins> bins = Bins::of(histogram, plan);
  if (!bins || ir::can_prove(bins->count > kMostBins)) return {};
  plan.note_loop(histogram.loops[0].name, "a histogram, counted in private copies");
  Lets lets;
  const Halide::Type type = bins->target.type;
  const Loop each_bin{fresh("bin"), lets("bins", Halide::cast<int>(min(bins->count, kMostBins)))};
  const Expr bin = each_bin.variable(), stride = each_bin.extent + 16;
  const size_t outer = histogram.loops.size() - 1;
  const Expr all = histogram.loops[outer].extent;
  const Expr wanted =
      Halide::cast<int>(clamp(histogram.points() / kTermsPerPart, 1.0F, kMostParts));
  const Expr size = lets("size", may_split ? parts_for(all, wanted) : all);
  const Loop parts{fresh("part"), may_split ? lets("parts", parts_for(all, size)) : 1};
  const Expr first = parts.variable() * size;

  const std::string copies = fresh("copies"), shares = fresh("shares");
  Bins own = *bins;
  Nest part = histogram.part(outer, first, min(all - first, size));
  own.body = part.body;
  part = Nest{part.loops, counted_row(part.loops[0], own, copies, stride, plan)}.without(0);
  Expr sum = ir::make_zero(type);
  for (int i = 0; i < kCopies; ++i) sum += element(copies, type, i * stride + bin);
  const Expr share = parts.variable() * each_bin.extent + bin;
  const Stmt one = with_buffer(
      copies, type, kCopies * stride,
      in_order({in_vectors({each_bin.name, kCopies * stride},
                           set_element(copies, bin, ir::make_zero(type)), plan),
                part.statement(), in_vectors(each_bin, set_element(shares, share, sum), plan)}));
  const Stmt counted = ir::For::make(parts.name, 0, parts.extent,
                                     may_split ? ir::ForType::Parallel : ir::ForType::Serial,
                                     Halide::Partition::Never, Halide::DeviceAPI::None, one);
  const Stmt merged =
      Nest{{each_bin, parts}, bins->add_back(bin, element(shares, type, share))}.statement();
  const Expr pays = bins->count <= kMostBins &&
                    histogram.points() >= kTermsPerBin * Halide::cast<float>(bins->count);
  return when(pays,
              lets.around(with_buffer(shares, type, parts.extent * each_bin.extent,
                                      in_order({counted, merged}))),
              histogram.statement());
}

}  // namespace autokernel::schedules::nests
