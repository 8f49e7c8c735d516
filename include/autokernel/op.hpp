// Writing an op's host side in C++. docs/adding-an-op.md walks through it.
#pragma once

#include <charconv>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <string_view>

#include "autokernel/axes.hpp"
#include "autokernel/op.h"
#include "autokernel/struct_size.hpp"
#include "autokernel/targets.hpp"

namespace autokernel {

constexpr ak_attribute int_attribute(const char* name, int64_t value) {
  return {name, AK_ATTRIBUTE_INT, value, 0, nullptr};
}
constexpr ak_attribute float_attribute(const char* name, double value) {
  return {name, AK_ATTRIBUTE_FLOAT, 0, value, nullptr};
}
constexpr ak_attribute string_attribute(const char* name, const char* value) {
  return {name, AK_ATTRIBUTE_STRING, 0, 0, value};
}

// Rejects `tensor` unless its type is one of `allowed`.
inline void require_type(const char* name, const ak_tensor& tensor,
                         std::initializer_list<DLDataType> allowed) {
  for (const DLDataType type : allowed) {
    if (same_type(tensor.dtype, type)) return;
  }
  reject(name, " has type ", type_name(tensor.dtype), "; expected ",
         joined(allowed, " or ", type_name));
}

// The position of a string attribute's value among `choices`.
inline int choice_of(const ak_attribute& attribute, std::initializer_list<const char*> choices) {
  const auto* found = std::find(choices.begin(), choices.end(), std::string_view(attribute.string));
  if (found != choices.end()) return static_cast<int>(found - choices.begin());
  reject(attribute.name, " is \"", attribute.string, "\"; expected ", joined(choices, " or "));
}

// Why the build has no kernel for these types on this back end; null if no option left one out.
inline const char* omission_for(const ak_op& op, ak_backend backend, std::string_view types) {
  for (int i = 0; i < op.kernels->omission_count; ++i) {
    const ak_omission& omission = op.kernels->omissions[i];
    if ((omission.backend == AK_BACKEND_AUTO || omission.backend == backend) &&
        (omission.types == nullptr || omission.types == types)) {
      return omission.reason;
    }
  }
  return nullptr;
}

inline std::vector<const ak_kernel*> kernels_of(const ak_op& op) {
  return {op.kernels->kernels, op.kernels->kernels + op.kernels->count};
}

// The best that a processor of `level` can run; null if none was built.
inline const ak_kernel* find_kernel(const ak_op& op, ak_backend backend, ak_cpu_level level,
                                    std::string_view variant, const char* types) {
  const ak_kernel* best = nullptr;
  for (int i = 0; i < op.kernels->count; ++i) {
    const ak_kernel* kernel = op.kernels->kernels[i];
    if (kernel->backend == backend && kernel->variant == variant &&
        std::strcmp(kernel->types, types) == 0 && level_includes(level, kernel->cpu_level) &&
        (best == nullptr || level_includes(kernel->cpu_level, best->cpu_level))) {
      best = kernel;
    }
  }
  return best;
}

inline bool runs_on(const ak_kernel& kernel, int32_t capability) {
  return capability >= kernel.lowest_capability &&
         (kernel.highest_capability == 0 || capability <= kernel.highest_capability);
}

// Empty and 0 if the kernel was built without it.
inline ak_kernel_parameter parameter_of(const ak_kernel& kernel, const char* name) {
  for (int i = 0; i < kernel.parameter_count; ++i) {
    if (std::strcmp(kernel.parameters[i].name, name) == 0) return kernel.parameters[i];
  }
  return {name, "", 0};
}

inline std::string unpacked(const ak_packed_text& packed) {
  std::string text(packed.length, ' ');
  check(ak_unpack_text(&packed, text.data()));
  return text;
}

// A tuned variant's name without its settings.
inline std::string_view base_variant(std::string_view variant) {
  return variant.substr(0, variant.find(':'));
}

// What tuning tables call a processor's kind. Its dot products make no difference to them.
inline const char* architecture_of(ak_cpu_level level) {
  for (const ak_cpu_level kind : {AK_CPU_AVX512_VBMI, AK_CPU_AVX512, AK_CPU_AVX2}) {
    if (level_includes(level, kind)) return ak_cpu_level_name(kind);
  }
  return ak_cpu_level_name(AK_CPU_BASELINE);
}

// The same for any device.
inline std::string architecture_of(const ak_device_info& device) {
  if (device.backend == AK_BACKEND_CPU) return architecture_of(device.cpu_level);
  if (device.capability > 0) return concat("sm_", device.capability);
  return device.is_gpu != 0 ? "gpu" : "cpu";
}

inline ak_scalar scalar(int32_t value) { return {value}; }

inline ak_scalar scalar(float value) {
  ak_scalar result{};
  result.real = value;
  return result;
}

// Fill in the views and scalars in the generator's order, or else by name.
struct Launch {
  Launch& bind(const char* name, const ak_view& view) {
    return assign(view_names, views, name, view);
  }
  Launch& set(const char* name, float value) {
    return assign(scalar_names, scalars, name, scalar(value));
  }
  template <class Integer, class = std::enable_if_t<!std::is_floating_point_v<Integer>>>
  Launch& set(const char* name, Integer value) {
    return assign(scalar_names, scalars, name, scalar(static_cast<int32_t>(value)));
  }

  std::string types;
  std::vector<ak_view> views{};
  std::vector<ak_scalar> scalars{};
  int32_t threads = 1;
  std::vector<const char*> view_names{};
  std::vector<const char*> scalar_names{};
  bool prepares = false;

 private:
  template <class T>
  Launch& assign(std::vector<const char*>& names, std::vector<T>& values, const char* name,
                 const T& value) {
    size_t at = 0;
    while (at < names.size() && (*names[at] != *name || std::strcmp(names[at], name) != 0)) ++at;
    if (at < names.size()) {
      values[at] = value;
      return *this;
    }
    names.reserve(AK_MAX_KERNEL_BUFFERS);
    names.push_back(name);
    values.push_back(value);
    return *this;
  }
};

class Planner {
 public:
  explicit Planner(ak_planner& planner) : planner_(planner) {}

  ak_planner& get() const { return planner_; }
  ak_backend backend() const { return planner_.backend; }
  bool on_cpu() const { return planner_.backend == AK_BACKEND_CPU; }
  bool on_gpu() const { return planner_.is_gpu != 0; }
  int32_t parallelism() const { return planner_.parallelism; }
  int32_t capability() const { return planner_.capability; }
  int64_t temporary_start() const { return planner_.temporary_start; }
  void reads_output(int index) { planner_.outputs_read |= 1U << index; }

  // False if the op must launch a check of its own.
  bool require_indices(int32_t operand, int64_t extent) {
    return planner_.require_indices(&planner_, operand, extent) != 0;
  }

  // Calls of one `kind` are tuned together if their sizes round to the same powers of two.
  void classify(std::string_view kind, const int64_t* sizes, int count) {
    char* const start = planner_.shape_class;
    char* const end = start + AK_SHAPE_CLASS_SIZE - 1;
    char* at = start + kind.copy(start, AK_SHAPE_CLASS_SIZE / 2);
    for (int i = 0; i < count && at != end; ++i) {
      int64_t power = 1;
      while (static_cast<double>(power) * 1.4142 < static_cast<double>(sizes[i])) power *= 2;
      if (at != start) *at++ = i == 0 ? ' ' : 'x';
      char digits[20];
      at = std::copy_n(
          digits, std::min(std::to_chars(digits, digits + 20, power).ptr - digits, end - at), at);
    }
    *at = '\0';
  }

  // How many threads `work` is worth, if a thread only pays for itself from `per_thread` on.
  int32_t threads_for(double work, double per_thread) const {
    return static_cast<int32_t>(std::clamp<double>(work / per_thread, 1, parallelism()));
  }

  bool try_launch(const char* variant, const Launch& launch) {
    const ak_launch described{variant,
                              launch.types.c_str(),
                              launch.views.data(),
                              launch.scalars.data(),
                              static_cast<int32_t>(launch.views.size()),
                              static_cast<int32_t>(launch.scalars.size()),
                              launch.threads,
                              launch.view_names.empty() ? nullptr : launch.view_names.data(),
                              launch.scalar_names.empty() ? nullptr : launch.scalar_names.data(),
                              nullptr,
                              launch.prepares ? 1 : 0};
    return planner_.try_launch(&planner_, &described) != 0;
  }

  // Launches the first of `variants` that can run.
  void launch(const std::vector<const char*>& variants, const Launch& launch) {
    for (const char* variant : variants) {
      if (try_launch(variant, launch)) return;
    }
    give_up();
  }

  // After the last variant has been turned down. The runtime adds the reason.
  [[noreturn]] static void give_up() {
    fail(AK_UNSUPPORTED, "no kernel variant can run this call");
  }

 private:
  ak_planner& planner_;
};

class Samples {
 public:
  explicit Samples(ak_sample_sink& sink) : sink_(sink) {}

  // A tensor with no data.
  static Tensor dense(DLDataType type, const Shape& shape) { return {nullptr, type, shape}; }

  void add(std::initializer_list<std::optional<Tensor>> inputs, const Tensor& output,
           std::initializer_list<ak_attribute> attributes = {}) {
    add_with_outputs(inputs, {output}, attributes);
  }

  void add_with_outputs(std::initializer_list<std::optional<Tensor>> inputs,
                        std::initializer_list<Tensor> outputs,
                        std::initializer_list<ak_attribute> attributes = {}) {
    std::vector<const ak_tensor*> tensors;
    for (const auto& input : inputs) tensors.push_back(input ? &*input : nullptr);
    for (const Tensor& output : outputs) tensors.push_back(&output);
    const ak_arguments arguments{sizeof(ak_arguments),
                                 static_cast<int32_t>(inputs.size()),
                                 static_cast<int32_t>(outputs.size()),
                                 static_cast<int32_t>(attributes.size()),
                                 tensors.data(),
                                 tensors.data() + inputs.size(),
                                 attributes.begin(),
                                 nullptr};
    add(arguments);
  }

  void add(const ak_arguments& arguments) { sink_.add(&sink_, &arguments); }

 private:
  ak_sample_sink& sink_;
};

namespace detail {

template <class Op, class = void>
constexpr bool has_attributes = false;
template <class Op>
inline constexpr bool has_attributes<Op, std::void_t<decltype(Op::attributes)>> = true;

template <class Op, class = void>
constexpr bool has_outputs = false;
template <class Op>
inline constexpr bool has_outputs<Op, std::void_t<decltype(Op::outputs)>> = true;

template <class Op, class = void>
constexpr bool has_pack = false;
template <class Op>
inline constexpr bool has_pack<Op, std::void_t<decltype(&Op::pack)>> = true;

}  // namespace detail

// The definition of an op. `Op` has these static members:
//
//   name, summary, inputs[], output or outputs[], and optionally attributes[]
//   Tensor infer(const ak_op_call&)
//   void plan(const ak_op_call&, Planner&)
//   void reference(const ak_op_call&, double* values, double* bounds), with bounds zeroed
//   void samples(Samples&)
//   optionally Tensor pack(const ak_op_call&, Planner&)
//
// With several outputs, infer returns a vector of them, and reference takes an output's index
// before `values`.
template <class Op>
constexpr ak_op define_op(const ak_kernel_list& kernels) {
  ak_op op{};
  op.version = AK_OP_VERSION;
  op.name = Op::name;
  op.summary = Op::summary;
  op.inputs = Op::inputs;
  op.input_count = std::size(Op::inputs);
  if constexpr (detail::has_outputs<Op>) {
    op.outputs = Op::outputs;
    op.output_count = std::size(Op::outputs);
  } else {
    op.outputs = &Op::output;
    op.output_count = 1;
  }
  constexpr bool has_several = !std::is_convertible_v<decltype(Op::infer({})), Tensor>;
  op.kernels = &kernels;
  if constexpr (detail::has_attributes<Op>) {
    op.attributes = Op::attributes;
    op.attribute_count = std::size(Op::attributes);
  }
  op.infer = [](const ak_op_call* call, ak_tensor* outputs) {
    return capture(call->message, [&] {
      const auto inferred = Op::infer(*call);
      if constexpr (has_several) {
        std::copy(inferred.begin(), inferred.end(), outputs);
      } else {
        *outputs = inferred;
      }
    });
  };
  op.plan = [](const ak_op_call* call, ak_planner* raw) {
    Planner planner(*raw);
    return capture(call->message, [&] { Op::plan(*call, planner); });
  };
  op.reference = [](const ak_op_call* call, [[maybe_unused]] int32_t index, double* values,
                    double* bounds) {
    return capture(call->message, [&] {
      if constexpr (has_several) {
        Op::reference(*call, index, values, bounds);
      } else {
        Op::reference(*call, values, bounds);
      }
    });
  };
  op.samples = [](ak_sample_sink* sink) {
    Samples samples(*sink);
    std::array<char, AK_MESSAGE_SIZE> message{};
    return capture(message.data(), [&] { Op::samples(samples); });
  };
  if constexpr (detail::has_pack<Op>) {
    op.pack = [](const ak_op_call* call, ak_planner* raw, ak_tensor* storage) {
      Planner planner(*raw);
      return capture(call->message, [&] { *storage = Op::pack(*call, planner); });
    };
  }
  return op;
}

// One-line call of an op with one output, for typed C functions.
inline ak_status call_op(ak_context* context, const ak_op* op,
                         std::initializer_list<const ak_tensor*> inputs, const ak_tensor* output,
                         std::initializer_list<ak_attribute> attributes, ak_report* report) {
  const ak_arguments arguments{sizeof(ak_arguments),
                               static_cast<int32_t>(inputs.size()),
                               1,
                               static_cast<int32_t>(attributes.size()),
                               inputs.begin(),
                               &output,
                               attributes.begin(),
                               nullptr};
  return ak_call(context, op, &arguments, report);
}

}  // namespace autokernel
