// `make demo`: the main job on every device, with each result checked against its reference.
#include <chrono>
#include <random>

#include "autokernel/autokernel.hpp"
#include "src/tools/cli/table.h"
#include "src/tools/files/array.h"

namespace autokernel::cli {

using namespace files;

namespace {

constexpr double kGamma = 1.2;

struct Job {
  std::string name;
  const ak_op* op;
  std::vector<Array> inputs;
  Array output;
};

Array random_array(DLDataType type, const Shape& shape, std::mt19937& random) {
  Array array(type, shape);
  std::uniform_real_distribution<double> value(-1, 1);
  for_each_index(array.tensor,
                 [&](const Index& at) { write_element(array.tensor, at, value(random)); });
  return array;
}

std::vector<Job> make_jobs(const Array& photograph) {
  const Tensor& image = photograph.tensor;
  require_type("the photograph", image, {AK_U8, AK_U16});
  std::mt19937 random(1);
  const auto halves = [&] { return random_array(AK_F16, {8, 2048}, random); };
  const auto matrix = [&] { return random_array(AK_F32, {1024, 1024}, random); };
  return {{concat("sharpen, gamma ", kGamma, " ", shape_text(image)),
           ak_sharpen_lut_op(),
           {photograph, gamma_table_for(image, kGamma)},
           Array(image.dtype, shape_of(image))},
          {"add f16 (8, 2048)", ak_add_op(), {halves(), halves()}, halves()},
          {"gemm f32 1024^3", ak_gemm_op(), {matrix(), matrix()}, matrix()}};
}

// The median of up to 25 runs or half a second, after one to warm up.
double time_runs(const Context& context, const Plan& plan, const Arguments& arguments,
                 Report& report) {
  using Clock = std::chrono::steady_clock;
  const std::vector<ak_address> addresses = arguments.addresses();
  const auto run_once = [&] {
    const auto start = Clock::now();
    plan.run(addresses, nullptr, &report);
    context.synchronize();
    return std::chrono::duration<double>(Clock::now() - start).count();
  };
  run_once();
  std::vector<double> times;
  for (double total = 0; times.size() < 25 && total < 0.5;) total += times.emplace_back(run_once());
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

Row run_job(const Context& context, const Job& job) {
  // No device may pass on what the last one wrote.
  std::memset(job.output.memory.get(), 0xff, job.output.bytes());
  std::vector<DeviceTensor> memory;
  Arguments on_device;
  Arguments on_host{{}, {job.output.tensor}};
  for (const Array& input : job.inputs) {
    on_device.inputs.emplace_back(memory.emplace_back(context, input.tensor));
    on_host.inputs.emplace_back(input.tensor);
  }
  on_device.outputs = {memory.emplace_back(context, job.output.tensor)};
  Report report;
  const double seconds = time_runs(context, Plan(context, job.op, on_device), on_device, report);
  context.copy(on_device.outputs[0], job.output.tensor);
  check(on_host.with_c_arguments([&](auto* call) { return ak_check(job.op, call, nullptr); }));
  return {device_label(context.device()), job.name, report.kernel, milliseconds(seconds), "ok"};
}

void run_demo(const std::string& input, const std::string& output) {
  const Array photograph = read_array(input);
  std::vector<Job> jobs = make_jobs(photograph);
  std::vector<Row> rows{{"Device", "Job", "Kernel", "Time", "Check"}};
  for (const ak_device_info& device : devices()) {
    if (device.unavailable_reason[0] != '\0') {
      std::cout << "Skipping " << ak_backend_name(device.backend) << ": "
                << device.unavailable_reason << '\n';
      continue;
    }
    std::cout << "Running on " << device_label(device) << '\n' << std::flush;
    const std::string index = concat(device.index);
    ContextOptions options(device.backend, AK_FALLBACK_NEVER);
    options.device = index.c_str();
    const Context context(options);
    for (const Job& job : jobs) rows.push_back(run_job(context, job));
  }
  std::cout << '\n';
  print_table(rows);
  jobs[0].output.chunks = photograph.chunks;
  write_array(output, jobs[0].output);
  std::cout << "\nTimes are medians, with the data on the device. Wrote " << output << '\n';
}

}  // namespace
}  // namespace autokernel::cli

int main(int argc, char** argv) {
  std::array<char, AK_MESSAGE_SIZE> message{};
  const ak_status status = autokernel::capture(message.data(), [&] {
    if (argc != 3) autokernel::reject("usage: autokernel-demo PHOTOGRAPH.png OUTPUT.png");
    autokernel::cli::run_demo(argv[1], argv[2]);
  });
  if (status != AK_OK) std::cerr << "autokernel-demo: " << message.data() << '\n';
  return status == AK_OK ? 0 : 1;
}
