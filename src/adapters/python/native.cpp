// The C++ API, as the Python package needs it. autokernel/_native.pyi has the types.
#include "src/adapters/python/conversions.h"
#include "src/adapters/python/gil.h"
#include "src/adapters/python/graphs.h"
#include "src/adapters/python/node_events.h"

namespace autokernel::python {
namespace {

Array at_address(uintptr_t address, Type type, Place place, const Shape& shape,
                 const Shape& strides) {
  Tensor tensor(reinterpret_cast<void*>(address), dtype_from(type), shape);
  if (strides.size() != shape.size())
    reject("got ", strides.size(), " strides for ", shape.size(), " axes");
  std::copy(strides.begin(), strides.end(), tensor.strides);
  tensor.device = {static_cast<DLDeviceType>(place.first), place.second};
  return {tensor};
}

// Null if `source` is neither a capsule nor a buffer that DLPack can describe, or is read-only and
// must be `writable`.
std::optional<Array> borrow(nb::handle source, bool writable) {
  nb::ndarray<nb::ro> array;
  if (nb::ndarray<> target; writable) {
    if (!nb::try_cast(source, target, false)) return std::nullopt;
    array = nb::ndarray<nb::ro>(target);
  } else if (!nb::try_cast(source, array, false)) {
    return std::nullopt;
  }
  Array result =
      at_address(reinterpret_cast<uintptr_t>(array.data_handle()),
                 {array.dtype().code, array.dtype().bits}, {array.device_type(), array.device_id()},
                 {array.shape_ptr(), array.shape_ptr() + array.ndim()},
                 {array.stride_ptr(), array.stride_ptr() + array.ndim()});
  result.tensor.dtype.lanes = array.dtype().lanes;
  result.tensor.byte_offset = array.byte_offset();
  result.owner = std::move(array);
  return result;
}

Context open(const std::string& backend, const std::string& device, bool fallback, int threads,
             bool default_stream) {
  ContextOptions options(backend_named(backend),
                         fallback ? AK_FALLBACK_HOST_TENSORS : AK_FALLBACK_NEVER);
  const ak_handles handles{sizeof(ak_handles), nullptr, nullptr};
  options.device = device.c_str();
  options.threads = threads;
  options.borrow = default_stream ? &handles : nullptr;
  return Context(options);
}

nb::ndarray<nb::array_api> allocate(const Context& context, Type type, const Shape& shape) {
  auto tensor = std::make_unique<DeviceTensor>(context, dtype_from(type), shape);
  const nb::capsule owner(tensor.get(),
                          [](void* held) noexcept { delete static_cast<DeviceTensor*>(held); });
  const Tensor& view = *tensor.release();
  const std::vector<size_t> extents(shape.begin(), shape.end());
  return {view.data,
          extents.size(),
          extents.data(),
          owner,
          view.strides,
          {type.first, type.second, 1},
          view.device.device_type,
          view.device.device_id};
}

struct Definition : OpHandle {
  std::vector<std::pair<std::string, bool>> inputs() const {
    std::vector<std::pair<std::string, bool>> all;
    all.reserve(op->input_count);
    for (int i = 0; i < op->input_count; ++i) {
      all.emplace_back(op->inputs[i].name, (op->inputs[i].flags & AK_OPERAND_OPTIONAL) != 0);
    }
    return all;
  }

  nb::dict attributes() const {
    nb::dict all;
    for (int i = 0; i < op->attribute_count; ++i) {
      const ak_attribute& value = op->attributes[i].default_value;
      if (value.type == AK_ATTRIBUTE_INT) all[value.name] = value.integer;
      if (value.type == AK_ATTRIBUTE_FLOAT) all[value.name] = value.real;
      if (value.type == AK_ATTRIBUTE_STRING) all[value.name] = value.string;
    }
    return all;
  }

  std::vector<std::pair<Type, Shape>> outputs_for(const std::vector<const Array*>& given,
                                                  const Attributes& values) const {
    return outlines_of(infer(op, arguments_from(given, values)));
  }

  // Returns the back end, the kernel and the reason for a fallback.
  std::tuple<std::string, std::string, std::string> run(const Context& context,
                                                        const std::vector<const Array*>& given,
                                                        const std::vector<Array>& outputs,
                                                        const Attributes& values,
                                                        bool outputs_are_new) const {
    Arguments arguments = arguments_from(given, values);
    for (const Array& output : outputs) arguments.outputs.push_back(output.tensor);
    const Plan plan(context, op, arguments);
    for (int index = 0; outputs_are_new && index < op->output_count; ++index) {
      if (!plan.reads_output(index)) continue;
      reject(op->name, ": with these attributes it reads ", op->outputs[index].name,
             "'s old values; give them as out");
    }
    Report report;
    plan.run(arguments.addresses(), nullptr, &report);
    return {ak_backend_name(report.backend), report.kernel, report.fallback_reason};
  }

  void verify(const Context& context) const {
    check(ak_verify(context.get(), op, nullptr, nullptr));
  }
};

std::vector<Definition> definitions_in(const Registry& registry) {
  std::vector<Definition> all;
  for (const ak_op* op : registry.ops()) all.push_back({{op}});
  return all;
}

nb::list list_devices() {
  std::vector<ak_device_info> found;
  {
    const ReleasedGil released;
    found = devices();
  }
  nb::list all;
  for (const ak_device_info& device : found) {
    all.append(nb::make_tuple(ak_backend_name(device.backend), device.index, +device.name,
                              +device.platform, +device.driver_version, device.is_gpu != 0,
                              device.compute_units, device.memory_bytes,
                              +device.unavailable_reason));
  }
  return all;
}

std::tuple<int32_t, std::vector<int32_t>, std::vector<float>> resize_table(
    int64_t inputs, int64_t outputs, const char* mode, const char* coordinates,
    const char* rounding, bool antialias) {
  ak_resize_axis axis = ak_resize_defaults(inputs, outputs);
  axis.mode = mode;
  axis.coordinates = coordinates;
  axis.rounding = rounding;
  axis.antialias = antialias ? 1 : 0;
  int32_t taps = 0;
  check(ak_resize_taps(&axis, &taps));
  std::vector<int32_t> sources(outputs * taps);
  std::vector<float> weights(sources.size());
  check(ak_resize_table(&axis, sources.data(), weights.data()));
  return {taps, sources, weights};
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    PyObject* kind = PyExc_RuntimeError;
    if (error.status() == AK_INVALID_ARGUMENT || error.status() == AK_TOO_LARGE)
      kind = PyExc_ValueError;
    if (error.status() == AK_OUT_OF_MEMORY) kind = PyExc_MemoryError;
    PyErr_Format(kind, "%s", error.what());  // Unlike PyErr_SetString, it takes broken UTF-8.
  }
}

void define(nb::module_& module) {
  using Unlocked = nb::call_guard<ReleasedGil>;
  nb::set_leak_warnings(false);  // Cached contexts last until the process ends.
  nb::register_exception_translator(translate);
  const nb::class_<Array> opaque(module, "Array");
  nb::class_<Context>(module, "Context")
      .def_prop_ro("backend",
                   [](const Context& self) { return ak_backend_name(self.device().backend); })
      .def_prop_ro("cuda_device",
                   [](const Context& self) {
                     return self.device().backend == AK_BACKEND_CUDA
                                ? std::optional(self.device().index)
                                : std::nullopt;
                   })
      .def("on_stream",
           [](const Context& context, uintptr_t stream) {
             return context.on_queue(reinterpret_cast<void*>(stream));
           })
      .def("synchronize", &Context::synchronize, Unlocked())
      .def("allocate", allocate);
  const nb::class_<OpHandle> handle(module, "OpHandle");
  nb::class_<Definition, OpHandle>(module, "Definition")
      .def_prop_ro("name", [](const Definition& self) { return self.op->name; })
      .def_prop_ro("summary", [](const Definition& self) { return self.op->summary; })
      .def_prop_ro("inputs", &Definition::inputs)
      .def_prop_ro("output_count", [](const Definition& self) { return self.op->output_count; })
      .def_prop_ro("attributes", &Definition::attributes)
      .def("outputs_for", &Definition::outputs_for)
      .def("run", &Definition::run, Unlocked())
      .def("verify", &Definition::verify, Unlocked());
  define_graphs(module);
  define_node_events(module);
  module.def("version", ak_version);
  module.def("at_address", at_address);
  module.def("borrow", borrow);
  module.def("open", open, Unlocked());
  module.def("devices", list_devices);
  module.def("builtins", [] { return definitions_in(Registry::with_builtins()); });
  module.def("load", [](const nb::bytes& path) {
    const Registry registry;
    registry.load(path.c_str());
    return definitions_in(registry);
  });
  module.def("resize_table", resize_table);
  module.def("fill_gamma_table",
             [](double gamma, const Array& table) { check(ak_gamma_table(gamma, &table.tensor)); });
}

}  // namespace
}  // namespace autokernel::python

NB_MODULE(_native, module) { autokernel::python::define(module); }
