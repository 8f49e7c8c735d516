#include <chrono>

#include "src/tools/cli/trace_log.h"
#include "src/tools/files/array.h"
#include "src/tools/tuner/settings.h"

namespace autokernel::cli {

using namespace files;

namespace {

using Inputs = std::vector<std::optional<Array>>;

Inputs read_inputs(const ak_op& op, const Options& options) {
  const bool takes_table = op.input_count == 2 && std::string_view(op.inputs[1].name) == "table";
  if (options.gamma && !takes_table) {
    reject("--gamma makes a table, and ", op.name, " takes none; lut and sharpen_lut do");
  }
  if (takes_table && options.inputs.size() + (options.gamma ? 1 : 0) != 2) {
    reject(op.name, " takes one image, and either a table file or --gamma");
  }
  Inputs inputs;
  for (const std::string& path : options.inputs) {
    inputs.push_back(path == "-" ? std::nullopt : std::optional(read_array(path)));
  }
  if (options.gamma && inputs[0]) {
    const Tensor& image = inputs[0]->tensor;
    require_type("with --gamma, the input", image, {AK_U8, AK_U16});
    inputs.emplace_back(gamma_table_for(image, *options.gamma));
  }
  return inputs;
}

// A PNG's colours, made dense for speed. Ops never see its alpha.
Array colours_of(const Context& context, const Array& image) {
  if (!image.has_alpha) return image;
  const Tensor colours = image.tensor.sliced(2, 0, image.tensor.shape[2] - 1);
  Array dense(colours.dtype, shape_of(colours));
  context.copy(colours, dense.tensor);
  return dense;
}

Array with_alpha_of(const Context& context, const Array& image, const Array& colours) {
  const Tensor& from = colours.tensor;
  const Tensor alpha = image.tensor.sliced(2, image.tensor.shape[2] - 1, 1);
  if (from.rank != 3 || from.shape[0] != alpha.shape[0] || from.shape[1] != alpha.shape[1]) {
    reject("the result has shape ", shape_text(from),
           ", so it cannot keep the alpha of an image of shape ", shape_text(image.tensor));
  }
  Array result(from.dtype, {from.shape[0], from.shape[1], from.shape[2] + 1});
  context.copy(from, result.tensor.sliced(2, 0, from.shape[2]));
  const Tensor to = result.tensor.sliced(2, from.shape[2], 1);
  for_each_index(to, [&](const Index& at) { write_element(to, at, read_element(alpha, at)); });
  return result;
}

// The output, with what the op will find in it.
Array make_output(const Context& context, const Tensor& wanted, const Options& options) {
  Array output(wanted.dtype, shape_of(wanted));
  if (!options.initial.empty()) {
    const Array initial = read_array(options.initial);
    if (!same_type(initial.tensor.dtype, wanted.dtype) || !same_shape(initial.tensor, wanted)) {
      reject(options.initial, " is ", type_name(initial.tensor.dtype), " ",
             shape_text(initial.tensor), "; expected ", type_name(wanted.dtype), " ",
             shape_text(wanted));
    }
    context.copy(initial.tensor, output.tensor);
    return output;
  }
  std::memset(output.memory.get(), 0, output.bytes());
  return output;
}

void print_result(const Options& options, const Context& context, const Report& report,
                  const Tensor& output, double seconds, const TraceLog& trace) {
  const std::string device =
      report.backend == context.device().backend ? context.device().name : "CPU";
  if (report.fell_back()) {
    std::cerr << "autokernel: fell back to the CPU: " << report.fallback_reason << '\n';
  }
  if (!options.json) {
    trace.print();
    std::cout << "Wrote " << options.output << ": " << type_name(output.dtype) << ' '
              << shape_text(output) << ", by "
              << (*report.kernel != '\0' ? report.kernel : "no kernel") << " on " << device
              << " in " << milliseconds(seconds) << '\n';
    return;
  }
  Json result{{"op", options.op},
              {"output", options.output},
              {"type", type_name(output.dtype)},
              {"shape", shape_of(output)},
              {"backend", ak_backend_name(report.backend)},
              {"device", device},
              {"variant", report.variant},
              {"kernel", report.kernel},
              {"fallback_reason", report.fell_back() ? Json(report.fallback_reason) : Json()},
              {"seconds", seconds}};
  if (options.trace) result["trace"] = trace.json();
  print_json(result);
}

}  // namespace

void run(const Registry& registry, const Options& options) {
  const ak_op* op = registry.find(options.op);
  if (op->output_count != 1)
    reject(op->name, " has ", op->output_count, " outputs; run writes one");
  Arguments arguments;
  for (const std::string& setting : options.settings) {
    arguments.attributes.push_back(tuner::parse_setting(*op, setting));
  }
  if (!options.variant.empty()) arguments.variant = options.variant.c_str();
  const Inputs files = read_inputs(*op, options);

  ContextOptions wanted(options.backend,
                        options.no_fallback ? AK_FALLBACK_NEVER : AK_FALLBACK_HOST_TENSORS);
  wanted.device = options.device.c_str();
  wanted.cpu_level = options.cpu_level;
  wanted.threads = options.threads;
  TraceLog trace;
  if (options.trace) trace.attach(wanted);
  const Context context(wanted);

  std::vector<Array> colours;
  for (const std::optional<Array>& file : files) {
    if (file) colours.push_back(colours_of(context, *file));
    arguments.inputs.push_back(file ? std::optional(colours.back().tensor) : std::nullopt);
  }
  const Tensor inferred = infer(op, arguments).at(0);
  check_output(options.output, inferred);
  Array output = make_output(context, inferred, options);
  arguments.outputs = {output.tensor};

  const Plan plan(context, op, arguments);
  if (plan.reads_output(0) && options.initial.empty()) {
    reject("with these attributes, ", op->name,
           " reads the output's old values; give them with --initial");
  }
  Report report;
  const auto start = std::chrono::steady_clock::now();
  plan.run(arguments.addresses(), nullptr, &report);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  const auto transparent = std::find_if(files.begin(), files.end(),
                                        [](const auto& file) { return file && file->has_alpha; });
  if (transparent != files.end()) output = with_alpha_of(context, transparent->value(), output);
  if (files[0]) output.chunks = files[0]->chunks;
  write_array(options.output, output);
  print_result(options, context, report, output.tensor, elapsed.count(), trace);
}

}  // namespace autokernel::cli
