#include "benchmarks/contest.h"
#include "src/tools/tuner/random_data.h"

namespace autokernel::benchmarks {
Ours::Ours(const Context& context, const ak_op* op, const Arguments& arguments)
    : context_(context),
      plan_(context, op, arguments),
      addresses_(arguments.addresses()),
      scratch_(plan_.scratch_bytes()) {}

Contender Ours::contender(const std::string& name) const {
  Contender result{name, [this] { plan_.run(addresses_, scratch_.data()); }};
  if (context_.device().backend != AK_BACKEND_CPU) result.wait = [this] { context_.synchronize(); };
  return result;
}

std::string Ours::kernel() const {
  Report report;
  plan_.run(addresses_, nullptr, &report);
  context_.synchronize();
  return report.kernel;
}

Data::Data(const Context& owner, DLDataType type, const Shape& shape, unsigned seed)
    : context(owner), host(tuner::random_in(memory, type, shape, seed)), device(owner, host) {}

void Data::fetch_result_of(const Contender& contender) {
  std::fill(memory.begin(), memory.end(), ~0U);
  context.copy(host, device);
  contender.run();
  if (contender.wait) contender.wait();
  context.copy(device, host);
}

}  // namespace autokernel::benchmarks
