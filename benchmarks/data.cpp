#include <random>

#include "benchmarks/contest.h"

namespace autokernel::benchmarks {
namespace {

// Floats are from -1 to 1.
Tensor random_in(std::vector<uint32_t>& memory, DLDataType type, const Shape& shape,
                 unsigned seed) {
  const int64_t count = element_count(Samples::dense(type, shape));
  memory.resize((count * type.bits + 31) / 32);
  std::mt19937 random(seed);
  if (!is_real(type)) {
    std::generate(memory.begin(), memory.end(), random);
    return {memory.data(), type, shape};
  }
  with_element_type(type, [&](auto zero) {
    // Rounding to 16 bits is slow, so elements are drawn from a pool.
    std::vector<decltype(zero)> pool(65536);
    std::uniform_real_distribution<double> value(-1, 1);
    for (auto& element : pool) element = element_from<decltype(zero)>(value(random));
    auto* elements = reinterpret_cast<decltype(zero)*>(memory.data());
    uint64_t state = seed;
    for (int64_t i = 0; i < count; ++i) {
      state = state * 6364136223846793005U + 1442695040888963407U;
      elements[i] = pool[state >> 48];
    }
  });
  return {memory.data(), type, shape};
}

}  // namespace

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
    : context(owner), host(random_in(memory, type, shape, seed)), device(owner, host) {}

void Data::fetch_result_of(const Contender& contender) {
  std::fill(memory.begin(), memory.end(), ~0U);
  context.copy(host, device);
  contender.run();
  if (contender.wait) contender.wait();
  context.copy(device, host);
}

}  // namespace autokernel::benchmarks
