#include "schedules/ops/merge.h"

#include "schedules/contract.h"
#include "schedules/tiling.h"

namespace autokernel::schedules {

void schedule_merge(const Halide::Pipeline& pipeline, Halide::Func merged, Halide::Func places,
                    const Halide::Target& target) {
  constexpr auto kGuard = Halide::TailStrategy::GuardWithIf;
  const std::vector<Halide::Var> at = merged.args();
  const Halide::Var chunk("own_chunk"), pair("own_pair");
  const int most = target.has_gpu_feature() ? portable_group_size(target) : 256;
  const Halide::Expr chunks = clamp(merged.output_buffer().dim(2).extent(), 1, most);
  merged.tile(at[2], at[3], chunk, pair, chunks, most / chunks, kGuard).never_partition_all();
  if (target.has_gpu_feature()) {
    merged.gpu_threads(chunk, pair).gpu_blocks(at[2], at[3], at[4]);
  } else {
    parallel_tasks(pipeline, merged, {at[2], at[3], at[4]});
  }
  single_point(places, 1);
  places.compute_at(merged, chunk)
      .store_in(Halide::MemoryType::Stack)
      .bound(places.args()[0], 0, contract::kMergeChunk + 1);
  for (int update = 0; update < places.num_update_definitions(); ++update)
    places.update(update).never_partition_all();
}

}  // namespace autokernel::schedules
