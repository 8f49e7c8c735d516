#include "src/codegen/ascend/entries.h"

#include "src/codegen/ascend/source.h"
#include "src/codegen/ascend/translate.h"
#include "src/codegen/packed_source.h"
#include "src/codegen/text.h"

namespace autokernel::codegen {
namespace {

// Nothing is compiled for this target. It converts halves itself, so they stay plain casts.
Instance instance_for(const Settings& settings, const std::string& types) {
  return {settings, types, Halide::Target("x86-64-linux-sse41-avx-f16c")};
}

std::string source_for(const Settings& settings, const Instance& instance) {
  return ascend::source_of(ascend::translate(instance), settings["symbol"] + "_" + instance.types);
}

// No failure here may stop the build of an op that runs elsewhere.
std::string entry(const Settings& settings, std::string types) {
  std::string refusal;
  try {
    const Instance instance = instance_for(settings, types);
    types = instance.types;
    return text_of("{", literal(types), ", ", packed_literal(source_for(settings, instance)),
                   ", nullptr},\n");
  } catch (const Halide::Error& error) {
    refusal = error.what();
  } catch (const std::exception& error) {
    refusal = error.what();
  }
  return text_of("{", literal(types), ", {}, ", literal(refusal), "},\n");
}

}  // namespace

void emit_ascend_entries(const Settings& settings) {
  std::string entries;
  for (const std::string& types : ir::split_string(settings["types"], ","))
    entries += entry(settings, types);
  write_file(settings["output"] + ".inc", entries);
}

void emit_ascend_source(const Settings& settings) {
  write_file(settings["output"], source_for(settings, instance_for(settings, settings["types"])));
}

}  // namespace autokernel::codegen
