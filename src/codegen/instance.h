#pragma once

#include "schedules/passes/ir.h"

namespace autokernel::codegen {

namespace ir = Halide::Internal;

// A command line's key=value pairs. Keys that start with "ak." are ours, those with "default."
// are the default schedule's, and the rest are the generator's parameters.
struct Settings {
  Halide::GeneratorParamsMap values;

  // `key` is without its "ak.". Empty if it is not there.
  std::string operator[](const std::string& key) const {
    const auto found = values.find("ak." + key);
    return found != values.end() ? found->second : "";
  }
};

// Halide puts "$1" and so on after a Func's name when the process has used that name before.
inline std::string declared_name(const std::string& name) { return name.substr(0, name.find('$')); }

// A generator that has been run for one target and one name of types.
struct Instance {
  // `declared_types` is "fixed" for a generator that states its own.
  Instance(const Settings& settings, const std::string& declared_types,
           const Halide::Target& target);

  // Inputs, then outputs.
  std::vector<Halide::Parameter> buffers() const;

  // What a buffer holds. Half precision is carried as uint16.
  Halide::Type element_type(const Halide::Parameter& buffer) const;

  // The inputs and scalars, as compile_to_module() takes them.
  std::vector<Halide::Argument> arguments() const;

  std::unique_ptr<ir::AbstractGenerator> generator;
  Halide::Pipeline pipeline;
  std::vector<Halide::Parameter> inputs;
  std::vector<Halide::Parameter> scalars;
  std::vector<Halide::Parameter> outputs;
  std::string types;  // "f32", "u8_f32".
};

}  // namespace autokernel::codegen
