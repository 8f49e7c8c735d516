#include "src/tools/cli/commands.h"

namespace autokernel::cli {
namespace {

Json describe(const ak_device_info& device) {
  Json result{{"backend", ak_backend_name(device.backend)},
              {"available", device.unavailable_reason[0] == '\0'}};
  if (device.unavailable_reason[0] != '\0') result["reason"] = device.unavailable_reason;
  if (device.index < 0) return result;
  result.update({{"index", device.index},
                 {"platform", device.platform},
                 {"name", device.name},
                 {"driver_version", device.driver_version},
                 {"gpu", device.is_gpu != 0},
                 {"compute_units", device.compute_units},
                 {"memory_bytes", device.memory_bytes}});
  if (device.backend == AK_BACKEND_CPU) {
    result["cpu_level"] = ak_cpu_level_name(device.cpu_level);
  } else {
    result["max_group_size"] = device.max_group_size;
    result["shared_memory_bytes"] = device.shared_memory_bytes;
  }
  return result;
}

void print_device(const ak_device_info& device, bool is_default) {
  if (device.index < 0) {
    std::cout << ak_backend_name(device.backend) << ": unavailable: " << device.unavailable_reason
              << '\n';
    return;
  }
  std::cout << device_label(device) << (is_default ? " (default)" : "") << '\n';
  const bool is_cpu = device.backend == AK_BACKEND_CPU;
  std::vector<Row> rows{{"platform", device.platform},
                        {"driver", device.driver_version},
                        {"memory", concat(device.memory_bytes >> 20, " MiB")}};
  if (device.compute_units > 0)
    rows.push_back({is_cpu ? "threads" : "compute units", concat(device.compute_units)});
  if (is_cpu) {
    rows.push_back({"level", ak_cpu_level_name(device.cpu_level)});
  } else {
    rows.push_back({"work-group", concat(device.max_group_size, " items")});
    rows.push_back({"shared memory", concat(device.shared_memory_bytes >> 10, " KiB")});
  }
  if (device.unavailable_reason[0] != '\0')
    rows.push_back({"unavailable", device.unavailable_reason});
  print_table(rows, "  ");
}

Json describe(const ak_operand* operands, int count) {
  Json list = Json::array();
  for (const ak_operand* operand = operands; operand != operands + count; ++operand) {
    list.push_back({{"name", operand->name},
                    {"summary", operand->summary},
                    {"optional", (operand->flags & AK_OPERAND_OPTIONAL) != 0},
                    {"in_place", (operand->flags & AK_OPERAND_IN_PLACE) != 0},
                    {"packable", (operand->flags & AK_OPERAND_WEIGHTS) != 0}});
  }
  return list;
}

Json describe(const ak_attribute_schema& schema) {
  const ak_attribute& value = schema.default_value;
  Json result{{"name", value.name}, {"summary", schema.summary}};
  if (value.type == AK_ATTRIBUTE_INT) {
    result.update({{"type", "int"}, {"default", value.integer}});
  } else if (value.type == AK_ATTRIBUTE_STRING) {
    result.update({{"type", "string"}, {"default", value.string}});
  } else {
    // JSON has no infinity.
    result.update(
        {{"type", "float"},
         {"default", std::isfinite(value.real) ? Json(value.real) : Json(concat(value.real))}});
  }
  return result;
}

void add_once(Json& list, const char* text) {
  if (std::find(list.begin(), list.end(), text) == list.end()) list.push_back(text);
}

Json describe(const ak_op& op) {
  Json result{{"name", op.name},
              {"summary", op.summary},
              {"inputs", describe(op.inputs, op.input_count)},
              {"outputs", describe(op.outputs, op.output_count)},
              {"attributes", Json::array()},
              {"types", Json::array()},
              {"variants", Json::object()},
              {"omissions", Json::array()}};
  for (int i = 0; i < op.attribute_count; ++i)
    result["attributes"].push_back(describe(op.attributes[i]));
  for (const ak_kernel* kernel : kernels_of(op)) {
    add_once(result["types"], kernel->types);
    add_once(result["variants"][ak_backend_name(kernel->backend)], kernel->variant);
  }
  for (int i = 0; i < op.kernels->omission_count; ++i) {
    add_once(result["omissions"], op.kernels->omissions[i].reason);
  }
  return result;
}

std::string text_of(const Json& value) {
  if (!value.is_array()) return value.is_string() ? value.get<std::string>() : value.dump();
  return joined(value, ", ", text_of);
}

void print_op(const Json& op) {
  std::cout << text_of(op["name"]) << ": " << text_of(op["summary"]) << '\n';
  std::vector<Row> rows;
  for (const std::string kind : {"input", "output"}) {
    for (const Json& operand : op[kind + "s"]) {
      rows.push_back({kind, operand["name"],
                      text_of(operand["summary"]) + (operand["optional"] ? "; optional" : "")});
    }
  }
  for (const Json& attribute : op["attributes"]) {
    rows.push_back({"attribute", text_of(attribute["name"]) + "=" + text_of(attribute["default"]),
                    attribute["summary"]});
  }
  rows.push_back({"types", text_of(op["types"])});
  for (const auto& [backend, variants] : op["variants"].items()) {
    rows.push_back({"variants", backend, text_of(variants)});
  }
  for (const Json& reason : op["omissions"]) rows.push_back({"omitted", "", reason});
  print_table(rows, "  ");
}

}  // namespace

void list_devices(const Options& options) {
  const ak_device_info best = Context().device();
  Json list = Json::array();
  for (const ak_device_info& device : devices()) {
    const bool is_default = device.backend == best.backend && device.index == best.index;
    list.push_back(describe(device));
    list.back()["default"] = is_default;
    if (!options.json) print_device(device, is_default);
  }
  if (options.json) print_json({{"devices", list}});
}

void list_ops(const Registry& registry, const Options& options) {
  Json list = Json::array();
  for (const ak_op* op : registry.ops()) list.push_back(describe(*op));
  if (options.json) return print_json({{"ops", list}});
  for (const Json& op : list) print_op(op);
}

}  // namespace autokernel::cli
