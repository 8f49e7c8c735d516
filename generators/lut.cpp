#include "Halide.h"
#include "schedules/elements.h"
#include "schedules/elementwise.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// output = table[input]. The table is (entry, dimension 0, dimension 1), with a stride of 0 along
// each dimension that is not the channel.
class Lut : public Generator<Lut> {
 public:
  GeneratorParam<std::string> types{"types", "u8"};
  GeneratorParam<int> rank{"rank", 3, 2, 8};
  GeneratorParam<bool> wide{"wide", true};

  Input<Buffer<>> input{"input"};
  Input<Buffer<>> table{"table"};
  Output<Buffer<>> output{"output"};

  void configure() {
    declare(Element::named(types, 0), rank, input);
    declare(Element::named(types, 1), 3, table);
    declare(Element::named(types, 1), rank, output);
  }

  void generate() {
    const std::vector<Var> at = coordinates(rank);
    output(at) = table(cast<int>(input(at)), at[0], at[1]);
  }

  void schedule() {
    schedule_elementwise(get_pipeline(), {output, {input}, {table}, wide}, get_target());
  }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Lut, lut)
