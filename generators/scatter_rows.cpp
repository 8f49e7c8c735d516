#include "schedules/elements.h"
#include "schedules/ops/reduction.h"

namespace autokernel::generators {

using namespace Halide;
using namespace schedules;

// Writes each row at its position along the cache's dimension 1.
class ScatterRows : public Generator<ScatterRows> {
 public:
  GeneratorParam<std::string> types{"types", "f32"};

  Input<Buffer<void, 4>> rows{"rows"};
  Input<Buffer<int32_t, 3>> positions{"positions"};
  Output<Buffer<void, 4>> cache{"cache"};

  void configure() {
    rows.set_type(Element::named(types).stored());
    cache.set_type(Element::named(types, 1).stored());
  }

  void generate() {
    const Var x("x"), place("place"), j("j"), k("k");
    RDom row(0, rows.height(), "row");
    // A device reports a bad position only afterwards.
    const Expr given = positions(row, j, k);
    if (get_target().has_gpu_feature())
      row.where(given >= -cache.height() && given < cache.height());
    cache(x, place, j, k) = undef(cache.type());
    cache(x, index_within(given, cache.height()), j, k) =
        Element::named(types, 1).narrowed(rows(x, row, j, k), get_target());
  }

  void schedule() {
    any_strides({rows, positions, cache});
    schedule_scatter(cache, rows.dim(0).stride() == 1, get_target());
  }
};

}  // namespace autokernel::generators

HALIDE_REGISTER_GENERATOR(autokernel::generators::ScatterRows, scatter_rows)
