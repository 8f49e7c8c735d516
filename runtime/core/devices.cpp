#include "runtime/core/devices.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "runtime/core/backend.h"
#include "runtime/core/cpu/core_count.h"
#include "runtime/core/cpu/features.h"
#include "runtime/core/fork_guard.h"

namespace autokernel::runtime {
namespace {

std::unique_ptr<Driver> load_driver(const Backend& backend) {
  if (backend.load == nullptr)
    fail(AK_UNAVAILABLE, "this build left ", backend.name, " out of AUTOKERNEL_BACKENDS");
  return load_unless_inherited(backend.id, backend.load);
}

std::string lower_case(std::string text) {
  for (char& letter : text) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return text;
}

bool matches(const ak_device_info& device, const std::string& wanted) {
  if (wanted.empty()) return true;
  // Short numbers are indices; "4090" is a name.
  if (wanted.size() <= 2 && wanted.find_first_not_of("0123456789") == std::string::npos) {
    return std::stoi(wanted) == device.index;
  }
  return lower_case(concat(device.platform, " ", device.name)).find(lower_case(wanted)) !=
         std::string::npos;
}

OpenedDevice open_on(ak_backend backend, const std::string& wanted, bool gpus_only,
                     const DeviceSettings& settings) {
  const std::unique_ptr<Driver> driver = load_driver(backend_of(backend));
  std::vector<ak_device_info> devices = driver->devices();
  std::stable_partition(devices.begin(), devices.end(),
                        [](const ak_device_info& device) { return device.is_gpu != 0; });
  const int32_t owner = settings.borrowed != nullptr ? driver->owner_of(*settings.borrowed) : -1;
  for (const ak_device_info& device : devices) {
    if (owner >= 0 && device.index != owner) continue;
    if (!matches(device, wanted) || (gpus_only && device.is_gpu == 0)) continue;
    if (device.unavailable_reason[0] == '\0') {
      return {device, guarded_against_fork(driver->open(device, settings))};
    }
    if (!wanted.empty() || owner >= 0) {
      fail(AK_UNAVAILABLE, device.name, ": ", device.unavailable_reason);
    }
  }
  if (owner >= 0)
    reject("the borrowed handles belong to device ", owner, ", not to \"", wanted, "\"");
  fail(AK_UNAVAILABLE, "no usable ", ak_backend_name(backend), " device",
       wanted.empty() ? "" : " matches \"" + wanted + "\"");
}

}  // namespace

ak_device_info describe_cpu() {
  ak_device_info info = new_device_info(AK_BACKEND_CPU, 0);
  info.compute_units = usable_cores();
  info.cpu_level = best_level(cpu_features(), true);
  info.memory_bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  set_text(info.platform, cpu_architecture());
  set_text(info.name, cpu_name());
  set_text(info.driver_version, concat("AutoKernel ", ak_version()));
  return info;
}

std::vector<ak_device_info> list_devices() {
  std::vector<ak_device_info> all{describe_cpu()};
  for (const Backend& backend : Backends()) {
    if (backend.id == AK_BACKEND_CPU) continue;
    ak_device_info missing = new_device_info(backend.id, -1);
    const ak_status status = capture(missing.unavailable_reason, [&] {
      const std::vector<ak_device_info> found = load_driver(backend)->devices();
      if (found.empty()) fail(AK_UNAVAILABLE, "the driver lists no device");
      all.insert(all.end(), found.begin(), found.end());
    });
    if (status != AK_OK) all.push_back(missing);
  }
  return all;
}

OpenedDevice open_device(ak_backend backend, const std::string& wanted,
                         const DeviceSettings& settings) {
  if (backend != AK_BACKEND_AUTO && backend != AK_BACKEND_CPU) {
    return open_on(backend, wanted, false, settings);
  }
  if (backend == AK_BACKEND_AUTO) {
    for (const Backend& candidate : Backends()) {
      if (candidate.id == AK_BACKEND_CPU) continue;
      try {
        // Our own CPU kernels beat an OpenCL driver that runs on the same cores.
        return open_on(candidate.id, wanted, wanted.empty(), settings);
      } catch (const Error&) {
        continue;  // The next back end may have one.
      }
    }
  }
  const ak_device_info cpu = describe_cpu();
  if (!matches(cpu, wanted)) fail(AK_UNAVAILABLE, "no usable device matches \"", wanted, "\"");
  return {cpu, nullptr};
}

}  // namespace autokernel::runtime
