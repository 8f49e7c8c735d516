#include "generators/stored.h"
#include "schedules/ieee.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// The sum or the mean along dimension 1, as of an image whose channels are last.
class SumsOfColumns : public Generator<SumsOfColumns> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};

  Input<Buffer<>> input{"input"};
  Input<float> divisor{"divisor"};
  Output<Buffer<>> output{"output"};

  void configure() {
    declare(Element::named(types), 3, input);
    declare(Element::named(types), 2, output);
  }

  void generate() {
    const StoredFloats floats(types, get_target());
    const Var column("column"), matrix("matrix");
    const RDom row(0, input.height(), "row");
    output.dim(1).set_extent(input.channels());
    Func total("total");
    total(column, matrix) += floats.read(input(column, row, matrix));
    output(column, matrix) = floats.written(ieee::div(total(column, matrix), divisor));
  }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::SumsOfColumns, sums_of_columns)
