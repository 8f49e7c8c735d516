#include "src/codegen/instance.h"

#include <regex>
#include <set>

#include "schedules/elements.h"
#include "src/codegen/text.h"

namespace autokernel::codegen {
namespace {

// By its `types` parameter if it has one, and else by the buffers whose type it leaves open.
void give_types(ir::AbstractGenerator& generator, const std::string& types) {
  try {
    return generator.set_generatorparam_value("types", types);
  } catch (const Halide::CompileError&) {
    const std::vector<std::string> names = ir::split_string(types, "_");
    size_t open_inputs = 0;
    bool given = false;
    for (const auto& argument : generator.arginfos()) {
      if (!argument.types.empty()) continue;
      const size_t which =
          argument.dir == ir::ArgInfoDirection::Input ? open_inputs++ : names.size();
      generator.set_generatorparam_value(argument.name + ".type",
                                         text_of(schedules::Element::named(types, which).type));
      given = true;
    }
    if (given) return;
  }
  throw std::runtime_error("TYPES was given, but generator " + generator.name() +
                           " has no `types` parameter and no buffer of open type");
}

void check_buffer(const Halide::Parameter& buffer) {
  const Halide::Type type = buffer.type();
  if (type.bits() < 8 || type.bits() > 32 || (type.is_float() && type.bits() != 32)) {
    throw std::runtime_error(text_of(buffer.name(), " has type ", type,
                                     "; expected float, or an integer of 8 to 32 bits. For f16, ",
                                     "take a `types` parameter and use schedules/elements.h"));
  }
  if (buffer.dimensions() > 8)
    throw std::runtime_error(buffer.name() + " has more than 8 dimensions");
}

// `shapes` is such as "512x768,768": one for each input, outermost axis first.
void give_estimates(const std::vector<Halide::Parameter>& inputs, const std::string& shapes) {
  const std::vector<std::string> all = ir::split_string(shapes, ",");
  if (all.size() != inputs.size()) {
    throw std::runtime_error(text_of("ESTIMATES has ", all.size(), " shapes; expected ",
                                     inputs.size(), ", one for each input"));
  }
  for (size_t i = 0; i < all.size(); ++i) {
    Halide::Parameter input = inputs[i];
    const std::vector<std::string> extents = ir::split_string(all[i], "x");
    if (!std::regex_match(all[i], std::regex("[1-9]\\d{0,8}(x[1-9]\\d{0,8})*")) ||
        static_cast<int>(extents.size()) != std::max(input.dimensions(), 1)) {
      throw std::runtime_error(text_of("ESTIMATES has \"", all[i], "\" for ", input.name(),
                                       "; expected ", input.dimensions(),
                                       " extents, as in 1080x1920"));
    }
    for (int axis = 0; axis < input.dimensions(); ++axis)
      input.set_extent_constraint_estimate(axis, std::stoi(extents[extents.size() - 1 - axis]));
  }
}

}  // namespace

Instance::Instance(const Settings& settings, const std::string& declared_types,
                   const Halide::Target& target)
    : generator(
          ir::GeneratorRegistry::create(settings["generator"], Halide::GeneratorContext(target))),
      types(declared_types) {
  if (!generator) {
    throw std::runtime_error("no generator is registered as " + settings["generator"] +
                             "; see the last argument of HALIDE_REGISTER_GENERATOR");
  }
  for (const auto& [key, value] : settings.values) {
    if (!ir::starts_with(key, "ak.") && !ir::starts_with(key, "default."))
      generator->set_generatorparam_value(key, value);
  }
  if (types != "fixed") give_types(*generator, types);
  pipeline = generator->build_pipeline();
  for (const auto& argument : generator->arginfos()) {
    if (argument.dir != ir::ArgInfoDirection::Input) continue;
    for (const Halide::Parameter& input : generator->input_parameter(argument.name)) {
      (input.is_buffer() ? inputs : scalars).push_back(input);
    }
  }
  for (const Halide::Func& output : pipeline.outputs()) {
    for (const auto& buffer : output.function().output_buffers()) outputs.push_back(buffer);
  }

  if (inputs.size() + outputs.size() > 16 || scalars.size() > 64) {
    throw std::runtime_error("a kernel takes at most 16 buffers and 64 scalars");
  }
  for (const Halide::Parameter& buffer : buffers()) check_buffer(buffer);
  for (const Halide::Parameter& scalar : scalars) {
    if (scalar.type() != Halide::Int(32) && scalar.type() != Halide::Float(32)) {
      throw std::runtime_error("input " + scalar.name() + " must be an int32_t or a float");
    }
  }
  if (!settings["estimates"].empty()) give_estimates(inputs, settings["estimates"]);
  if (types == "fixed") {
    const Halide::Type first = buffers()[0].type();
    types = text_of(text_of(first)[0], first.bits());
  }
}

std::vector<Halide::Parameter> Instance::buffers() const {
  std::vector<Halide::Parameter> all = inputs;
  all.insert(all.end(), outputs.begin(), outputs.end());
  return all;
}

Halide::Type Instance::element_type(const Halide::Parameter& buffer) const {
  if (buffer.type() != Halide::UInt(16)) return buffer.type();
  std::set<std::string> wide;
  for (const std::string& name : ir::split_string(types, "_")) {
    if (schedules::Element::named(name).stored() == buffer.type()) wide.insert(name);
  }
  if (wide.size() > 1)
    throw std::runtime_error("types " + types + " need a host side, to tell them apart");
  return wide.empty() ? buffer.type() : schedules::Element::named(*wide.begin()).type;
}

std::vector<Halide::Argument> Instance::arguments() const {
  std::vector<Halide::Argument> all;
  for (const auto* group : {&inputs, &scalars}) {
    for (const Halide::Parameter& input : *group) {
      all.emplace_back(
          input.name(),
          input.is_buffer() ? Halide::Argument::InputBuffer : Halide::Argument::InputScalar,
          input.type(), input.dimensions(), Halide::ArgumentEstimates());
    }
  }
  return all;
}

}  // namespace autokernel::codegen
