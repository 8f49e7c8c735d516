#include <set>

#include "src/tools/cli/commands.h"

namespace autokernel::cli {
namespace {

class Verification {
 public:
  Verification(std::vector<const ak_op*> ops, bool json) : ops_(std::move(ops)), json_(json) {}

  void check_device(const ContextOptions& options) {
    const Context context(options);
    device_ = device_label(context.device());
    const auto visit = [](const ak_verdict* verdict, void* self) {
      const char* result = verdict->status == AK_UNSUPPORTED ? "skipped" : "failed";
      static_cast<Verification*>(self)->note(verdict->kernel,
                                             verdict->status == AK_OK ? "passed" : result,
                                             verdict->cases, verdict->message);
    };
    for (const ak_op* op : ops_) {
      const ak_status status = ak_verify(context.get(), op, visit, this);
      if (status == AK_OK || status == AK_CHECK_FAILED) continue;
      note(op->name, status == AK_UNAVAILABLE ? "skipped" : "failed", 0, ak_last_error());
      if (status == AK_UNAVAILABLE) left_out_ = ak_last_error();
    }
  }

  void skip(const std::string& what, const std::string& reason) {
    device_ = what;
    left_out_ = reason;
    note("all kernels", "skipped", 0, reason);
  }

  bool finish() {
    if (counts_["passed"] + counts_["failed"] == 0 && !left_out_.empty())
      fail(AK_UNAVAILABLE, left_out_);
    if (json_) {
      print_json({{"passed", counts_["passed"]},
                  {"failed", counts_["failed"]},
                  {"skipped", counts_["skipped"]},
                  {"kernels", results_}});
    } else {
      std::cout << counts_["passed"] << " passed, " << counts_["failed"] << " failed, "
                << counts_["skipped"] << " skipped\n";
    }
    return counts_["failed"] == 0;
  }

 private:
  void note(const std::string& kernel, const std::string& result, int cases,
            const std::string& message) {
    // A CPU level reuses the kernels of the level below where it has none of its own.
    if (!seen_.emplace(device_, kernel, result).second) return;
    ++counts_[result];
    results_.push_back({{"device", device_},
                        {"kernel", kernel},
                        {"result", result},
                        {"cases", cases},
                        {"message", message}});
    if (json_) return;
    if (std::exchange(printed_device_, device_) != device_) std::cout << device_ << '\n';
    std::cout << "  " << result << ' ' << kernel << ": "
              << (message.empty() ? concat(cases, " cases") : message) << '\n'
              << std::flush;
  }

  std::vector<const ak_op*> ops_;
  bool json_;
  std::string left_out_;  // Why something that was asked for could not be checked.
  std::string device_;
  std::string printed_device_;
  std::set<std::tuple<std::string, std::string, std::string>> seen_;
  std::map<std::string, int> counts_;
  Json results_ = Json::array();
};

void check_cpu(Verification& verification, ak_cpu_level only) {
  ContextOptions options(AK_BACKEND_CPU, AK_FALLBACK_NEVER);
  for (const ak_cpu_level level : cpu_levels()) {
    options.cpu_level = level;
    if (only != AK_CPU_BEST && level != only) continue;
    try {
      verification.check_device(options);
    } catch (const Error& error) {
      if (level == only || error.status() != AK_UNAVAILABLE) throw;
      verification.skip(concat("cpu ", ak_cpu_level_name(level)), error.what());
    }
  }
}

}  // namespace

bool verify(const Registry& registry, const Options& options) {
  std::vector<const ak_op*> ops;
  ops.reserve(options.ops.size());
  for (const std::string& name : options.ops) ops.push_back(registry.find(name));
  Verification verification(ops.empty() ? registry.ops() : ops, options.json);
  const auto check_gpu = [&](ak_backend backend, const std::string& device) {
    ContextOptions wanted(backend, AK_FALLBACK_NEVER);
    wanted.device = device.c_str();
    verification.check_device(wanted);
  };
  if (!options.device.empty() && options.backend != AK_BACKEND_CPU) {
    check_gpu(options.backend, options.device);
    return verification.finish();
  }
  for (const ak_device_info& device : devices()) {
    if (options.backend != AK_BACKEND_AUTO && options.backend != device.backend) continue;
    if (device.backend == AK_BACKEND_CPU) {
      check_cpu(verification, options.cpu_level);
    } else if (device.unavailable_reason[0] == '\0') {
      check_gpu(device.backend, concat(device.index));
    } else if (device.index < 0 && options.backend == device.backend) {
      fail(AK_UNAVAILABLE, device.unavailable_reason);
    } else {
      verification.skip(device.index < 0 ? ak_backend_name(device.backend) : device_label(device),
                        device.unavailable_reason);
    }
  }
  return verification.finish();
}

}  // namespace autokernel::cli
