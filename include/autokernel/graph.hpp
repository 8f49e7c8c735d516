// autokernel/graph.h in C++. A value is its name.
#pragma once

#include <functional>

#include "autokernel/graph.h"
#include "autokernel/handles.hpp"

namespace autokernel {

class Graph {
 public:
  using Names = std::vector<std::string>;  // An empty one leaves an optional input out.

  // All that a node can be given. Attribute strings must last until it has been added.
  struct Node {
    std::string op;
    Names inputs;
    Names outputs;
    std::vector<ak_attribute> attributes{};
    std::string name{};
    const ak_op* definition = nullptr;
    std::vector<DLDataType> output_types{};
    const char* kind = nullptr;
  };

  Graph() {
    ak_graph* graph = nullptr;
    check(ak_graph_create(&graph));
    handle_.reset(graph);
  }

  ak_graph* get() const { return handle_.get(); }

  // An extent may be AK_OPEN. With no shape, so is the rank.
  std::string input(std::string name, DLDataType type, const std::optional<Shape>& shape) const {
    check(
        ak_graph_input(get(), name.c_str(), type, rank_of(shape), shape ? shape->data() : nullptr));
    return name;
  }
  std::string input(std::string name, DLDataType type, std::initializer_list<int64_t> shape) const {
    return input(std::move(name), type, std::optional(Shape(shape)));
  }

  std::string state(std::string name, DLDataType type, const Shape& shape) const {
    check(ak_graph_state(get(), name.c_str(), type, rank_of(shape), shape.data()));
    return name;
  }

  // With no name, it gets a new one.
  std::string constant(const Tensor& tensor, ak_lifetime lifetime = AK_COPIED,
                       std::string name = "") {
    if (name.empty()) name = new_name("constant");
    check(ak_graph_constant(get(), name.c_str(), &tensor, lifetime));
    return name;
  }

  // `owner` keeps the tensor alive, and ends as soon as the tensor is not needed.
  template <class Owner>
  void lend(const std::string& name, const Tensor& tensor, Owner owner) const {
    const auto release = [](void* held) { delete static_cast<Owner*>(held); };
    check(ak_graph_lend(get(), name.c_str(), &tensor, release, new Owner(std::move(owner))));
  }

  std::string number(float value) { return constant(Tensor(&value, {})); }
  std::string list(const Shape& values) {
    return constant(Tensor(values.data(), {static_cast<int64_t>(values.size())}));
  }

  void add(const Node& node) const {
    std::vector<const char*> names;
    for (const Names* each : {&node.inputs, &node.outputs}) {
      for (const std::string& name : *each) names.push_back(name.empty() ? nullptr : name.c_str());
    }
    if (!node.output_types.empty() && node.output_types.size() != node.outputs.size())
      reject("got ", node.output_types.size(), " types for ", node.outputs.size(), " outputs");
    const ak_node described{sizeof(ak_node),
                            static_cast<int32_t>(node.inputs.size()),
                            static_cast<int32_t>(node.outputs.size()),
                            static_cast<int32_t>(node.attributes.size()),
                            node.name.empty() ? nullptr : node.name.c_str(),
                            node.op.empty() ? nullptr : node.op.c_str(),
                            names.data(),
                            names.data() + node.inputs.size(),
                            node.attributes.data(),
                            node.definition,
                            node.output_types.empty() ? nullptr : node.output_types.data(),
                            node.kind};
    check(ak_graph_node(get(), &described));
  }

  // Adds a node of one output, and returns that.
  std::string node(const std::string& op, Names inputs, std::vector<ak_attribute> attributes = {}) {
    std::string result = new_name(op);
    add({op, std::move(inputs), {result}, std::move(attributes)});
    return result;
  }

  void output(const std::string& name) {
    check(ak_graph_output(get(), name.c_str()));
    ++output_count_;
  }
  int32_t output_count() const { return output_count_; }

  std::string new_name(const std::string& stem) { return concat(stem, "#", names_made_++); }

 private:
  static int32_t rank_of(const std::optional<Shape>& shape) {
    return shape ? static_cast<int32_t>(shape->size()) : AK_OPEN;
  }

  detail::Handle<ak_graph, ak_graph_destroy> handle_;
  int32_t output_count_ = 0;
  int64_t names_made_ = 0;
};

struct NetworkOptions : ak_network_options {
  NetworkOptions() : ak_network_options{} { struct_size = sizeof(ak_network_options); }
};

class Network {
 public:
  // What ak_network_call's callbacks do. They may throw.
  struct Hooks {
    std::function<void(int32_t index, Tensor& output)> allocate{};
    std::function<bool()> is_cancelled{};
    std::function<void(const ak_node_report&)> report{};
    bool only_enqueues = false;
  };

  Network(const Context& context, const Graph& graph, const NetworkOptions& options = {})
      : output_count_(graph.output_count()) {
    ak_network* network = nullptr;
    check(ak_graph_compile(context.get(), graph.get(), &options, &network));
    handle_.reset(network);
  }

  ak_network* get() const { return handle_.get(); }

  // The outputs, as dense host tensors with no data.
  std::vector<Tensor> infer(const std::vector<Tensor>& inputs) const {
    std::vector<Tensor> outputs(output_count_);
    check(ak_network_infer(get(), pointers_to<const ak_tensor>(inputs).data(),
                           static_cast<int32_t>(inputs.size()),
                           pointers_to<ak_tensor>(outputs).data(), output_count_));
    return outputs;
  }

  std::string run(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs) const {
    return run(inputs, outputs, Hooks());
  }

  // With `hooks.allocate`, `outputs` is empty. Returns the reason if the CPU took over.
  std::string run(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs,
                  const Hooks& hooks) const {
    const auto sources = pointers_to<const ak_tensor>(inputs);
    const auto targets = pointers_to<const ak_tensor>(outputs);
    std::array<char, AK_MESSAGE_SIZE> reason{};
    const auto allocate = [](void* user, int32_t index, ak_tensor* output) {
      return guarded([&] {
        Tensor placed = *output;
        static_cast<const Hooks*>(user)->allocate(index, placed);
        *output = placed;
      });
    };
    const auto is_cancelled = [](void* user) {
      return static_cast<const Hooks*>(user)->is_cancelled() ? 1 : 0;
    };
    const auto report = [](void* user, const ak_node_report* ran) {
      static_cast<const Hooks*>(user)->report(*ran);
    };
    const ak_network_call call{
        sizeof(ak_network_call),
        static_cast<int32_t>(inputs.size()),
        hooks.allocate ? output_count_ : static_cast<int32_t>(outputs.size()),
        sources.data(),
        targets.data(),
        hooks.allocate ? +allocate : nullptr,
        hooks.is_cancelled ? +is_cancelled : nullptr,
        hooks.report ? +report : nullptr,
        const_cast<Hooks*>(&hooks),
        reason.data(),
        hooks.only_enqueues ? 1 : 0};
    check(ak_network_run(get(), &call));
    return reason.data();
  }

 private:
  template <class Pointee, class Tensors>
  static std::vector<Pointee*> pointers_to(Tensors& tensors) {
    std::vector<Pointee*> pointers;
    pointers.reserve(tensors.size());
    for (auto& tensor : tensors) pointers.push_back(&tensor);
    return pointers;
  }

  detail::Handle<ak_network, ak_network_destroy> handle_;
  int32_t output_count_;
};

}  // namespace autokernel
