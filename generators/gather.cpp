#include "schedules/elements.h"
#include "schedules/ops/reduction.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// output = data at an index along its last dimension. Strides of 0 say which
// of the other dimensions are the data's, and which the indices'.
class Gather : public Generator<Gather> {
 public:
  GeneratorParam<std::string> types{"types", "i32"};

  Input<Buffer<void, 5>> data{"data"};
  Input<Buffer<int32_t, 3>> indices{"indices"};
  Output<Buffer<void, 4>> output{"output"};

  void configure() {
    data.set_type(Element::named(types).stored());
    output.set_type(Element::named(types).stored());
  }

  void generate() {
    const Var x("x"), i("i"), j("j"), k("k");
    output(x, i, j, k) = data(x, i, j, k, index_within(indices(i, j, k), data.dim(4).extent()));
  }

  void schedule() {
    any_strides({data, indices});
    schedule_row_copies(get_pipeline(), output, data, get_target());
  }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::Gather, gather)
