// Owning handles over the C API. Failures throw autokernel::Error.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "autokernel/op.hpp"

namespace autokernel {

namespace detail {

template <auto Destroy>
struct Destroyer {
  template <class T>
  void operator()(T* handle) const {
    Destroy(handle);
  }
};

template <class T, auto Destroy>
using Handle = std::unique_ptr<T, Destroyer<Destroy>>;

}  // namespace detail

struct Report : ak_report {
  Report() : ak_report{sizeof(ak_report), AK_BACKEND_AUTO, AK_CPU_BEST, "", "", {}} {}
  bool fell_back() const { return fallback_reason[0] != '\0'; }
};

struct ContextOptions : ak_context_options {
  explicit ContextOptions(ak_backend wanted = AK_BACKEND_AUTO,
                          ak_fallback policy = AK_FALLBACK_HOST_TENSORS)
      : ak_context_options{} {
    struct_size = sizeof(ak_context_options);
    backend = wanted;
    fallback = policy;
  }
};

inline std::vector<ak_device_info> devices() {
  std::vector<ak_device_info> found;
  const auto collect = [](const ak_device_info* device, void* user) {
    static_cast<std::vector<ak_device_info>*>(user)->push_back(*device);
  };
  check(ak_list_devices(collect, &found));
  return found;
}

// Copies of a Context share one device, queue and thread pool.
class Context {
 public:
  explicit Context(const ContextOptions& options = ContextOptions()) {
    ak_context* context = nullptr;
    check(ak_context_create(&options, &context));
    handle_.reset(context, ak_context_destroy);
  }

  // Works on the caller's CUDA stream, or OpenCL or Metal queue, in the driver's context that owns
  // it.
  static Context borrowing(ak_backend backend, void* queue) {
    const ak_handles handles{sizeof(ak_handles), nullptr, queue};
    ContextOptions options(backend);
    options.borrow = &handles;
    return Context(options);
  }

  // The same context as a C caller's.
  static Context sharing(ak_context* context) {
    ak_context* shared = nullptr;
    check(ak_context_share(context, &shared));
    return Context(shared);
  }

  Context on_queue(void* queue) const {
    ak_context* context = nullptr;
    check(ak_context_on_queue(get(), queue, &context));
    return Context(context);
  }

  // A dense view of the caller's device pointer, cl_mem or MTLBuffer.
  Tensor wrap(const void* memory, DLDataType type, const Shape& extents,
              uint64_t byte_offset = 0) const {
    const Tensor checked(memory, type, extents);
    return ak_device_tensor(get(), memory, byte_offset, type, checked.rank, checked.shape);
  }

  ak_context* get() const { return handle_.get(); }
  ak_handles handles() const { return ak_context_handles(get()); }
  const ak_device_info& device() const { return *ak_context_device(get()); }
  void synchronize() const { check(ak_synchronize(get())); }
  void copy(const Tensor& source, const Tensor& destination) const {
    check(ak_copy(get(), &source, &destination));
  }

 private:
  explicit Context(ak_context* owned) : handle_(owned, ak_context_destroy) {}

  std::shared_ptr<ak_context> handle_;
};

// A dense tensor that owns its memory, on a context's device.
class DeviceTensor : public Tensor {
 public:
  DeviceTensor(Context context, DLDataType type, const Shape& extents)
      : context_(std::move(context)) {
    check(ak_tensor_allocate(context_.get(), type, static_cast<int32_t>(extents.size()),
                             extents.data(), this));
    memory_ = data;
  }
  DeviceTensor(const Context& context, const Tensor& source)
      : DeviceTensor(context, source.dtype, shape_of(source)) {
    context.copy(source, *this);
  }
  DeviceTensor(DeviceTensor&& other) noexcept
      : Tensor(other),
        context_(std::move(other.context_)),
        memory_(std::exchange(other.memory_, nullptr)) {}
  DeviceTensor(const DeviceTensor&) = delete;
  DeviceTensor& operator=(const DeviceTensor&) = delete;
  DeviceTensor& operator=(DeviceTensor&&) = delete;
  ~DeviceTensor() {
    data = memory_;
    ak_tensor_free(context_.get(), this);
  }

 private:
  Context context_;
  void* memory_ = nullptr;
};

// The operands and attributes of a call. Attribute strings are not copied.
struct Arguments {
  std::vector<std::optional<Tensor>> inputs{};
  std::vector<Tensor> outputs{};
  std::vector<ak_attribute> attributes{};
  const char* variant = nullptr;

  // Calls `use` with the C form of these arguments.
  template <class Use>
  auto with_c_arguments(Use&& use) const {
    std::vector<const ak_tensor*> tensors;
    tensors.reserve(inputs.size() + outputs.size());
    for (const auto& input : inputs) tensors.push_back(input ? &*input : nullptr);
    for (const Tensor& output : outputs) tensors.push_back(&output);
    const ak_arguments arguments{sizeof(ak_arguments),
                                 static_cast<int32_t>(inputs.size()),
                                 static_cast<int32_t>(outputs.size()),
                                 static_cast<int32_t>(attributes.size()),
                                 tensors.data(),
                                 tensors.data() + inputs.size(),
                                 attributes.data(),
                                 variant};
    return use(&arguments);
  }

  // What Plan::run takes.
  std::vector<ak_address> addresses() const {
    std::vector<ak_address> result;
    for (const auto& input : inputs) {
      if (input) result.push_back({input->data, input->byte_offset});
    }
    for (const Tensor& output : outputs) result.push_back({output.data, output.byte_offset});
    return result;
  }
};

// The op's outputs, as dense host tensors with no data.
inline std::vector<Tensor> infer(const ak_op* op, const Arguments& arguments) {
  std::vector<Tensor> outputs(op != nullptr ? op->output_count : 0);
  std::vector<ak_tensor*> pointers;
  pointers.reserve(outputs.size());
  for (Tensor& output : outputs) pointers.push_back(&output);
  check(arguments.with_c_arguments([&](auto* c) { return ak_infer(op, c, pointers.data()); }));
  return outputs;
}

inline bool supports(const Context& context, const ak_op* op, const Arguments& arguments) {
  return arguments.with_c_arguments([&](auto* c) { return ak_supports(context.get(), op, c); }) ==
         AK_OK;
}

inline Report call(const Context& context, const ak_op* op, const Arguments& arguments) {
  Report report;
  check(
      arguments.with_c_arguments([&](auto* c) { return ak_call(context.get(), op, c, &report); }));
  return report;
}

class Plan {
 public:
  Plan(const Context& context, const ak_op* op, const Arguments& arguments) {
    ak_plan* plan = nullptr;
    check(arguments.with_c_arguments(
        [&](auto* c) { return ak_prepare(context.get(), op, c, &plan); }));
    handle_.reset(plan);
  }

  ak_plan* get() const { return handle_.get(); }
  size_t scratch_bytes() const { return ak_plan_scratch_bytes(get()); }
  size_t device_bytes() const { return ak_plan_device_bytes(get()); }
  std::string shape_class() const { return ak_plan_shape_class(get()); }
  bool reads_output(int index) const { return ak_plan_reads_output(get(), index) != 0; }

  // `scratch` is null, or holds scratch_bytes().
  void run(const std::vector<ak_address>& addresses, void* scratch = nullptr,
           Report* report = nullptr) const {
    check(ak_run(get(), addresses.data(), static_cast<int32_t>(addresses.size()), scratch,
                 scratch_bytes(), report));
  }

 private:
  detail::Handle<ak_plan, ak_plan_destroy> handle_;
};

class Sequence {
 public:
  Sequence(const Context& context, const std::vector<ak_planned_run>& runs) {
    ak_sequence* sequence = nullptr;
    check(ak_sequence_create(context.get(), runs.data(), static_cast<int32_t>(runs.size()),
                             &sequence));
    handle_.reset(sequence);
  }

  void run() const { check(ak_sequence_run(handle_.get())); }

 private:
  detail::Handle<ak_sequence, ak_sequence_destroy> handle_;
};

class PackedWeights {
 public:
  PackedWeights(const Context& context, const ak_op* op, const Tensor& weights,
                const std::vector<ak_attribute>& attributes = {}) {
    ak_packed* packed = nullptr;
    check(ak_pack(context.get(), op, &weights, attributes.data(),
                  static_cast<int32_t>(attributes.size()), &packed));
    handle_.reset(packed);
  }

  // Of all the weights among the inputs.
  PackedWeights(const Context& context, const ak_op* op, const Arguments& arguments) {
    ak_packed* packed = nullptr;
    check(arguments.with_c_arguments(
        [&](auto* c) { return ak_pack_inputs(context.get(), op, c, &packed); }));
    handle_.reset(packed);
  }

  ak_packed* get() const { return handle_.get(); }
  Tensor tensor() const { return *ak_packed_tensor(get()); }

  void replace_weights(Arguments& arguments) const {
    for (size_t i = 0; i < arguments.inputs.size(); ++i) {
      if (const ak_tensor* packed = ak_packed_input(get(), static_cast<int32_t>(i)))
        arguments.inputs[i] = *packed;
    }
  }

 private:
  detail::Handle<ak_packed, ak_packed_destroy> handle_;
};

class Registry {
 public:
  Registry() {
    ak_registry* registry = nullptr;
    check(ak_registry_create(&registry));
    handle_.reset(registry);
  }

  // It links all of their kernels.
  static Registry with_builtins() {
    Registry registry;
    check(ak_registry_add_builtins(registry.get()));
    return registry;
  }

  ak_registry* get() const { return handle_.get(); }
  void add(const ak_op* op) const { check(ak_registry_add(get(), op)); }
  void load(const std::string& path) const { check(ak_registry_load(get(), path.c_str())); }

  const ak_op* find(const std::string& name) const {
    const ak_op* op = nullptr;
    check(ak_registry_find(get(), name.c_str(), &op));
    return op;
  }

  std::vector<const ak_op*> ops() const {
    std::vector<const ak_op*> all(ak_registry_count(get()));
    for (size_t i = 0; i < all.size(); ++i) all[i] = ak_registry_at(get(), static_cast<int32_t>(i));
    return all;
  }

 private:
  detail::Handle<ak_registry, ak_registry_destroy> handle_;
};

namespace detail {

template <class Function, class... Arguments>
Report reported(Function function, const Context& context, Arguments... arguments) {
  Report report;
  check(function(context.get(), arguments..., &report));
  return report;
}

}  // namespace detail

}  // namespace autokernel
