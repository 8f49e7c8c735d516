// Warps with roles. One more warp group runs the kernel's loops, and does nothing in them
// but ask the copy engine for boxes.
#include <optional>

#include "schedules/passes/channels.h"
#include "schedules/passes/inline_ptx.h"
#include "schedules/passes/ring.h"
#include "schedules/passes/thread_indices.h"

namespace autokernel::schedules {
namespace {

using Halide::Int;
using std::to_string;

constexpr const char* kBulkPass = "stage_asynchronously";

constexpr int kWarpGroup = 128, kWarpRows = 16;
constexpr size_t kMostMaps = 6;  // As in runtime/core/kernel_host.h.

Stmt nothing() { return ir::Evaluate::make(0); }
// Refuses the call if the runtime does.
Stmt tell_host(const char* function, std::vector<Expr> arguments) {
  arguments.insert(arguments.begin(), ir::Call::make(Halide::Handle(), ir::Call::get_user_context,
                                                     {}, ir::Call::PureIntrinsic));
  return ir::AssertStmt::make(ir::Call::make(Int(32), function, arguments, ir::Call::Extern) == 0,
                              -1);
}

// Puts `extra` as near as it can to the first or the last statement that uses `variable`.
Stmt beside_use(const Stmt& statement, const std::string& variable, bool is_last,
                const Stmt& extra) {
  const auto within = [&](const Stmt& part) { return beside_use(part, variable, is_last, extra); };
  if (const auto* block = statement.as<ir::Block>()) {
    const bool is_in_first = is_last ? !ir::stmt_uses_var(block->rest, variable)
                                     : ir::stmt_uses_var(block->first, variable);
    return is_in_first ? ir::Block::make(within(block->first), block->rest)
                       : ir::Block::make(block->first, within(block->rest));
  }
  if (const auto* let = statement.as<ir::LetStmt>();
      let && !ir::expr_uses_var(let->value, variable))
    return ir::LetStmt::make(let->name, let->value, within(let->body));
  if (const auto* part = statement.as<ir::ProducerConsumer>())
    return ir::ProducerConsumer::make(part->name, part->is_producer, within(part->body));
  if (const auto* loop = statement.as<ir::For>(); loop && is_last) {
    const Stmt at_end =
        ir::IfThenElse::make(variable_of(loop->name) == loop->min + loop->extent - 1, extra);
    return ir::Block::make(
        with_bounds(loop, loop->min, loop->extent, beside_use(loop->body, variable, true, at_end)),
        ir::IfThenElse::make(loop->extent <= 0, extra));
  }
  return is_last ? ir::Block::make(statement, extra) : ir::Block::make(extra, statement);
}

class Roles {
 public:
  Roles(const AsyncStaging& staging, const ir::For* kernel)
      : staging_(staging),
        kernel_(kernel),
        threads_(thread_loop_of(kernel, kBulkPass)),
        consumers_(index_at(threads_->extent, {}, kBulkPass)),
        shared_(shared_memory_of(kernel)) {
    const BoxedOutput& output = staging.output;
    if (!staging.swizzled || staging.slots < 2 || consumers_ % kWarpGroup != 0 ||
        staging.box_rows.size() != staging.funcs.size())
      stop(kBulkPass, "the copy engine needs two swizzled slots or more, that wgmma reads");
    shared_.bytes = (shared_.bytes + kPatternBytes - 1) / kPatternBytes * kPatternBytes;
    for (size_t i = 0; i < staging.funcs.size(); ++i)
      add_channel(staging.funcs[i], staging.box_rows[i]);
    for (size_t i = 0; i < staging.sources.size(); ++i) {
      if (channels_.at(i).dense_axis != 0) stop(kBulkPass, "only a matrix may be transposed");
      channels_[i].row_axis = staging.sources[i].row_axis;
      channels_[i].windows = staging.sources[i].windows;
    }

    if (!output.func.empty()) {
      result_.emplace(kernel, output.func, consumers_ / 32 * kWarpRows, output.row_bytes);
      result_start_ = shared_.bytes;
      if (!output.addend.empty() && !staging.read_by_wgmma)
        stop(kBulkPass, "only a matmul may have an addend");
      if (!output.addend.empty())
        add_channel(output.addend, result_->rows, output.row_bytes).when = output.has_addend;
      shared_.bytes = std::max(shared_.bytes, result_start_ + result_->bytes);
    }
    maps_ = channels_.size() + (result_ ? 1 : 0);
    for (Channel& each : channels_) {
      if (std::count(staging.unpadded.begin(), staging.unpadded.end(), each.func) == 0) continue;
      if (each.count() != 1)
        stop(kBulkPass, each.func + " has several boxes, so it must be padded");
      each.last_map = maps_++;
    }
    if (maps_ > kMostMaps || channels_.size() > kWarpGroup / 32)
      stop(kBulkPass, "there are too many buffers");
    for (Channel& each : channels_) {
      // A small tile's step is too short for two waits and two releases.
      each.borrows_barriers = staging.read_by_wgmma && each.slots > 1 && channels_[0].slots > 1 &&
                              &each != channels_.data();
      each.barriers = each.borrows_barriers ? channels_[0].barriers : shared_.bytes;
      shared_.bytes += each.borrows_barriers ? 0 : 2 * each.slots * kBarrierBytes;
    }
  }

  Stmt rewrite() const {
    const Stmt split = replace_nodes<ir::For>(Stmt(kernel_), [&](const ir::For* loop) -> Stmt {
      if (loop->for_type != ir::ForType::GPUThread) return loop;
      return with_bounds(loop, loop->min, consumers_ + kWarpGroup, by_role(loop->body));
    });
    return with_maps(with_shared_memory(split, shared_));
  }

 private:
  Expr thread() const { return variable_of(threads_->name); }
  Expr lane() const { return thread() & 31; }

  Channel& add_channel(const std::string& func, int box_rows, int row_bytes = kBoxRowBytes) {
    Channel& channel = channels_.emplace_back(kernel_, func, box_rows, row_bytes);
    channel.map = channels_.size() - 1;

    for_each_node<ir::For>(Stmt(kernel_), [&](const ir::For* loop) {
      if (!is_loop_over(loop, staging_.loop)) return;
      for_each_node<ir::Store>(loop->body, [&](const ir::Store* store) {
        if (store->name == channel.buffer) channel.slots = staging_.slots;
      });
    });
    channel.start = std::exchange(shared_.bytes, shared_.bytes + channel.slots * channel.bytes);
    return channel;
  }

  // A small matmul's step is too short for one warp to ask for both factors. With other work
  // between the products, more warps would only take their turns from that.
  Stmt producing(const Stmt& body) const {
    const Stmt loops = ir::substitute(threads_->name, 0, body);
    const Expr warp = warp_uniform(thread() / 32) - consumers_ / 32;
    const size_t warps = staging_.read_by_wgmma ? channels_.size() : 1;
    Stmt all;
    for (size_t i = 0; i < warps; ++i) {
      Stmt own =
          producer_of(loops, warps > 1 ? std::vector{channels_[i]} : channels_, staging_.loop);
      // Once a last step is on the way, the next kernel may set itself up.
      if (i == 0) own = ir::Block::make(own, ptx("griddepcontrol.launch_dependents;"));
      all = ir::IfThenElse::make(warp == static_cast<int>(i),
                                 ir::IfThenElse::make(lane() == 0, own), all);
    }
    return all;
  }

  Stmt by_role(const Stmt& body) const {
    std::vector<Stmt> work{ptx(".target sm_90a"),
                           ptx(".minnctapersm " + to_string(staging_.resident_blocks))};
    std::vector<Stmt> start, prefetches;
    for (size_t map = 0; map < maps_; ++map) {
      work.push_back(ptx(".param .align 64 .b8 " + map_name(map) + "[128]"));
      prefetches.push_back(move_box(map, "prefetch.tensormap [map];", 0, {}));
    }
    for (const Channel& each : channels_) {
      const auto producers =
          std::count_if(channels_.begin(), channels_.end(),
                        [&](const Channel& other) { return other.barriers == each.barriers; });
      if (!each.borrows_barriers)
        start.push_back(each.initialise(static_cast<int>(producers), consumers_ / 32));
    }
    start.push_back(ptx("fence.proxy.async.shared::cta;"));
    Stmt consumer = ir::Block::make(wait_for_earlier_kernels(), consuming(body));
    for (const Channel& each : channels_) consumer = each.counting(consumer);

    // The producer hands most of its registers to the others.
    constexpr int kFileRegisters = 65536, kProducers = 32, kMost = 232;
    const int threads = consumers_ + kWarpGroup;
    const int at_entry =
        std::min(kFileRegisters / staging_.resident_blocks / threads / 8 * 8, kMost);
    const int own =
        std::min((at_entry * threads - kProducers * kWarpGroup) / consumers_ / 8 * 8, kMost);
    const auto resize = [&](const char* way, int count) {
      return own > at_entry ? ptx(std::string("setmaxnreg.") + way + ".sync.aligned.u32 " +
                                  to_string(count) + ";")
                            : nothing();
    };
    const Expr leads = thread() == consumers_;
    work.insert(work.end(), {ir::IfThenElse::make(thread() == 0, ir::Block::make(prefetches)),
                             ir::IfThenElse::make(leads, ir::Block::make(start)), barrier(),
                             ir::IfThenElse::make(
                                 warp_uniform(thread() / kWarpGroup) == consumers_ / kWarpGroup,
                                 ir::Block::make(resize("dec", kProducers), producing(body)),
                                 ir::Block::make(resize("inc", own), consumer))});
    return ir::Block::make(work);
  }

  Stmt consuming(Stmt body) const {
    body = replace_nodes<ir::Call>(body, [&](const ir::Call* op) {
      if (!op->is_intrinsic(ir::Call::gpu_thread_barrier)) return Expr(op);
      // Unless the threads have shared memory of their own, nothing passes between warps.
      return channels_[0].start == 0
                 ? Expr(0)
                 : ptx_value(op->type, "bar.sync 1, " + to_string(consumers_) + ";");
    });
    for (size_t i = 0; i < staging_.funcs.size(); ++i)
      body = reading(without_buffer(body, channels_[i].buffer), channels_[i]);
    if (result_) body = writing(body);
    if (!staging_.read_by_wgmma) return body;
    // A step's slot is free only once the next step has begun, or the last one has ended.
    return replace_loops(body, kBulkPass, staging_.loop, [&](const ir::For* loop) {
      std::vector<Stmt> earlier;
      for (const Channel& each : channels_) {
        if (each.slots > 1 && !each.borrows_barriers)
          earlier.push_back(each.release(each.slot_before(), lane()));
      }
      std::vector<Stmt> step{loop->body, ir::IfThenElse::make(variable_of(loop->name) != loop->min,
                                                              ir::Block::make(earlier))};
      for (const Channel& each : channels_) {
        if (each.slots > 1) step.push_back(each.advance());
      }
      return ir::Block::make({with_bounds(loop, loop->min, loop->extent, ir::Block::make(step)),
                              ptx("wgmma.wait_group.sync.aligned 0;"),
                              ir::IfThenElse::make(loop->extent > 0, ir::Block::make(earlier))});
    });
  }

  Stmt reading(const Stmt& body, const Channel& channel) const {
    const std::string address = slot_address(channel.func).as<ir::Variable>()->name;
    int readers = 0;
    const Stmt result =
        replace_nodes<ir::ProducerConsumer>(body, [&](const ir::ProducerConsumer* op) -> Stmt {
          if (op->name != channel.func) return op;
          if (op->is_producer) return nothing();
          if (!ir::stmt_uses_var(op->body, address)) return op;
          ++readers;
          Stmt work = channel.borrows_barriers
                          ? op->body
                          : beside_use(op->body, address, false, channel.wait_until_landed());
          if (!staging_.read_by_wgmma || channel.slots == 1) {
            work = ir::Block::make(
                beside_use(work, address, true, channel.release(channel.slot(), lane())),
                channel.advance());
          }
          return ir::LetStmt::make(address, channel.start + channel.slot() * channel.bytes, work);
        });
    for (const Access& access : accesses_in(result))
      readers += access.buffer == channel.buffer ? 2 : 0;
    if (readers != 1)
      stop(kBulkPass, "one matrix product, and nothing else, may read " + channel.func);
    return result;
  }

  Stmt with_stores(const Stmt& panels) const {
    const Boxes& result = *result_;
    const auto store = [&](const Expr& first, int count) {
      const Expr row = variable_of("first_row");
      std::vector<Stmt> copies;
      for (int later = 0; later < count; ++later) {
        const Expr box = first + later;
        copies.push_back(move_box(
            channels_.size(),
            "cp.async.bulk.tensor.4d.global.shared::cta.bulk_group [map, {$1, $2, $3, $4}], [box];",
            result_start_ + (box * result.rows + row) * result.row_bytes,
            result.coordinates(box, row)));
      }
      copies.push_back(ptx("cp.async.bulk.commit_group;"));
      return ir::Block::make(
          ptx("fence.proxy.async.shared::cta; bar.warp.sync -1;"),
          ir::LetStmt::make("first_row", warp_uniform(thread() / 32) * kWarpRows,
                            ir::IfThenElse::make(lane() == 0, ir::Block::make(copies))));
    };
    if (result.count() == 1 || staging_.output.panel.empty())
      return ir::Block::make(panels, store(0, result.count()));
    return replace_loops(panels, kBulkPass, staging_.output.panel, [&](const ir::For* loop) {
      return with_bounds(
          loop, loop->min, loop->extent,
          ir::Block::make(loop->body, store(variable_of(loop->name) - loop->min, 1)));
    });
  }

  // Each warp has the engine write its own rows, while it goes on to the next tile.
  Stmt writing(Stmt body) const {
    const Boxes& result = *result_;
    const Channel* addend = staging_.output.addend.empty() ? nullptr : &channels_.back();
    const Stmt drained = ptx("cp.async.bulk.wait_group.read 0; bar.warp.sync -1;");
    std::vector<Stmt> before{drained};
    if (addend != nullptr) {
      before.push_back(
          addend->if_wanted(ir::Block::make(addend->wait_until_landed(), addend->advance())));
      body = in_swizzled_memory(without_buffer(body, addend->buffer), *addend, result_start_,
                                threads_->name);
      // By then the last tile has left, and there is time for this one's addend to arrive.
      body = replace_loops(body, kBulkPass, staging_.loop, [&](const ir::For* loop) {
        const Stmt make_room =
            ir::IfThenElse::make(variable_of(loop->name) == loop->min + loop->extent / 2,
                                 ir::Block::make(drained, addend->release(0, lane())));
        return with_bounds(loop, loop->min, loop->extent,
                           ir::Block::make(loop->body, addend->if_wanted(make_room)));
      });
    }
    body = replace_nodes<ir::ProducerConsumer>(body, [&](const ir::ProducerConsumer* op) -> Stmt {
      if (op->name != result.func) return op;
      if (!op->is_producer) return nothing();
      return ir::Block::make(ir::Block::make(before), with_stores(op->body));
    });
    body = in_swizzled_memory(body, result, result_start_, threads_->name, kWarpRows);
    return ir::Block::make(without_buffer(body, result.buffer), drained);
  }

  Stmt with_maps(const Stmt& kernel) const {
    const Halide::Type descriptor = Halide::type_of<halide_buffer_t*>();
    std::vector<Stmt> work;
    int maps = 0;
    const auto buffer_of = [&](const Boxes& each) {
      return ir::Variable::make(descriptor, each.global + ".buffer");
    };
    const auto add = [&](const Boxes& each, const Expr& rows) {
      work.push_back(tell_host("ak1_tile_map", {maps++, buffer_of(each), each.dense_axis,
                                                each.row_axis, rows, each.row_bytes}));
    };
    for (const Channel& each : channels_) {
      add(each, each.rows);
      int axis = 0;
      for (const WindowAxis& along : each.windows) {
        work.push_back(tell_host("ak1_window_map", {++axis, -along.pad, along.stride, along.outputs,
                                                    (along.size - 1) * along.dilation}));
      }
    }
    if (result_) add(*result_, kWarpRows);
    for (const Channel& each : channels_) {
      if (each.last_map) add(each, each.last_rows());
    }
    work.insert(work.end(),
                {kernel, tell_host("ak1_tile_map", {0, ir::make_zero(descriptor), 0, 0, 0, 0})});
    Stmt all = ir::Block::make(work);
    for (const Channel& each : channels_) {
      if (!each.last_map) continue;
      const Expr height = ir::Call::make(Int(32), ir::Call::buffer_get_extent,
                                         {buffer_of(each), each.row_axis}, ir::Call::Extern);
      all = ir::LetStmt::make(
          each.func + ".height", height,
          ir::LetStmt::make(each.func + ".last_rows", (each.height() - 1) % each.rows + 1, all));
    }
    return all;
  }

  const AsyncStaging& staging_;
  const ir::For* kernel_;
  const ir::For* threads_;
  int consumers_;
  SharedMemory shared_;
  std::vector<Channel> channels_;
  std::optional<Boxes> result_;
  int result_start_ = 0;
  size_t maps_ = 0;
};

}  // namespace

Expr element_or_zero(const Halide::Func& source, const std::vector<Expr>& at, const Expr& width,
                     const Expr& height) {
  return element_at(source(unsafe_promise_clamped(at[0], 0, width - 1),
                           unsafe_promise_clamped(at[1], 0, height - 1), at[2], at[3]),
                    at);
}

// The load only tells Halide and the pass which buffer is read.
Expr element_at(const Expr& load, const std::vector<Expr>& at) {
  std::vector<Expr> arguments{load};
  arguments.insert(arguments.end(), at.begin(), at.end());
  return ir::Call::make(load.type(), kElementAt, arguments, ir::Call::PureExtern);
}

Expr element_for(const Expr& value, const std::vector<Expr>& at) {
  std::vector<Expr> arguments{value};
  arguments.insert(arguments.end(), at.begin(), at.end());
  return ir::Call::make(value.type(), kElementFor, arguments, ir::Call::PureExtern);
}

Stmt with_bulk_copies(const AsyncStaging& staging, const ir::For* kernel) {
  return Roles(staging, kernel).rewrite();
}

}  // namespace autokernel::schedules
