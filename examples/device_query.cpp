// Lists this machine's devices, and the one that a context opens by default.
#include <autokernel/autokernel.hpp>
#include <iostream>

int main() try {
  for (const ak_device_info& device : autokernel::devices()) {
    std::cout << ak_backend_name(device.backend);
    if (device.unavailable_reason[0] != '\0') {
      std::cout << " is unavailable: " << device.unavailable_reason << '\n';
      continue;
    }
    std::cout << ' ' << device.index << ": " << device.name << " (" << device.platform
              << ", driver " << device.driver_version << ", " << device.compute_units
              << " compute units)\n";
  }
  std::cout << "Best: " << autokernel::Context().device().name << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
