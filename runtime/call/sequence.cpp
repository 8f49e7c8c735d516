#include "runtime/call/sequence.h"

namespace autokernel::runtime {

Sequence::Sequence(std::shared_ptr<Context> context, const ak_planned_run* runs, int32_t count)
    : context_(std::move(context)), scratch_(context_->device_memory().own(0)) {
  if (count < 0) reject("count is ", count, "; expected at least 0");
  if (count > 0) present(runs, "runs");
  std::vector<const Program*> programs;
  for (int32_t i = 0; i < count; ++i) {
    try {
      const Plan& plan = present(runs[i].plan, "plan").plan;
      if (&plan.context() != context_.get()) reject("the plan is of another context");
      runs_.emplace_back(&plan, plan.by_operand(runs[i].addresses, runs[i].address_count));
      programs.push_back(plan.launches_for(runs_.back().second));
    } catch (const Error& error) {
      fail(error.status(), "run ", i, " of the sequence: ", error.what());
    }
  }
  if (count > 0 && std::count(programs.begin(), programs.end(), nullptr) == 0) record(programs);
}

void Sequence::record(const std::vector<const Program*>& programs) {
  recording_ = context_->device()->record([&] {
    // Runs that may overlap need scratch apart, so they take turns along this much.
    constexpr size_t kScratchInTurn = 16 << 20;
    std::vector<size_t> offsets;
    size_t end = 0, bytes = 0;
    for (const Program* program : programs) {
      if (end + program->device_scratch_bytes > std::max(bytes, kScratchInTurn)) end = 0;
      offsets.push_back(end);
      end += round_up(program->device_scratch_bytes, Memory::kAlignment);
      bytes = std::max(bytes, end);
      checks_on_device_ |= program->checks_on_device;
    }
    scratch_ = context_->device_memory().own(bytes);
    const auto scratch = reinterpret_cast<uintptr_t>(scratch_.get());
    std::vector<std::vector<MemoryAccess>> accesses;
    for (size_t i = 0; i < programs.size(); ++i) {
      accesses.push_back(runs_[i].first->accesses_at(runs_[i].second));
      if (const size_t own = programs[i]->device_scratch_bytes; own > 0)
        accesses.back().push_back({scratch + offsets[i], scratch + offsets[i] + own, true});
    }
    return Branches{dependencies_of(accesses), [&, offsets, scratch](Device& recorder, size_t i) {
                      bool launched = false;
                      programs[i]->enqueue(recorder, Tracer(), context_->place().device_type,
                                           runs_[i].second,
                                           reinterpret_cast<void*>(scratch + offsets[i]), launched);
                    }};
  });
}

void Sequence::run() const {
  // One graph cannot be launched while another is being captured.
  if (recording_ == nullptr || context_->capturing()) {
    for (const auto& [plan, addresses] : runs_) plan->run(addresses, nullptr, nullptr);
    return;
  }
  context_->tracer().record(AK_EVENT_LAUNCH, context_->info().backend, [&](ak_event& event) {
    recording_->replay();
    if (checks_on_device_) context_->index_fault().expect(false);
    if (context_->tracer().timing()) context_->device()->synchronize();
    event.kernel = "graph";
  });
}

}  // namespace autokernel::runtime
