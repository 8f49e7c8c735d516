#include "schedules/passes/async_staging.h"

#include <set>

#include "schedules/passes/inline_ptx.h"
#include "schedules/passes/ring.h"

namespace autokernel::schedules {
namespace {

using Halide::Int;
using Halide::UInt;

int constant_part(const Expr& index) {
  const auto* sum = index.as<ir::Add>();
  return sum != nullptr
             ? static_cast<int>(std::max<int64_t>(ir::as_const_int(sum->b).value_or(0), 0))
             : 0;
}

// Each thread copies its own vectors, with cp.async.
class VectorRing final : public Ring {
 public:
  VectorRing(const AsyncStaging& staging, const ir::For* kernel) : Ring(staging, kernel) {
    if (ahead() < 1) stop(kPass, "there are too few slots");
  }

 private:
  int ahead() const { return staging_.slots - (staging_.read_by_wgmma ? 2 : 1); }

  Stmt copy_for(const ir::For* loop, const ir::Store* store, const Expr& wanted) {
    Expr value = store->value;
    Expr reads = wanted;
    if (const auto* choice = value.as<ir::Select>()) {
      const auto* spread = choice->condition.as<ir::Broadcast>();
      const Expr condition = spread != nullptr ? spread->value : choice->condition;
      if (condition.type().is_scalar() && ir::is_const_zero(choice->false_value)) {
        reads = reads && condition;
        value = choice->true_value;
      }
    }
    const auto* load = value.as<ir::Load>();
    if (load == nullptr || places_.count(load->name) > 0 || reads_memory(reads)) {
      stop(kPass, store->name + " is not a plain copy", value);
    }
    if (load->param.defined() && load->param.host_alignment() % kVectorBytes != 0) {
      stop(kPass, load->name + " may not start on 16 bytes");
    }
    sources_.insert(load->name);
    // What moves with the step is added once for all copies, and constants become immediates.
    Expr index = vector_start(load, load->type);
    Expr start = device_address(load->name);
    const int bytes = load->type.bytes();
    if (const Expr step = step_of(index, loop->name); !ir::expr_uses_var(step, loop->name)) {
      start += cast(UInt(64), cast(Int(64), step) * variable_of(loop->name) * bytes);
      index = ir::substitute(loop->name, 0, index);
    }
    const Expr place = ir::simplify(vector_start(store, load->type));
    const int rows = constant_part(place) * bytes / kSwizzleBytes * kSwizzleBytes;
    return ptx(
        "{ .reg .pred zeros; .reg .b64 from; setp.eq.u32 zeros, $3, 0; mad.wide.s32 from, $2, " +
            std::to_string(bytes) + ", $1; cp.async." + (staging_.are_cached ? "ca" : "cg") +
            ".shared.global.L2::128B [$0+" + std::to_string(rows) + "], [from], 16, zeros; }",
        {address_of(store->name, ir::simplify(place - rows / bytes), load->type), start, index,
         Halide::cast<int>(reads)});
  }

  // The step's copies alone. They write zeros unless `wanted`, which is cheaper than a branch.
  Stmt filling(const ir::For* loop, const Expr& wanted) {
    const Stmt quiet = replace_nodes<ir::Evaluate>(
        without_any_lets(loop->body), [](const ir::Evaluate*) { return ir::Evaluate::make(0); });
    return replace_nodes<ir::Store>(quiet, [&](const ir::Store* op) {
      return places_.count(op->name) > 0 ? copy_for(loop, op, wanted) : ir::Evaluate::make(0);
    });
  }

  // Step number `count`, with the copies for a later one. Made all at once, they would leave the
  // tensor cores idle, so they go between the step's groups of mma.sync if it has any.
  Stmt step_with_copies(const ir::For* loop, const Expr& count) {
    const Expr later = count + ahead();
    const Stmt all = filling(loop, later < loop->extent);
    const Stmt work = computing(loop->body);
    const auto does = [](const ir::Evaluate* op, const char* instruction) {
      const auto* call = op->value.as<ir::Call>();
      return call != nullptr && ptx_in(call).find(instruction) != std::string::npos;
    };
    int groups = 0;
    replace_nodes<ir::Evaluate>(work, [&](const ir::Evaluate* op) {
      groups += does(op, "mma.sync") ? 1 : 0;
      return op;
    });
    if (groups == 0) return ir::Block::make(at_step(loop, later, all), at_step(loop, count, work));
    int group = 0;
    return at_step(
        loop, count, replace_nodes<ir::Evaluate>(work, [&](const ir::Evaluate* op) -> Stmt {
          if (!does(op, "mma.sync")) return op;
          int copy = 0;
          const Stmt some = replace_nodes<ir::Evaluate>(all, [&](const ir::Evaluate* each) {
            return does(each, "cp.async") && copy++ % groups == group ? Stmt(each)
                                                                      : ir::Evaluate::make(0);
          });
          ++group;
          return ir::Block::make(at_step(loop, later, some), op);
        }));
  }

  Stmt pipelined(const ir::For* loop) override {
    const Stmt commit = ptx("cp.async.commit_group;");
    const std::string first = ir::unique_name("first_steps");
    const Expr early = variable_of(first);
    const std::string step = "ring." + staging_.loop;
    const std::string landed = "cp.async.wait_group " + std::to_string(ahead() - 1) + ";" +
                               (staging_.read_by_wgmma ? " fence.proxy.async.shared::cta;" : "");
    return ir::Block::make(
        {ptx(".target sm_80"),
         steps(loop, first, ahead(),
               ir::Block::make(at_step(loop, early, filling(loop, early < loop->extent)), commit)),
         steps(loop, step, loop->extent,
               ir::Block::make(
                   {ptx(landed), barrier(), step_with_copies(loop, variable_of(step)), commit})),
         staging_.read_by_wgmma ? ptx("wgmma.wait_group.sync.aligned 0;") : ir::Evaluate::make(0),
         ptx("cp.async.wait_all;"), barrier()});
  }

  Stmt with_sources(Stmt result) const override {
    for (const std::string& source : sources_) result = with_device_address(source, result);
    return result;
  }

  std::set<std::string> sources_;
};

}  // namespace

void copy_in_vectors(Halide::Func tile, const Halide::Var& thread, int threads, bool has_panels,
                     int row_bytes) {
  const std::vector<Halide::Var> at = tile.args();
  const Halide::Var lane("lane"), round("round"), line("line");
  // A round takes whole rows, so each thread keeps its place in them.
  tile.split(at[0], at[0], lane, 16 / tile.type().bytes(), Halide::TailStrategy::RoundUp)
      .vectorize(lane)
      .split(at[1], round, line, threads / (row_bytes / 16), Halide::TailStrategy::RoundUp)
      .fuse(at[0], line, thread)
      .reorder(round, thread)
      .unroll(round);
  if (has_panels) tile.reorder(at[2], round, thread).unroll(at[2]);
  tile.gpu_threads(thread).never_partition_all();
}

// Any order will do, as the engine replaces these loops.
void copy_in_boxes(Halide::Func tile, const Halide::Var& thread, bool has_panels) {
  const std::vector<Halide::Var> at = tile.args();
  tile.rename(at[0], thread).reorder(at[1], thread);
  if (has_panels) tile.reorder(at[2], thread);
  tile.gpu_threads(thread).never_partition_all();
}

Expr slot_address(const std::string& func) { return variable_of(func + ".slot_address"); }

void stage_asynchronously(const Halide::Pipeline& pipeline, const AsyncStaging& staging) {
  add_pass(pipeline, [staging](const Stmt& statement) {
    return replace_kernel_with_loop(
        statement, "stage_asynchronously", staging.loop, [&](const ir::For* kernel) {
          return staging.box_rows.empty() ? VectorRing(staging, kernel).rewrite(kernel)
                                          : with_bulk_copies(staging, kernel);
        });
  });
}

}  // namespace autokernel::schedules
