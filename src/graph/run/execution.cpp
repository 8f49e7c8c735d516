#include "src/graph/run/execution.h"

#include <chrono>

namespace autokernel::graph {

namespace {

void note_lead(const Node& whole, int lead, std::vector<int>& leads) {
  for (const Node& part : whole.parts) {
    leads[part.source] = part.source != lead ? lead : kAbsent;
    note_lead(part, lead, leads);
  }
}

}  // namespace

void Execution::start() {
  const Context& context = program_.target.context;
  if (call_.report != nullptr) {
    timings_.resize(program_.graph.labels.size());
    for (const Node* node : bound_.binding->emitted()) timings_[node->source].where = "view";
  } else if (replay()) {
    return;
  }
  // A GPU's queue is not worth draining, but a CPU behind OpenCL may take minutes over one.
  const bool waits =
      call_.is_cancelled != nullptr && !program_.target.on_cpu() && context.device().is_gpu == 0;
  for (size_t i = 0; i < schedule_.steps.size(); ++i) {
    if (waits && i % 8 == 7) context.synchronize();
    stop_if_cancelled();
    const Schedule::Step& step = schedule_.steps[i];
    if (is_needless(step)) continue;
    program_.graph.naming(step.source,
                          [&] { call_.report != nullptr ? time(step) : take(step, nullptr); });
  }
}

void Execution::stop_if_cancelled() const {
  if (call_.is_cancelled != nullptr && call_.is_cancelled(call_.user) != 0) throw Cancelled();
}

ak_planned_run Execution::planned(const Schedule::Step& step, Addresses& addresses) const {
  for (int i = 0; i < step.operand_count; ++i) {
    const Schedule::Operand& operand = schedule_.operands[step.first_operand + i];
    addresses[i] = operand.address;
    if (operand.block == kAbsent) continue;
    const Block& block = schedule_.blocks[operand.block];
    addresses[i].data = bases_[block.base].data;
    addresses[i].byte_offset += bases_[block.base].byte_offset + block.offset;
  }
  return {step.plan->get(), addresses.data(), step.operand_count};
}

bool Execution::is_needless(const Schedule::Step& step) const {
  if (!step.is_needless_in_place) return false;
  Addresses addresses;
  planned(step, addresses);
  return addresses[0].data == addresses[1].data &&
         addresses[0].byte_offset == addresses[1].byte_offset;
}

void Execution::take(const Schedule::Step& step, Report* report) const {
  Addresses addresses;
  const ak_planned_run run = planned(step, addresses);
  check(ak_run(run.plan, run.addresses, run.address_count, nullptr, 0, report));
}

void Execution::time(const Schedule::Step& step) {
  Report report;
  const auto start = std::chrono::steady_clock::now();
  take(step, &report);
  program_.target.context.synchronize();
  if (step.source == kAbsent) return;
  Timing& timing = timings_[step.source];
  timing.seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  timing.where = ak_backend_name(report.backend);
  timing.kernels += concat(timing.kernels.empty() ? "" : ", ", report.kernel);
}

bool Execution::replay() const {
  const Context& context = program_.target.context;
  std::optional<Sequence>* sequence =
      context.device().backend == AK_BACKEND_CUDA ? bound_.replays.at(bases_) : nullptr;
  if (sequence == nullptr) return false;
  if (!*sequence) {
    std::vector<Addresses> addresses(schedule_.steps.size());
    std::vector<ak_planned_run> runs;
    runs.reserve(addresses.size());
    for (const Schedule::Step& step : schedule_.steps) {
      if (!is_needless(step)) runs.push_back(planned(step, addresses[runs.size()]));
    }
    sequence->emplace(context, runs);
  }
  (*sequence)->run();
  return true;
}

void Execution::report() const {
  if (call_.report == nullptr) return;
  std::vector<int> leads = program_.absorbed_into;
  for (const Node* node : bound_.binding->emitted()) note_lead(*node, node->source, leads);
  for (int node = 0; node < static_cast<int>(timings_.size()); ++node) {
    int lead = node;
    while (leads[lead] != kAbsent) lead = leads[lead];
    const ak_node_report report{sizeof report,
                                node,
                                lead != node ? lead : kAbsent,
                                program_.graph.labels[node].name.c_str(),
                                timings_[lead].where,
                                timings_[node].kernels.c_str(),
                                timings_[node].seconds};
    call_.report(call_.user, &report);
  }
}

}  // namespace autokernel::graph
