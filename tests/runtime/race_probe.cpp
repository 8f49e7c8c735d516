// Two threads write one tensor, which ThreadSanitizer must see from inside the kernel.
#include <thread>

#include "autokernel/autokernel.hpp"

int main() {  // NOLINT(bugprone-exception-escape)
  std::vector<float> values(3);
  const auto add = [&] {
    const autokernel::Tensor tensor(values.data(), {3});
    autokernel::add(autokernel::Context(autokernel::ContextOptions(AK_BACKEND_CPU)), tensor, tensor,
                    tensor);
  };
  std::thread first(add);
  std::thread second(add);
  first.join();
  second.join();
}
