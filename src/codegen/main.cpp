// The main() of every generator binary. By hand it takes Halide's usual flags, and gives a stock
// Halide pipeline; autokernel_add_op() passes --autokernel, and gets a kernel for our runtime.
#include <iostream>

#include "src/codegen/ascend/entries.h"
#include "src/codegen/definition.h"
#include "src/codegen/kernel.h"

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  try {
    if (arguments.empty() || arguments[0] != "--autokernel") {
      return Halide::Internal::generate_filter_main(argc, argv);
    }
    autokernel::codegen::Settings settings;
    for (size_t i = 1; i < arguments.size(); ++i) {
      const size_t equals = arguments[i].find('=');
      if (equals == std::string::npos) throw std::runtime_error(arguments[i] + " is not key=value");
      settings.values[arguments[i].substr(0, equals)] = arguments[i].substr(equals + 1);
    }
    if (settings["role"] == "definition") {
      autokernel::codegen::emit_definition(settings);
    } else if (settings["role"] == "ascend_entries") {
      autokernel::codegen::emit_ascend_entries(settings);
    } else if (settings["role"] == "ascend_source") {
      autokernel::codegen::emit_ascend_source(settings);
    } else {
      autokernel::codegen::emit_kernel(settings);
    }
    return 0;
  } catch (const Halide::Error& error) {
    std::cerr << error.what() << '\n';
  } catch (const std::exception& error) {
    std::cerr << "Error: " << error.what() << '\n';
  }
  return 1;
}
