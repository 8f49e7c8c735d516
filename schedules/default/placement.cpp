#include "schedules/default/placement.h"

#include "schedules/default/stages.h"
#include "schedules/funcs.h"

namespace autokernel::schedules::nests {
namespace {

using Halide::Func;
using Halide::Var;

// How a Func's dimension follows one axis of the pass that it is computed for.
struct Tie {
  enum Kind { kSame, kSlides, kMoves, kNone } kind = kNone;
  size_t dimension = 0;
};

struct Place {
  enum Kind { kInline, kPass, kRows, kSliding, kStrip } kind = kInline;
  size_t axis = 0;  // Of the pass.
};

// What the readers of a Func ask of it.
struct Demand {
  std::set<std::string> passes;
  std::vector<Tie> ties;
  double reads = 0;  // Of each point.
  bool is_unbounded = false;
  bool is_read_in_reduction = false;
  bool is_read_by_strip = false;
  size_t least_axis = 0;  // A reader is computed outside the loops before this.
};

// In additions. Arithmetic on coordinates is left out.
double cost_of(const ir::Function& func) {
  constexpr double kReduction = 1000, kLibraryCall = 16, kDivision = 4;
  struct Counter : ir::IRGraphVisitor {
    double cost = 0;
    std::set<const ir::IRNode*> seen;
    using IRGraphVisitor::include;
    void include(const Expr& value) override {
      if (!seen.insert(value.get()).second) return;
      const auto* call = value.as<ir::Call>();
      const bool is_free = value.as<ir::Variable>() != nullptr || value.as<ir::Let>() != nullptr ||
                           value.as<ir::Cast>() != nullptr || ir::is_const(value) ||
                           (call != nullptr && call->call_type == ir::Call::PureIntrinsic &&
                            ir::starts_with(call->name, "likely"));
      if (call != nullptr && call->call_type == ir::Call::PureExtern) {
        cost += kLibraryCall;
      } else if (!is_free && (value.type().is_float() || reads_func(value))) {
        cost += value.as<ir::Div>() != nullptr ? kDivision : 1;
      }
      IRGraphVisitor::include(value);
    }
  } counter;
  for (const Expr& value : func.values()) counter.include(ir::substitute_in_all_lets(value));
  return func.is_pure() ? counter.cost : kReduction;
}

// How often the stage's loops come back to one point of what it reads.
double repeats_of(const Read& read, const ir::Function& func, const ir::Definition& stage) {
  constexpr int kAxis = 256;
  const std::vector<Var> axes = pure_variables(func, stage);
  const auto index_with = [&](const std::string& variable) {
    return std::find_if(read.indices.begin(), read.indices.end(),
                        [&](const Expr& index) { return ir::expr_uses_var(index, variable); });
  };
  double repeats = 1;
  for (const Var& axis : axes) repeats *= index_with(axis.name()) == read.indices.end() ? kAxis : 1;
  for (const auto& rvar : stage.schedule().rvars()) {
    const auto index = index_with(rvar.var);
    const bool overlaps = index == read.indices.end() || reads_func(*index) ||
                          std::any_of(axes.begin(), axes.end(), [&](const Var& axis) {
                            return ir::expr_uses_var(*index, axis.name());
                          });
    if (overlaps) repeats *= usual_extent(rvar.extent);
  }
  return repeats;
}

// Data may index anywhere, unless its type or a clamp makes a small table of the Func.
bool is_unbounded(const Expr& index) {
  constexpr int kLargestTable = 4096;
  if (!reads_func(index)) return false;
  const ir::ConstantInterval range = ir::constant_integer_bounds(index);
  return !range.is_bounded() || range.max - range.min >= kLargestTable;
}

Tie tie_through(Tie tie, const Read& read, const ir::Function& func, const ir::Definition& stage) {
  if (tie.kind == Tie::kNone) return tie;
  const std::string variable = func.args()[tie.dimension];
  const auto* own = stage.args()[tie.dimension].as<ir::Variable>();
  Tie best;
  for (size_t i = 0; i < read.indices.size() && own != nullptr && own->name == variable; ++i) {
    const Expr index = ir::remove_likelies(read.indices[i]);
    if (!ir::expr_uses_var(index, variable) || reads_func(index)) continue;
    const bool rises = ir::is_monotonic(index, variable) == ir::Monotonic::Increasing;
    const Tie::Kind kind = index.as<ir::Variable>() != nullptr ? Tie::kSame
                           : rises                             ? Tie::kSlides
                                                               : Tie::kMoves;
    if (std::max(kind, tie.kind) < best.kind) best = {std::max(kind, tie.kind), i};
  }
  return best;
}

// A pass's dimensions in the order of its loops, innermost first.
using Orders = std::map<std::string, std::vector<size_t>>;

class Placer {
 public:
  // Those in `apart` get passes of their own.
  Placer(const Halide::Pipeline& pipeline, bool on_gpu, const std::set<std::string>& apart,
         Orders given)
      : orders(std::move(given)), on_gpu_(on_gpu) {
    const std::vector<ir::Function> all = funcs_of(pipeline);
    for (const ir::Function& func : all) funcs.emplace(func.name(), func);
    std::set<std::string> passes = apart;
    for (const Func& output : pipeline.outputs()) passes.insert(output.name());
    for (const ir::Function& func : all) {
      Demand demand = demands[func.name()];
      const Place place = places[func.name()] =
          passes.count(func.name()) > 0 ? Place{Place::kPass} : place_for(func, demand);
      if (place.kind == Place::kPass && passes.count(func.name()) == 0)
        notice_statistic(func, demand);
      if (place.kind == Place::kPass) demand = demands[func.name()] = as_pass(func);
      if (place.kind != Place::kInline) demand.reads = 1;
      if (place.kind != Place::kInline) demand.is_unbounded = false;
      demand.least_axis = std::max(demand.least_axis, place.axis);
      demand.is_read_by_strip |= place.kind == Place::kStrip;
      demand.is_read_in_reduction |= place.kind != Place::kInline && place.kind != Place::kPass;
      for (const ir::Definition& stage : stages_of(func)) pass_on(demand, func, stage);
    }
  }

  // A contraction's tile needs its pass to itself.
  std::set<std::string> crowding_contractions() const {
    std::map<std::string, std::string> owners;
    for (const auto& [name, func] : funcs) {
      if (is_contraction(func) && places.at(name).kind != Place::kInline) owners[name] = name;
    }
    for (const auto& [name, func] : funcs) {
      if (is_contraction(func)) owners.emplace(*demands.at(name).passes.begin(), name);
    }
    std::set<std::string> crowding;
    for (const auto& [name, func] : funcs) {
      const Place& place = places.at(name);
      const Demand& demand = demands.at(name);
      const auto owner = owners.find(*demand.passes.begin());
      const bool has_loops = place.kind == Place::kInline ? !func.is_pure() : !is_point(name);
      if (owner != owners.end() && owner->second != name && place.kind != Place::kPass &&
          has_loops && !demand.is_unbounded) {
        crowding.insert(name);
      }
    }
    return crowding;
  }

  // Whether a stored Func holds one value at a time.
  bool is_scalar(const std::string& name) const {
    return places.at(name).kind == Place::kRows &&
           is_scalar(funcs.at(name), demands.at(name), places.at(name).axis);
  }

  std::map<std::string, ir::Function> funcs;
  std::map<std::string, Place> places;
  std::map<std::string, Demand> demands;
  Orders orders;

  // Those that would let a pass compute its columns' statistics itself.
  Orders better_orders;

 private:
  void notice_statistic(const ir::Function& func, const Demand& demand) {
    std::vector<size_t> inner, outer;
    for (size_t axis = 0; axis < demand.ties.size(); ++axis)
      (demand.ties[axis].kind == Tie::kSame ? outer : inner).push_back(axis);
    const std::vector<Read> reads = distinct_reads(func, func.definition());
    const bool reduces =
        !func.is_pure() || std::any_of(reads.begin(), reads.end(), [&](const Read& read) {
          return funcs.count(read.name) > 0 && !funcs.at(read.name).is_pure();
        });
    if (!reduces || scatters(func) || demand.passes.size() > 1 || outer.empty() ||
        outer.size() != func.args().size())
      return;
    inner.insert(inner.end(), outer.begin(), outer.end());
    better_orders.emplace(*demand.passes.begin(), inner);
  }

  bool is_point(const std::string& name) const {
    return is_scalar(name) && places.at(name).axis == 0 && funcs.at(name).is_pure();
  }

  static bool is_scalar(const ir::Function& func, const Demand& demand, size_t axis) {
    std::set<size_t> dimensions;
    for (size_t i = axis; i < demand.ties.size(); ++i) dimensions.insert(demand.ties[i].dimension);
    return dimensions.size() == func.args().size();
  }

  // The stages of a Func that scatters share no loop that another could be computed in.
  Demand as_pass(const ir::Function& func) {
    Demand demand;
    demand.passes = {func.name()};
    std::vector<size_t>& order = orders[func.name()];
    while (order.size() < func.args().size()) order.push_back(order.size());
    for (size_t i = 0; i < order.size() && !scatters(func); ++i)
      demand.ties.push_back({Tie::kSame, order[i]});
    return demand;
  }

  // A cast or a boundary condition.
  bool is_view(const ir::Function& func) const {
    constexpr double kMostCost = 5;
    const std::vector<Read> reads = distinct_reads(func, func.definition());
    const auto source = reads.empty() ? funcs.end() : funcs.find(reads[0].name);
    return reads.size() <= 1 && cost_of(func) <= kMostCost &&
           (source == funcs.end() || source->second.is_pure() || scatters(source->second));
  }

  Place place_for(const ir::Function& func, const Demand& demand) const {
    const double most_waste = on_gpu_ ? 64 : 8;
    if (!scatters(func) && (demand.is_unbounded || is_view(func))) return {};
    if (is_contraction(func) && (demand.reads > 1 || demand.is_read_in_reduction))
      return {Place::kPass};
    if (!scatters(func) && (demand.reads - 1) * cost_of(func) <= most_waste) return {};
    if (demand.passes.size() > 1 || demand.is_unbounded) return {Place::kPass};

    size_t axis = demand.ties.size();
    while (axis > demand.least_axis && demand.ties[axis - 1].kind == Tie::kSame &&
           is_pure_in(func, demand.ties[axis - 1].dimension)) {
      --axis;
    }
    const bool has_rows = axis < demand.ties.size();
    if (has_rows && !demand.is_read_by_strip && is_scalar(func, demand, axis))
      return {Place::kRows, axis};
    if (on_gpu_) return {Place::kPass};
    if (has_rows && axis <= 1 && !demand.is_read_by_strip) return {Place::kRows, axis};
    if (axis < 2 || axis <= demand.least_axis || scatters(func)) return {Place::kPass};
    const Tie::Kind kind = demand.ties[axis - 1].kind;
    if (kind == Tie::kNone) return {Place::kPass};
    return {kind == Tie::kSlides && !demand.is_read_by_strip ? Place::kSliding : Place::kStrip,
            axis - 1};
  }

  static bool is_pure_in(const ir::Function& func, size_t dimension) {
    return std::all_of(func.updates().begin(), func.updates().end(), [&](const auto& stage) {
      return ir::equal(stage.args()[dimension], variable_of(func.args()[dimension]));
    });
  }

  void pass_on(const Demand& demand, const ir::Function& func, const ir::Definition& stage) {
    for (const Read& read : distinct_reads(func, stage)) {
      Demand& other = demands[read.name];
      const bool is_first = other.passes.empty();
      other.passes.insert(demand.passes.begin(), demand.passes.end());
      other.reads += demand.reads * repeats_of(read, func, stage);
      other.is_unbounded |= demand.is_unbounded ||
                            std::any_of(read.indices.begin(), read.indices.end(), is_unbounded);
      other.is_read_in_reduction |= demand.is_read_in_reduction || !stage.is_init();
      other.is_read_by_strip |= demand.is_read_by_strip;
      other.least_axis = std::max(other.least_axis, demand.least_axis);
      other.ties.resize(demand.ties.size());
      for (size_t axis = 0; axis < demand.ties.size(); ++axis) {
        const Tie tie = tie_through(demand.ties[axis], read, func, stage);
        Tie& all = other.ties[axis];
        all = is_first                         ? tie
              : all.dimension == tie.dimension ? Tie{std::max(all.kind, tie.kind), tie.dimension}
                                               : Tie{};
      }
    }
  }

  bool on_gpu_;
};

// The axis along which the output is dense goes innermost.
void follow_layout(Func output) {
  const ir::Function func = output.function();
  std::vector<Halide::VarOrRVar> loops;
  for (int axis = 0; axis < func.dimensions(); ++axis) {
    const bool is_dense = ir::is_const_one(func.output_buffers()[0].stride_constraint(axis));
    loops.insert(is_dense ? loops.begin() : loops.end(), output.args()[axis]);
  }
  if (loops.size() > 1) output.reorder(loops);
}

std::string words_for(const Place& place, const std::string& pass) {
  const std::string axis = " along axis " + std::to_string(place.axis) + " of " + spoken(pass);
  if (place.kind == Place::kSliding) return "kept as a window of rows that slides" + axis;
  if (place.kind == Place::kStrip) return "computed for each strip" + axis;
  return "computed once for each " + std::string(place.axis == 0 ? "point" : "row") + " of " +
         spoken(pass) + ", in the same pass";
}

}  // namespace

void place_funcs(const Halide::Pipeline& pipeline, Plan& plan) {
  const bool on_gpu = plan.target.has_gpu_feature();
  for (const ir::Function& func : funcs_of(pipeline)) start_within_scan(func);
  std::set<std::string> apart;
  for (size_t known = SIZE_MAX; apart.size() != known;) {
    known = apart.size();
    const std::set<std::string> crowding =
        Placer(pipeline, on_gpu, apart, {}).crowding_contractions();
    if (!crowding.empty()) apart.insert(*crowding.begin());
  }
  // A CPU is quicker with a pass over whole rows for each statistic.
  const std::vector<ir::Function> funcs = funcs_of(pipeline);
  const bool reorders = on_gpu && std::none_of(funcs.begin(), funcs.end(), is_contraction);
  const Placer placer(pipeline, on_gpu, apart,
                      reorders ? Placer(pipeline, on_gpu, apart, {}).better_orders : Orders());

  const Var strip("ak_strip");
  std::map<std::string, size_t> strips;
  std::set<std::string> shared_passes;
  for (const auto& [name, place] : placer.places) {
    if (place.kind == Place::kInline) continue;
    const ir::Function func = placer.funcs.at(name);
    if (!func.is_pure() && !scatters(func) && !placer.is_scalar(name)) reduce_point_by_point(func);
    const std::string pass = *placer.demands.at(name).passes.begin();
    if (place.kind != Place::kPass) shared_passes.insert(pass);
    if (place.kind == Place::kSliding || place.kind == Place::kStrip)
      strips[pass] = std::max(strips[pass], place.axis);
  }
  for (const auto& [name, place] : placer.places) {
    if (place.kind == Place::kInline) continue;
    Func func(placer.funcs.at(name));
    const Func pass(placer.funcs.at(*placer.demands.at(name).passes.begin()));
    if (place.kind == Place::kPass || !pass.function().is_pure()) {
      plan.passes.insert(func.compute_root().name());
      continue;
    }
    plan.note(name, words_for(place, pass.name()));
    std::vector<Halide::VarOrRVar> loops;
    for (const size_t dimension : placer.orders.at(pass.name()))
      loops.emplace_back(pass.args()[dimension]);
    if (loops.size() > 1) Func(pass).reorder(loops);
    const Var axis = loops[place.axis].var;
    const bool has_strip = strips.count(pass.name()) > 0 && strips[pass.name()] == place.axis;
    if (place.kind == Place::kRows) {
      func.compute_at(pass, axis);
    } else if (!has_strip) {
      func.compute_at(pass, pass.args()[place.axis + 1]);
    } else {
      func.store_at(pass, strip).compute_at(pass, place.kind == Place::kSliding ? axis : strip);
    }
  }
  for (const auto& [name, axis] : strips) {
    Func pass(placer.funcs.at(name));
    if (!pass.function().is_pure()) continue;
    const std::vector<Var> axes = pass.args();
    pass.split(axes[axis], strip, axes[axis], plan.strip_rows(), Halide::TailStrategy::GuardWithIf)
        .parallel(strip);
    for (size_t i = axis + 1; i < axes.size(); ++i) pass.parallel(axes[i]);
    plan.strip_loops.insert(name + ".s0." + axes[axis].name());
  }
  for (const Func& output : pipeline.outputs()) {
    if (shared_passes.count(output.name()) == 0) follow_layout(output);
  }
  for (const ir::Function& func : funcs_of(pipeline)) {
    std::vector<ir::Definition> stages = stages_of(func);
    for (size_t i = 0; i < stages.size(); ++i) {
      Halide::Stage stage(func, stages[i], i);
      if (on_gpu && plan.passes.count(func.name()) > 0) stage.gpu_single_thread();
      for (ir::Dim& loop : stages[i].schedule().dims())
        loop.partition_policy = Halide::Partition::Never;
      if (i > 0) stages[i].schedule().touched() = true;
    }
  }
}

}  // namespace autokernel::schedules::nests
