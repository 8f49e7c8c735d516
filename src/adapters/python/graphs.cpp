#include "src/adapters/python/graphs.h"

#include <cstring>

#include "autokernel/graph.hpp"
#include "src/adapters/python/conversions.h"
#include "src/adapters/python/gil.h"

namespace autokernel::python {
namespace {

using NodeReport = std::tuple<std::string, std::string, std::string, double, int32_t>;

std::vector<Tensor> tensors_of(const std::vector<Array>& arrays) {
  std::vector<Tensor> tensors;
  tensors.reserve(arrays.size());
  for (const Array& array : arrays) tensors.push_back(array.tensor);
  return tensors;
}

void feed(const Graph& graph, const std::string& name, Type type, const std::optional<Shape>& shape,
          bool is_state) {
  is_state ? graph.state(name, dtype_from(type), shape.value())
           : graph.input(name, dtype_from(type), shape);
}

void add_node(const Graph& graph, const std::string& op, std::optional<OpHandle> definition,
              const Graph::Names& inputs, const Graph::Names& outputs,
              const std::vector<Type>& types, const Attributes& attributes,
              const std::string& name) {
  Graph::Node node{op,      inputs,
                   outputs, arguments_from({}, attributes).attributes,
                   name,    definition ? definition->op : nullptr};
  for (const Type& type : types) node.output_types.push_back(dtype_from(type));
  graph.add(node);
}

// It keeps the GIL, so that no other thread changes the graph.
Network compile(const Graph& graph, const Context& context, const std::optional<Context>& fallback,
                bool allow_tf32, bool allow_f16, bool allow_bf16, bool allow_winograd,
                std::optional<const Network*> shares_memory_with) {
  NetworkOptions options;
  options.shares_memory_with = shares_memory_with ? (*shares_memory_with)->get() : nullptr;
  options.allow_tf32 = allow_tf32 ? 1 : 0;
  options.allow_bf16 = allow_bf16 ? 1 : 0;
  options.allow_f16 = allow_f16 ? 1 : 0;
  options.forbid_winograd = allow_winograd ? 0 : 1;
  options.fallback = fallback ? fallback->get() : nullptr;
  return {context, graph, options};
}

using Outcome = std::pair<std::string, std::vector<NodeReport>>;

Outcome run_tensors(const Network& network, const std::vector<Tensor>& inputs,
                    const std::vector<Tensor>& outputs, bool profiles, bool only_enqueues) {
  std::vector<NodeReport> nodes;
  Network::Hooks hooks;
  hooks.only_enqueues = only_enqueues;
  if (profiles) {
    hooks.report = [&](const ak_node_report& ran) {
      nodes.emplace_back(ran.name, ran.where, ran.kernels, ran.seconds, ran.fused_into);
    };
  }
  std::string reason = network.run(inputs, outputs, hooks);
  return {std::move(reason), std::move(nodes)};
}

Outcome run(const Network& network, const std::vector<Array>& inputs,
            const std::vector<Array>& outputs, bool profiles) {
  return run_tensors(network, tensors_of(inputs), tensors_of(outputs), profiles, false);
}

// No stride may be negative.
uintptr_t bytes_spanned(const Tensor& tensor) {
  int64_t last = 0;
  for (int axis = 0; axis < tensor.rank; ++axis)
    last += (tensor.shape[axis] - 1) * tensor.strides[axis];
  return is_empty(tensor) ? 0 : (last + 1) * element_bytes(tensor);
}

// All of a run's tensors but their addresses, so that Python need pass only those.
class Layouts {
 public:
  Layouts(const std::vector<Array>& inputs, const std::vector<Array>& outputs,
          std::vector<size_t> written)
      : inputs_(tensors_of(inputs)), outputs_(tensors_of(outputs)), written_(std::move(written)) {
    for (const Tensor& input : inputs_) spans_.push_back(bytes_spanned(input));
  }

  // A device's work is only enqueued. Null, with nothing run, if an input that is written overlaps
  // another.
  std::optional<Outcome> run(const Network& network, const std::vector<uintptr_t>& addresses,
                             bool profiles) const {
    if (addresses.size() != inputs_.size() + outputs_.size())
      reject("got ", addresses.size(), " addresses; expected ", inputs_.size() + outputs_.size());
    for (const size_t written : written_) {
      for (size_t other = 0; other < inputs_.size(); ++other) {
        if (other != written && addresses[other] < addresses[written] + spans_[written] &&
            addresses[written] < addresses[other] + spans_[other])
          return std::nullopt;
      }
    }
    std::vector<Tensor> inputs = inputs_, outputs = outputs_;
    auto address = addresses.begin();
    for (std::vector<Tensor>* tensors : {&inputs, &outputs}) {
      for (Tensor& tensor : *tensors) tensor.data = reinterpret_cast<void*>(*address++);
    }
    return run_tensors(network, inputs, outputs, profiles, true);
  }

 private:
  std::vector<Tensor> inputs_, outputs_;
  std::vector<size_t> written_;
  std::vector<uintptr_t> spans_;
};

// Fletcher's sums, in lanes that fill vectors. They are wider than the words, so no change carries
// out.
uint64_t checksum(const Tensor& tensor) {
  constexpr size_t kLanes = 8, kStep = kLanes * sizeof(uint32_t);
  constexpr uint64_t kOddMultiplier = 0x9E3779B97F4A7C15;
  std::array<uint64_t, kLanes> sums{}, running_sums{};
  const auto add = [&](const char* bytes, size_t count) {
    std::array<uint32_t, kLanes> words{};
    std::memcpy(words.data(), bytes, count);
    for (size_t lane = 0; lane < kLanes; ++lane) running_sums[lane] += sums[lane] += words[lane];
  };
  const auto* next = static_cast<const char*>(element_address(tensor, 0));
  size_t left = bytes_spanned(tensor);
  for (; left >= kStep; left -= kStep, next += kStep) add(next, kStep);
  if (left > 0) add(next, left);
  uint64_t hash = 0;
  for (size_t lane = 0; lane < kLanes; ++lane)
    hash = ((hash + sums[lane]) * kOddMultiplier + running_sums[lane]) * kOddMultiplier;
  return hash;
}

// Of all the memory that each host array spans.
std::vector<uint64_t> checksums(const std::vector<const Array*>& arrays) {
  std::vector<uint64_t> hashes(arrays.size());
  for (size_t i = 0; i < arrays.size(); ++i) hashes[i] = checksum(arrays[i]->tensor);
  return hashes;
}

}  // namespace

void define_graphs(nb::module_& module) {
  using Unlocked = nb::call_guard<ReleasedGil>;
  nb::class_<Graph>(module, "Graph")
      .def(nb::init<>())
      .def("feed", feed)
      .def("constant",
           [](Graph& graph, const std::string& name, const Array& array, int lifetime) {
             graph.constant(array.tensor, static_cast<ak_lifetime>(lifetime), name);
           })
      .def("node", add_node)
      .def("output", &Graph::output)
      .def("compile", compile);
  nb::class_<Network>(module, "Network")
      .def(
          "infer",
          [](const Network& network, const std::vector<Array>& inputs) {
            return outlines_of(network.infer(tensors_of(inputs)));
          },
          Unlocked())
      .def("run", run, Unlocked());
  nb::class_<Layouts>(module, "Layouts")
      .def(nb::init<const std::vector<Array>&, const std::vector<Array>&, std::vector<size_t>>())
      .def("run", &Layouts::run, Unlocked());
  module.def("checksums", checksums);
}

}  // namespace autokernel::python
