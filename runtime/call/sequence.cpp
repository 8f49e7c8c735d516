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
  recording_ = context_->device()->record([&](Device& recorder) {
    size_t bytes = 0;
    for (const Program* program : programs) {
      bytes = std::max(bytes, program->device_scratch_bytes);
      checks_on_device_ |= program->checks_on_device;
    }
    scratch_ = context_->device_memory().own(bytes);
    bool launched = false;
    for (size_t i = 0; i < programs.size(); ++i)
      programs[i]->enqueue(recorder, Tracer(), context_->place().device_type, runs_[i].second,
                           scratch_.get(), launched);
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
